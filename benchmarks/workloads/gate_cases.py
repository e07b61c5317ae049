"""Simulated builds, for measuring how often the gate is wrong. All of it is synthetic.

Kernel k of 60 takes 1/k of the first one's time. A case gives one trial's runs of the base and of
the head, and a run is each kernel's dispatch times in ns.
"""

from dataclasses import dataclass, field

import numpy as np

KERNELS = 60
ITERATIONS = 10
FIRST_KERNEL_NS = 2e6
DISPATCH_NOISE = 0.01


@dataclass(frozen=True)
class Case:
    title: str
    slower: dict[int, float] = field(default_factory=dict)
    """How many times as long these kernels take in the head. Without any, the gate should pass."""
    runs: tuple[int, int] = (5, 5)
    kernels: int = KERNELS
    noise: float = 0.02
    """Per run and kernel."""
    noisiest: float | None = None
    """Kernels then have noise of their own, from `noise` up to this."""
    tails: int | None = None
    """The noise is Student's t with these degrees of freedom, rather than normal."""
    machine_noise: float = 0
    """Per run, alike for all its kernels."""
    drift: float = 0
    """How much the machine slows down over the trial, while the sides take turns."""
    slow_run_in: tuple[int, ...] = ()
    stall_in: tuple[int, ...] = ()
    """The sides, 0 and 1, in which one dispatch takes as long as a whole run."""
    preemption: float = 0
    """The chance that a dispatch is held up, for a time with a Pareto tail."""
    head_iterations: int = ITERATIONS
    is_set_time: bool = False
    is_renumbered: bool = False
    samples: int | None = None
    """A sampling profiler takes about this many samples of a run, and sees no dispatches."""

    def trial(self, rng):
        noise = np.full(self.kernels, self.noise)
        if self.noisiest:
            noise = np.exp(rng.uniform(*np.log([self.noise, self.noisiest]), self.kernels))
        return [self._side(rng, side, noise) for side in (0, 1)]

    def _side(self, rng, side, noise):
        ranks = np.arange(1, self.kernels + 1)
        usual = FIRST_KERNEL_NS / ranks
        own = usual * [self.slower.get(rank, 1) if side else 1 for rank in ranks]
        offset = 1 if side and self.is_renumbered else 0
        names = [f"main_dispatch_{rank + offset}_matmul_{8 * rank}x64_f32" for rank in ranks]
        runs = []
        for run in range(self.runs[side]):
            draws = rng.standard_t(self.tails or 10**6, self.kernels)
            times = own * np.exp(noise * draws + rng.normal(0, self.machine_noise))
            times *= 1 + self.drift * (run + side / 2) / self.runs[side]
            times *= 1.5 if side in self.slow_run_in and run == 1 else 1
            count = self.head_iterations if side else ITERATIONS
            if self.is_set_time:
                count = round(2 * ITERATIONS * usual.sum() / times.sum() * rng.uniform(0.9, 1.1))
            times = times[:, None] * rng.lognormal(0, DISPATCH_NOISE, (self.kernels, count))
            is_held_up = rng.random(times.shape) < self.preemption
            times += is_held_up * FIRST_KERNEL_NS * (1 + rng.pareto(1.5, times.shape))
            if side in self.stall_in and run == 0:
                victim = next(iter(self.slower), rng.integers(self.kernels) + 1) - 1
                times[victim, rng.integers(count)] += times.sum()
            if self.samples:
                times = rng.poisson(times.sum(axis=1) * self.samples / (ITERATIONS * usual.sum()))
            runs.append(dict(zip(names, times, strict=True)))
        return runs


ALL = dict.fromkeys(range(1, KERNELS + 1), 2.0)

CASES = (
    Case("Equal builds"),
    Case("10% noise, three runs", noise=0.1, runs=(3, 3)),
    Case("One stalled dispatch", stall_in=(1,)),
    Case("50% more iterations", head_iterations=15),
    Case("7% of the time is 15% slower", {3: 1.15}),
    Case("0.7% of the time doubles", {30: 2}),
    Case("20% slower, and the base has a stall", {3: 1.2}, stall_in=(0,)),
    Case("Twice as slow in a set time", ALL, is_set_time=True),
    Case("One renumbered dispatch is 40% slower", {10: 1.4}, is_renumbered=True),
    Case("A set time", is_set_time=True),
    Case("One slow run", slow_run_in=(1,)),
    Case("Heavy tails: Student's t(3), 4% noise", noise=0.04, tails=3),
    Case("2% of dispatches are held up", preemption=0.02),
    Case("Kernels with 1% to 15% noise", noise=0.01, noisiest=0.15),
    Case("The machine varies by 8% between runs", machine_noise=0.08),
    Case("The machine drifts by 20%", drift=0.2),
    Case("Four kernels, 10% noise, three runs", kernels=4, noise=0.1, runs=(3, 3)),
    Case("One run a side, and a stall", runs=(1, 1), stall_in=(1,)),
    Case("5,000 samples a run", samples=5000),
    Case("15% slower, and each side has a slow run", {3: 1.15}, slow_run_in=(0, 1)),
    Case("30% slower, with heavy tails", {3: 1.3}, noise=0.04, tails=3),
    Case("2.7x slower, and 2% of dispatches are held up", {30: 2.7}, preemption=0.02),
    Case("20% slower, and the machine varies by 8%", {3: 1.2}, machine_noise=0.08),
    Case("20% slower, and the machine drifts by 20%", {3: 1.2}, drift=0.2),
    Case("20% slower, with one run a side", {3: 1.2}, runs=(1, 1)),
    Case("30% slower, in 5,000 samples a run", {3: 1.3}, samples=5000),
)
