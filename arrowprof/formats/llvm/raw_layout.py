"""Decoding a raw segment's records and names, once for all runs of its binary."""

from threading import Lock
from typing import Any

import numpy as np
import xxhash
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm.layout import Layout
from arrowprof.formats.llvm.names import name_rows, read_names
from arrowprof.formats.llvm.raw_sections import RELATIVE_POINTERS_FROM, Segment
from arrowprof.formats.llvm.signatures import Variant
from arrowprof.formats.llvm.tables import NO_ALIAS, SITE_COLUMNS
from arrowprof.io.gather import Bytes, Offsets, gather, require, run_starts, spread

RECORDS = "function records"
TIMESTAMP_BYTES = 8
MOST_ALIASED_BYTES = 64 * 2**20
"""Records may share counters, so a small file could otherwise stand for any number of them."""
HASHED_RECORDS = 2048
"""Few enough to stay in the processor's cache while they are copied, masked and hashed."""
CACHED_LAYOUTS = 256
CACHED_BYTES = 128 * 2**20


class Ranges:
    """Each record's items in a section, to be read end to end."""

    def __init__(self, starts: Offsets, counts: Offsets, dtype: str) -> None:
        self._dtype = np.dtype(dtype)
        sizes = counts * self._dtype.itemsize
        self._size = int(sizes.sum())
        # Linkers nearly always leave them so, and then reading them takes no copy.
        self.are_packed = bool(((starts == run_starts(sizes)) | (sizes == 0)).all())
        self._offsets = None if self.are_packed else spread(starts, counts, self._dtype.itemsize)

    def read(self, section: Bytes) -> NDArray[Any]:
        if self._offsets is None:
            return section[: self._size].view(self._dtype)
        return gather(section, self._offsets, self._dtype)

    def offset(self, item: int) -> int:
        return item * self._dtype.itemsize if self._offsets is None else int(self._offsets[item])


class RawLayout(Layout):
    def __init__(self, layout_id: int, segment: Segment) -> None:
        records = segment.records
        names, self.name_chunks = read_names(segment.names.data, segment.names.start, "names")
        vtables = read_names(segment.vtable_names.data, segment.vtable_names.start, "vtable names")
        rows = name_rows(names, vtables.names)

        width = 1 if Variant.BYTE_COVERAGE in segment.flags else 8
        stamp_bytes = TIMESTAMP_BYTES * (Variant.TEMPORAL in segment.flags)
        declared = _field(records, "num_counters")
        counts = declared - stamp_bytes // width
        _require(segment, counts > 0, "has no counters")
        starts = _starts(segment, "counters", declared * width)
        _require(segment, np.isin(records["name_ref"], rows["name_ref"]), "has no name in the file")
        self.counter_ranges = Ranges(starts + stamp_bytes, counts, f"{segment.order}u{width}")
        self.timestamp_offsets = starts if stamp_bytes else None

        bitmap_sizes = _field(records, "num_bitmap_bytes")
        bitmap_starts = _starts(segment, "bitmap", bitmap_sizes)
        self.bitmap_ranges = Ranges(bitmap_starts, bitmap_sizes, "u1")

        self.uniform_ranges = None
        if len(segment.uniform_counters.data):
            at = _starts(segment, "uniform counters", counts * 8)
            self.uniform_ranges = Ranges(at, counts, f"{segment.order}u8")

        sites = np.zeros((len(records), len(SITE_COLUMNS)), np.int64)
        sites[:, : records["num_value_sites"].shape[1]] = records["num_value_sites"]
        self.records_with_sites = np.flatnonzero(sites.any(axis=1))
        self.site_counts = sites[self.records_with_sites]

        aliases = np.full(len(records), NO_ALIAS)
        if not self.counter_ranges.are_packed:
            # Weak definitions of one name share counters even if their bodies, and hashes, differ.
            aliases = _aliases(records["name_ref"], starts)
        functions = {
            "name_ref": records["name_ref"].astype(np.uint64),
            "func_hash": records["func_hash"].astype(np.uint64),
            "num_counters": counts,
            "num_bitmap_bytes": bitmap_sizes,
            **dict(zip(SITE_COLUMNS, sites.T, strict=True)),
            "wave_size": _field(records, "wave_size"),
            "alias_of": aliases,
        }
        super().__init__(layout_id, functions, rows)
        held = (*functions.values(), *rows.values(), self.counters.places)
        self.size_bytes = sum(column.nbytes for column in held)


