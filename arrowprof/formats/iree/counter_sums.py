"""An index of counter samples: the sum of each counter's slice of their values.

DuckDB decodes a list whole, so without it a query on one counter would pay for the instances of
all. It decides nothing: item k is the sum for the k-th counter record of the sample's set, even if
that is a duplicate or does not fit, and counters.sql adds up `values` where there is none.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.formats.iree.events import COUNTER_SUMS, SUMMED_COUNTERS
from arrowprof.lake.write.columns import Rows

_SLICE_FIELDS = ["counter_set_id", "sample_value_offset", "sample_value_count"]


class CounterSums:
    def __init__(self) -> None:
        self._slices: defaultdict[int, list[slice]] = defaultdict(list)
        """Of the counter records so far, by set."""

    def add_counters(self, counters: NDArray[Any]) -> None:
        for set_id, start, count in counters[_SLICE_FIELDS].tolist():
            self._slices[set_id].append(slice(start, start + count))

    def columns(self, samples: NDArray[Any], values: pa.ListArray) -> Rows:
        set_ids, widths = samples["counter_set_id"], np.diff(values.offsets)
        order = np.lexsort((widths, set_ids))
        (changes,) = np.logical_or(np.diff(set_ids[order]), np.diff(widths[order])).nonzero()
        if len(changes):
            groups = np.split(order, changes + 1)
            parts = [self._sums(int(set_ids[rows[0]]), values.take(rows)) for rows in groups]
            sums = pa.concat_arrays(parts).take(order.argsort())
        else:
            sums = self._sums(int(set_ids[0]), values)
        return {SUMMED_COUNTERS.name: np.diff(sums.offsets), COUNTER_SUMS.name: sums}

    def _sums(self, set_id: int, values: pa.ListArray) -> pa.ListArray:
        """For samples that have one set and one length."""
        matrix = values.values.to_numpy().reshape(len(values), -1)
        slices, width = self._slices.get(set_id, []), matrix.shape[1]
        # Slices may overlap or be empty, and an index must not cost more than what it stands for.
        is_small = len(slices) <= width and sum(it.stop - it.start for it in slices) <= width
        if not is_small or int(matrix.max(initial=0)) * width >= 2**64:
            slices = []
        sums = np.empty((len(values), len(slices)), np.uint64)
        for place, part in enumerate(slices):
            np.einsum("ij->i", matrix[:, part], out=sums[:, place])  # `sum` is slow on short rows.
        return pa.ListArray.from_arrays(np.arange(len(values) + 1) * len(slices), sums.ravel())
