"""Value profile blocks, which raw and indexed files lay out alike (ValueProfData).

block:  u32 size | u32 kinds | kind...
kind:   u32 kind | u32 sites | a u8 per site: its values | zeros to 8 | (u64 value, u64 count)...
"""

import struct
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.binary import Bytes, Offsets, gather, require, spread
from arrowprof.errors import BadInput
from arrowprof.formats.llvm.cursor import Cursor

INDIRECT_CALL, MEMOP_SIZE, VTABLE = KINDS = range(3)
HEADER_BYTES = 8
PAIR_BYTES = 16
SECTION = "value data"


class Entries(NamedTuple):
    """The columns of `llvm_value_entries` that every encoding has."""

    record: NDArray[Any]
    value_kind: NDArray[Any]
    site: NDArray[Any]
    entry: NDArray[Any]
    value: NDArray[np.uint64]
    times: NDArray[np.uint64]

    def columns(self) -> dict[str, NDArray[Any]]:
        columns = self._asdict()
        columns["count"] = columns.pop("times")
        return columns


NO_ENTRIES = Entries(*(np.empty(0, np.uint8),) * 4, np.empty(0, np.uint64), np.empty(0, np.uint64))


def walk_blocks(cursor: Cursor, count: int) -> list[int]:
    """Pass over blocks, and return where each starts. Only its size tells where the next does."""
    read_size = struct.Struct(f"{cursor.order}I4x").unpack_from
    data, position, starts = cursor.data.data, cursor.position, []
    with suppress(struct.error):  # The end of the data, which is reported below.
        for _ in range(count):
            (size,) = read_size(data, position)
            if size % 8 or not size:
                raise BadInput(SECTION, position, f"a block cannot have a size of {size:,} bytes")
            starts.append(position)
            position += size
    cursor.position = starts[-1] if starts else position
    cursor.skip(position - cursor.position, SECTION)
    if len(starts) < count:
        cursor.skip(HEADER_BYTES, SECTION)
    return starts


def read_blocks(
    data: Bytes, order: str, starts: Offsets, records: Offsets
) -> tuple[Offsets, Entries]:
    """The number of sites, by block and kind, and the entries of blocks that have been walked."""

    def pairs_at(offsets: Offsets, dtype: str) -> tuple[NDArray[Any], NDArray[Any]]:
        pairs = gather(data, offsets, [("first", order + dtype), ("second", order + dtype)])
        wide = np.int64 if dtype == "u4" else np.uint64
        return pairs["first"].astype(wide), pairs["second"].astype(wide)

    def check(holds: NDArray[np.bool_], blocks: Offsets, cause: str) -> None:
        require(holds, SECTION, starts[blocks], lambda _: cause)

    sizes, kind_counts = pairs_at(starts, "u4")
    every_block = np.arange(len(starts))
    check(kind_counts <= len(KINDS), every_block, "a block has more kinds of value than there are")
    positions, ends = starts + HEADER_BYTES, starts + sizes
    site_counts = np.zeros((len(starts), len(KINDS)), np.int64)
    parts = [NO_ENTRIES]
    # Each round reads the next kind of every block that has one more.
    for done in range(kind_counts.max(initial=0)):
        blocks = np.flatnonzero(kind_counts > done)
        sites_at = positions[blocks] + HEADER_BYTES
        check(sites_at <= ends[blocks], blocks, "a block ends before its kinds of value do")
        kinds, sites = pairs_at(positions[blocks], "u4")
        check(kinds < len(KINDS), blocks, "a block has an unknown kind of value")
        check(site_counts[blocks, kinds] == 0, blocks, "a block has one kind of value twice")
        site_counts[blocks, kinds] = sites
        pairs_start = sites_at + sites + -sites % 8
        check(pairs_start <= ends[blocks], blocks, "a block ends before its sites do")

        site_owner, site = places(sites)
        per_site = data[sites_at[site_owner] + site].astype(np.int64)
        per_block = np.bincount(site_owner, per_site, len(blocks)).astype(np.int64)
        positions[blocks] = pairs_start + PAIR_BYTES * per_block
        check(positions[blocks] <= ends[blocks], blocks, "a block ends before its values do")

        entry_site, entry = places(per_site)
        owner = site_owner[entry_site]
        pairs = pairs_at(spread(pairs_start, per_block, PAIR_BYTES), "u8")
        parts.append(Entries(records[blocks[owner]], kinds[owner], site[entry_site], entry, *pairs))
    check(positions == ends, every_block, "a block is longer than its values")
    return site_counts, Entries(*map(np.concatenate, zip(*parts, strict=True)))


def places(sizes: Offsets) -> tuple[Offsets, Offsets]:
    """For runs of these sizes laid end to end: the run of each item, and its place in the run."""
    runs = np.repeat(np.arange(len(sizes)), sizes)
    return runs, np.arange(len(runs)) - (np.cumsum(sizes) - sizes)[runs]
