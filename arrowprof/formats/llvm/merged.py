"""What a merged profile holds, whether it was read from a file or is to be written to one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.formats.llvm.values import Entries
from arrowprof.io.gather import Offsets, run_starts

WARM_MARK = 2**64 - 2
"""As counter 0, this marks a function as warm, and the one value above it as hot."""


class Trace(NamedTuple):
    weight: int
    name_refs: NDArray[np.uint64]


@dataclass(frozen=True, kw_only=True)
class Merged:
    """Arrays by function. What each has many of, such as counts, is laid end to end."""

    func_hashes: NDArray[np.uint64]
    num_counters: Offsets
    counts: NDArray[np.uint64]
    num_bitmap_bytes: Offsets
    bitmap: NDArray[np.uint8]
    site_counts: Offsets
    """By function and value kind."""
    entries: Entries
    traces: list[Trace]
    traces_seen: int

    @property
    def first_counts(self) -> NDArray[np.uint64]:
        return self.counts[run_starts(self.num_counters)]
