"""IREE: ingest against `iree-profile export`, and a query against `iree-profile counter`."""

from benchmarks.harness import Bench, measure, peer

STORED_CAPTURES = 40


def run(bench: Bench) -> None:
    tool, bundle = peer("iree-profile"), bench.folder / "large.ireeprof"
    bench.generate("make_ireeprof.py", bundle, "--dispatches", 320_000 * bench.scale)
    bench.compare(
        "IREE ingest",
        [bench.arrowprof("ingest", bundle)],
        "iree-profile export",
        # Its JSON is thrown away, which spares it the disk.
        [[tool, "export", "--format=ireeperf-jsonl", "--output=/dev/null", bundle]],
        goal=3,
        before=bench.remove_lake,
    )
    bench.show_lake_size(bundle)
    bundle.unlink()
    bench.remove_lake()

    captures = [bench.folder / f"{seed}.ireeprof" for seed in range(STORED_CAPTURES)]
    each = 40_000 * bench.scale
    for seed, capture in enumerate(captures):
        bench.generate("make_ireeprof.py", capture, "--dispatches", each, "--seed", seed)
    measure(bench.arrowprof("ingest", *captures))
    bench.compare(
        f"IREE counter report over {STORED_CAPTURES} stored captures",
        [bench.arrowprof("report", "iree-counter", "--filter", "SQ_WAVES", "--format", "jsonl")],
        "iree-profile counter",
        [[tool, "counter", "--format=jsonl", "--filter=SQ_WAVES", file] for file in captures],
        goal=3.44,
    )
