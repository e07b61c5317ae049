"""Timing whole processes beside a peer, with their peak memory."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[1]
WORKLOADS = ROOT / "benchmarks" / "workloads"
SAMPLE_SECONDS = 0.05
SAMPLES_PER_SEARCH = 10
"""To find children is to read all of /proc, which takes time from what is being measured."""

Command = Sequence[object]


class Missing(Exception):
    """A benchmark's peer is not installed."""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    """Anonymous memory, summed over the process and its children. Mapped input does not count."""


@dataclass
class Bench:
    """What each `bench_*.run` is given."""

    folder: Path
    """Scratch space, emptied after the benchmark."""
    scale: int
    """Multiplies the size of the workload."""
    repeats: int

    @property
    def lake(self) -> Path:
        return self.folder / "bench.lake"

    def arrowprof(self, *arguments: object) -> Command:
        return [sys.executable, "-m", "arrowprof", *arguments, "--lake", self.lake]

    def generate(self, script: str, *arguments: object) -> None:
        measure([sys.executable, WORKLOADS / script, *arguments])

    def python_with(self, *packages: object) -> Path:
        """An environment of its own, compiled ahead, so that compiling is no part of a time."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        measure([peer("uv"), "venv", "--python", sys.executable, folder])
        measure([peer("uv"), "pip", "install", "--python", folder, "--compile-bytecode", *packages])
        return folder / "bin" / "python"

    def remove_lake(self) -> None:
        shutil.rmtree(self.lake, ignore_errors=True)

    def time(self, *commands: Command, before: Callable[[], object] = lambda: None) -> Cost:
        """The median time of the commands run one after another, and their highest peak."""
        return _typical([_once(commands, before) for _ in range(self.repeats)])

    def compare(
        self,
        title: str,
        ours: Sequence[Command],
        peer_name: str,
        peer: Sequence[Command],
        goal: float | None = None,
        before: Callable[[], object] = lambda: None,
        before_peer: Callable[[], object] = lambda: None,
    ) -> Cost:
        """Time both sides in turns, so that a machine that drifts affects them alike."""
        turns = [(_once(ours, before), _once(peer, before_peer)) for _ in range(self.repeats)]
        our_cost, peer_cost = (_typical(costs) for costs in zip(*turns, strict=True))
        ratio = peer_cost.seconds / our_cost.seconds
        outcome = verdict(f"{goal}x", ratio >= goal) if goal else ""
        print(f"{title}: {ratio:.2f}x {peer_name}{outcome}")
        show("arrowprof", our_cost)
        show(peer_name, peer_cost)
        return our_cost

    def show_lake_size(self, *inputs: Path) -> None:
        lake, given = size(self.lake), sum(map(size, inputs))
        print(f"  lake {lake / 1e6:,.1f} MB, {lake / given:.1%} of {given / 1e6:,.0f} MB of input")


def verdict(goal: str, is_met: bool) -> str:
    return f" (goal {goal}: {'met' if is_met else 'MISSED'})"


def show(name: str, cost: Cost) -> None:
    print(f"  {name:<32} {cost.seconds:7.2f} s {cost.peak_bytes / 1e6:7,.0f} MB")


def size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def peer(name: str) -> str:
    if path := shutil.which(name, path=str(Path(sys.executable).parent)) or shutil.which(name):
        return path
    raise Missing(name)


def measure(command: Command) -> Cost:
    """Run a command that must succeed, throwing away what it prints."""
    peak, finished = 0, threading.Event()

    def watch(root: psutil.Process) -> None:
        nonlocal peak
        family = [root]
        for sample in count(1):
            if finished.wait(SAMPLE_SECONDS):
                return
            with suppress(psutil.Error):
                if sample % SAMPLES_PER_SEARCH == 0:
                    family = [root, *root.children(recursive=True)]
                memory = [member.memory_info() for member in family]
                peak = max(peak, sum(own.rss - own.shared for own in memory))

    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors)
        threading.Thread(target=watch, args=(process,), daemon=True).start()
        process.communicate()
        seconds = time.perf_counter() - started
        finished.set()
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} exited with {process.returncode}:\n{errors.read()}")
    return Cost(seconds, peak)


def _once(commands: Sequence[Command], before: Callable[[], object] = lambda: None) -> Cost:
    before()
    costs = [measure(command) for command in commands]
    return Cost(sum(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def _typical(costs: Sequence[Cost]) -> Cost:
    seconds = statistics.median(cost.seconds for cost in costs)
    return Cost(seconds, max(cost.peak_bytes for cost in costs))
