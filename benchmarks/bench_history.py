"""A year of a team's CI: everyday commands, each of which should answer within 2 s."""

import itertools

import numpy as np

from benchmarks.harness import Bench, measure, show, verdict
from benchmarks.workloads.write_runs import write_commit

COMMITS, RUNS, KERNELS = 2000, 5, 200
SHORT_HISTORY = 20
MOST_SECONDS = 2


def run(bench: Bench) -> None:
    rng, commits, inputs = np.random.default_rng(1), COMMITS * bench.scale, bench.folder / "ci"
    ingest = ("ingest", "--layout", "{commit}/**")
    diff = ("diff", "--base", "commit=c10", "--head", "commit=c11")

    def write(numbers: range) -> None:
        for number in numbers:
            runs = range(number * RUNS, (number + 1) * RUNS)
            write_commit(inputs / f"c{number}", rng, KERNELS, runs)

    write(range(SHORT_HISTORY))
    measure(bench.arrowprof(*ingest, inputs))
    short = bench.time(bench.arrowprof(*diff))
    write(range(SHORT_HISTORY, commits))
    print(f"{commits:,} commits of {RUNS} runs and {KERNELS} kernels")
    show("ingest", measure(bench.arrowprof(*ingest, inputs)))

    commands = (("runs",), ("top",), diff, ("trend", "kernel_7", "--along", "commit"))
    costs = {command[0]: bench.time(bench.arrowprof(*command)) for command in commands}
    later = itertools.count(commits)

    def write_one_more() -> None:
        number = next(later)
        write_commit(bench.folder / "new" / f"c{number}", rng, KERNELS, [number * RUNS])

    adding = bench.arrowprof(*ingest, bench.folder / "new")
    costs["one more run"] = bench.time(adding, before=write_one_more)
    for name, cost in costs.items():
        show(name + verdict(f"{MOST_SECONDS} s", cost.seconds < MOST_SECONDS), cost)
    show(f"diff, after {SHORT_HISTORY} commits", short)
    show("changes", measure(bench.arrowprof("changes", "--along", "commit")))
