"""Real captures, against the answers of `nsys stats` and of NVIDIA's `ncu_report`."""

import csv
import gzip
import sqlite3
from contextlib import closing

import pytest

from arrowprof import Lake
from tests.support import corpus, rows

REPORTS = ("a40-2022.4", "gtx1660-2022.4", "rtx3070-2020.3")
EXPORTS = ("solver-2025.5", "torch-2gpu-2026.2")
LABELS = {
    "Duration": "duration_ns",
    "Compute (SM) Throughput": "compute_pct",
    "Memory Throughput": "memory_pct",
    "DRAM Throughput": "dram_pct",
    "L1/TEX Cache Throughput": "l1_pct",
    "L2 Cache Throughput": "l2_pct",
    "Achieved Occupancy": "achieved_occupancy_pct",
}


def public(name):
    return corpus("gpu-traces/public") / name


def answers(name):
    with (gzip.open if name.endswith(".gz") else open)(public(name), "rt") as file:
        return list(csv.DictReader(file))


def number(text):
    try:
        return float(text)
    except ValueError:
        return None


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("nsight") / "lake")
    assert lake.ingest(public("ncu"), public("nsys"), jobs=1).failures == []
    return lake


@pytest.fixture(scope="module")
def ids(lake):
    """Each capture's run, and the source that counts for it."""
    found = rows(lake, "SELECT parse_filename(path), run_id, source_id FROM counted_sources")
    return {name.removesuffix(".gz").rpartition(".")[0]: ids for name, *ids in found}


def test_a_report_and_its_six_pages_count_once(lake, ids):
    assert set(ids) == {*REPORTS, *EXPORTS}
    assert rows(lake, "SELECT sources FROM runs ORDER BY 1") == [(1,)] * 4 + [(7,)]


def test_every_value_is_in_the_lake(lake, ids):
    query = """SELECT metric.source_id, launch_index, name, counter.value, string_value,
                      coalesce(len(instance_ids), 0)
               FROM nsight_compute_metrics AS metric LEFT JOIN counter_values AS counter
               ON (counter.source_id, dispatch_id, counter) = (metric.source_id, launch_index, name)
            """
    found = {row[:3]: row[3:] for row in rows(lake, query)}
    for name in REPORTS:
        for row in answers(f"ncu/{name}.values.csv.gz"):
            value, text, instances = found[ids[name][1], int(row["id"]), row["metric"]]
            assert (value, instances) == (number(row["value"]), int(row["instances"])), row
            assert value is not None or (text or "") == row["value"], row


def test_speed_of_light_and_the_roofline(lake, ids):
    options = {"rows": "dispatch", "limit": 0}
    light = lake.report("speed-of-light", **options).to_pylist()
    light = {(row["source_id"], row["dispatch_id"], row["metric"]): row for row in light}
    roofs = lake.report("roofline", **options).to_pylist()
    roofs = {(row["source_id"], row["dispatch_id"]): row for row in roofs}
    for name in REPORTS:
        for launch in answers(f"ncu/{name}.launches.csv"):
            key, own = (ids[name][1], int(launch["id"])), {k: number(v) for k, v in launch.items()}
            for label, column in LABELS.items():
                row = light[*key, label]
                assert (row["kernel"], row["value"]) == (launch["demangled"], own[column])
            if own["dram_bytes_per_s"] is None:
                assert key not in roofs
                continue
            row = roofs[key]
            assert (row["roof"], row["bound"]) == ("DRAM", "memory")
            assert [
                row[k] for k in ("gflops", "ai_hbm", "hbm_gb_per_s", "percent")
            ] == pytest.approx(
                [
                    (own["fp32_flops"] + own["fp64_flops"]) / 1e9,
                    own["fp32_intensity"] + own["fp64_intensity"],
                    own["dram_bytes_per_s"] / 1e9,
                    100 * own["dram_bytes_per_s"] / own["dram_peak_bytes_per_s"],
                ]
            )


def test_the_pages_have_the_reports_values_under_its_names(lake, ids):
    query = """
        SELECT parse_filename(path), name, page.value, report.value
        FROM nsight_compute_metrics AS page JOIN sources USING (source_id)
        JOIN (FROM nsight_compute_metrics WHERE source_id = $report) AS report
            USING (launch_index, name)
        WHERE contains(path, '.csv') AND report.value IS NOT NULL"""
    found = rows(lake, query, report=ids["a40-2022.4"][1])
    for page, name, printed, exact in found:
        # Six decimals of a Gbyte are 1,000 bytes.
        least = 500 if "raw_auto" in page and "bytes" in name else 0.005001
        assert printed == pytest.approx(exact, rel=0.005, abs=least), (page, name)
    counts = [sum(row[0] == page for row in found) for page in {row[0] for row in found}]
    assert len(counts) == 6
    assert min(counts) == 5 * 55  # Of the default page's 58, one is text and two keep their labels.


def test_span_stats(lake, ids):
    found = lake.sql("FROM span_stats(by_run := true)").to_pylist()
    tables = {"kernel": "gpu_kern", "copy": "gpu_mem_time", "api": "api"}
    columns = ("percent", "total_ns", "calls", "mean_ns", "median_ns", "min_ns", "max_ns")
    for name in EXPORTS:
        for kind, table in tables.items():
            own = [row for row in found if (row["run_id"], row["kind"]) == (ids[name][0], kind)]
            expected = [list(row.values()) for row in answers(f"nsys/{name}.cuda_{table}_sum.csv")]
            assert {
                row["name"]: [float(row[column]) for column in (*columns, "stddev_ns")]
                for row in own
            } == {row[-1]: pytest.approx(list(map(float, row[:-1])), abs=0.051) for row in expected}


def test_launches(lake, ids):
    query = """SELECT work.run_id, call.pid, call.tid, work.device, work.name, count(*)
               FROM spans AS work JOIN spans AS call ON call.span_id = work.launched_by
               WHERE work.kind = 'kernel' GROUP BY ALL"""
    expected = {}
    for name in EXPORTS:
        for row in answers(f"nsys/{name}.cuda_kern_exec_sum.csv"):
            key = (
                ids[name][0],
                *(int(row[k]) for k in ("PID", "TID", "DevId")),
                row["Kernel Name"],
            )
            expected[key] = expected.get(key, 0) + int(row["Count"])
    assert {row[:-1]: row[-1] for row in rows(lake, query)} == expected


def test_the_timeline_is_the_union_of_the_exports_own_rows(lake, ids, tmp_path):
    """`nsys stats` has no such report."""
    found = lake.report("gpu-timeline").to_pylist()
    work = " UNION ALL ".join(
        f"SELECT deviceId, start, end FROM CUPTI_ACTIVITY_KIND_{kind}"
        for kind in ("KERNEL", "MEMCPY", "MEMSET")
    )
    expected = {}
    for name in EXPORTS:
        file = tmp_path / name
        file.write_bytes(gzip.decompress(public(f"nsys/{name}.sqlite.gz").read_bytes()))
        with closing(sqlite3.connect(file)) as database:
            for device, start, end in database.execute(f"{work} ORDER BY start"):
                first, reach, busy = expected.get((ids[name][0], device), (start, start, 0))
                busy += max(end - max(start, reach), 0)
                expected[ids[name][0], device] = first, max(reach, end), busy
    assert {(row["run_id"], row["device"]): (row["span_ns"], row["busy_ns"]) for row in found} == {
        key: (last - first, busy) for key, (first, last, busy) in expected.items()
    }
