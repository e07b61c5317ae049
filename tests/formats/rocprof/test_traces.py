"""AMD's traces: every kind of file gives the same spans, and the files of an execution one run."""

import csv
import shutil

import pytest

from arrowprof import Lake
from tests.formats.rocprof import trace_writer as traces
from tests.formats.rocprof.trace_writer import D2H, GEMM, H2D, KERNEL, STEP, in_ns
from tests.formats.rocprof.writer import csv_text
from tests.support import DATA, rows

KERNEL_NS = 590_000
# Each span's name, with those of its parent and of the call that launched it.
FAMILY = [
    ("whole program", None, None),
    ("hipMalloc", "whole program", None),
    ("hipMalloc", "whole program", None),
    ("hipMemcpyAsync", "whole program", None),
    ("step", "whole program", None),
    ("forward", "step", None),
    (H2D, "whole program", "hipMemcpyAsync"),
    ("hipLaunchKernel", "forward", None),
    ("hsa_signal_store_screlease", "hipLaunchKernel", None),
    ("loaded", "step", None),
    ("hipStreamSynchronize", "step", None),
    (GEMM, "forward", "hipLaunchKernel"),
    ("next batch", "step", None),
    ("hipHostMalloc", "next batch", None),
    ("hipGraphLaunch", "step", None),
    (GEMM, "step", "hipGraphLaunch"),
    ("hipMemcpy", "whole program", None),
    ("relu", "step", "hipGraphLaunch"),
    ("ncclDevKernel_Generic", "step", "hipGraphLaunch"),
    (D2H, "whole program", "hipMemcpy"),
    ("hipFree", "whole program", None),
]


