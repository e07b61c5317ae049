"""The commands, on real captures."""

from pathlib import Path
from statistics import mean, median

import pytest

from arrowprof import Lake
from tests.support import DATA, cli, json_lines, rows

CAPTURES = Path(__file__).parent / "captures"


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("captures") / "test.lake")
    files = [sorted(CAPTURES.glob(f"*/{build}/*")) for build in ("base", "slow", "again")]
    lake.ingest(*files, layout="{tool}/{build}/{run}.*", binary=CAPTURES / "perf/stages", jobs=1)
    killed = DATA / "iree/mlp_cpu_killed.ireeprof"
    lake.ingest(killed, DATA / "rocprof/4242_results.db", labels="set=other", jobs=1)
    return lake


def gate(lake, base, head, *options, status):
    sides = ("--base", base, "--head", head)
    return cli(lake, "diff", *sides, "--fail-above", 10, *options, status=status)


@pytest.mark.parametrize(
    ("tool", "culprit"), [("iree", "main_dispatch_1_elementwise_D_f32"), ("perf", "checksum")]
)
def test_more_work_ranks_first_and_fails_the_gate(lake, tool, culprit):
    options = ("--select", f"tool={tool}", "--format", "jsonl")
    changes = json_lines(gate(lake, "build=base", "build=slow", *options, status=3).stdout)
    assert (changes[0]["symbol"], changes[0]["verdict"]) == (culprit, "regressed")
    assert [row["symbol"] for row in changes if row["fails_gate"] and not row["is_total"]] == [
        culprit
    ]


def test_the_same_build_passes(lake):
    assert "Passed" in gate(lake, "build=base", "build=again", status=0).stderr


def test_a_side_passes_against_itself_if_it_may_be_incomplete(lake):
    options = ("--format", "markdown", "--allow-incomplete")
    result = gate(lake, "set=other", "set=other", *options, status=0)
    assert "### Passed" in result.stdout
    assert "mlp_cpu_killed.ireeprof (cut short)" in result.stderr


def test_dropped_records_make_a_side_incomplete(tmp_path):
    lake = Lake(tmp_path / "test.lake")
    lake.ingest(DATA / "iree/synthetic_amd_counters.ireeprof", labels="a=b")
    assert "the head is incomplete" in gate(lake, "a=b", "a=b", status=1).stderr


def test_an_empty_side_is_an_error(lake):
    assert "the head is empty" in gate(lake, "build=base", "build=typo", status=1).stderr


def test_a_gate_with_nothing_in_common_is_an_error(lake):
    assert "no metric in common" in gate(lake, "tool=iree", "tool=perf", status=1).stderr


def test_top_and_trend_agree_with_the_vendors_report(lake):
    report = lake.report("iree-host-dispatch", select="build=slow").to_pylist()
    kernel = max(report, key=lambda row: row["total_ns"])["key"]
    times = [int(row["total_ns"]) for row in report if row["key"] == kernel]
    options = ("--metric", "host_time", "--format", "jsonl")

    ranks = json_lines(cli(lake, "top", "--by", "build", "--limit", 1, *options).stdout)
    assert [(row["symbol"], row["value"]) for row in ranks if row["label"] == "slow"] == [
        (kernel, sum(times))
    ]
    trend = cli(lake, "trend", kernel, "--along", "build", "--sort-labels", *options)
    _, base, slow = json_lines(trend.stdout)
    assert (slow["label"], slow["mean"]) == ("slow", pytest.approx(mean(times)))
    assert slow["change_percent"] == pytest.approx(100 * (median(times) / base["median"] - 1))


def test_a_trend_counts_a_run_without_the_symbol_as_0_only_beside_runs_that_have_it(lake):
    points = lake.trend("_dl_catch_exception", "build").to_pylist()
    assert [(row["label"], row["runs"], row["mean"]) for row in points] == [
        ("base", 5, 200_000)  # One sample of a millisecond, in one run.
    ]


def test_a_counter_is_its_mean_per_dispatch(lake):
    values = lake.table("counter_values").to_pylist()
    kernels = dict(
        rows(lake, "SELECT dispatch_id, kernel FROM dispatches WHERE executor = 'device'")
    )
    figures = rows(lake, "SELECT symbol, metric, value FROM run_figures WHERE kind = 'counter'")
    assert len(figures) > 10
    for kernel, counter, figure in figures:
        own = (
            row
            for row in values
            if (kernels[row["dispatch_id"]], row["counter"]) == (kernel, counter)
        )
        assert figure == pytest.approx(mean(row["value"] for row in own))


def test_each_command_is_one_call_in_python(lake):
    options = {"select": "tool=perf", "metrics": "cpu-clock*"}
    costliest = lake.top(limit=1, **options)
    assert costliest["symbol"].to_pylist() == ["transform"]

    worst = lake.diff({"build": "base"}, "build=slow", by="tool", **options).to_pylist()[0]
    assert (worst["label"], worst["symbol"]) == ("perf", "checksum")
    assert worst["head"] / worst["base"] == pytest.approx(3, rel=0.05)

    points = lake.trend("check*", "build", sort_labels=True, **options)
    assert points["label"].to_pylist() == ["again", "base", "slow"]
    assert points["mean"].to_pylist()[1:] == [worst["base"], worst["head"]]
