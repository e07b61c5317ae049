"""A PyTorch trace, from the file to `gpu-timeline`, against HolisticTraceAnalysis and json.load."""

import sys

from benchmarks.bench_rocprof import LOAD_JSON
from benchmarks.harness import Bench, show, verdict

MEGABYTES = 500
MEMORY_GOAL_BYTES = 10**9

TEMPORAL_BREAKDOWN = """
import sys
from hta.trace_analysis import TraceAnalysis
TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir=".").get_temporal_breakdown(visualize=False)
"""


def run(bench: Bench) -> None:
    trace = bench.folder / "trace.json"
    bench.generate("make_pytorch_trace.py", trace, "--megabytes", MEGABYTES * bench.scale)
    ours = [bench.arrowprof("ingest", trace), bench.arrowprof("report", "gpu-timeline")]
    title = "PyTorch trace, ingest and gpu-timeline"
    if bench.scale > 1:  # The peers need several times the file's size in memory.
        print(title)
        show("arrowprof", cost := bench.time(*ours, before=bench.remove_lake))
    else:
        python = bench.python_with("HolisticTraceAnalysis==0.5.0", "pandas<3")
        theirs = [[python, "-c", TEMPORAL_BREAKDOWN, trace]]
        bench.compare(title, ours, "HolisticTraceAnalysis", theirs, 5, bench.remove_lake)
        theirs = [[sys.executable, "-c", LOAD_JSON, trace]]
        cost = bench.compare(title, ours, "json.load", theirs, 1.5, bench.remove_lake)
    print(f"  memory{verdict('under 1 GB', cost.peak_bytes < MEMORY_GOAL_BYTES)}")
    bench.show_lake_size(trace)
    show("report operators", bench.time(bench.arrowprof("report", "operators")))
