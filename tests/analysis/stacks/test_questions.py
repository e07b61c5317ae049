"""The questions on stacks: random ones against plain counting, and what each says when empty."""

from collections import Counter
from itertools import pairwise
from random import Random

import pytest

from arrowprof import Lake
from arrowprof.core.errors import UsageError
from tests.formats.pprof.writer import Sample, write
from tests.support import DATA, cli, rows

SECOND = 10**9


def random_samples(random, first_ns):
    def location():
        return ">".join(f"{random.choice('abcde')}:{line}" for line in range(random.randint(1, 3)))

    for index in range(101):
        stack = ";".join(location() for _ in range(random.randint(1, 6)))
        tid = random.randint(1, 4)
        labels = {"tid": tid, "thread": f"t{tid % 2}", "timestamp_ns": first_ns + index * SECOND}
        yield Sample(stack, [random.randint(1, 1000)], labels)


RUNS = [list(random_samples(Random(seed), seed * 1000 * SECOND)) for seed in (1, 2)]
SAMPLES = [sample for samples in RUNS for sample in samples]
LOAD = "load(void (*)(int)) const"


def names(sample, inline=True):
    """Root first."""
    locations = (text.split(">") for text in sample.stack.split(";"))
    return [frame[0] for frames in locations for frame in (frames if inline else frames[:1])]


def count(keys_of, samples=SAMPLES):
    counts = Counter()
    for sample in samples:
        counts.update(dict.fromkeys(keys_of(sample), sample.values[0]))
    return counts


def values(relation, *keys):
    found = relation.to_arrow_table().to_pylist()
    return {"".join(str(row[key]) for key in keys): row["value"] for row in found}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stacks")
    for index, samples in enumerate(RUNS):
        write(folder / f"in/random/{index}.pprof", *samples)
    shared = Sample("one!main;lib.so!f", [1]), Sample("one!main;one!f", [2])
    write(folder / "in/names/1.pprof", *shared, Sample(f"one!{LOAD};one!{LOAD}#lambda()", [4]))
    write(folder / "in/names/2.pprof", Sample("two!main", [8]))
    write(folder / "in/lines/1.pprof", Sample("main:5;f:1", [3]), Sample("main:5", [1]))
    write(folder / "in/flat/1.pprof", Sample("main", [1]), types=["cpu/cycles"])
    lake = Lake(folder / "test.lake")
    lake.ingest(folder / "in", layout="{set}/*", jobs=1)
    lake.ingest(DATA / "iree/mlp_cpu.ireeprof", labels="set=gpu", jobs=1)
    return lake


@pytest.fixture(scope="module")
def session(lake):
    with lake.session("set=random") as session:
        yield session


@pytest.mark.parametrize("inline", [True, False])
def test_a_function_or_a_call_counts_once_a_sample(session, inline):
    own = values(session.top(inline=inline), "symbol")
    assert own == count(lambda sample: names(sample, inline)[-1:])
    inclusive = values(session.top(inclusive=True, inline=inline), "symbol")
    assert inclusive == count(lambda sample: names(sample, inline))
    edges = count(lambda sample: map("".join, pairwise(names(sample, inline))))
    assert values(session.callers("?", inline=inline), "caller", "symbol") == edges
    callees = session.callees("a", inline=inline)
    assert values(callees, "symbol", "callee") == {e: n for e, n in edges.items() if e[0] == "a"}
    for value, percent in callees.project("value, percent").fetchall():
        assert percent == pytest.approx(100 * value / int(inclusive["a"]))


def test_hotspot_callers_splits_hotspots(session):
    split = "SELECT concat(caller, symbol) AS edge, sum(value) AS value FROM hotspot_callers"
    expected = count(lambda sample: ["".join(names(sample)[-2:])])
    assert values(session.sql(f"{split} GROUP BY ALL"), "edge") == expected


def test_threads_as_rows_and_as_a_choice(session):
    assert values(session.top(rows="tid"), "tid") == count(lambda s: [str(s.labels["tid"])])
    under_a = session.top(rows="thread", inclusive=True, filter="a")
    assert values(under_a, "thread") == count(lambda s: [s.labels["thread"]] * ("a" in names(s)))
    for thread, key, wanted in (("*1", "thread", "t1"), (4, "tid", 4)):
        chosen = [sample for sample in SAMPLES if sample.labels[key] == wanted]
        assert values(session.top(inclusive=True, thread=thread), "symbol") == count(names, chosen)


