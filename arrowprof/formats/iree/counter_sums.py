"""Adding up each counter's instances in each sample.

DuckDB decodes a list whole, so without these sums a query on one counter would pay for all of their
instances. There is a sum for every counter record with the id of the sample's set, even a duplicate
or another device's: SQL chooses among them. A counter that overruns the sample has a junk sum.

A sum is the difference of two running totals over all of the values:

    values   3  1  4  1  5       the counter at offset 1, of 3 instances
    totals 0  3  4  8  9  14     is 9 - 3
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.io.gather import Offsets, spread

MOST_SUMS_AT_ONCE = 2**22
_KEY = ("source_id", "counter_set_id")
_SET = np.dtype([(name, np.uint64) for name in _KEY])


def sum_counters(samples: pa.Table, counters: pa.Table, schema: pa.Schema) -> Iterator[pa.Table]:
    counters = counters.sort_by([(name, "ascending") for name in (*_KEY, "row_index")])
    firsts, counts = _counters_of(_sets(samples), _sets(counters))
    offsets = _integers(counters, "sample_value_offset").astype(np.int64)
    ends = offsets + _integers(counters, "sample_value_count")
    step = max(1, MOST_SUMS_AT_ONCE // max(1, counts.max()))
    for start in range(0, len(samples), step):
        rows, own = samples.slice(start, step), counts[start : start + step]
        places = spread(firsts[start : start + step], own, 1)
        sums = _add_up(
            rows["values"].combine_chunks(), own, offsets.take(places), ends.take(places)
        )
        yield pa.table([*rows.select(schema.names[:-2]).columns, *sums], schema=schema)


def _counters_of(samples: NDArray[Any], counters: NDArray[Any]) -> tuple[Offsets, Offsets]:
    """For each sample, its set's first counter and how many it has. Neighbours mostly share one."""
    (changes,) = np.logical_or(*(np.diff(samples[name]) for name in _KEY)).nonzero()
    starts = np.append(0, changes + 1)
    firsts, ends = (counters.searchsorted(samples[starts], side) for side in ("left", "right"))
    lengths = np.diff(starts, append=len(samples))
    return firsts.repeat(lengths), (ends - firsts).repeat(lengths)


def _add_up(
    lists: pa.ListArray, counts: Offsets, begins: Offsets, ends: Offsets
) -> tuple[pa.Array, pa.Array]:
    """The low 64 bits of each sum, and the rest. `counts` says how many sums each list has."""
    values, edges = lists.flatten().to_numpy(), lists.offsets.to_numpy().astype(np.int64)
    starts = (edges[:-1] - edges[0]).repeat(counts)
    begins += starts
    ends += starts

    def add(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
        totals = np.empty(len(numbers) + 1, np.uint64)
        totals[0] = 0
        numbers.cumsum(out=totals[1:])
        return totals.take(ends, mode="clip") - totals.take(begins, mode="clip")

    sum_edges = np.append(0, counts.cumsum())
    sums = pa.ListArray.from_arrays(sum_edges, add(values))
    if int(values.max(initial=0)) * int(np.diff(edges).max()) < 2**64:
        return sums, pa.nulls(len(sums), sums.type)
    carries = add(values >> 32) + (add(values & 0xFFFF_FFFF) >> 32) >> 32
    return sums, pa.ListArray.from_arrays(sum_edges, carries)


def _sets(rows: pa.Table) -> NDArray[Any]:
    sets = np.empty(len(rows), _SET)
    for name in _KEY:
        sets[name] = _integers(rows, name)
    return sets


def _integers(rows: pa.Table, name: str) -> NDArray[Any]:
    column = rows[name]
    return np.asarray(column.fill_null(0) if column.null_count else column)
