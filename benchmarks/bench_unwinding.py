"""perf's stack dumps: from a recording to inclusive costs, against perf report."""

from pathlib import Path

from benchmarks.harness import WORKLOADS, Bench, Command, measure, peer, show, verdict

THREADS = Path(__file__).parents[1] / "data" / "perf" / "bin" / "threads"
MEGABYTES, SAMPLE_BYTES, SAMPLES_A_SECOND = 500, 8440, 5000
MOST_BYTES = 10**9
USUAL_COUNTS = {"mappings": 5_000, "threads": 20_000, "stacks": 20_000}
GROWTH = 10


def run(bench: Bench) -> None:
    _compare_with_perf(bench)
    for kind, count in USUAL_COUNTS.items():
        _check_growth(bench, kind, count * bench.scale)


def _compare_with_perf(bench: Bench) -> None:
    perf, recording = peer("perf"), bench.folder / "python.data"
    seconds = MEGABYTES * 1e6 * bench.scale / SAMPLE_BYTES / SAMPLES_A_SECOND
    options = ["--no-buildid-cache", "-e", "cpu-clock", "-F", SAMPLES_A_SECOND, "-o", recording]
    program = ["/usr/bin/python3.11", WORKLOADS / "busy.py", seconds]
    measure([perf, "record", "--call-graph", "dwarf", *options, *program])
    cost = bench.compare(
        "perf ingest and top --inclusive, python3.11 with DWARF stacks",
        _commands(bench, recording),
        "perf report",
        [[perf, "report", "-i", recording, "--children", "--stdio", "--no-inline"]],
        goal=2,
        before=bench.remove_lake,
    )
    print(f"  peak memory{verdict('under 1 GB', cost.peak_bytes < MOST_BYTES)}")
    bench.show_lake_size(recording)


def _check_growth(bench: Bench, kind: str, usual: int) -> None:
    recording, costs = bench.folder / "synthetic.data", {}
    for count in (usual, GROWTH * usual):
        bench.generate("make_perf_stacks.py", kind, count, THREADS, recording)
        commands = _commands(bench, recording, "--binary", THREADS)
        costs[f"{count:,} {kind}"] = bench.time(*commands, before=bench.remove_lake)
    small, large = (cost.seconds for cost in costs.values())
    outcome = verdict(f"{GROWTH}x at most", large <= GROWTH * small)
    print(f"{GROWTH} times the {kind}: {large / small:.1f}x the time{outcome}")
    for name, cost in costs.items():
        show(name, cost)


def _commands(bench: Bench, recording: Path, *options: object) -> list[Command]:
    return [bench.arrowprof("ingest", recording, *options), bench.arrowprof("top", "--inclusive")]
