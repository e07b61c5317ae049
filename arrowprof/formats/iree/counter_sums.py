"""An index of counter samples: the sum of each counter's slice of their values.

DuckDB decodes a list whole, so without it a query on one counter would pay for the instances of
all. It decides nothing: item k is the sum for the k-th counter record of the sample's set, even if
that is a duplicate or does not fit, and sql/iree/counters.sql adds up `values` where there is none.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.binary import spread
from arrowprof.formats.iree.events import COUNTER_SUMS, SUMMED_COUNTERS
from arrowprof.lake.columns import Rows


class CounterSums:
    def __init__(self) -> None:
        # The counter records so far, by set and then as in the file.
        self._set_ids = np.empty(0, np.uint64)
        self._slices = np.empty((2, 0), np.int64)

    def add_counters(self, counters: NDArray[Any]) -> None:
        starts = counters["sample_value_offset"].astype(np.int64)
        slices = np.hstack([self._slices, [starts, starts + counters["sample_value_count"]]])
        set_ids = np.concatenate([self._set_ids, counters["counter_set_id"]])
        order = set_ids.argsort(kind="stable")
        self._set_ids, self._slices = set_ids[order], slices[:, order]

    def columns(self, samples: NDArray[Any], values: pa.ListArray) -> Rows:
        items, edges = values.values.to_numpy(), values.offsets.to_numpy()
        widths = np.diff(edges)
        first = self._set_ids.searchsorted(samples["counter_set_id"])
        counts = self._set_ids.searchsorted(samples["counter_set_id"], "right") - first
        may_overflow = int(items.max(initial=0)) * int(widths.max()) >= 2**64
        # An index is never longer than what it stands for, which bounds its memory.
        counts[(counts > widths) | may_overflow] = 0

        # Running totals may wrap, but a difference that fits 64 bits is exact all the same.
        totals = np.zeros(len(items) + 1, np.uint64)
        items.cumsum(out=totals[1:])
        bounds = self._slices.take(spread(first, counts, 1), axis=1) + edges[:-1].repeat(counts)
        before, after = totals.take(bounds, mode="clip")
        sums = pa.ListArray.from_arrays(np.append(0, counts.cumsum()), after - before)
        return {SUMMED_COUNTERS.name: counts, COUNTER_SUMS.name: sums}
