"""Statistics files count once, and add only what the trace of their run lacks."""

import statistics

import pytest

from arrowprof import Lake
from arrowprof.lake.completeness import lossy_sources
from tests.formats.rocprof import trace_writer as traces
from tests.formats.rocprof.trace_writer import HIP, KERNEL, Record, in_ns
from tests.support import rows

GEMM_US = (200, 220, 170, 310, 260)
RECORDS = (
    *(Record(KERNEL, "gemm", n, 1000 * n, 1000 * n + us) for n, us in enumerate(GEMM_US, 1)),
    Record(KERNEL, "relu", 6, 6000, 6050),
    Record(HIP, "hipLaunchKernel", 1, 990, 1010),
)


def with_trace(folder, records):
    return traces.write_statistics(traces.write_traces(folder, records), records)


def cut(folder, records, rest=5):
    trace = with_trace(folder, records) / "7_kernel_trace.csv"
    lines = trace.read_text().splitlines(keepends=True)
    trace.write_text("".join(lines[:3]) + lines[3][:rest])


def cut_between_lines(folder, records):
    cut(folder, records, rest=0)


def below_a_database(folder, records):
    traces.write_rocpd(folder / "7_results.db", records)
    traces.write_statistics(folder / "summary", records)


def saved_twice(folder, records):
    file = traces.write_statistics(folder, records) / "7_kernel_stats.csv"
    file.with_name("7_kernel_stats (1).csv").write_text(file.read_text().replace(",", ";"))


def renamed_calls(folder, records):
    (with_trace(folder, records) / "7_hip_api_trace.csv").rename(folder / "calls.csv")


def left_over(folder, records):
    """Of a longer execution, but without this one's fastest kernel."""
    longer = [r._replace(end=r.end + 999) for r in records if r.domain == KERNEL] * 2
    traces.write_statistics(traces.write_traces(folder, records), longer)


CASES = (cut, cut_between_lines, below_a_database, saved_twice, renamed_calls, left_over)


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    """The n-th case is n nanoseconds slower, or its statistics would be copies."""
    folder, lake = tmp_path_factory.mktemp("statistics"), Lake(tmp_path_factory.mktemp("lake"))
    for n, write in enumerate(CASES):
        records = [r._replace(end=r.end + n) for r in in_ns(RECORDS, n * 10**10)]
        write(folder / f"{n}", records)
    return lake, lake.ingest(folder, jobs=1)


def test_each_execution_has_its_whole_figures_once(ingested):
    query = """SELECT name, calls, total_ns, min_ns, max_ns, stddev_ns FROM span_stats(true)
               ORDER BY run_id, name"""
    expected, totals = [], []
    for n in range(len(CASES)):
        gemm, relu, call = [1000 * us + n for us in GEMM_US], 50_000 + n, 20_000 + n
        deviation = pytest.approx(statistics.stdev(gemm))
        expected += [
            ("gemm", 5, sum(gemm), min(gemm), max(gemm), deviation),
            ("hipLaunchKernel", 1, call, call, call, 0),
            ("relu", 1, relu, relu, relu, 0),
        ]
        totals.append((sum(gemm) + relu,))
    assert rows(ingested[0], query) == expected
    query = "SELECT sum(value) FROM hotspots JOIN sources USING (source_id) GROUP BY run_id"
    assert sorted(rows(ingested[0], query)) == totals


def test_the_summary_says_what_is_not_counted(ingested):
    summary = ingested[1]
    assert sorted((warning.path.split("/")[-2], warning.code) for warning in summary.warnings) == [
        ("0", "cut_short"),
        ("0", "shorter_trace"),
        ("1", "shorter_trace"),
        ("5", "statistics_differ"),
    ]
    assert "it counts 6 calls, and the trace beside it has 2" in summary.warnings[1].message
    assert summary.repeats == 2 + 2 + 3 + 2 + 3 + 1


def test_no_gate_passes_on_a_trace_that_is_shorter_than_its_statistics(ingested):
    with ingested[0]._opened() as connection:
        gaps = {(gap.path.split("/")[-2], gap.state) for gap in lossy_sources(connection)}
    assert gaps == {("0", "cut short"), ("0", "shorter_trace"), ("1", "shorter_trace")}


def test_a_workloads_kernel_table_and_trace_add_nothing_to_its_counters(lake, tmp_path):
    tables = {
        "alone": 'KernelName,Count,Sum(ns),Mean(ns),Pct\n"a [clone .kd]",3,1000.25,333.4,100.0\n',
        "resaved": "kernel_name;count;sum(ms);mean(ms);pct\nb;2;0,014621;0,0073105;100\n",
        "workload": "Kernel_Name,Count,Sum(us),Mean(us),Pct\nc,1,2.5,2.5,100.0\n",
    }
    for name, text in tables.items():
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / "pmc_kernel_top.csv").write_text(text)
    (tmp_path / "in/workload/pmc_perf.csv").write_text(
        "Index,KernelName,gpu-id,grd,SQ_WAVES,BeginNs,EndNs\n0,c,0,64,1,1000000,1002500\n"
    )
    sampled = [Record(KERNEL, "c", 1, 10, 20)]
    traces.write_traces(tmp_path / "in/workload", in_ns(sampled), "ps_file")
    system = "workload_name,ip_blocks,gpu_arch\nw,SQ,gfx90a\n"
    (tmp_path / "in/workload/sysinfo.csv").write_text(system)
    summary = lake.ingest(tmp_path / "in", jobs=1)
    assert (summary.added.total(), summary.skipped.total(), summary.warnings) == (4, 2, [])
    found = rows(lake, "SELECT name, calls, total_ns FROM span_stats() ORDER BY name")
    assert found == [("a", 3, 1000), ("b", 2, 14621), ("c", 1, 2500)]
    assert rows(lake, "SELECT kernel, duration_ns FROM dispatches") == [("c", 2500)]
