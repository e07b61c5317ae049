"""Speed-of-light and the roofline of real workloads, against rocprofiler-compute's answers."""

import csv
import re

import pytest

from arrowprof import Lake
from arrowprof.analysis.metrics.definitions import Library
from arrowprof.analysis.metrics.definitions.built_in import families, find_gpu
from tests.support import corpus, rows

WORKLOADS = {
    "compute-mi200-vcopy": "amd-folders/compute-mi200-vcopy",
    "compute-mi300x-l2": "amd-folders/compute-mi300x-l2",
    "compute-mi300x-bmm3": "amd-folders/no-licence/compute-mi300x-bmm3",
    "omniperf1": "amd-folders/omniperf1-mi250x",
    "mi100": "rocprofiler/compute/mi100-rocprofv1",
    "mi325x": "rocprofiler/compute/mi300-gemm-rocprofv1",
    "mi350": "rocprofiler/compute/mi350-rocprofv3",
    "rocpd": "rocprofiler/compute/mi300x-long",
}
TWICE_TOO_HIGH_IN_3_0 = ("MFMA FLOPs (BF16)", "MFMA FLOPs (F16)", "MFMA IOPs (Int8)")
OMNIPERF_LABELS = {
    "Util$": "Utilization",
    "/Wave": "",
    "LDS BW": "Theoretical LDS Bandwidth",
    "Conflict": "Conflicts/Access",
    "Instr( Cache)?": "L1I",
    "Scalar ": "s",
    "Vector ": "v",
    "Wave ": "Wavefront ",
}
VCOPY_BYTES = 8 * 2**20


def close(cell, factor=1):
    return None if cell == "" else pytest.approx(factor * float(cell), rel=1e-3)


def answers(path):
    with (corpus("amd-folders") / path).open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("workloads"))
    return lake, lake.ingest(list(map(corpus, WORKLOADS.values())), jobs=1)


@pytest.fixture(scope="module")
def reports(ingested):
    """A workload's rows of a report."""
    lake, _ = ingested
    tables = {name: lake.report(name).to_pylist() for name in ("speed-of-light", "roofline")}
    runs = rows(lake, "SELECT path, run_id FROM runs")

    def of(name, workload):
        [run_id] = [run_id for path, run_id in runs if WORKLOADS[workload] in path]
        return [row for row in tables[name] if row["run_id"] == run_id]

    return of


def longest_kernel(reports, workload):
    found = reports("speed-of-light", workload)
    return {row["metric"]: row for row in found if row["kernel"] == found[0]["kernel"]}


def test_every_file_goes_in_or_is_explained(ingested):
    _, summary = ingested
    assert not summary.failures
    assert summary.first_skipped["no known format"].endswith(".yaml")
    assert summary.skipped["no known format"] == 2


@pytest.mark.parametrize("workload", list(WORKLOADS)[:3])
def test_speed_of_light(reports, workload):
    ours = longest_kernel(reports, workload)
    theirs = answers(f"answers/{workload}/speed_of_light.csv")
    labels = [row["Metric"] for row in theirs]
    assert [label for label in ours if label in labels] == labels
    for row in theirs:
        found = ours[row["Metric"]]
        is_doubled = workload == "compute-mi300x-l2" and row["Metric"] in TWICE_TOO_HIGH_IN_3_0
        assert found["peak"] == close(row["Peak"], 0.5 if is_doubled else 1), row
        if row["Avg"]:
            assert found["value"] == close(row["Avg"]), row
            assert found["percent"] == close(row["Pct of Peak"]), row


def test_a_zero_divisor_gives_no_value(reports):
    assert (
        longest_kernel(reports, "compute-mi200-vcopy")["LDS Bank Conflicts/Access"]["value"] is None
    )


