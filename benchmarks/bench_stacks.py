"""Call stacks: a pprof profile against `go tool pprof`, and growth with stacks and threads."""

from pathlib import Path

from benchmarks.harness import Bench, measure, peer, show

STACKS, THREADS = 100_000, 1000
GROWTH = 10
QUESTIONS = (
    "top",
    "top --inclusive",
    "top --rows thread,symbol",
    "top --inclusive --thread worker-1*",
    "callers *.F2",
    "report call-targets",
    "export folded -o /dev/null",
)


def run(bench: Bench) -> None:
    stacks = STACKS * bench.scale
    usual = _profile(bench, stacks, THREADS)
    bench.compare(
        f"pprof, {stacks:,} stacks: ingest and top --inclusive",
        [bench.arrowprof("ingest", usual), bench.arrowprof("top", "--inclusive")],
        "go tool pprof -top -cum",
        [[peer("go"), "tool", "pprof", "-top", "-cum", usual]],
        before=bench.remove_lake,
    )
    before = {question: bench.time(bench.arrowprof(*question.split())) for question in QUESTIONS}
    bench.remove_lake()
    print(f"With {GROWTH} times the stacks and threads")
    large = _profile(bench, GROWTH * stacks, GROWTH * THREADS)
    show("ingest", measure(bench.arrowprof("ingest", large)))
    for question, usual_cost in before.items():
        cost = bench.time(bench.arrowprof(*question.split()))
        show(f"{question.partition(' -o')[0]}, {cost.seconds / usual_cost.seconds:.1f}x", cost)


def _profile(bench: Bench, stacks: int, threads: int) -> Path:
    file = bench.folder / f"{stacks}.pprof"
    bench.generate("make_pprof.py", file, stacks, threads)
    return file
