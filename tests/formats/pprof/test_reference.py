"""Real Go profiles, and pruned stacks, against `go tool pprof`."""

import gzip
import math
import re
import shutil
from collections import Counter
from random import Random

import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError
from arrowprof.formats.pprof.proto import profile_class
from tests.formats.pprof.writer import Sample, write
from tests.support import DATA, cli, corpus, json_lines, rows, run, tool

GO = DATA / "pprof"
SAMPLE_TYPES = {
    "cpu": ("samples", "cpu"),
    "heap": ("alloc_objects", "alloc_space", "inuse_objects", "inuse_space"),
    "mutex": ("contentions", "delay"),
    "goroutine": ("goroutine",),
}
UNITS = {"cpu": "ns", "delay": "ns", "alloc_space": "B", "inuse_space": "B"}


def flat_and_cum(listing):
    lines = re.findall(r"(?m)^ *(-?\d+)\w* +\S+% +\S+% +(-?\d+)\w* +\S+% +(.*)", listing)
    return {
        re.sub(r" \((partial-)?inline\)$", "", name): (int(flat), int(cum))
        for flat, cum, name in lines
    }


def pprof_top(file, metric, *options):
    unit = [f"-unit={UNITS[metric]}"] if metric in UNITS else []
    options = ("-top", "-nodefraction=0", f"-sample_index={metric}", *unit, *options)
    return flat_and_cum(run(tool("go"), "tool", "pprof", *options, file))


def our_top(lake, metric, name="{symbol}", **options):
    ranked = lake.top(inclusive=True, limit=0, metrics=metric, **options).to_pylist()
    return {name.format(**row): (row["self"], row["value"]) for row in ranked}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """data/pprof, and random stacks with frames to drop, each labelled with its file's name."""
    folder, random = tmp_path_factory.mktemp("pprof"), Random(1)
    names = ("main", "work", "f", "malloc(int)", "new_a", "new_kept", "operator()(int)")

    def stack():
        depths = (random.randint(1, 3) for _ in range(random.randint(1, 5)))
        return ";".join(">".join(random.choices(names, k=depth)) for depth in depths)

    samples = (Sample(stack(), [random.randint(1, 1000)]) for _ in range(200))
    rules = {"drop_frames": r"malloc|new_.*|operator\(\)", "keep_frames": "new_kept"}
    shutil.copytree(GO, folder / "in")
    write(folder / "in" / "pruned.pprof", *samples, types=["objects/count"], **rules)
    lake = Lake(folder / "test.lake")
    assert not lake.ingest(folder / "in", layout="{kind}.pprof", jobs=1).failures
    return lake


@pytest.mark.parametrize(
    ("kind", "metric"), [(kind, metric) for kind in SAMPLE_TYPES for metric in SAMPLE_TYPES[kind]]
)
def test_flat_and_cum_are_pprofs(lake, kind, metric):
    expected = pprof_top(GO / f"{kind}.pprof", metric)
    assert expected
    assert our_top(lake, metric) == expected


def test_lines_and_noinlines_are_pprofs(lake):
    by_line = our_top(lake, "cpu", "{symbol} {file}:{line}", rows="symbol,line")
    by_line = {name.replace(" ./", " "): costs for name, costs in by_line.items()}
    assert by_line == pprof_top(GO / "cpu.pprof", "cpu", "-lines")
    assert our_top(lake, "cpu", inline=False) == pprof_top(GO / "cpu.pprof", "cpu", "-noinlines")


def test_labels_join_with_samples(lake):
    [(ours,)] = rows(
        lake,
        """SELECT sum(value) FROM stack_samples AS sample JOIN pprof_labels AS label
               ON (label.source_id, sample_index) = (sample.source_id, stack_id)
           WHERE metric = 'cpu' AND key = 'tenant' AND str = 'red'""",
    )
    red = pprof_top(GO / "cpu.pprof", "cpu", "-tagfocus=tenant=red")
    assert ours == sum(flat for flat, _ in red.values()) > 0


def test_frames_are_dropped_as_pprof_drops_them(lake):
    [(file,)] = rows(lake, "SELECT path FROM sources WHERE path LIKE '%pruned.pprof'")
    assert our_top(lake, "objects") == pprof_top(file, "objects", "-symbolize=none")


def test_our_export_reads_back_and_pprofs_copy_counts_once(lake, tmp_path):
    frames = """SELECT metric, unit, sum(value), stack FROM stack_samples JOIN (
            SELECT source_id, stack_id,
                   list((symbol, "binary", file, line, is_inlined) ORDER BY depth)::VARCHAR AS stack
            FROM stack_frames GROUP BY ALL) USING (source_id, stack_id)
        WHERE metric <> 'objects' GROUP BY ALL"""
    lake.export("pprof", tmp_path / "all.pb.gz")
    again = Lake(tmp_path / "again.lake")
    again.ingest(tmp_path / "all.pb.gz", jobs=1)
    assert Counter(rows(again, frames)) == Counter(rows(lake, frames))

    run(tool("go"), "tool", "pprof", "-proto", f"-output={tmp_path / 'copy'}", GO / "cpu.pprof")
    (tmp_path / "plain").write_bytes(gzip.decompress((GO / "cpu.pprof").read_bytes()))
    again.ingest(tmp_path / "copy", tmp_path / "plain", labels="set=copies", jobs=1)
    assert our_top(again, "cpu", select="set=copies") == our_top(lake, "cpu")


