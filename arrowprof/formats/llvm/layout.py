"""What all runs of a binary have in common, and how one run's numbers become rows against it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arrowprof.binary import Offsets, run_places
from arrowprof.formats.llvm import tables

if TYPE_CHECKING:
    from arrowprof.lake.columns import Rows
    from arrowprof.lake.sink import Sink


class Cells:
    """The record and index of each counter, or bitmap byte, when all are laid end to end."""

    def __init__(self, sizes: Offsets) -> None:
        self.record, self.index = (part.astype(np.uint32) for part in run_places(sizes))

    def nonzero(self, values: NDArray[Any], index_column: str, value_column: str) -> Rows:
        (live,) = (values != 0).nonzero()
        return {
            "record": self.record.take(live),
            index_column: self.index.take(live),
            value_column: values.take(live),
        }


class Layout:
    def __init__(self, layout_id: int, functions: Rows, names: Rows) -> None:
        self.layout_id = layout_id
        self.functions = {**functions, "record": np.arange(len(functions["name_ref"]))}
        self.names = names
        self.counters = Cells(functions["num_counters"])
        self.bitmap = Cells(functions["num_bitmap_bytes"])

    def write_segment(
        self, sink: Sink, header: Rows, counts: NDArray[np.uint64], bitmap: NDArray[np.uint8]
    ) -> None:
        """Write a row of `llvm_segments`, with the counters and bitmaps of all its records."""
        shared = {tables.LAYOUT_FUNCTIONS: self.functions, tables.LAYOUT_NAMES: self.names}
        sink.share(self.layout_id, lambda: shared)
        about = {"layout_id": self.layout_id, "num_functions": len(self.functions["record"])}
        sink.write(tables.SEGMENTS, {**header, **about})
        segment = {"segment": header["segment"]}
        counters = self.counters.nonzero(counts, "counter", "count")
        sink.write(tables.NONZERO_COUNTERS, {**segment, **counters})
        if len(bitmap):
            bitmap_bytes = self.bitmap.nonzero(bitmap, "byte", "bits")
            sink.write(tables.NONZERO_BITMAP_BYTES, {**segment, **bitmap_bytes})
