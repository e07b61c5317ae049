"""What all runs of a binary have in common, and how one run's numbers become rows against it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arrowprof.formats.llvm import tables
from arrowprof.formats.llvm.class_sums import class_sums
from arrowprof.io.gather import Offsets, run_places
from arrowprof.lake.write.columns import FIELDS

if TYPE_CHECKING:
    from arrowprof.lake.write.columns import Rows
    from arrowprof.lake.write.sink import Sink

MOST_SEARCHED_PLAINLY = 4096
"""Up to this many values, a plain `nonzero` is the quickest search."""


class Cells:
    """The record and index of each counter, or bitmap byte, when all are laid end to end."""

    def __init__(self, sizes: Offsets, index_column: str, value_column: str) -> None:
        self.places = np.empty(sizes.sum(), [("record", "u4"), (index_column, "u4")])
        self.places["record"], self.places[index_column] = run_places(sizes)
        self._value_column = value_column

    def nonzero(self, values: NDArray[Any]) -> Rows:
        live = _true_places(values != 0)
        return {FIELDS: self.places.take(live), self._value_column: values.take(live)}


def _true_places(marks: NDArray[np.bool_]) -> Offsets:
    if len(marks) <= MOST_SEARCHED_PLAINLY:
        return marks.nonzero()[0]
    # NumPy is slow to find what is sparse, so the bytes with a set bit are found first.
    bits = np.packbits(marks)
    (used,) = (bits != 0).nonzero()
    (within,) = np.unpackbits(bits.take(used)).view(np.bool_).nonzero()
    places: Offsets = (8 * used).take(within >> 3) + (within & 7)
    return places


class Layout:
    def __init__(self, layout_id: int, functions: Rows, names: Rows) -> None:
        self.layout_id = layout_id
        self.functions = {**functions, "record": np.arange(len(functions["name_ref"]))}
        self.names = names
        self.counters = Cells(functions["num_counters"], "counter", "count")
        self.bitmap = Cells(functions["num_bitmap_bytes"], "byte", "bits")
        aliases = functions.get("alias_of", tables.NO_ALIAS)
        self.aliased_records = np.flatnonzero(aliases != tables.NO_ALIAS)
        self._identities = functions["name_ref"] ^ functions["func_hash"]

    def write_segment(
        self, sink: Sink, header: Rows, counters: Rows, bitmap: NDArray[np.uint8]
    ) -> None:
        """Write a row of `llvm_segments`, with its nonzero `counters` and all its bitmaps."""
        shared = {tables.LAYOUT_FUNCTIONS: self.functions, tables.LAYOUT_NAMES: self.names}
        sink.share(self.layout_id, lambda: shared)
        about = {"layout_id": self.layout_id, "num_functions": len(self.functions["record"])}
        sink.write(tables.SEGMENTS, {**header, **about})
        segment = {"segment": header["segment"]}
        sink.write(tables.NONZERO_COUNTERS, {**segment, **counters})
        sink.write(tables.CLASS_SUMS, {**segment, FIELDS: self._class_sums(counters)})
        if len(bitmap):
            sink.write(tables.NONZERO_BITMAP_BYTES, {**segment, **self.bitmap.nonzero(bitmap)})

    def _class_sums(self, counters: Rows) -> NDArray[np.void]:
        records, places = counters[FIELDS]["record"], counters[FIELDS]["counter"]
        aliased = np.isin(records, self.aliased_records) if len(self.aliased_records) else None
        return class_sums(self._identities.take(records), places, counters["count"], aliased)
