"""Real traces against TraceLens, HolisticTraceAnalysis and the profiler's own table."""

import csv
import gzip
import json
from collections import Counter
from decimal import Decimal

import pytest

from arrowprof import Lake
from tests.formats.pytorch.support import picked
from tests.support import DATA, corpus, rows

WITH_OPERATORS = ["cuda-pytorch/h100-bert", "rocm-pytorch/mi300x-bert"]
FROM_TRACELENS = [*WITH_OPERATORS, "rocm-pytorch/mi210-gpu-only"]
OF_2023 = "cuda-pytorch/a100-alexnet-2023"


def public(name):
    return corpus("gpu-traces") / "public" / name


def table(file):
    with file.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("real"))
    lake.ingest([public(f"{name}.json.gz") for name in (*FROM_TRACELENS, OF_2023)], layout="{file}")
    return lake


def label(name):
    return f"file={name.partition('/')[2]}.json.gz"


def report(lake, title, name, **options):
    return lake.report(title, select=label(name), **options).to_pylist()


@pytest.mark.parametrize("name", FROM_TRACELENS)
def test_the_timeline_is_tracelens(real, name):
    [ours] = report(real, "gpu-timeline", name)
    theirs = {
        r["type"]: float(r["time ms"]) * 1e6 for r in table(public(f"{name}.gpu_timeline.csv"))
    }
    columns = {
        "span_ns": "total_time",
        "busy_ns": "busy_time",
        "idle_ns": "idle_time",
        "compute_ns": "computation_time",
        "exposed_copy_ns": "exposed_memcpy_time",
        "exposed_communication_ns": "exposed_comm_time",
    }
    expected = {column: theirs[kind] for column, kind in columns.items()}
    assert {column: ours[column] for column in columns} == pytest.approx(
        expected, abs=ours["kernels"]
    )


@pytest.mark.parametrize("name", WITH_OPERATORS)
def test_operators_are_tracelens(real, name):
    ours = {
        r["name"]: (r["calls"], int(r["device_time_ns"])) for r in report(real, "operators", name)
    }
    assert ours == {
        row["name"]: (
            int(row["Count"]),
            pytest.approx(float(row["total_direct_kernel_time_sum"]) * 1000, abs=int(row["Count"])),
        )
        for row in table(public(f"{name}.ops_summary.csv"))
    }
    costs = real.top(select=label(name), metrics="operator_device_time", limit=0)
    assert dict(picked(costs, "symbol", "value")) == {key: ns for key, (_, ns) in ours.items()}


@pytest.mark.parametrize("name", FROM_TRACELENS)
def test_span_stats_are_tracelens(real, name):
    theirs = {}
    for row in table(public(f"{name}.kernel_summary.csv")):  # It has a row for each operator.
        calls, total, least, most = theirs.get(row["Kernel name"], (0, 0, 2**63, 0))
        ns = {
            part: round(float(row[f"Kernel duration (µs)_{part}"]) * 1000)
            for part in ("sum", "min", "max")
        }
        calls += int(row["Kernel duration (µs)_count"])
        theirs[row["Kernel name"]] = (
            calls,
            total + ns["sum"],
            min(least, ns["min"]),
            max(most, ns["max"]),
        )
    ours = report(real, "span-stats", name, kind="kernel")
    assert {
        r["name"]: (r["calls"], r["total_ns"], r["min_ns"], r["max_ns"]) for r in ours
    } == theirs


def test_a_trace_of_2023_is_joined_by_its_calls_and_its_waits_are_no_work(real):
    events = json.loads(gzip.decompress(public(f"{OF_2023}.json.gz").read_bytes()))["traceEvents"]
    calls = {e["args"]["correlation"]: e for e in events if e.get("cat") == "cuda_runtime"}
    operators = [event for event in events if event.get("cat") == "cpu_op"]
    expected = Counter()
    for work in (e for e in events if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")):
        time = calls[work["args"]["correlation"]]["ts"]
        around = [op for op in operators if op["ts"] <= time < op["ts"] + op["dur"]]
        expected[around[-1]["name"]] += work["dur"] * 1000
    assert {r["name"]: r["summed_ns"] for r in report(real, "operators", OF_2023)} == expected

    [hta], [ours] = (
        table(public(f"{OF_2023}.hta_temporal.csv")),
        report(real, "gpu-timeline", OF_2023),
    )
    fills = sum(event["dur"] for event in events if event.get("cat") == "gpu_memset")
    assert 0 <= ours["compute_ns"] / 1000 - float(hta["compute_time(us)"]) <= fills == 8


def test_every_time_is_exact(real):
    file = public("rocm-pytorch/mi210-gpu-only.json.gz")
    trace = json.loads(gzip.decompress(file.read_bytes()), parse_float=Decimal)
    expected = [
        (trace["baseTimeNanoseconds"] + event["ts"] * 1000, event["dur"] * 1000)
        for event in trace["traceEvents"]
        if event.get("cat") in ("kernel", "cuda_runtime")
    ]
    query = (
        "SELECT start_ns, duration_ns FROM spans JOIN sources USING (source_id) WHERE path = $path"
    )
    assert sorted(rows(real, query, path=str(file))) == sorted(expected)


def test_diff_compares_two_vendors_by_operator(real):
    changes = real.diff(*map(label, WITH_OPERATORS)).slice(0, 10)
    assert set(changes["metric"].to_pylist()) == {"operator_device_time"}
    figures = {symbol: rest for symbol, *rest in picked(changes, "symbol", "base", "head")}
    assert figures["aten::_flash_attention_forward"] == [37_408, 113_656]
    assert figures["aten::addmm"] == [197_598, 174_130]
    assert changes["verdict"].to_pylist()[:2] == ["regressed", "improved"]


def test_devices_and_grids(real):
    products = rows(real, "SELECT product, arch FROM dispatch_devices ORDER BY ALL")
    assert products == [
        ("AMD Instinct MI210", None),
        ("AMD Instinct MI300X VF", None),
        ("NVIDIA A100-PG509-200", "sm_80"),
        ("NVIDIA H100 80GB HBM3", "sm_90"),
    ]
    query = "SELECT grid_size, workgroup_size FROM dispatches WHERE duration_ns = $ns"
    assert rows(real, query, ns=41_280) == [(16 * 15 * 256, 256)]
    assert rows(real, query, ns=25_537) == [(61_184, 256)]  # By hipExtModuleLaunchKernel.
    peaks = report(real, "peak-memory", "rocm-pytorch/mi300x-bert")
    assert {row["device"] for row in peaks} == {2, None}  # Its memory events call the GPU 0.


def test_on_a_cpu_operators_are_the_profilers_own_table(lake):
    lake.ingest(DATA / "pytorch" / "cpu.pt.trace.json.gz")
    ours = lake.report("operators", filter="aten::*")
    theirs = table(DATA / "pytorch" / "cpu.key_averages.csv")
    expected = {
        row["name"]: [int(row["count"]), Decimal(row["self_cpu_time_total"]) * 1000]
        for row in theirs
    }
    expected["aten::sum"][0] += 2  # The loss's sum calls another, and the profiler merges the two.
    found = picked(ours, "name", "calls", "self_host_time_ns")
    assert {name: figures for name, *figures in found} == expected
    costs = lake.top(filter="aten::*", limit=0)
    assert dict(picked(costs, "symbol", "value")) == dict(picked(ours, "name", "self_host_time_ns"))