def _cache_cost(layout: RawLayout) -> int:
    return min(max(layout.size_bytes, CACHED_BYTES // CACHED_LAYOUTS), CACHED_BYTES)


# The lock is for a Dask worker's threads.
@cached(LRUCache(CACHED_BYTES, _cache_cost), key=lambda layout_id, _: layout_id, lock=Lock())
def _decode(layout_id: int, segment: Segment) -> RawLayout:
    return RawLayout(layout_id, segment)


def layout_of(segment: Segment) -> RawLayout:
    return _decode(_identify(segment), segment)


def _identify(segment: Segment) -> int:
    """A hash of all that `RawLayout` reads, none of which changes with the load address."""
    header = segment.header
    origin = header["counters_delta"] if segment.version < RELATIVE_POINTERS_FROM else 0
    shape = (
        segment.version,
        int(segment.flags),
        segment.order,
        segment.pointer_bytes,
        header["num_data"],
        header["names_size"],
        len(segment.counters.data),
        header["counters_delta"] - origin,
        len(segment.bitmap.data),
        len(segment.bitmap.data) and header["bitmap_delta"],  # An address, if the section is empty.
        len(segment.uniform_counters.data),
        len(segment.uniform_counters.data) and header["uniform_delta"],
    )
    digest = xxhash.xxh3_64(repr(shape).encode())
    content = segment.record_bytes.data
    stable = np.empty_like(content[: HASHED_RECORDS * segment.records.itemsize])
    records = stable.view(segment.records.dtype)
    functions, values = records["function_ptr"], records["values_ptr"]
    for start in range(0, len(content), len(stable) or 1):
        part = content[start : start + len(stable)]
        stable[: len(part)] = part
        functions.fill(0)
        values.fill(0)
        if origin:
            records["counter_ptr"] -= np.uint64(origin).astype(functions.dtype)
        digest.update(stable.data[: len(part)])
    digest.update(segment.names.data.data)
    digest.update(segment.vtable_names.data.data)
    return digest.intdigest()


def _field(records: NDArray[np.void], name: str) -> Offsets:
    """A field as signed integers, or zeros if this version lacks it."""
    if name in (records.dtype.names or ()):
        return records[name].astype(np.int64)
    return np.zeros(len(records), np.int64)


def _starts(segment: Segment, title: str, sizes: Offsets) -> Offsets:
    """Where in that section each record's range starts, checked to lie inside it."""
    if not sizes.any():
        return np.zeros_like(sizes)
    records = segment.records
    section, pointer, delta = {
        "counters": (segment.counters, "counter_ptr", "counters_delta"),
        "bitmap": (segment.bitmap, "bitmap_ptr", "bitmap_delta"),
        "uniform counters": (segment.uniform_counters, "uniform_ptr", "uniform_delta"),
    }[title]
    starts = records[pointer].astype(np.uint64) - np.uint64(segment.header[delta])
    if segment.version >= RELATIVE_POINTERS_FROM:
        # A pointer is relative to its own record, and the delta to the first. Both wrap around.
        starts += np.arange(len(records), dtype=np.uint64) * records.itemsize
    starts &= 2 ** (8 * segment.pointer_bytes) - 1
    starts[sizes == 0] = 0
    room = len(section.data)
    inside = (starts <= room) & (starts.astype(np.int64) + sizes <= room)
    _require(segment, inside, f"points outside the {title}")
    if sizes.sum() > room + MOST_ALIASED_BYTES:
        cause = f"they claim {sizes.sum():,} bytes of {title}, and the section has {room:,}"
        raise BadInput(RECORDS, segment.record_bytes.start, cause)
    return starts.astype(np.int64)


def _require(segment: Segment, holds: NDArray[np.bool_], fault: str) -> None:
    offsets = segment.record_bytes.start + np.arange(len(holds)) * segment.records.itemsize
    hint = "the file is damaged, or its binary mixes objects from different versions of LLVM"
    require(holds, RECORDS, offsets, lambda record: f"record {record} {fault}: {hint}")


def _aliases(*key: NDArray[Any]) -> Offsets:
    """For each record, the first that has the same key, if that is another."""
    keys = np.stack([part.astype(np.uint64) for part in key], axis=1)
    _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    first = firsts[groups]
    return np.where(first == np.arange(len(keys)), NO_ALIAS, first)