def test_speed_of_light_of_omniperf_1(reports):
    ours, theirs = longest_kernel(reports, "omniperf1"), {}
    for row in answers("omniperf1-mi250x/workloads/mat_mult/mi200/saved_analysis/201.csv"):
        label = row["Metric"]
        for old, new in OMNIPERF_LABELS.items():
            label = re.sub(old, new, label)
        theirs[label] = row
    assert theirs.keys() - ours.keys() == {"IPC - Issue", "L1I Fetch BW"}
    theirs["MFMA FLOPs (BF16)"]["Peak"] = theirs["MFMA FLOPs (F16)"]["Peak"]
    for label in theirs.keys() & ours.keys():
        for column, heading in {"value": "Value", "peak": "Peak", "percent": "PoP"}.items():
            assert ours[label][column] == close(theirs[label][heading]), label


@pytest.mark.parametrize("workload", ["compute-mi300x-l2", "compute-mi300x-bmm3"])
def test_roofline_points(reports, workload):
    ours, theirs = reports("roofline", workload), answers(f"answers/{workload}/roofline_points.csv")
    for found, row in zip(ours, theirs, strict=True):
        assert row.pop("kernel").startswith(found["kernel"])
        assert {name: found[name] for name in row} == {name: close(row[name]) for name in row}


def test_the_verdict_on_a_gemm(reports):
    gemm = reports("roofline", "compute-mi300x-bmm3")[0]
    assert (gemm["roof_gflops"], gemm["is_measured"]) == (close(4218.8 * 40.65), True)
    assert gemm["verdict"] == "memory-bound, at 62% of its roof (HBM)"
    assert longest_kernel(reports, "compute-mi300x-bmm3")["IPC"]["verdict"] == gemm["verdict"]


def test_a_wrong_count_of_xccs_is_not_trusted(reports):
    found = reports("speed-of-light", "mi325x")
    peaks = {row["metric"]: row["peak"] for row in found}
    assert (peaks["L2 Cache BW"], peaks["L2-Fabric Read BW"]) == (close(34406.4), close(6144))
    busiest = max(row["value"] or 0 for row in found if row["metric"] == "MFMA Utilization")
    assert busiest == close(100 * 2**30 / (4 * 304 * 72_146_147 / 8))  # The GEMM's mean counts.


def test_figures_that_lack_a_counter_are_null(reports):
    """The MI325X ran an F8 GEMM without F8's counter. The MI350 lacks that of 128-byte reads."""
    is_known = [row["gflops"] is not None for row in reports("roofline", "mi325x")]
    assert is_known == [True, False, True]  # Its reference in scalar code, the GEMM, and a copy.
    assert longest_kernel(reports, "mi350")["L2-Fabric Read BW"]["value"] is None


@pytest.mark.parametrize("workload", ["mi100", "rocpd"])
def test_a_copy_reads_its_bytes(reports, workload):
    [copy] = reports("roofline", workload)
    figures = longest_kernel(reports, workload)
    read, written = (figures[f"L2-Fabric {way} BW"]["value"] for way in ("Read", "Write"))
    mean_ns = copy["total_ns"] / copy["dispatches"]
    assert read * mean_ns == pytest.approx(VCOPY_BYTES, rel=0.05)
    assert read + written == pytest.approx(copy["hbm_gb_per_s"], rel=0.05)


@pytest.mark.parametrize("arch", families()[0].archs)
def test_rocm_defines_the_counters_that_users_are_told_to_collect(library, arch):
    assert find_gpu(arch, {}, ()).counters - library.of(arch).keys() == set()


@pytest.fixture(scope="module")
def library():
    return Library([corpus("rocprofiler") / "definitions/sdk-2025-08/counter_defs.yaml"])


def test_rocms_definitions_do_not_change_a_built_in_metric(ingested, library):
    lake, metrics = ingested[0], ("hbm_bytes", "l2_hit_rate", "wavefront_occupancy")
    assert lake.derive(*metrics, definitions=library.files).equals(lake.derive(*metrics))
