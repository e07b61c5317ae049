"""`export folded`, and `export pprof` as the real pprof reads it."""

import re
from collections import Counter

import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError
from tests.formats.iree import writer as iree
from tests.support import cli, rows, run, tool
from tests.viewers.captures import AWKWARD, HUGE_TICKS, LONG_NAMES, MARKUP

DATA_COSTS = """SELECT metric, symbol, sum(value) FROM hotspots
    SEMI JOIN (FROM labels WHERE value = 'data') USING (source_id) WHERE value > 0 GROUP BY ALL"""


def folded(lake, file, name, **options):
    lake.export("folded", file, select={"set": name}, **options)
    lines = (line.rpartition(" ") for line in file.read_text().splitlines())
    return {stack: int(cost) for stack, _, cost in lines}


def pprof(file, *options):
    return run(tool("go"), "tool", "pprof", *options, file)


def raw_samples(file):
    """Costs by sample type, thread and stack (root first), from `pprof -raw`."""
    listing = pprof(file, "-raw").partition("Samples:\n")[2].partition("Mappings\n")[0]
    samples, _, locations = listing.partition("Locations\n")
    names = dict(re.findall(r"(\d+): 0x0 M=\d+ (.*) \S*:\d\S* s=0", locations))
    types = samples.partition("\n")[0].replace("[dflt]", "").split()
    costs = Counter()
    for values, ids, thread in re.findall(r"\n([ \d]+): ([ \d]+)(?:\s+thread:\[(.*)\])?", samples):
        stack = tuple(names[id] for id in reversed(ids.split()))
        for kind, value in zip(types, values.split(), strict=True):
            costs[kind, thread, stack] += int(value)
    return +costs


def test_folded_has_perfs_stacks_under_their_threads(lake, tmp_path, caplog):
    stacks = folded(lake, tmp_path / "out", "data")
    assert stacks["green;[libc.so.6];worker;leaf"] == 127 * 500_000
    expected = rows(
        lake, "SELECT comm, frames, period FROM perf_stacks WHERE event = 'cpu-clock:u'"
    )
    assert stacks == {";".join([thread, *frames]): period for thread, frames, period in expected}
    assert "this is cpu-clock:u, in ns. --metric can choose device_time, " in caplog.text


@pytest.mark.parametrize("metric", ["device_time", "counter_sum", "eu_stalled_samples"])
def test_folded_is_flat_for_other_formats_and_has_one_metric(lake, tmp_path, metric):
    costs = rows(lake, DATA_COSTS)
    expected = {symbol.replace(";", ":"): cost for name, symbol, cost in costs if name == metric}
    assert len(expected) > 1
    assert folded(lake, tmp_path / "out", "data", metric=metric) == expected


def test_names_cannot_break_a_folded_line(lake, tmp_path):
    kernels = folded(lake, tmp_path / "out", "markup", metric="device_time")
    assert kernels == dict.fromkeys((MARKUP.replace(";", ":"), "a:b<'é'>(int)_2", *LONG_NAMES), 100)
    assert folded(lake, tmp_path / "out", "markup")["two lines;[unknown]"] == 1000


def test_a_cost_past_63_bits_is_exact_or_refused(lake, tmp_path):
    assert folded(lake, tmp_path / "out", "huge") == {"slow": HUGE_TICKS}
    with pytest.raises(QueryError, match="device_ticks does not fit pprof's signed 64 bits"):
        lake.export("pprof", tmp_path / "out", select="set=huge")


def test_pprof_reads_every_metric_as_its_own_sample_type(lake, tmp_path):
    file = tmp_path / "profile.pb.gz"
    result = cli(lake, "export", "pprof", "-o", file, "--select", "set=data")
    assert "mlp_cpu_killed.ireeprof (cut short)" in result.stderr

    samples = raw_samples(file)
    stack = ("[libc.so.6]", "worker", "leaf")
    assert samples["cpu-clock:u/nanoseconds", "green", stack] == 127 * 500_000
    own_costs = Counter()
    for (kind, _, stack), cost in samples.items():
        own_costs[kind.partition("/")[0], stack[-1]] += cost
    assert own_costs == {(metric, symbol): cost for metric, symbol, cost in rows(lake, DATA_COSTS)}

    top = pprof(file, "-top", "-unit=us", "-tagfocus=thread=green")
    assert re.search(r"^ +4000us .* 71500us .* worker$", top, re.MULTILINE)


def test_pprof_keeps_names_as_they_are(lake, tmp_path):
    lake.export("pprof", tmp_path / "out", select="set=markup", metric="device_time")
    kind = "device_time/nanoseconds"
    names = MARKUP, AWKWARD, *LONG_NAMES
    assert raw_samples(tmp_path / "out") == {(kind, "", (name,)): 100 for name in names}


def test_an_unknown_metric_is_an_error_that_suggests_one(lake, tmp_path):
    result = cli(lake, "export", "folded", "-o", tmp_path / "out", "--metric", "hosttime", status=1)
    assert "no metric here matches 'hosttime'. Did you mean host_time?" in result.stderr
    assert not (tmp_path / "out").exists()


def test_an_empty_export_is_an_error_that_says_why(tmp_path):
    (tmp_path / "idle.ireeprof").write_bytes(iree.bundle())
    lake = Lake(tmp_path / "idle.lake")
    lake.ingest(tmp_path / "idle.ireeprof")
    for kind in ("pprof", "folded"):
        with pytest.raises(QueryError, match="no source gives a function or kernel any cost"):
            lake.export(kind, tmp_path / "out")