@pytest.mark.parametrize(
    ("time", "chosen"),
    [
        ("1010,1020", RUNS[0][10:21]),
        (f"{2090 * SECOND}ns,", RUNS[1][90:]),
        (" +1500 ms, +3.0S", RUNS[0][2:4] + RUNS[1][2:4]),
        ("10%-20%", RUNS[0][10:21] + RUNS[1][10:21]),
        (",0%", RUNS[0][:1] + RUNS[1][:1]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_window_includes_its_ends(session, time, chosen):
    assert values(session.top(inclusive=True, time=time), "symbol") == count(names, chosen)


@pytest.mark.parametrize("options", [{"time": "5"}, {"time": ","}, {"time": "a,b"}, {"rows": "x"}])
def test_a_bad_argument_is_a_usage_error(session, options):
    with pytest.raises(UsageError, match=f"--{next(iter(options))}"):
        session.top(**options)


def test_a_name_is_split_by_binary_only_if_one_source_has_it_in_two(lake):
    with lake.session("set=names") as session:
        own = values(session.top(), "symbol", "binary")
        assert own.items() >= {"flib.so": 1, "fone": 2, "maintwo": 8}.items()
        inclusive = values(session.top(inclusive=True), "symbol", "binary")
        assert inclusive.items() >= {"flib.so": 1, "fone": 2, "mainNone": 11}.items()
        assert values(session.top(rows="binary"), "binary") == {"one": 6, "lib.so": 1, "two": 8}
        assert values(session.annotate("load"), "symbol") == {LOAD: 4}


@pytest.mark.parametrize(
    ("symbol", "pattern", "is_meant"),
    [
        ("unsigned long rec<long>(int)", "rec<long>", True),
        ("void J.main(java.lang.String[])", "J.main", True),
        ("__libc_start_main@@GLIBC_2.34", "__libc_start_main", True),
        ("malloc@plt", "malloc", False),
        ("void prec<long>(int)", "rec<long>", False),
        ("non-virtual thunk to A::f()", "A::f", False),
        ("operator new(unsigned long)", "new", False),
    ],
)
def test_a_function_is_known_by_the_name_that_perf_shows(session, symbol, pattern, is_meant):
    found = session.sql("SELECT _is_function($symbol, '', $name)", symbol=symbol, name=pattern)
    assert found.fetchall() == [(is_meant,)]


def test_annotate_lists_the_source(lake, tmp_path):
    def annotate(text):
        (tmp_path / "main.c").write_bytes(text)
        return cli(lake, "annotate", "main", "--select=set=lines", "--source-dir", tmp_path)

    assert annotate(b"1\r\n2\x0c\r\n\xff\r\n\x1b[2J\r\n\tf();\r\n6").stdout.splitlines() == [
        "main in /src/main.c: cpu",
        "percent  value  self  line",
        "                         2  2",
        "                         3  \ufffd",
        "                         4   [2J",
        " 100.0%   4 ns  1 ns     5          f();",
        "                         6  6",
        "",
    ]
    shorter = annotate(b"another\n")
    assert "main.c has no line 5, so it is not what was built" in shorter.stderr
    assert "another" not in shorter.stdout


@pytest.mark.parametrize(
    ("name", "command", "reason"),
    [
        ("gpu", "top --inclusive", "no rows: this needs a CPU or heap profile"),
        ("random", "top --thread main", "no rows: --thread 'main' matches none of t"),
        ("random", "top --process 1", "no rows: no sample says which process it is from"),
        ("random", "callers a --time 1,2", "Samples run from 1000.000000 to 2100.000000 seconds"),
        ("random", "top --in-binary x", "no chosen sample has a cost within a binary that matches"),
        ("lines", "top --time 1,2", "no rows: no sample says when it was taken"),
        ("lines", "callees mian", "no sampled function has the name 'mian'. Did you mean main?"),
        ("lines", "callers main", "no rows: 'main' has no callers in these samples"),
        ("lines", "annotate f", "no code is shown of /src/f.c (not found)"),
        ("flat", "annotate main", "the profile has no lines for it"),
        ("flat", "top --rows line", "no sample has its line recorded"),
        ("flat", "top --inclusive", "no call stacks were recorded"),
    ],
)
def test_an_empty_or_partial_answer_says_why(lake, name, command, reason):
    assert reason in cli(lake, *command.split(), f"--select=set={name}").stderr


def test_exports_keep_apart_one_metric_in_two_units(lake, tmp_path):
    lake.export("folded", tmp_path / "out", select=["set=flat", "set=lines"], metric="cpu (ns)")
    assert (tmp_path / "out").read_text() == "main 1\nmain;f 3\n"


def test_samples_of_unknown_number_are_no_call_targets(lake):
    assert rows(lake, "FROM call_targets") == []
