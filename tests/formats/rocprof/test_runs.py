"""What counts once: the files of one capture, and the passes of a workload."""

import csv
import gzip
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from arrowprof import Lake
from arrowprof.core.errors import MetricsRefused
from tests.formats.rocprof import writer
from tests.formats.rocprof.trace_writer import ALLOCATION, BOOT_NS, STEP, in_ns, write_rocpd
from tests.formats.rocprof.writer import counter, dispatch, process, write_csv, write_database
from tests.support import DATA, cli, corpus, json_lines, rows

SAMPLE_NS = 123737
TOTAL = "SELECT sum(value), count(DISTINCT run_id) FROM hotspots JOIN sources USING (source_id)"
TIMES = "SELECT symbol, sum(value) FROM hotspots GROUP BY ALL"
HIT = "hit=100*TCC_HIT_sum/(TCC_HIT_sum+TCC_MISS_sum)"
WORKLOADS = {
    "omniperf": "omniperf1-mi250x/workloads/mat_mult/mi200",
    "v1": "compute-mi300x-l2",
    "v3": "no-licence/compute-mi300x-bmm3",
}
LONG = "GPU_ID,GUID,Dispatch_ID,Grid_Size,Kernel_Name,Start_Timestamp,End_Timestamp,"
LONG += "Counter_Name,Counter_Value\n"


def converted(file, *pids):
    """The sample as `rocpd convert` writes it."""
    header, *lines = (DATA / "rocprof/4242_counter_collection.csv").read_text().splitlines()
    lines = [
        f"guid-{pid},{line.replace(',4242,', f',{pid},', 1)}" for pid in pids for line in lines
    ]
    file.write_text("\n".join([f"Guid,{header}", *lines, ""]))
    return file


def test_one_capture_counts_once_whatever_holds_it(lake, tmp_path):
    (folder := tmp_path / "out").mkdir()
    for pid in (1, 2):
        database = write_database(folder / f"{pid}_results.db", pid)
        converted(folder / f"{pid}_counter_collection_trace.csv", pid)
    renamed = converted(folder / "renamed.csv", 1, 2)  # As --kernel-rename leaves only some files.
    renamed.write_text(re.sub('"void [^"]*"', "step", renamed.read_text()))
    (folder / "copy.db.gz").write_bytes(gzip.compress(database.read_bytes()))
    write_database(folder / "merged.db", 1, 2)
    converted(folder / "merged_counter_collection_trace.csv", 1, 2)
    summary = lake.ingest(folder)
    assert (summary.failures, summary.warnings) == ([], [])
    assert rows(lake, TOTAL) == [(2 * SAMPLE_NS, 2)]
    alone = "SELECT sum(total_ns), sum(dispatches) FROM rocprof_kernels"
    merged = f"{alone} JOIN sources USING (source_id) WHERE path LIKE '%merged%' GROUP BY path"
    assert rows(lake, merged) == [(2 * SAMPLE_NS, 8)] * 2


def test_a_trace_of_more_kernels_than_were_counted_is_the_same_capture(lake, tmp_path):
    traced = process(counter("A", [0.25, 0.5]), counter("B", [1, 2]))
    data = traced["callback_records"]["counter_collection"][0]["dispatch_data"]
    later = {"start_timestamp": 5000, "end_timestamp": 5020}
    later["dispatch_info"] = data["dispatch_info"] | {"dispatch_id": 2}
    traced["buffer_records"] = {"kernel_dispatch": [data, later]}
    write_csv(tmp_path / "out", dispatch(1, "copy", A="7.50000001e-01", B=3))
    writer.write_json(tmp_path / "out/7_results.json", traced)
    lake.ingest(tmp_path / "out")
    assert rows(lake, TOTAL) == [(120, 1)]


def test_files_that_differ_in_anything_measured_are_other_runs(lake, tmp_path):
    launches = [
        dispatch(1, A=1),
        dispatch(1, A=2),
        dispatch(1, B=1),
        dispatch(1, pid=8, A=1),
        dispatch(1, start=2000, A=1),
        [dispatch(1, A=1)[0].replace(",1100", ",1200")],
        [dispatch(3, A=1)[0].replace(",3100", ",3150"), *dispatch(4, A=1)],
        [*dispatch(3, A=1), dispatch(4, A=1)[0].replace(",4100", ",4150")],
    ]
    for number, launch in enumerate(launches):
        write_csv(tmp_path / "out", launch, name=f"run{number}")
    lake.ingest(tmp_path / "out")
    assert rows(lake, TOTAL) == [(1200, 8)]


