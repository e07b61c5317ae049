"""What the questions make of synthetic captures. One lake holds them all, labelled by `case`."""

import gzip
import shutil

import pytest

from arrowprof import Lake
from arrowprof.core.errors import BadInput
from tests.formats.nsight import writer
from tests.formats.nsight.reading import read
from tests.formats.nsight.writer import LAUNCHES, SECRET, call, kernel, launch, nvtx, work
from tests.samples import contents, write
from tests.support import DATA

REPORT = b"NVIDIA Tegra Profiler Report 2025@5@1."
EVENTS = (
    # Two processes, each of which sees its own GPU as 0, and has the same correlation ids.
    *(("TARGET_INFO_CUDA_DEVICE", {"pid": 100 + n, "cudaId": 0, "gpuId": n}) for n in (0, 1)),
    call("cudaGraphLaunch_v10000", 10, 20, 1),
    call("cuGraphLaunch", 12, 18, 1),
    kernel("a", 30, 40, 1, graphNodeId=1),
    work("MEMSET", 40, 45, 1, bytes=8),
    call("cudaGraphLaunch_v10000", 11, 21, 1, pid=101),
    work("GRAPH_TRACE", 30, 130, 1, pid=101, graphId=3),
    kernel("never ended", 50, 0, 2),
    nvtx("NCCL", 0, None, type=75, domainId=1),
    nvtx(None, 5, 25, textId="registered", domainId=1),
    nvtx("never closed", 1, None),
    nvtx("mark", 200, None, type=34),
    nvtx("across threads", 300, 400, type=60, endGlobalTid=writer.global_id(100, 102)),
    ("OSRT_API", {"start": 1, "end": 2}),
)


def only(launch, *names):
    return launch._replace(metrics={name: launch.metrics[name] for name in names})


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nsight")
    inputs, lake = folder / "in", Lake(folder / "lake")
    shutil.copytree(DATA / "nsight", inputs / "data")
    writer.write_export(inputs / "events/a.sqlite", *EVENTS)
    again = writer.write_export(folder / "again", *EVENTS, ("META_DATA_EXPORT", {"name": "later"}))
    slow = [launch(LAUNCHES[0].kernel, 140_928 + 32 * n, dram=45.0) for n in range(2)]
    only_counts = [writer.Launch("f", {"smsp__inst_executed.sum": n}) for n in (1000, 2000)]
    full = [launch(f"k{n % 2}", 3200 + 32 * n, dram=50.0 + n) for n in range(4)]
    timed = [only(each, writer.DURATION, "dram__bytes.sum.per_second") for each in full]
    untimed = [only(each, "dram__bytes.sum.per_second") for each in full[1:3]]
    rerun = timed[0]._replace(metrics=timed[0].metrics | {"dram__bytes.sum.per_second": 1e9})
    plain = [only(launch(f"k{n % 2}", 6400 + 32 * n), *timed[0].metrics) for n in range(4)]
    files = {
        "listed/a.ncu-rep": writer.report(launch("k", 96, others={"sampled_pct": (None, {1: 3})})),
        "parts/full.ncu-rep": writer.report(*full),
        "parts/exports/skipped.csv": writer.page(writer.details_rows(*full[2:])),
        "parts/exports/cut.csv": writer.page(writer.details_rows(*full[1:3])[:13])[:-1] + b'\n"1',
        "parts/exports/metrics.csv": writer.page(writer.raw_rows(*timed[:3])),
        "parts/rerun.csv": writer.page(writer.raw_rows(rerun)),
        "parts/plain.ncu-rep": writer.report(*plain),
        "parts/exports/kernel.csv": writer.page(writer.raw_rows(*plain[1::2])),
        "parts/exports/later.csv": writer.page(writer.raw_rows(*timed[1:])),
        "parts/exports/untimed.csv": writer.page(writer.raw_rows(*untimed)),
        "counts/next night.ncu-rep": writer.report(only_counts[0], created=1_750_086_400),
        "events/a.nsys-rep": REPORT,
        "events/b.sqlite.gz": gzip.compress(again.read_bytes()),
        "events/b.nsys-rep": REPORT + b"b",
        "lone/my run.nsys-rep": REPORT + b"c",
        "slow/kernels.csv": writer.page(writer.raw_rows(*slow)),
        "counts/a.ncu-rep": writer.report(only_counts[0]),
        "counts/a.csv": writer.page(writer.raw_rows(only_counts[0])),
        "counts/b.csv": writer.page(writer.raw_rows(only_counts[1])),
    }
    return lake, lake.ingest(write(inputs, files), layout="{case}/**", jobs=1)


@pytest.fixture
def lake(ingested):
    return ingested[0]


def rows(lake, case, query):
    return [tuple(row.values()) for row in lake.sql(query, select=f"case={case}").to_pylist()]


def test_a_report_without_its_export_gets_the_command(ingested):
    (failure,) = (failure for failure in ingested[1].failures if failure.code != "may_repeat")
    assert "`nsys export --type sqlite 'my run.nsys-rep'`" in failure.message


def test_pages_with_too_little_to_tell_their_run_are_refused(ingested):
    doubts = [failure for failure in ingested[1].failures if failure.code == "may_repeat"]
    assert sorted(doubt.path.split("/")[-1] for doubt in doubts) == ["later.csv", "untimed.csv"]
    assert all("full.ncu-rep" in doubt.message for doubt in doubts)


