"""Speed-of-light and the roofline of invented kernels, whose answers are known."""

import logging
import re
import shlex
from collections import Counter

import pytest

from arrowprof import Lake, UsageError
from arrowprof.analysis.metrics.definitions import built_in
from tests.analysis.bottlenecks.kernels import (
    BF16_GFLOPS,
    HBM_GB_PER_S,
    MI300X,
    counters,
    write_pass,
)
from tests.formats.iree import writer as iree
from tests.support import cli

STREAM = counters(100_000, f32=2**27, read=2**28, written=2**27)
LAUNCHES = [
    ("gemm", 1_000_000, counters(1_000_000, bf16=2**40, read=2**28)),
    ("stream", 100_000, STREAM),
    ("stream", 300_000, STREAM),
    (
        "integers",
        50_000,
        counters(50_000, read=2**20) | {"SQ_ACTIVE_INST_VALU": 304 * 2.1 * 45_000},
    ),
    ("empty", 1_000, counters(1_000)),
]
STREAM_PERCENT = 100 * 3 * 2**27 / 100_000 / HBM_GB_PER_S
ALL_COUNTERS = sorted(built_in.find_gpu("gfx942", {}, ()).counters)
OTHER_VENDOR = """
name: another vendor
archs: [sm_\\d+]
collection:
  {command: "ncu --metrics {counters}", counters_per_pass: {"[a-z]+__": 99}, separator: ","}
sections: [{metrics: {flops: 2 * sm__ffma.sum}}]
speed_of_light:
  - {label: DRAM Throughput, value: dram__throughput.avg.pct, unit: "%", peak: "100", side: memory}
roofs:
  - {label: DRAM, side: memory, work: dram__bytes.sum, peak: dram__bytes.sum.peak, level: hbm}
"""