def test_a_merge_of_passes_is_passes_alone_and_beside_them(lake, tmp_path):
    """Two ranks in two passes. Each process is a millisecond later, and as many ns slower."""
    file = write_database(tmp_path / "merged.db", 1, 2, 3, 4)
    with closing(sqlite3.connect(file)) as database:
        for pid in (1, 2, 3, 4):
            database.executescript(
                f"""UPDATE rocpd_kernel_dispatch_{pid}
                    SET start = start + {pid * 10**6}, "end" = "end" + {pid * 10**6 + pid};
                    UPDATE rocpd_info_pmc_{pid} SET name = '{"AB"[pid > 2]}_' || name;"""
            )
    assert lake.ingest(file).warnings == []
    assert rows(lake, TOTAL) == [(2 * SAMPLE_NS + 4 * (1 + 2), 1)]
    both = lake.derive("x=A_SQ_WAVES_sum/B_SQ_WAVES_sum")
    assert both.select("value", "mixed_passes").rows() == [(1, True)] * 8
    with closing(sqlite3.connect(shutil.copy(file, tmp_path / "4_results.db"))) as database:
        for pid in (1, 2, 3):
            database.executescript(f"DELETE FROM rocpd_kernel_dispatch_{pid}")
    assert lake.ingest(tmp_path / "4_results.db").repeats == 1


@pytest.mark.parametrize("other_grid", [False, True])
def test_a_merge_of_a_trace_and_a_counter_pass_has_the_timeline_of_the_trace(
    lake, tmp_path, other_grid
):
    """With another grid, the two did different work, and both count."""
    file = write_rocpd(tmp_path / "merged.db", in_ns(STEP))
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE rocpd_info_pmc SET name = 'A'")
        database.execute(
            "INSERT INTO rocpd_pmc_event SELECT id, guid, event_id, 1, 1 FROM rocpd_kernel_dispatch"
        )
        database.execute(
            f"UPDATE rocpd_kernel_dispatch SET grid_size_x = grid_size_x + {other_grid}"
        )
        trace = write_rocpd(tmp_path / "trace.db", in_ns(STEP, 10**9))
        database.commit()
        database.execute("ATTACH ? AS trace", [str(trace)])
        for (table,) in database.execute("SELECT name FROM trace.sqlite_master").fetchall():
            database.execute(f"UPDATE trace.{table} SET guid = 'later' WHERE guid = 'g'")
            database.execute(f"INSERT INTO main.{table} SELECT * FROM trace.{table}")
    lake.ingest(file)
    spans = sum(record.domain != ALLOCATION for record in STEP)
    expected = (2 * spans, BOOT_NS) if other_grid else (spans, BOOT_NS + 10**9)
    assert rows(lake, "SELECT count(*), min(start_ns) FROM spans") == [expected]
    if not other_grid:
        assert rows(lake, "SELECT max(used_bytes) FROM memory_usage") == [(4096 + 1024,)]


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    folder, lake = tmp_path_factory.mktemp("workloads"), Lake(tmp_path_factory.mktemp("lake"))
    for name, path in WORKLOADS.items():
        shutil.copytree(corpus("amd-folders") / path, folder / name)
    lake.ingest(folder, layout="{is}/**")
    return lake


@pytest.mark.parametrize("name", WORKLOADS)
def test_top_equals_the_vendors(workloads, name):
    with (corpus("amd-folders") / WORKLOADS[name] / "pmc_kernel_top.csv").open() as stream:
        header, *answers = csv.reader(stream)
    scale = {"Sum(ns)": 1, "Sum(ms)": 10**6}[header[2]]
    expected = {row[0].removesuffix(" [clone .kd]"): float(row[2]) * scale for row in answers}
    found = json_lines(cli(workloads, "top", "--select", f"is={name}", "--format=jsonl").stdout)
    assert {row["symbol"]: row["value"] for row in found} == pytest.approx(expected, rel=1e-3)


def test_a_workload_is_one_run_with_the_date_of_its_system_file(workloads):
    assert rows(workloads, "SELECT labels[1], recorded_at FROM runs ORDER BY 2") == [
        ("is=omniperf", datetime(2023, 5, 12, 3, 50, 17)),
        ("is=v1", datetime(2025, 10, 17, 0, 53, 13)),
        ("is=v3", datetime(2025, 12, 9, 7, 24, 22)),
    ]


def test_an_accumulation_needs_to_be_told_its_level_counter(workloads):
    metrics = "SQ_ACCUM_PREV_HIRES", "x=SQ_ACCUM_PREV_HIRES_sum/SQ_WAVES_sum"
    result = cli(workloads, "derive", *metrics, "--format=jsonl", status=1)
    assert (result.stdout, "HIRES may integrate any of SQ_" in result.stderr) == ("", True)
    named = workloads.derive("x=0*SQ_LEVEL_WAVES+SQ_ACCUM_PREV_HIRES", select="is=omniperf")
    assert named["value"].to_list() == [1547706364]


