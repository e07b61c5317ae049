"""How often `diff --fail-above 5` and `changes` are wrong, on simulated builds."""

import csv
import io
import shutil
import subprocess

import numpy as np

from benchmarks.harness import Bench, measure, verdict
from benchmarks.workloads.gate_cases import CASES, KERNELS
from benchmarks.workloads.write_runs import RUN_NS, write_commit, write_samples, write_trace

SEED = 1
TRIALS, HISTORIES = 200, 50
MOST_WRONG = 0.02


def run(bench: Bench) -> None:
    rng = np.random.default_rng(SEED)
    print(f"Of {TRIALS} trials, these fail a gate of 5%:")
    for case in CASES:
        share = _gate(bench, case, rng) / TRIALS
        wrong = 1 - share if case.slower else share
        goal = f"{1 - MOST_WRONG:.0%} or more" if case.slower else f"{MOST_WRONG:.0%} at most"
        print(f"  {case.title:<48} {share:6.1%}{verdict(goal, wrong <= MOST_WRONG + 1e-9)}")

    _start_afresh(bench)
    steps = [_write_history(bench, rng, trial, 30, KERNELS) for trial in range(HISTORIES)]
    measure(bench.arrowprof("ingest", bench.folder / "in", "--layout", "{trial}/{commit}/**"))
    right = 0
    for trial, step in enumerate(steps):
        rows = _rows(bench, "changes", "--along", "commit", "--select", f"trial={trial}")
        right += {row["label"] for row in rows} == {step}
    print(
        f"changes names the commit of a 6% step, and no other, in {right} of {HISTORIES} histories"
    )


def _gate(bench, case, rng):
    """How many trials fail. With --by, each is a comparison of its own."""
    _start_afresh(bench)
    started = 10**15
    for trial in range(TRIALS):
        for side, runs in zip(("base", "head"), case.trial(rng), strict=True):
            for number, kernels in enumerate(runs):
                folder, started = bench.folder / f"in/{trial}/{side}/{number}", started + RUN_NS
                (write_samples if case.samples else write_trace)(folder, kernels, started)
    measure(bench.arrowprof("ingest", bench.folder / "in", "--layout", "{trial}/{side}/**"))
    sides = ("--base", "side=base", "--head", "side=head", "--by", "trial")
    rows = _rows(bench, "diff", *sides, "--fail-above", 5)
    return len({row["label"] for row in rows if row["fails_gate"] == "true"})


def _write_history(bench, rng, trial, commits, kernels):
    """With 1% noise. Returns the commit from which the top kernel is 6% slower."""
    names = [f"{number:010x}" for number in rng.choice(2**40, commits, replace=False)]
    step = rng.integers(2, commits - 2)
    for index, commit in enumerate(names):
        first = (trial * commits + index) * 3
        folder, factor = bench.folder / f"in/{trial}/{commit}", 1.06 if index >= step else 1
        write_commit(folder, rng, kernels, range(first, first + 3), factor)
    return names[step]


def _start_afresh(bench):
    bench.remove_lake()
    shutil.rmtree(bench.folder / "in", ignore_errors=True)


def _rows(bench, *arguments):
    command = map(str, bench.arrowprof(*arguments, "--format", "csv"))
    done = subprocess.run(list(command), capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    return csv.DictReader(io.StringIO(done.stdout))
