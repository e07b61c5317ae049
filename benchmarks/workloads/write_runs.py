"""Synthetic runs, from what each kernel or function took. Each goes into a folder of its own."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.csv

from arrowprof.formats.pprof.proto import profile_class
from benchmarks.workloads.gate_cases import FIRST_KERNEL_NS

GAP_NS = 2000
PERIOD_NS = 10**6
RUN_NS = 10**11
"""From the start of one run to that of the next."""


def write_commit(folder, rng, kernels, run_numbers, top_kernel_factor=1):
    """Traces with 1% noise, in which kernel k takes 1/k of the first one's time, three times."""
    usual = FIRST_KERNEL_NS / np.arange(1, kernels + 1)
    usual[0] *= top_kernel_factor
    for number in run_numbers:
        times = (usual * rng.lognormal(0, 0.01, kernels))[:, None].repeat(3, axis=1)
        started = 10**15 + number * RUN_NS
        run = {f"kernel_{rank}": own for rank, own in enumerate(times, 1)}
        os.utime(write_trace(folder / str(number), run, started), ns=(started, started))


def write_trace(folder, kernels, start_ns):
    """A rocprofv3 trace. `kernels` maps names to dispatch times in ns, and they take turns."""
    times = np.array(list(kernels.values())).astype(np.int64).T
    kernel_ids = np.tile(np.arange(len(kernels)), len(times))
    ends = start_ns + (times.ravel() + GAP_NS).cumsum()
    ids = np.arange(1, len(ends) + 1)
    alike = {"Kind": "KERNEL_DISPATCH", "Agent_Id": "Agent 1", "Queue_Id": 1, "Thread_Id": 42}
    sizes = {"Workgroup_Size": 256, "Grid_Size": 4096}
    shape = {f"{name}_X": size for name, size in sizes.items()}
    shape |= {f"{name}_{axis}": 1 for name in sizes for axis in "YZ"}
    columns = {
        **{name: pa.repeat(value, len(ids)) for name, value in alike.items()},
        "Dispatch_Id": ids,
        "Kernel_Id": kernel_ids + 1,
        "Kernel_Name": pa.array(list(kernels)).take(kernel_ids),
        "Correlation_Id": ids,
        "Start_Timestamp": ends - times.ravel(),
        "End_Timestamp": ends,
        **{name: pa.repeat(value, len(ids)) for name, value in shape.items()},
    }
    folder.mkdir(parents=True, exist_ok=True)
    pyarrow.csv.write_csv(pa.table(columns), file := folder / "42_kernel_trace.csv")
    return file


def write_samples(folder, functions, start_ns):
    """A pprof CPU profile. `functions` maps names to numbers of samples."""
    strings = ["", "samples", "count", "cpu", "nanoseconds", *functions]
    profile = profile_class()(
        string_table=[text.encode() for text in strings], time_nanos=start_ns, period=PERIOD_NS
    )
    profile.sample_type.add(type=1, unit=2)
    profile.sample_type.add(type=3, unit=4)
    for id, samples in enumerate(map(int, functions.values()), 1):
        profile.function.add(id=id, name=4 + id)
        profile.location.add(id=id).line.add(function_id=id)
        profile.sample.add(location_id=[id], value=[samples, samples * PERIOD_NS])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cpu.pprof").write_bytes(profile.SerializeToString())
