"""Write a large synthetic rocprofv3 kernel and HIP trace, as CSV.

    make_rocprof_trace.py OUTDIR --kernels N [--no-calls] [--short-names]

One thread launches kernels onto four queues of one GPU, with four HIP calls for each. Names have
the lengths of PyTorch's, from a few bytes to a kilobyte. The times are a plausible model.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

PID = 4242
NAMES, QUEUES, BATCH = 300, 4, 100_000
CALLS = "__hipPushCallConfiguration __hipPopCallConfiguration hipLaunchKernel hipGetLastError"
LAUNCH = 2
CALL_NS = np.array([100, 100, 4000, 100])
PERIOD_NS = 12_000
BOOT_NS = 2 * 10**15


def kernel_names(random: np.random.Generator, is_short: bool) -> pl.Series:
    argument = "at::native::BinaryFunctor<float, c10::BFloat16, {}>, "
    counts = random.integers(0, 1 if is_short else 13, NAMES)
    templates = ("".join(map(argument.format, range(count))) for count in counts)
    return pl.Series(f"void kernel_{id}<{text}4>(int, char*)" for id, text in enumerate(templates))


def calls(ids: np.ndarray, random: np.random.Generator) -> pl.DataFrame:
    each = np.tile(np.arange(len(CALL_NS)), len(ids))
    starts = BOOT_NS + PERIOD_NS * ids.repeat(len(CALL_NS)) + np.array([0, 300, 600, 9000])[each]
    domains = pl.Series(["HIP_COMPILER_API_EXT"] * 2 + ["HIP_RUNTIME_API_EXT"] * 2)
    columns = {
        "Domain": domains.gather(each),
        "Function": pl.Series(CALLS.split()).gather(each),
        "Process_Id": PID,
        "Thread_Id": PID,
        "Correlation_Id": len(CALL_NS) * ids.repeat(len(CALL_NS)) + each + 1,
        "Start_Timestamp": starts,
        "End_Timestamp": starts + (CALL_NS[each] * random.uniform(1, 2, len(each))).astype(int),
    }
    return pl.DataFrame(columns)


def kernels(ids: np.ndarray, names: pl.Series, random: np.random.Generator) -> pl.DataFrame:
    which = random.integers(0, NAMES, len(ids))
    starts = BOOT_NS + PERIOD_NS * ids + random.integers(9000, 15_000, len(ids))
    durations = (2000 + 60 * which) * random.lognormal(0, 0.1, len(ids))
    columns = {
        "Kind": "KERNEL_DISPATCH",
        "Agent_Id": "Agent 2",
        "Queue_Id": 1 + ids % QUEUES,
        "Stream_Id": ids % QUEUES,
        "Thread_Id": PID,
        "Dispatch_Id": ids + 1,
        "Kernel_Id": which,
        "Kernel_Name": names.gather(which),
        "Correlation_Id": len(CALL_NS) * ids + LAUNCH + 1,
        "Start_Timestamp": starts,
        "End_Timestamp": starts + durations.astype(int),
        "LDS_Block_Size": 512 * (which % 8),
        "Scratch_Size": 0,
        "VGPR_Count": 8 + 4 * (which % 30),
        "Accum_VGPR_Count": 0,
        "SGPR_Count": 32,
    }
    columns |= {"Workgroup_Size_X": 256, "Workgroup_Size_Y": 1, "Workgroup_Size_Z": 1}
    columns |= {"Grid_Size_X": 256 * (1 + which), "Grid_Size_Y": 1, "Grid_Size_Z": 1}
    return pl.DataFrame(columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kernels", type=int, required=True)
    parser.add_argument("--no-calls", action="store_true")
    parser.add_argument("--short-names", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(1)
    names = kernel_names(random, options.short_names)
    for first in range(0, options.kernels, BATCH):
        ids = np.arange(first, min(first + BATCH, options.kernels))
        parts = {"kernel": kernels(ids, names, random)}
        if not options.no_calls:
            parts["hip_api"] = calls(ids, random)
        for part, rows in parts.items():
            with (options.folder / f"{PID}_{part}_trace.csv").open("ab" if first else "wb") as file:
                rows.write_csv(file, include_header=not first, quote_style="non_numeric")


if __name__ == "__main__":
    main()
