"""The commands that query a lake, each run once on the workloads on which it needs the most.

The workloads are those of the other benchmarks. The goal is for `--scale 10`.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bench_eu_stall, bench_perf, bench_pytorch, bench_rocprof, bench_spans
from benchmarks.bench_viewers import DISPATCHES
from benchmarks.harness import Bench, measure, show, verdict

MEMORY_GOAL_BYTES = 10**9
LLVM_FUNCTIONS, LLVM_RUNS = 50_000, 200

DIFF = "diff --base source_id=1 --head source_id=1"
DERIVE = "derive --all --format parquet"
_WITHOUT_OUTPUT = ("check", "compact")


def run(bench: Bench) -> None:
    scale, peaks = bench.scale, []

    def ask(*commands: str) -> None:
        for command in commands:
            with TemporaryDirectory(dir=bench.folder) as folder:
                output = () if command in _WITHOUT_OUTPUT else ("-o", Path(folder, "output"))
                cost = measure(bench.arrowprof(*command.split(), *output))
            show(command.partition(" --base")[0].partition(" --format")[0], cost)
            peaks.append(cost.peak_bytes)

    with _lake(bench, "IREE", "large.ireeprof") as file:
        bench.generate("make_ireeprof.py", file, "--dispatches", DISPATCHES * scale)
    ask("runs", "tables", "check", "top", "export folded", "export perfetto", DIFF, "html")
    ask(*(f"report iree-{name}" for name in ("counter", "dispatch", "memory", "statistics")))

    with _lake(bench, "AMD counters") as folder:
        bench.generate("make_rocprof.py", folder, "--dispatches", bench_rocprof.DISPATCHES * scale)
    ask(DIFF, DERIVE, "report speed-of-light", "report roofline")

    with _lake(bench, "AMD rocpd") as folder:
        dispatches = bench_rocprof.DISPATCHES_WITH_INSTANCES * scale
        bench.generate("make_rocprof.py", folder, "--dispatches", dispatches, "--format=rocpd")
    ask(DERIVE, "html", "export parquet")

    with _lake(bench, "AMD trace") as folder:
        bench.generate("make_rocprof_trace.py", folder, "--kernels", bench_spans.KERNELS * scale)
    ask("report span-stats", "report gpu-timeline", "report idle-gaps", "export perfetto", "html")

    with _lake(bench, "PyTorch", "trace.json") as file:
        bench.generate(
            "make_pytorch_trace.py", file, "--megabytes", bench_pytorch.MEGABYTES * scale
        )
    ask(*(f"report {name}" for name in ("operators", "launch-latency", "range-times", "steps")))
    ask("html")

    with _lake(bench, "Intel", "xe2.bin", "--intel-gpu=xe2") as file:
        reports = bench_eu_stall.REPORTS * scale
        bench.generate("make_eu_stall.py", file, "--reports", reports, "--generation=xe2")
    ask("report eu-stall", "compact")

    with _lake(bench, "perf", "large.data", "--binary", bench_perf.DATA / "bin" / "shapes") as file:
        recording, megabytes = bench_perf.DATA / "shapes.perf.data", bench_perf.MEGABYTES * scale
        bench.generate("grow_perf_data.py", recording, file, "--megabytes", megabytes)
    ask("top --inclusive", "report call-targets", "export pprof", "export perfetto")

    with _lake(bench, "LLVM", "fleet") as folder:
        sizes = ("--functions", LLVM_FUNCTIONS, "--runs", LLVM_RUNS * scale)
        bench.generate("make_profraws.py", folder, *sizes)
    ask("top", "report call-targets", "html", "export pprof")
    ask("diff --base source_id<=100 --head source_id>100 --head source_id<=200")

    outcome = verdict("under 1 GB", max(peaks) < MEMORY_GOAL_BYTES)
    print(f"The most memory of {len(peaks)} commands: {max(peaks) / 1e6:,.0f} MB{outcome}")


@contextmanager
def _lake(bench: Bench, title: str, name: str = "", *options: object) -> Iterator[Path]:
    """Makes the lake anew, of what the block writes at the path that it is given."""
    inputs = bench.folder / "inputs"
    inputs.mkdir()
    yield inputs / name
    bench.remove_lake()
    measure(bench.arrowprof("ingest", inputs / name, *options))
    shutil.rmtree(inputs)
    print(f"Queries on the {title} workload")
