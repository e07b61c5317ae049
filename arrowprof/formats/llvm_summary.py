"""The summary from which LLVM takes its hot and cold thresholds, in both kinds of profile."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_TENTHS = range(100_000, 1_000_000, 100_000)
CUTOFFS_PER_MILLION = (10_000, *_TENTHS, 950_000, 990_000, 999_000, 999_900, 999_990, 999_999)


class Cutoff(NamedTuple):
    per_million: int
    min_count: int
    counts_taken: int


def cutoffs(
    histogram: Sequence[tuple[int, int]], shares: Sequence[int] = CUTOFFS_PER_MILLION
) -> Iterator[Cutoff]:
    """How far down the counts one goes to cover each share of their total.

    `histogram` has each distinct count and how often it occurs, the largest count first.
    """
    total = sum(count * times for count, times in histogram)
    remaining = iter(histogram)
    covered = taken = count = 0
    for per_million in shares:
        while covered < total * per_million // 1_000_000:
            count, times = next(remaining)
            covered += count * times
            taken += times
        yield Cutoff(per_million, count, taken)
