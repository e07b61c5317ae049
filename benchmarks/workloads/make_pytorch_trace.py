"""Write a synthetic PyTorch trace of a training loop, laid out as Kineto lays it out.

    python make_pytorch_trace.py OUT.json --megabytes 500

Each step has a forward pass on one thread, a backward pass on another, and an all-reduce on a
stream of its own. As in real traces, all operators come first, and then the calls and kernels.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PID, BACKWARD_TID = 4242, 4250
COMPUTE_STREAM, NCCL_STREAM = 7, 20
START_NS = 1_419_247_332_000_000
LAYERS = 24
STEP_BYTES = 389_000
ELEMENTWISE = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::{0}<c10::BFloat16>, "
    "std::array<char*, 3ul> >(int, at::native::{0}<c10::BFloat16>, std::array<char*, 3ul>)"
)
GEMM = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1_cublas"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
LAYER = (
    ("aten::linear", "aten::addmm", GEMM, 60_000),
    ("aten::gelu", "aten::gelu_", ELEMENTWISE.format("GeluFunctor"), 9_000),
    ("aten::dropout", "aten::add", ELEMENTWISE.format("CUDAFunctor_add"), 4_000),
)
SHAPES = (
    ', "Concrete Inputs": ["", "", "1"], "Input type": ["c10::BFloat16", "c10::BFloat16", '
    '"Scalar"], "Input Strides": [[{0}, 1], [{0}, 1], []], '
    '"Input Dims": [[141, {0}], [141, {0}], []]'
)
HEAD = """
{
  "schemaVersion": 1,
  "deviceProperties": [
    {"id": 0, "name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0, "numSms": 132}
  ],
  "distributedInfo": {"backend": "nccl", "rank": 0, "world_size": 8},
  "traceEvents": ["""
TAIL = """
  {
    "name": "Record Window End", "ph": "i", "s": "g",
    "pid": "", "tid": "", "ts": %s
  }
  ],
  "traceName": "synthetic.json",
  "displayTimeUnit": "ms",
  "baseTimeNanoseconds": 1751410836000000000
}"""


class Launch(NamedTuple):
    outer: str
    operator: str
    kernel: str
    kernel_ns: int
    tid: int
    start_ns: int
    width: int


def microseconds(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


def span(cat: str, name: str, pid: int, tid: int, start_ns: int, ns: int, args: str) -> str:
    return f"""
  {{
    "ph": "X", "cat": "{cat}", "name": "{name}", "pid": {pid}, "tid": {tid},
    "ts": {microseconds(start_ns)}, "dur": {microseconds(ns)},
    "args": {{
      {args}
    }}
  }},"""


def flow(phase: str, id: int, pid: int, tid: int, time_ns: int) -> str:
    return f"""
  {{
    "ph": "{phase}", "id": {id}, "pid": {pid}, "tid": {tid}, "ts": {microseconds(time_ns)},
    "cat": "ac2g", "name": "ac2g"
  }},"""


def loop(steps: int) -> Iterator[list[Launch]]:
    chance, now = random.Random(0), START_NS
    for _ in range(steps):
        kinds = [(*kind, tid) for tid in (PID, BACKWARD_TID) for kind in LAYER * LAYERS]
        kinds.append(("c10d::allreduce_", "record_param_comms", ALL_REDUCE, 900_000, BACKWARD_TID))
        step = []
        for outer, operator, kernel, ns, tid in kinds:
            ns += chance.randrange(ns // 10)
            step.append(Launch(outer, operator, kernel, ns, tid, now, 512 << chance.randrange(3)))
            now += 30_000 + chance.randrange(9_000)
        now += 1_000_000
        yield step


def operators(steps: int) -> Iterator[str]:
    id = 0
    for number, step in enumerate(loop(steps)):
        start, ns = step[0].start_ns - 100, step[-1].start_ns + 31_000 - step[0].start_ns
        id += 1
        yield span(
            "user_annotation", f"ProfilerStep#{number}", PID, PID, start, ns, f'"External id": {id}'
        )
        for launch in step:
            parts = ((launch.outer, 0, 28), ("aten::view", 1, 2), (launch.operator, 4, 22))
            for name, after_us, us in (*parts, ("aten::empty", 5, 3)):
                id += 1
                args = f'"External id": {id},"Record function id": 0{SHAPES.format(launch.width)}'
                start, ns = launch.start_ns + after_us * 1000, us * 1000 + launch.start_ns % 499
                yield span(
                    "cpu_op", name, PID, launch.tid, start, ns, f'{args}, "Ev Idx": {id - 1}'
                )


def launches(steps: int) -> Iterator[str]:
    id = correlation = free_ns = 0
    for step in loop(steps):
        id += 1
        for launch in step:
            id, correlation, call_ns = id + 4, correlation + 3, launch.start_ns + 12_000
            stream = NCCL_STREAM if launch.kernel == ALL_REDUCE else COMPUTE_STREAM
            start = max(free_ns, call_ns + 7_000)
            free_ns = start + launch.kernel_ns + 800 if stream == COMPUTE_STREAM else free_ns
            ids = f'"External id": {id - 1}, "correlation": {correlation}'
            args = (
                f'{ids}, "queued": 0, "device": 0, "context": 1, "stream": {stream},\n'
                '      "registers per thread": 32, "shared memory": 0, "blocks per SM": 1.818182,\n'
                f'      "warps per SM": 14.545455, "grid": [{launch.width // 4}, 1, 1],\n'
                '      "block": [128, 1, 1], "est. achieved occupancy %": 23'
            )
            yield span("kernel", launch.kernel, 0, stream, start, launch.kernel_ns, args)
            yield flow("f", correlation, 0, stream, start)
            args = f'{ids}, "cbid": 211'
            yield span("cuda_runtime", "cudaLaunchKernel", PID, launch.tid, call_ns, 4_800, args)
            yield flow("s", correlation, PID, launch.tid, call_ns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--megabytes", type=int, default=500)
    options = parser.parse_args()
    steps = max(1, options.megabytes * 10**6 // STEP_BYTES)
    with options.output.open("w") as output:
        output.write(HEAD)
        output.writelines(operators(steps))
        output.writelines(launches(steps))
        output.write(TAIL % microseconds(START_NS + steps * 10**7))


if __name__ == "__main__":
    main()