def iree_capture(names, values):
    """One dispatch of 100 us, whose counters have two instances each."""
    halves = [half for name in names for half in (values[name] // 2, -(-values[name] // 2))]
    described = (
        iree.counter(1, place, 2 * place, 2, name.removesuffix("_sum").encode())
        for place, name in enumerate(names)
    )
    return iree.bundle(
        iree.chunk("executable-exports", iree.function(0, b"stream")),
        iree.chunk("clock-correlations", iree.clock(1, 1), iree.clock(10**6 + 1, 10**6 + 1)),
        iree.chunk("dispatch-events", iree.dispatch(1000, 101_000)),
        iree.chunk("counter-sets", iree.counter_set(1, len(halves))),
        iree.chunk("counters", *described),
        iree.chunk("counter-samples", iree.sample(1, halves, event_id=1)),
    )


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A lake whose runs are selected by `is=NAME`."""
    folder = tmp_path_factory.mktemp("captures")
    write_pass(folder / "whole", ALL_COUNTERS, LAUNCHES)
    write_pass(folder / "few", ["TCC_HIT_sum", "TCC_MISS_sum"], LAUNCHES[1:2])
    write_pass(folder / "rdna", ["SQ_WAVES"], LAUNCHES[1:2], MI300X | {"name": "gfx1151"})
    wide_reads = STREAM | {"TCC_BUBBLE_sum": 0, "TCC_EA0_RDREQ_128B_sum": 2**21}
    names = built_in.find_gpu("gfx950", {}, ()).counters | {"TCC_BUBBLE_sum"}
    write_pass(folder / "mi350", names, [("k", 10**5, wide_reads)], MI300X | {"name": "gfx950"})
    names -= {"TCC_EA0_RDREQ_128B_sum"}
    write_pass(folder / "bubble", names, [("k", 10**5, wide_reads)], MI300X | {"name": "gfx950"})
    names = [name for name in ALL_COUNTERS if not name.endswith("_F8")]
    busy = counters(10**5, read=2**20) | {"SQ_VALU_MFMA_BUSY_CYCLES": 4 * 304 * 2.1 * 80_000}
    write_pass(folder / "f8", names, [("k", 10**5, busy), ("stream", 10**4, STREAM)])
    sizes = {"FETCH_SIZE": 300, "WRITE_SIZE": 100}
    write_pass(folder / "sizes", sizes, [("k", 1024, sizes)])
    values = {"sm__ffma.sum": 500, "dram__bytes.sum": 9000, "dram__bytes.sum.peak": 100}
    values["dram__throughput.avg.pct"] = 91
    write_pass(folder / "other", values, [("k", 100, values)], MI300X | {"name": "sm_90"})
    (folder / "iree").mkdir()
    iree.save(folder / "iree", [iree_capture(ALL_COUNTERS, STREAM)])
    (folder / "traced").mkdir()
    (folder / "traced/7_agent_info.csv").write_text((folder / "few/7_agent_info.csv").read_text())
    trace = "Kind,Agent_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\nK,1,1,k,5,9\n"
    (folder / "traced/7_kernel_trace.csv").write_text(trace)
    lake = Lake(tmp_path_factory.mktemp("lake"))
    lake.ingest(folder, layout="{is}/**", jobs=1)
    return lake


def report(lake, name, capture, **options):
    return lake.report(name, select={"is": capture}, **options).to_pylist()


def test_each_kernel_gets_the_roof_that_bounds_it(shared, caplog):
    gemm, stream, integers, empty = report(shared, "roofline", "whole")
    assert (gemm["bound"], gemm["is_measured"], gemm["ai_hbm"]) == ("compute", False, 2**12)
    assert gemm["roof_gflops"] == pytest.approx(BF16_GFLOPS)
    assert (stream["roof"], stream["dispatches"], stream["total_ns"]) == ("HBM", 2, 400_000)
    assert stream["gflops"] == 2**28 / 400_000  # A ratio of sums.
    assert stream["roof_gflops"] == pytest.approx(HBM_GB_PER_S / 3)
    assert stream["verdict"].startswith("memory-bound, at 38% of its roof (HBM). That far below")
    assert (integers["gflops"], integers["bound"]) == (0, "memory")
    assert (empty["bound"], empty["percent"]) == (None, 0)
    assert not caplog.text


def test_speed_of_light_takes_means_and_sees_more_than_flops(shared):
    found = report(shared, "speed-of-light", "whole")
    by_name = {(row["kernel"], row["metric"]): row for row in found}
    assert by_name["stream", "VALU FLOPs"]["value"] == pytest.approx(2**27 * (1e-5 + 1e-5 / 3) / 2)
    assert by_name["stream", "sL1D Cache BW"]["peak"] == pytest.approx(21504)
    verdict = "compute-bound, at 90% of its peak (VALU Utilization)"
    assert by_name["integers", "IPC"]["verdict"] == verdict


def test_rows_per_dispatch_of_the_longest_kernels_that_match(shared, caplog):
    caplog.set_level(logging.INFO)
    found = report(shared, "roofline", "whole", rows="dispatch", filter="*s*", limit=1)
    assert [(row["dispatch_id"], row["percent"]) for row in found] == [
        (2, pytest.approx(STREAM_PERCENT)),
        (3, pytest.approx(STREAM_PERCENT / 3)),
    ]
    assert "stop at --limit 1" in caplog.text


@pytest.mark.parametrize("name", ["roofline", "speed-of-light"])
def test_the_printed_passes_give_what_was_missing(shared, lake, tmp_path, name):
    advice = cli(shared, "report", name, "--select=is=traced").stderr
    assert "counters are missing: " in advice
    for _, _, *names, _, _, _, folder, _, _ in map(shlex.split, re.findall("rocprofv3 .*", advice)):
        blocks = Counter(re.match("SQ|[^_]*", counter)[0] for counter in names)
        assert blocks <= Counter(SQ=8, TCC=4, TCP=4, GRBM=2) or len(names) == 1
        write_pass(tmp_path / folder, names, LAUNCHES)
    lake.ingest(tmp_path / "counters", jobs=1)
    shown = cli(lake, "report", name, "--filter=gemm")
    assert "warning" not in shown.stderr
    assert "gemm (run 1): compute-bound, at 84% of its " in shown.stdout.splitlines()[-1]


def test_a_few_counters_give_their_rows_and_no_verdict(shared, caplog):
    found = report(shared, "speed-of-light", "few")
    assert [(row["metric"], row["value"], row["verdict"]) for row in found if row["value"]] == [
        ("L2 Cache Hit Rate", 50, None)
    ]
    assert "TCC_REQ_sum" in caplog.text
    assert "TCC_HIT_sum" not in caplog.text


def test_an_iree_capture_needs_only_the_name_of_its_gpu(shared, caplog):
    [stream] = report(shared, "roofline", "iree", gpu="MI300X")
    assert (stream["kernel"], stream["percent"]) == ("stream", pytest.approx(STREAM_PERCENT))
    assert not caplog.text
    unnamed = report(shared, "speed-of-light", "iree")
    assert {row["metric"]: row["value"] for row in unnamed}["L2 Cache Hit Rate"] == 50
    assert "pass --gpu mi100|" in caplog.text


def test_a_constant_corrects_a_source_and_a_product_does_not(shared):
    options = {"filter": "gemm", "gpu": "mi300a", "constants": "max_engine_clk_fcompute=4200"}
    [gemm] = report(shared, "roofline", "whole", **options)
    assert gemm["roof_gflops"] == pytest.approx(2 * BF16_GFLOPS)


def test_wide_reads_have_their_own_counter_on_gfx950(shared):
    assert report(shared, "roofline", "mi350")[0]["hbm_gb_per_s"] == 3 * 2**27 / 10**5


def test_without_that_counter_only_approximate_gives_the_bytes(shared, caplog):
    [row] = report(shared, "roofline", "bubble")
    assert (row["hbm_gb_per_s"], row["ai_hbm"], row["gflops"]) == (None, None, 2**27 / 10**5)
    assert "counters are missing: TCC_EA0_RDREQ_128B_sum." in caplog.text
    [row] = report(shared, "roofline", "bubble", approximate=True)
    assert row["hbm_gb_per_s"] == 2**28 / 10**5
    assert "are a lower bound" in caplog.text


def test_rocprofv3s_own_sizes_give_the_traffic_approximately(shared, caplog):
    assert not report(shared, "roofline", "sizes")
    [row] = report(shared, "roofline", "sizes", approximate=True)
    assert (row["hbm_gb_per_s"], row["gflops"], row["verdict"]) == (400, None, None)
    assert "are FETCH_SIZE's" in caplog.text


def test_uncounted_f8_work_leaves_the_flops_open_and_decides_the_verdict(shared, caplog):
    row, stream = report(shared, "roofline", "f8")
    assert (row["gflops"], row["ai_hbm"], stream["gflops"]) == (None, None, 2**27 / 10**4)
    assert row["verdict"] == "compute-bound, at 80% of its roof (MFMA)"
    assert "F8 operations were not counted" in caplog.text


def test_another_vendor_is_one_more_file(shared, tmp_path, monkeypatch):
    (tmp_path / "other.yaml").write_text(OTHER_VENDOR)
    monkeypatch.setattr(built_in, "FOLDER", tmp_path)
    monkeypatch.setattr(built_in, "families", built_in.families.__wrapped__)
    [point], [row] = (report(shared, name, "other") for name in ("roofline", "speed-of-light"))
    assert (point["gflops"], point["ai_hbm"], point["percent"]) == (10, 1 / 9, 90)
    assert row["verdict"] == "memory-bound, at 91% of its peak (DRAM Throughput)"


@pytest.mark.parametrize(
    ("capture", "filter", "cause"),
    [
        ("rdna", "*", "for gfx1151, only for AMD's Instinct GPUs (gfx908 to gfx950) and NVIDIA's"),
        ("whole", "x", "no kernel's whole name"),
    ],
)
def test_an_empty_report_says_why(shared, capture, filter, cause):
    shown = cli(shared, "report", "roofline", f"--select=is={capture}", f"--filter={filter}")
    assert cause in shown.stderr


@pytest.mark.parametrize("options", [{"gpu": "mi3000"}, {"gpu": "mi100", "arch": "gfx942"}])
def test_usage_errors(shared, options):
    with pytest.raises(UsageError, match=r"mi100|mi300"):
        shared.report("roofline", **options)


@pytest.mark.parametrize("rows", ["kernel", "dispatch"])
def test_slices_give_the_rows_of_the_whole(shared, rows, monkeypatch):
    whole = shared.report("roofline", rows=rows, limit=3, select={"is": "whole"})
    monkeypatch.setattr("arrowprof.analysis.metrics.evaluation.SLICE_VALUES", 1)
    assert shared.report("roofline", rows=rows, limit=3, select={"is": "whole"}) == whole
    assert whole["kernel"].unique().to_pylist() == ["gemm", "stream", "integers"]
