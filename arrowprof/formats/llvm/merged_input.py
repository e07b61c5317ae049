"""A text or indexed profile once it is parsed, and its rows. Either is one segment."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from arrowprof.formats.llvm import tables
from arrowprof.formats.llvm.layout import Layout
from arrowprof.formats.llvm.merged import WARM_MARK, Merged
from arrowprof.formats.llvm.names import name_refs, name_rows

if TYPE_CHECKING:
    from arrowprof.lake.write.columns import Rows
    from arrowprof.lake.write.sink import Sink


@dataclass(frozen=True, kw_only=True)
class MergedInput(Merged):
    header: Rows
    """What the encoding has of `llvm_segments`."""
    names: list[bytes]
    vtable_names: list[bytes]
    other_names: list[bytes] = field(default_factory=list)
    """Call targets and traced functions, which need have no record."""

    def write(self, sink: Sink) -> None:
        header = {**self.header, "segment": 0, "byte_offset": 0, "is_device": False}
        header["traces_seen"] = self.traces_seen
        layout = self._layout()
        layout.write_segment(sink, header, layout.counters.nonzero(self.counts), self.bitmap)
        sink.write(tables.VALUE_ENTRIES, {"segment": 0, **self.entries.columns()})
        for index, (weight, functions) in enumerate(self.traces):
            entries = {"timestamp": np.arange(1, len(functions) + 1), "name_ref": functions}
            sink.write(
                tables.TRACE_ENTRIES, {"segment": 0, "trace": index, "weight": weight, **entries}
            )

    def _layout(self) -> Layout:
        first_counts = self.first_counts
        functions = {
            "name_ref": name_refs(self.names),
            "func_hash": self.func_hashes,
            "num_counters": self.num_counters,
            "num_bitmap_bytes": self.num_bitmap_bytes,
            **dict(zip(tables.SITE_COLUMNS, self.site_counts.T, strict=True)),
            "mark": np.where(first_counts >= WARM_MARK, first_counts, np.uint64(0)),
        }
        names = name_rows([*self.names, *self.other_names], self.vtable_names)
        identity = [*functions.values(), names["name_ref"], names["is_vtable"]]
        if functions["mark"].any():
            # Marked records are not added up. A merge can then take one's numbers from the sum
            # over its layout, if all segments of the layout have the same numbers.
            identity += [self.counts, self.bitmap, *self.entries]
        digest = xxhash.xxh3_64()
        for part in identity:
            digest.update(len(part).to_bytes(8) + part.tobytes())
        return Layout(digest.intdigest(), functions, names)
