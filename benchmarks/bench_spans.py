"""GPU traces: from CSV to `span-stats` against pandas, and `gpu-timeline` over many spans."""

import shutil

from benchmarks.harness import Bench, show, verdict

KERNELS = 570_000
"""With their HIP calls, about 500 MB."""
TIMELINE_SPANS = 10_000_000
MEMORY_GOAL_BYTES = 10**9

GROUP = """
import sys, pandas
for file, name in zip(sys.argv[1:], ["Kernel_Name", "Function"]):
    rows = pandas.read_csv(file)
    durations = (rows.End_Timestamp - rows.Start_Timestamp).groupby(rows[name])
    print(durations.agg(["count", "sum", "mean", "median", "min", "max", "std"]).to_csv())
"""


def run(bench: Bench) -> None:
    pandas, traces = bench.python_with("pandas"), bench.folder / "traces"
    bench.generate("make_rocprof_trace.py", traces, "--kernels", KERNELS * bench.scale)
    files = [traces / f"4242_{part}_trace.csv" for part in ("kernel", "hip_api")]
    ours = [
        bench.arrowprof("ingest", traces),
        bench.arrowprof("report", "span-stats", "--format=csv"),
    ]
    title, theirs = "AMD trace, ingest and span-stats", [[pandas, "-c", GROUP, *files]]
    cost = bench.compare(title, ours, "pandas read and group", theirs, 3, bench.remove_lake)
    print(f"  memory{verdict('under 1 GB', cost.peak_bytes < MEMORY_GOAL_BYTES)}")
    bench.show_lake_size(traces)

    shutil.rmtree(traces)
    spans = TIMELINE_SPANS * bench.scale
    bench.generate(
        "make_rocprof_trace.py", traces, f"--kernels={spans}", "--no-calls", "--short-names"
    )
    bench.remove_lake()
    ingest = bench.time(bench.arrowprof("ingest", traces), before=bench.remove_lake)
    cost = bench.time(bench.arrowprof("report", "gpu-timeline"))
    is_met = cost.peak_bytes < MEMORY_GOAL_BYTES
    print(f"gpu-timeline over {spans:,} kernels{verdict('under 1 GB', is_met)}")
    show("ingest", ingest)
    show("gpu-timeline", cost)