def test_a_report_that_is_named_stands_for_its_export(tmp_path):
    export = writer.write_export(tmp_path / "a.sqlite", *EVENTS)
    tables = read("nsight_systems", tmp_path / "a.nsys-rep", REPORT)
    assert tables == read("nsight_systems", export)
    assert tables.codes == ["whole_graphs", "other_tables"]


def test_each_capture_counts_once(lake):
    query = """SELECT value, list(parse_filename(path) ORDER BY path)
               FROM counted_sources JOIN labels USING (source_id) GROUP BY ALL"""
    assert dict(rows(lake, "*", query)) == {
        "data": ["kernels.ncu-rep", "steps.sqlite"],
        "events": ["a.sqlite"],
        "slow": ["kernels.csv"],
        "listed": ["a.ncu-rep"],
        "counts": ["a.ncu-rep", "b.csv", "next night.ncu-rep"],
        "parts": ["full.ncu-rep", "plain.ncu-rep", "rerun.csv"],
    }


def test_spans_have_their_launches_ranges_and_devices(lake):
    query = """SELECT span.name, span.duration_ns, span.device, span.tid, call.pid,
                      call.name AS call, parent.name AS parent
               FROM spans AS span LEFT JOIN spans AS call ON call.span_id = span.launched_by
               LEFT JOIN spans AS parent ON parent.span_id = span.parent_id
               WHERE span.kind <> 'api' ORDER BY span.start_ns, span.name"""
    launched = ("cudaGraphLaunch_v10000", "NCCL:registered")
    assert rows(lake, "events", query) == [
        ("never closed", 399, None, 101, None, None, None),
        ("NCCL:registered", 20, None, 101, None, None, "never closed"),
        ("[CUDA graph 3]", 100, 1, None, 101, launched[0], None),
        ("a", 10, 0, None, 100, *launched),
        ("[CUDA memset]", 5, 0, None, 100, *launched),
        ("mark", 0, None, 101, None, None, "never closed"),
        ("across threads", 100, None, None, None, None, None),
    ]


def test_dispatches_and_hotspots(lake):
    query = """SELECT has_counters, count(*), sum(duration_ns), max(grid_size), max(workgroup_size),
                      max(vector_registers), max(shared_memory_bytes), max(arch)
               FROM dispatches JOIN dispatch_devices USING (source_id, device)
               GROUP BY ALL ORDER BY ALL"""
    assert rows(lake, "data", query) == [
        (False, 9, 1_681_500, 4096 * 256, 256, 32, None, "nvidia"),
        (True, 3, 4_425_632, 4096 * 256, 256, 32, 3072, "sm_89"),
    ]
    hotspots = rows(lake, "events", "SELECT symbol, value FROM hotspots ORDER BY value")
    assert hotspots == [("a", 10), ("[CUDA graph 3]", 100)]


def test_the_roofline_has_tensor_work_and_every_memory(lake):
    gemm, scale_add = lake.report("roofline", select="case=data").to_pylist()
    assert (gemm["roof"], gemm["bound"], scale_add["roof"]) == ("Tensor BF16", "compute", "DRAM")
    gflops = (57_344 + 2 * 100) * 1.5
    names = ("gflops", "percent", "ai_hbm", "ai_l2", "ai_l1")
    expected = [gflops, 87.5, gflops / 200, gflops / (32 * 8), gflops / (128 * 4)]
    assert [gemm[name] for name in names] == pytest.approx(expected)


def test_a_metric_with_only_instances_has_no_value(lake):
    query = """SELECT DISTINCT instance_values, counter_values.value FROM nsight_compute_metrics
               LEFT JOIN counter_values ON counter = name WHERE name = 'sampled_pct'"""
    assert rows(lake, "listed", query) == [([3], None)]


def test_a_trace_is_told_how_to_collect_counters(lake, caplog):
    assert not lake.report("speed-of-light", select="case=events")
    assert "ncu --set full" in caplog.text


def test_derive_takes_nvidias_names(lake):
    formula = "ghz=gpc__cycles_elapsed.max/gpu__time_duration.sum"
    found = lake.derive(formula, "dram_throughput", select="case=slow")
    assert found["value"].to_list() == [1.5, 45, 1.5, 45]


def test_diff_compares_a_report_with_a_page(lake):
    found = lake.diff("case=data", "case=slow").to_pylist()
    own = (row for row in found if row["symbol"] == LAUNCHES[0].kernel and row["change_percent"])
    changes = {row["metric"]: row["change_percent"] for row in own}
    assert changes["time_per_dispatch"] == pytest.approx(100 * 281_888 / 141_696 - 100)


def test_no_secret_is_stored(lake):
    assert SECRET not in str(contents(lake))
    kept = read("nsight_systems", DATA / "nsight/steps.sqlite", keep_arguments=True)
    assert kept["sessions"][0]["arguments"] == [SECRET]
    assert str(kept).count(SECRET) == 1


def test_damaged_exports_and_other_databases(tmp_path):
    whole, file = (DATA / "nsight/steps.sqlite").read_bytes(), tmp_path / "a.sqlite"
    with pytest.raises(BadInput, match="cut short"):
        read("nsight_systems", file, whole[:-100])
    with pytest.raises(BadInput, match="a start does not fit"):
        read("nsight_systems", writer.write_export(file, kernel("a", "soon", 2, 1)))
    assert read("nsight_systems", DATA / "rocprof/4242_results.db") is None
