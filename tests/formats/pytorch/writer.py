"""Traces from readable values, with times in nanoseconds. As a script, it writes data/pytorch."""

import json
import re
import sys
from pathlib import Path

PID, BACKWARD_TID = 100, 101
BASE_NS = 1_790_857_026_000_000_000
H100 = {"id": 0, "name": "NVIDIA H100", "computeMajor": 9, "computeMinor": 0, "numSms": 132}


def microseconds(ns):
    """Marked, for `trace` to write as a number with all of its digits."""
    return f"@{ns // 1000}.{ns % 1000:03}@"


def span(cat, name, start, end, args=None, pid=PID, tid=PID):
    times = {"ts": microseconds(start), "dur": microseconds(end - start)}
    return {
        "ph": "X",
        "cat": cat,
        "name": name,
        "pid": pid,
        "tid": tid,
        **times,
        "args": args or {},
    }


def operator(name, start, end, dims=None, tid=PID):
    return span("cpu_op", name, start, end, dims and {"Input Dims": dims}, tid=tid)


def step(number, start, end):
    return span("user_annotation", f"ProfilerStep#{number}", start, end)


def call(id, start, end, name="cudaLaunchKernel", tid=PID):
    return span("cuda_runtime", name, start, end, {"correlation": id}, tid=tid)


def kernel(id, name, start, end, stream=7, cat="kernel", **args):
    return span(cat, name, start, end, {"correlation": id, "stream": stream, **args}, 0, stream)


def memory(time, change, allocated, device=0):
    args = {"Total Reserved": 2**21, "Total Allocated": allocated, "Bytes": change, "Addr": 2**47}
    event = {"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "pid": PID, "tid": PID}
    args |= {"Device Id": device, "Device Type": 1}
    return event | {"ts": microseconds(time), "args": args}


def trace(events, rank=None, **keys):
    head = {"schemaVersion": 1, "deviceProperties": [H100], **keys}
    if rank is not None:
        head["distributedInfo"] = {"backend": "nccl", "rank": rank, "world_size": 2}
    lines = ",\n".join(map(json.dumps, events))
    text = f'{json.dumps(head)[:-1]},\n"traceEvents": [\n{lines}\n],\n'
    text += f'"baseTimeNanoseconds": {BASE_NS}}}\n'
    return re.sub(r'"@([\d.]+)@"', r"\1", text).encode()


def training_step(number, rank, start):
    """Rank 1 has the larger batch, so rank 0 waits for it in the all-reduce."""
    batch, gemm = (64, 200) if rank == 0 else (128, 300)
    ids = [10 * number + offset for offset in range(1, 5)]
    launch = {"grid": [batch, 1, 1], "block": [128, 1, 1], "registers per thread": 32}

    def at(*times):
        return [start + time * 1000 for time in times]

    return [
        step(number, *at(0, 1000)),
        operator("aten::to", *at(10, 40), [[batch, 512]]),
        operator("aten::copy_", *at(15, 35), [[batch, 512], [batch, 512]]),
        operator("aten::linear", *at(50, 100), [[batch, 512], [512, 512]]),
        operator("aten::mm", *at(60, 90), [[batch, 512], [512, 512]]),
        operator("aten::mm", *at(150, 180), [[512, batch], [batch, 512]], BACKWARD_TID),
        operator("record_param_comms", *at(200, 230), tid=BACKWARD_TID),
        memory(*at(62), 2**18, 2**18),
        memory(*at(190), -(2**18), 0),
        call(ids[0], *at(20, 30), "cudaMemcpyAsync"),
        kernel(
            ids[0], "Memcpy HtoD (Pinned -> Device)", *at(40, 80), cat="gpu_memcpy", bytes=2**17
        ),
        call(ids[1], *at(70, 80)),
        kernel(ids[1], "sm90_gemm_nn", *at(100, 100 + gemm), **launch),
        call(ids[2], *at(160, 170), tid=BACKWARD_TID),
        kernel(ids[2], "sm90_gemm_tn", *at(100 + gemm, 100 + 2 * gemm), **launch),
        call(ids[3], *at(210, 220), tid=BACKWARD_TID),
        kernel(ids[3], "ncclDevKernel_AllReduce_Sum_f32", *at(100 + 2 * gemm, 800), stream=20),
    ]


def training(rank, first_step=1, start=0):
    steps = [training_step(first_step + n, rank, start + n * 10**6) for n in range(2)]
    return trace([*steps[0], *steps[1]], rank)


def seeds():
    flawed = trace([kernel(1, 'a "b"', 0, 5, bandwidth=float("inf"))]).replace(b'\\"', b'"')
    return [training(0), flawed]


if __name__ == "__main__":
    for rank in range(2):
        Path(sys.argv[1], f"rank{rank}.pt.trace.json").write_bytes(training(rank))