def test_a_pass_with_a_stale_start_has_no_time(lake):
    lake.ingest(corpus("amd-folders") / WORKLOADS["omniperf"] / "SQ_LEVEL_WAVES.csv")
    assert rows(lake, "SELECT duration_ns FROM dispatches") == [(None,)]


def test_a_workload_has_the_time_of_its_merged_file_or_else_of_one_pass(lake, tmp_path):
    first, second = "2,a,0,64,k,1000,1100,A,1\n", "2,b,0,64,k,5000,5300,B,2\n"
    files = {
        "passes/results_pmc_perf_0.csv": first.replace("k", "passes"),
        "passes/results_pmc_perf_1.csv": second.replace("k", "passes"),
        "both/results_pmc_perf_0.csv": first,
        "both/results_pmc_perf_1.csv": second,
        "both/SQ_LEVEL_WAVES.csv": "2,c,9,64,k,7000,9000,C,3\n",
        "both/pmc_perf.csv": second + first,
    }
    for name, lines in files.items():
        (file := tmp_path / "out" / f"{name}.gz").parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress((LONG + lines).encode()))
    lake.ingest(tmp_path / "out")
    assert dict(rows(lake, TIMES)) == {"passes": 100, "k": 300}


def test_passes_that_define_a_metric_differently_are_refused(lake, tmp_path):
    for number, formula in enumerate(("A*2", "A*3"), 1):
        (folder := tmp_path / f"out/pmc_{number}").mkdir(parents=True)
        recorded = process(counter("A", [1]), counter("M", [1 + number], formula), pid=number)
        writer.write_json(folder / "results.json", recorded)
    lake.ingest(tmp_path / "out")
    with pytest.raises(MetricsRefused, match="the passes define M differently"):
        lake.derive("x=M+1")
    assert lake.derive("M", select="source_id=2")["value"].to_list() == [3]


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("lake"))
    for name in [
        "compute-merged-passes",
        "per-xcc-rows",
        "rocprofv2-short-rows",
        "multiplexed-counters",
    ]:
        lake.ingest(corpus("faults") / name, labels={"is": name})
    return lake


def test_passes_with_a_guid_each_are_passes(faults):
    select = "is=compute-merged-passes"
    assert dict(rows(faults, TIMES))["saxpy(float*, int)"] == 4000
    assert (
        faults.derive(HIT, select=select).select("value", "mixed_passes").rows() == [(75, True)] * 4
    )


def test_rows_per_xcc_give_sums_and_maxima(faults):
    metrics = "w=SQ_WAVES_sum", "cycles=reduce(GRBM_GUI_ACTIVE,max)"
    found = faults.derive(*metrics, arch="gfx942", select="is=per-xcc-rows")
    assert found["value"].to_list() == [1024, 1007] * 2


def test_rows_without_two_of_their_columns_have_their_times(faults):
    assert dict(rows(faults, TIMES)).items() >= {"gemm_tile": 82_000, "fill": 3_000}.items()


def test_launches_that_take_turns_lend_each_other_counters_if_asked(faults):
    select = "is=multiplexed-counters"
    with pytest.raises(MetricsRefused, match="pass --approximate"):
        faults.derive(HIT, select=select)
    found = faults.derive(HIT, select=select, approximate=True, by_kernel=True)
    assert found.select("dispatches", "mean", "basis", "mixed_passes").rows() == [
        (6, 75, "approximate", True)
    ]


def test_values_that_share_a_dispatch_and_pass_are_not_chosen_from(lake, tmp_path, caplog):
    lake.ingest(write_csv(tmp_path, dispatch(1, A=1), dispatch(1, A=2), dispatch(2, A=3)))
    assert lake.derive("A_sum").select("dispatch_id", "value").rows() == [(2, 3)]
    assert "2 values of A share their dispatch and pass" in caplog.text


def test_saving_again_replaces_what_was_saved_before_the_merged_file_came(lake, tmp_path):
    for name, start in (("results_pmc_perf_0.csv", 1000), ("pmc_perf.csv", 5000)):
        (tmp_path / name).write_text(f"{LONG}2,a,0,64,k,{start},{start + 100},A,1\n")
        lake.ingest(tmp_path / name)
        lake.derive("A_sum", save=True)
    assert rows(lake, "SELECT source_id, value FROM derived_metrics") == [(2, 1)]