@pytest.fixture(scope="module")
def unlike(tmp_path_factory):
    """Profiles that do not simply add up, each labelled with its file's name."""
    folder = tmp_path_factory.mktemp("unlike") / "in"
    shutil.copytree(GO, folder)
    waits = Sample("main.serve;sync.(*Mutex).Lock", [1, 5]), Sample("runtime.selectgo", [1, 15])
    write(folder / "block.pprof", *waits, types=["contentions/count", "delay/nanoseconds"])
    for name, seconds in (("allocs", 1), ("later", 3600)):
        heap = profile_class().FromString(gzip.decompress((GO / "heap.pprof").read_bytes()))
        heap.default_sample_type = heap.sample_type[1].type
        heap.time_nanos += seconds * 10**9
        (folder / f"{name}.pprof").write_bytes(heap.SerializeToString())
    for name, labels in (("delta", None), ("diff", {"pprof::base": "true"})):
        base = (Sample(stack, [-n], labels) for stack, n in (("main;a", 30), ("main;b", 50)))
        head = Sample("main;other;a", [70]), Sample("main;c", [11])
        write(folder / f"{name}.pprof", *base, *head, types=["objects/count"])
    lake = Lake(folder.with_name("test.lake"))
    assert not lake.ingest(folder, layout="{kind}.pprof", jobs=1).failures
    return lake, folder


def test_kinds_with_the_same_sample_types_stay_apart(lake, unlike):
    def totals(lake, view, **options):
        query = f"SELECT metric, sum(value) FROM {view} GROUP BY ALL"
        return dict(row.values() for row in lake.sql(query, **options).to_pylist())

    alone, (mixed, _) = totals(lake, "hotspots"), unlike
    for view in ("hotspots", "stack_samples", "hotspot_callers"):
        found = totals(mixed, view)
        assert "delay" not in found
        assert (found["delay (mutex)"], found["delay (block)"]) == (alone["delay"], 20)
        assert found["alloc_space (allocs)"] == alone["alloc_space"]
        assert found["alloc_space"] == 2 * alone["alloc_space"]  # With that of an hour later.
    assert totals(mixed, "hotspots", select="kind=block") == {"contentions": 2, "delay": 20}


@pytest.mark.parametrize("kind", ["delta", "diff"])
def test_differences_have_pprofs_percentages_and_order(unlike, kind):
    lake, folder = unlike
    listing = run(tool("go"), "tool", "pprof", "-top", "-symbolize=none", folder / f"{kind}.pprof")
    theirs = re.findall(r"(?m)^ *(-?\d+) +(\S+)% +\S+% +(-?\d+) +(\S+)% +(.*)", listing)

    def share(value, percent):
        return pytest.approx(math.copysign(float(percent), int(value)), abs=0.01)

    own, whole = (lake.top(select=f"kind={kind}", inclusive=flag) for flag in (False, True))
    assert [(row["symbol"], row["percent"]) for row in own.to_pylist()] == [
        (name, share(flat, percent)) for flat, percent, _, _, name in theirs if int(flat)
    ]
    assert {row["symbol"]: row["percent"] for row in whole.to_pylist()} == {
        name: share(cum, percent) for _, _, cum, percent, name in theirs
    }


def test_exports_keep_negative_costs_or_refuse(unlike, tmp_path):
    lake, folder = unlike
    lake.export("pprof", tmp_path / "out", select="kind=delta")
    expected = pprof_top(folder / "delta.pprof", "objects", "-symbolize=none")
    assert pprof_top(tmp_path / "out", "objects") == expected
    assert expected["b"] == (-50, -50)
    with pytest.raises(QueryError, match="objects has negative costs"):
        lake.export("folded", tmp_path / "out", select="kind=delta")


def test_the_corpus_profile(tmp_path):
    folder, lake = corpus("cpu"), Lake(tmp_path / "test.lake")
    cli(lake, "ingest", folder / "rec/go.pprof")
    listing = flat_and_cum((folder / "expected/go.pprof.top.txt").read_text())
    expected = {name: (flat * 10**6, cum * 10**6) for name, (flat, cum) in listing.items()}
    top = ("top", "--metric=cpu", "--limit=0", "--format=jsonl")
    inclusive, own = (json_lines(cli(lake, *top, *more).stdout) for more in (["--inclusive"], []))
    assert {row["symbol"]: (row["self"], row["value"]) for row in inclusive} == expected
    flat = {name: flat for name, (flat, _) in expected.items() if flat}
    assert {row["symbol"]: row["value"] for row in own} == flat

    raw = (folder / "expected/go.pprof.raw.txt").read_text()
    places = {
        id: re.findall(r"(\S+) (\S+):(\d+):\d+ s=", text)
        for id, text in re.findall(r"(?s)(\d+): 0x\w+ M=1 (.*?)(?=\n +\d+: |\nMappings)", raw)
    }
    samples = [
        (int(count), int(ns), [frame for id in ids.split() for frame in places[id]])
        for count, ns, ids in re.findall(r"(?m)^ +(\d+) +(\d+): ([\d ]+)$", raw)
    ]
    assert samples == rows(
        lake,
        """SELECT samples, value, list((symbol, file, line::VARCHAR) ORDER BY depth)
           FROM stack_samples JOIN stack_frames USING (source_id, stack_id)
           WHERE metric = 'cpu' GROUP BY stack_id, samples, value ORDER BY stack_id""",
    )
    assert str(lake.runs()["recorded_at"][0]).startswith("2026-12-27 11:51:16.439768")
