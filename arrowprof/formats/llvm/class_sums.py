"""A checksum of a segment's counts that adds up as profiles do, so that a merge can be recognized.

Each counter falls in one of a few classes, and adds its count times a weight to that class's total.
Class and weight follow from its function's name and hash and its place in that function, which
every merge keeps. So a merge's totals are the sums of its inputs', whatever it does to the order of
records or to those that never ran, and other counts all but never give the same totals.

This is an index: a query over the stored counters gives the same rows, as the migration to lake
format 2 shows, but would make an ingest a fifth slower.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

CLASSES = 16
WEIGHT_BITS = 16
LARGEST_TOTAL = 2**64 - 1

_ROW = np.dtype([("class", "u1"), ("total", "u8"), ("of_aliases", "u8"), ("lowest_function", "u8")])


def class_sums(
    functions: NDArray[np.uint64],
    counters: NDArray[np.uint32],
    counts: NDArray[Any],
    aliased: NDArray[np.bool_] | None,
) -> NDArray[np.void]:
    """The rows of `llvm_class_sums`. Each argument has an item per counter that is not 0."""
    classes = (((functions >> WEIGHT_BITS) + counters) & (CLASSES - 1)).view(np.int64)
    weights = (functions & (2**WEIGHT_BITS - 1)) + 1
    may_overflow = counts.sum(dtype=np.float64) >= 2 ** (63 - WEIGHT_BITS)
    weighted = weights * (counts.astype(object) if may_overflow else counts)

    lowest = np.full(CLASSES, LARGEST_TOTAL, np.uint64)
    np.minimum.at(lowest, classes, functions)
    rows = np.zeros(CLASSES, _ROW)
    rows["class"], rows["lowest_function"] = np.arange(CLASSES), lowest
    rows["total"] = _totals(classes, weighted)
    if aliased is not None:
        rows["of_aliases"] = _totals(classes[aliased], weighted[aliased])
    return rows[rows["total"] > 0]


def _totals(classes: NDArray[np.int64], weighted: NDArray[Any]) -> NDArray[Any]:
    totals = np.zeros(CLASSES, weighted.dtype)
    np.add.at(totals, classes, weighted)
    return np.minimum(totals, LARGEST_TOTAL)
