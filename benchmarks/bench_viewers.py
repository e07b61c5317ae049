"""The page and the exports for viewers, on the IREE benchmark's capture. They have no peer."""

from benchmarks.harness import Bench, measure, show, size

DISPATCHES = 320_000


def run(bench: Bench) -> None:
    capture, output = bench.folder / "big.ireeprof", bench.folder / "output"
    bench.generate("make_ireeprof.py", capture, "--dispatches", DISPATCHES * bench.scale)
    measure(bench.arrowprof("ingest", capture))
    print(f"Viewers, on a capture of {size(capture) / 1e6:,.0f} MB")
    for command in (["html"], *(["export", kind] for kind in ("pprof", "folded", "perfetto"))):
        cost = bench.time(bench.arrowprof(*command, "-o", output))
        show(f"{command[-1]}, to {size(output) / 1e3:,.0f} kB", cost)
