"""Operators, steps and ranks, on synthetic traces whose answers can be seen by eye."""

import gzip
import json
import random
from collections import Counter

import pytest

from arrowprof import Lake
from arrowprof.lake.write import derived
from tests.formats.pytorch import writer
from tests.formats.pytorch.support import picked
from tests.formats.pytorch.writer import call, kernel, operator, span
from tests.support import DATA, rows


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("job"))
    lake.ingest(DATA / "pytorch" / "job")
    return lake


def ingest(lake, folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    lake.ingest(folder)


def test_the_sample_is_what_the_writer_writes():
    assert (DATA / "pytorch/job/rank1.pt.trace.json").read_bytes() == writer.training(1)


def test_a_step_has_the_work_of_every_thread(job):
    columns = "run_id", "rank", "step", "host_time_ns", "compute_ns", "exposed_communication_ns"
    assert picked(job.report("steps"), *columns) == [
        (1, rank, step, 1_000_000, compute, waiting)
        for step in (1, 2)
        for rank, compute, waiting in ((0, 400_000, 300_000), (1, 600_000, 100_000))
    ]
    in_step = job.report("range-times", filter="ProfilerStep#1", select="rank=0")
    assert picked(in_step, "kernels", "copies") == [(3, 1)]


def test_the_slowest_rank_waits_least(job):
    assert picked(job.report("ranks"), "rank", "is_slowest", "behind_ns") == [
        (1, True, 200_000),
        (0, False, -200_000),
    ]
    by_rank = job.top(by="rank", metrics="operator_device_time", filter="aten::mm")
    assert picked(by_rank, "label", "value") == [("0", 800_000), ("1", 1_200_000)]


def test_operators_by_shape(job):
    found = job.report("operators", by_shape=True, filter="aten::mm", select="rank=0")
    assert sorted(picked(found, "input_shapes", "calls", "device_time_ns")) == [
        ("[[512, 64], [64, 512]]", 2, 400_000),
        ("[[64, 512], [512, 512]]", 2, 400_000),
    ]
    outer = job.report("operators", all=True, filter="aten::linear")
    assert picked(outer, "calls", "host_calls", "host_time_ns", "self_host_time_ns") == [
        (0, 4, 200_000, 80_000)
    ]


def test_memory(job):
    peaks = job.report("peak-memory", select="rank=1")
    assert picked(peaks, "device", "pool", "peak_bytes", "final_bytes") == [
        (0, "allocated", 2**18, 0),
        (0, "reserved", 2**21, 2**21),
    ]


def test_on_rocm_memory_has_the_device_of_the_kernels(lake, tmp_path):
    """As under HIP_VISIBLE_DEVICES=1,0,2 beside two CPUs. The last GPU only holds a tensor."""
    events = [writer.memory(0, 1, 300, device=2)]
    for id, (index, agent) in enumerate([(0, 3), (0, 3), (1, 2), (0, 3)], 1):
        events += [
            writer.memory(100 * id, 1, 100 * (index + 1), device=index),
            call(id, 100 * id + 1, 100 * id + 2, "hipLaunchKernel"),
            kernel(id, "k", 100 * id + 3, 100 * id + 4) | {"pid": agent},
        ]
    ingest(lake, tmp_path / "in", {"a.json": writer.trace(events)})
    peaks = "SELECT device, pool, peak_bytes FROM peak_memory WHERE pool LIKE 'allocated%'"
    expected = [(2, "allocated", 200), (3, "allocated", 100), (None, "allocated on cuda:2", 300)]
    assert rows(lake, peaks) == expected


def test_graphs_and_work_without_a_call(lake, tmp_path):
    """As in vLLM, which replays graphs from Python and has a few operators between them."""
    events = [
        span("python_function", "torch/cuda/graphs.py(86): replay", 0, 100),
        call(5, 10, 90, "cudaGraphLaunch"),
        *(kernel(5, name, *at) for name, at in (("a", (100, 200)), ("b", (150, 300)))),
        kernel(5, "Memset (Device)", 400, 410, cat="gpu_memset"),
        kernel(5, "Stream Sync", 410, 900, cat="cuda_sync"),
        kernel(1, "earlier", 0, 50),
        operator("vllm::sample", 200, 300),
        operator("aten::argmax", 200, 300),  # As long as its caller, as whole microseconds can be.
        call(6, 200, 300),
        kernel(6, "argmax", 500, 520),
        kernel(5, "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 2>", 410, 440),
    ]
    ingest(lake, tmp_path / "in", {"a.json": writer.trace(events)})
    assert picked(lake.report("operators"), "name", "calls", "device_time_ns", "kernels") == [
        ("cudaGraphLaunch", 1, 240, 3),
        ("(no operator)", 1, 50, 1),
        ("aten::argmax", 1, 20, 1),
    ]
    columns = "span_ns", "busy_ns", "compute_ns", "exposed_communication_ns"
    assert picked(lake.report("gpu-timeline"), *columns) == [(520, 310, 280, 30)]
    costs = lake.top(metrics="operator_device_time")
    assert picked(costs, "symbol", "value") == [("(no operator)", 290), ("aten::argmax", 20)]
    parents = "SELECT a.name, b.name FROM spans a JOIN spans b ON b.span_id = a.parent_id"
    assert {("argmax", "aten::argmax"), ("aten::argmax", "vllm::sample")} < set(rows(lake, parents))


def random_calls(chance, start, end, tid, name, found):
    """Nested operators and their calls. `found` gets each event with the operator around it."""
    while (start := start + chance.randrange(1, 9)) < end:
        stop = chance.randint(start + 1, end) if name else min(end, start + 300)
        if chance.random() < 0.6:
            found.append((event := operator(chance.choice("abcde"), start, stop, tid=tid), name))
            random_calls(chance, start, stop, tid, event["name"], found)
        else:
            found.append((call(len(found) + 1, start, stop, tid=tid), name))
        start = stop


def test_costs_equal_a_count_however_the_spans_are_sliced(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(derived, "SLICE_RECORDS", 128)
    chance, found, work = random.Random(1), [], []
    for tid in (1, 2):
        random_calls(chance, 0, 3000, tid, None, found)
    expected = Counter()
    for event, caller in found:
        ns = round(float(event["dur"].strip("@")) * 1000)
        if event["cat"] == "cpu_op":
            expected.update({("host", event["name"]): ns})
            expected.subtract({("host", caller): ns})
        else:
            start = 10**4 * (len(work) + 1)
            work.append(kernel(event["args"]["correlation"], "k", start, start + ns))
            expected["device", caller or "(no operator)"] += ns
    del expected["host", None]
    events = [event for event, _ in found]
    on_cpu = [event for event in events if event["cat"] == "cpu_op"]
    assert len(on_cpu) > 128
    files = {"gpu.json": writer.trace(events + work), "cpu.json": writer.trace(on_cpu)}
    ingest(lake, tmp_path / "in", files)
    query = "SELECT split_part(metric, '_', 2), symbol, value FROM hotspots WHERE metric LIKE 'op%'"
    assert {(side, name): ns for side, name, ns in rows(lake, query)} == expected


def test_which_traces_are_one_run(lake, tmp_path):
    ms = 10**6
    saved_again = json.dumps(json.loads(writer.training(0)), indent=1).encode()
    runs = [
        # Two cycles of one job, whose ranks start in either order.
        {
            "a/0a.json.gz": writer.training(0),
            "a/1a.json": writer.training(1),
            "z.json": saved_again,
        },
        {"a/0b.json": writer.training(0, 5, 9 * ms), "a/1b.json.gz": writer.training(1, 5, 8 * ms)},
        # The job again, into the same folder, and once more without its first rank.
        {"a/0c.json": writer.training(0, 1, 51 * ms), "a/1c.json": writer.training(1, 1, 50 * ms)},
        {"a/1d.json": writer.training(1, 1, 40 * ms)},
        {
            "b/rank0/t.json": writer.training(0, 1, ms),
            "b/rank1/t.json.gz": writer.training(1, 1, ms),
        },
        {"c/0.json": writer.training(0, 1, 2 * ms)},
        {"c/1.json": writer.training(1, 1, 600_000 * ms)},
        {"c/alone.json": writer.training(None)},
    ]
    ingest(lake, tmp_path / "in", {name: text for run in runs for name, text in run.items()})
    found = rows(lake, "SELECT list(split_part(path, '/in/', 2)) FROM sources GROUP BY run_id")
    assert sorted(sorted(names) for (names,) in found) == sorted(map(sorted, runs))
    assert rows(lake, "SELECT count(*) FROM dispatches") == [(12 * 6,)]