def write_counters(file, records, slower=1, pid=7):
    lines = (
        f'{r.id},{number},"Agent 1",{r.queue},{pid},7,4096,3,"{r.name}",256,0,0,8,0,16,'
        f'"{file.parent.name}",1,{r.start},{r.start + slower * (r.end - r.start)}'
        for number, r in enumerate((r for r in records if r.domain == KERNEL), 1)
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(csv_text(lines))


def every_format(folder, records):
    traces.write_statistics(traces.write_traces(folder, records), records)
    traces.write_json(folder / "7_results.json", records)
    traces.write_rocpd(folder / "7_results.db", records)


def converted_elsewhere(folder, records):
    traces.write_rocpd(folder / "7_results.db", records)
    traces.write_statistics(folder, records)
    traces.write_traces(folder / "rocpd-output-data", records, "out")


def with_counters(folder, records):
    traces.write_statistics(traces.write_traces(folder, records), records)
    write_counters(folder / "7_counter_collection.csv", records)


def with_some_counters(folder, records):
    traces.write_traces(folder, records)
    write_counters(folder / "7_counter_collection.csv", records[:12])


def after_counters(folder, records):
    write_counters(folder / "out_counter_collection.csv", in_ns(STEP, -(10**9)), slower=3)
    traces.write_traces(folder, records, "out")


def passes(folder, records):
    for number in (1, 2):
        own = [
            r._replace(start=r.start + number * 10**9, end=r.end + number * 10**9) for r in records
        ]
        traces.write_traces(folder / f"pmc_{number}", own, f"{number}0")
        write_counters(folder / f"pmc_{number}/{number}0_counter_collection.csv", own)


def resaved(folder, records):
    """As a script or a spreadsheet would: another separator, case and quoting, under a title."""
    for file in traces.write_traces(folder, records).iterdir():
        header, *lines = csv.reader(file.read_text().splitlines())
        with file.open("w", newline="", encoding="utf-8-sig") as stream:
            quoting = csv.QUOTE_ALL if "api" in file.name else csv.QUOTE_MINIMAL
            table = [["Trace"], [], [name.lower() for name in header], *reversed(lines), []]
            csv.writer(stream, delimiter=";", quoting=quoting).writerows(table)


def statistics_alone(folder, records):
    """One has been given a row of totals."""
    kernels = traces.write_statistics(folder, records) / "7_kernel_stats.csv"
    total_ns = sum(r.end - r.start for r in records if r.domain == KERNEL)
    kernels.write_text(f"{kernels.read_text()}Total,4,{total_ns},,,,,\n")


WHOLE = {
    "csv": traces.write_traces,
    "json": lambda folder, records: traces.write_json(folder / "7_results.json", records),
    "rocpd": lambda folder, records: traces.write_rocpd(folder / "7_results.db", records),
    "every_format": every_format,
    "converted_elsewhere": converted_elsewhere,
    "with_counters": with_counters,
    "with_some_counters": with_some_counters,
    "after_counters": after_counters,
    "passes": passes,
    "resaved": resaved,
}
V1 = {
    "v1_hip": lambda folder, records: traces.write_v1(folder, records, ".db", hip_only=True),
    "v1": lambda folder, records: traces.write_v1(folder, records, ".csv", ".db", ".json"),
    "v1_json": lambda folder, records: traces.write_v1(folder, records, ".csv", ".json"),
}


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    """Each case as an execution of its own, labelled case=NAME."""
    folder, lake = tmp_path_factory.mktemp("traces"), Lake(tmp_path_factory.mktemp("lake"))
    cases = WHOLE | V1 | {"statistics": statistics_alone}
    for number, (name, write) in enumerate(cases.items()):
        # Durations differ a little, or the statistics files would be copies of each other.
        records = in_ns(STEP, number * 10**10)
        write(folder / name, [r._replace(end=r.end + number * (r.end > r.start)) for r in records])
    summary = lake.ingest(folder, layout="{case}/**", jobs=1)
    assert (summary.failures, summary.warnings) == ([], [])
    return lake, summary


@pytest.fixture(scope="module")
def by_case(ingested):
    """Runs a query whose first column is run_id, and gives the other columns of each case."""
    with ingested[0].session() as session:
        cases = dict(session.sql("SELECT run_id, labels[1][6:] FROM runs").fetchall())

        def ask(query):
            answers = {}
            for run_id, *row in session.sql(query).fetchall():
                answers.setdefault(cases[run_id], []).append(tuple(row))
            return answers

        yield ask


def test_the_files_of_an_execution_are_one_run(ingested, by_case):
    assert by_case("SELECT run_id FROM runs") == {
        name: [()] for name in (*WHOLE, *V1, "statistics")
    }
    assert list(ingested[1].skipped) == [
        "rocprof's JSON traces, which repeat the database beside them"
    ]
    counted = by_case("SELECT run_id, parse_filename(path) FROM counted_sources")
    assert counted["every_format"] == [("7_results.json",)]
    assert counted["converted_elsewhere"] == [("7_results.db",)]
    assert counted["v1"] == [("results.db",)]


def test_every_file_gives_the_same_parents_and_launches(by_case):
    found = by_case(
        """SELECT span.run_id, span.name, parent.name, call.name
           FROM spans AS span LEFT JOIN _spans AS parent ON parent.span_id = span.parent_id
           LEFT JOIN _spans AS call ON call.span_id = span.launched_by
           ORDER BY span.start_ns, span.name"""
    )
    # HSA's copies have no id in rocprof v1.
    unlaunched = [
        (name, None, None) if name in (H2D, D2H) else (name, *rest) for name, *rest in FAMILY
    ]
    assert found == dict.fromkeys((*WHOLE, "v1_hip"), FAMILY) | dict.fromkeys(
        ("v1", "v1_json"), unlaunched
    )


def test_a_kernel_counts_once_with_the_time_of_the_trace(by_case):
    in_microseconds = "// 1000 * 1000"
    times = by_case(
        f"""SELECT run_id, sum(value) {in_microseconds}
            FROM hotspots JOIN sources USING (source_id) GROUP BY ALL"""
    )
    statistics = by_case(
        f"""SELECT run_id, calls, total_ns {in_microseconds}
            FROM span_stats(by_run := true, by_name := false) WHERE kind = 'kernel'"""
    )
    assert times == {name: [(KERNEL_NS,)] for name in (*WHOLE, *V1, "statistics")}
    assert statistics == {name: [(4, KERNEL_NS)] for name in times}


def test_only_a_time_that_was_taken_with_counters_shows_as_that(by_case):
    found = by_case(
        """SELECT run_id, count_if(has_counters) FROM dispatches JOIN sources USING (source_id)
           WHERE first_source_id = source_id GROUP BY ALL"""
    )
    assert {name: count for name, [(count,)] in found.items() if count} == {
        "with_counters": 4,
        "with_some_counters": 1,
        "passes": 4,
    }


def test_statistics_alone_give_the_rows_of_their_trace(by_case):
    found = by_case(
        """SELECT run_id, kind, name, calls, (total_ns // 1000, min_ns // 1000, max_ns // 1000),
                  round(stddev_ns)
           FROM span_stats(by_run := true) ORDER BY kind, name"""
    )
    assert ("kernel", GEMM, 2, (420, 200, 220), 14142) in found["statistics"]
    assert ("allocation", traces.ALLOCATE, 2, (26, 10, 16), 4243) in found["statistics"]
    assert {name: found[name] for name in WHOLE} == dict.fromkeys(WHOLE, found["statistics"])


def test_a_release_frees_what_was_allocated_at_its_address(by_case):
    found = by_case("SELECT run_id, device, pool, peak_bytes, final_bytes FROM peak_memory")
    assert found == {name: [(1, "allocated", 5120, 1024)] for name in WHOLE}


def test_copies_belong_to_the_gpu_in_both_directions(by_case):
    found = by_case(
        "SELECT run_id, device, size_bytes FROM spans WHERE kind = 'copy' ORDER BY start_ns"
    )
    assert found["json"] == found["rocpd"] == [(1, 4096), (1, 1024)]
    assert found["csv"] == found["v1"] == found["v1_hip"] == [(1, None)] * 2


def test_what_tells_executions_apart_or_joins_them(lake, tmp_path):
    kernels, calls = ([r for r in STEP if r.domain == domain] for domain in (KERNEL, traces.HIP))
    traces.write_traces(tmp_path / "a/stale", in_ns(kernels), "out")
    traces.write_traces(tmp_path / "a/stale", in_ns(calls, 10**9), "out")
    traces.write_traces(tmp_path / "a/again", in_ns(kernels, 10**9), "out")
    traces.write_rocpd(tmp_path / "a/again/out_results.db", in_ns(STEP, 2 * 10**9))
    traces.write_traces(tmp_path / "a/late", in_ns(kernels, 3 * 10**9))
    lake.ingest(tmp_path / "a", jobs=1)
    traces.write_traces(tmp_path / "a/late", in_ns(calls, 3 * 10**9))
    lake.ingest(tmp_path / "a/late/7_hip_api_trace.csv")
    write_counters(tmp_path / "b/named/fetch_counter_collection.csv", in_ns(STEP, 4 * 10**9), 3)
    traces.write_traces(tmp_path / "b/named", in_ns(kernels, 5 * 10**9), "plain")
    lake.ingest(tmp_path / "b", run="mine", jobs=1)
    query = """SELECT parse_path(any_value(path))[-2], count(DISTINCT source_id), sum(value)
               FROM sources LEFT JOIN hotspots USING (source_id) GROUP BY run_id ORDER BY ALL"""
    assert rows(lake, query) == [
        *[("again", 1, KERNEL_NS)] * 2,
        ("late", 2, KERNEL_NS),
        ("named", 2, KERNEL_NS),
        ("stale", 1, KERNEL_NS),
        ("stale", 1, None),
    ]


def test_ranges_without_calls_gpus_by_their_count_and_scratch_memory(lake, tmp_path):
    """Without an API trace, a kernel has the correlation id of its range."""
    kept = (KERNEL, traces.MARKER, traces.COPY)
    records = [r._replace(id=6) if r.domain == KERNEL else r for r in STEP if r.domain in kept]
    for file in traces.write_traces(tmp_path / "out", in_ns(records)).iterdir():
        file.write_text(file.read_text().replace("Agent 0", "CPU 0").replace("Agent 1", "GPU 0"))
    scratch = [("ALLOC", 1, 100), ("ALLOC", 2, 50), ("ALLOC", 1, 300), ("ASYNC_RECLAIM", 1, 0)]
    lines = [
        {"Operation": f"SCRATCH_MEMORY_{name}", "Agent_Id": "GPU 0", "Queue_Id": queue}
        | {"Start_Timestamp": time, "End_Timestamp": time, "Allocation_Size": size}
        for time, (name, queue, size) in enumerate(scratch, traces.BOOT_NS)
    ]
    traces.write_rows(tmp_path / "out/7_scratch_memory_trace.csv", lines)
    lake.ingest(tmp_path / "out", jobs=1)
    with lake.session() as session:
        ranges = session.sql("SELECT name, kernels, self_device_time_ns FROM range_times")
        assert set(ranges.filter("kernels > 0").fetchall()) == {
            ("forward", 4, KERNEL_NS),
            ("step", 4, 0),
            ("whole program", 4, 0),
        }
        timeline = session.sql("SELECT device, kernels, copies FROM gpu_timeline")
        assert timeline.fetchall() == [(0, 4, 2)]
        usage = session.sql("SELECT device, used_bytes FROM memory_usage ORDER BY sequence")
        assert usage.fetchall() == [(0, 100), (0, 150), (0, 350), (0, 50)]


def test_damage_is_named_and_costs_no_other_file(lake, tmp_path):
    folder = shutil.copytree(DATA / "rocprof_trace", tmp_path / "out")
    kernels, calls = folder / "7_kernel_trace.csv", folder / "7_hip_api_trace.csv"
    kernels.write_bytes(kernels.read_bytes()[:-30])
    calls.write_text(calls.read_text().replace('"hipFree",7', '"hipFree",seven'))
    (folder / "7_memory_copy_trace.csv").write_bytes(b"")
    json = traces.write_json(tmp_path / "out/other/1_results.json", in_ns(STEP, 10**9))
    json.write_text(json.read_text().replace('"operation": 1', '"operation": 99'))
    with (folder / "7_marker_api_trace.csv").open("a") as markers:
        markers.write("Total,,,,,2500000000780000,2500000004170000\n")
    summary = lake.ingest(folder, jobs=1)
    causes = {failure.path.rpartition("/")[2]: failure.message for failure in summary.failures}
    assert "line 10" in causes["7_hip_api_trace.csv"] and "'seven'" in causes["7_hip_api_trace.csv"]
    assert "the file is empty" in causes["7_memory_copy_trace.csv"]
    assert "which the file does not name" in causes["1_results.json"]
    assert "line 7" in causes["7_marker_api_trace.csv"]
    assert (len(causes), summary.partial) == (4, 1)
    assert rows(lake, "SELECT count(*) FROM spans WHERE kind = 'kernel'") == [(3,)]
