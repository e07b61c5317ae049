"""Value profile blocks, which raw and indexed files lay out alike (ValueProfData).

block:  u32 size | u32 kinds | kind...
kind:   u32 kind | u32 sites | a u8 per site: its values | zeros to 8 | (u64 value, u64 count)...
"""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Bytes, Offsets, gather, require, run_places, spread

INDIRECT_CALL, MEMOP_SIZE, VTABLE = KINDS = range(3)
HEADER_BYTES = 8
PAIR_BYTES = 16
SECTION = "value data"
MOST_BLOCKS_WALKED = 24
"""For more blocks than this, guessing where they start is quicker than walking them."""
_SEARCHED_WORDS_PER_BLOCK = 64
"""Far above the usual size. It keeps the search from passing over all later segments too."""
_PAIR_OF = {word: np.dtype((word, 2)) for word in ("<u4", ">u4", "<u8", ">u8")}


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


def skip_block(cursor: Cursor, order: str = "<") -> int:
    """Pass over a block, and return where it starts."""
    start = cursor.skip(HEADER_BYTES)
    (size,) = struct.unpack_from(f"{order}I", cursor.data, start)
    cursor.position = start
    if size % 8 or not size:
        cursor.fail(f"a block cannot have a size of {size:,} bytes")
    return cursor.skip(size)


def skip_blocks(data: Bytes, position: int, count: int, order: str) -> tuple[Offsets, int]:
    """Where each block starts, and where the last ends."""
    if count > MOST_BLOCKS_WALKED and (guessed := _guess_blocks(data, position, count, order)):
        return guessed
    cursor = Cursor(data.data, SECTION, position)
    return np.array([skip_block(cursor, order) for _ in range(count)], np.int64), cursor.position


def _guess_blocks(data: Bytes, position: int, count: int, order: str) -> tuple[Offsets, int] | None:
    """Only its size tells where the next block starts. But few other words look like a header.

    So the starts are guessed, all at once. If each block ends at the next, a walk would find those.
    """
    words = min(count * _SEARCHED_WORDS_PER_BLOCK, (len(data) - position) // 8)
    sizes, kinds = np.frombuffer(data[position : position + 8 * words], _PAIR_OF[order + "u4"]).T
    (likely,) = ((kinds - 1 < len(KINDS)) & (sizes % 8 == 0) & (sizes > 0)).nonzero()
    starts = position + 8 * likely
    ends = starts + sizes[likely]
    follows_one = np.zeros(words + 1, np.bool_)
    follows_one[0] = follows_one[np.minimum((ends - position) // 8, words)] = True
    chosen = follows_one[likely].nonzero()[0][:count]
    edges = np.append(position, ends[chosen])
    if len(chosen) == count and (starts[chosen] == edges[:-1]).all() and edges[-1] <= len(data):
        return edges[:-1], int(edges[-1])
    return None


def read_blocks(
    data: Bytes, order: str, starts: Offsets, records: Offsets
) -> tuple[Offsets, Entries]:
    """The number of sites, by block and kind, and the entries of blocks that have been walked."""

    def header_at(offsets: Offsets) -> Offsets:
        return gather(data, offsets, _PAIR_OF[order + "u4"]).T.astype(np.int64)

    sizes, kind_counts = header_at(starts)
    _check(kind_counts <= len(KINDS), starts, "a block has more kinds of value than there are")
    positions, ends = starts + HEADER_BYTES, starts + sizes
    site_counts = np.zeros((len(starts), len(KINDS)), np.int64)
    rounds: list[tuple[NDArray[Any], ...]] = []
    # Each round reads the sites of the next kind, in every block that has one more.
    while len(blocks := (kind_counts > len(rounds)).nonzero()[0]):
        own, at, end = starts[blocks], positions[blocks], ends[blocks]
        _check(at < end, own, "a block ends before its kinds of value do")
        kinds, sites = header_at(at)
        _check(kinds < len(KINDS), own, "a block has an unknown kind of value")
        _check(site_counts[blocks, kinds] == 0, own, "a block has one kind of value twice")
        site_counts[blocks, kinds] = sites
        sites_at = at + HEADER_BYTES
        pairs_at = sites_at + (sites + 7 & -8)
        _check(pairs_at <= end, own, "a block ends before its sites do")

        owner, site = run_places(sites)
        per_site = data[sites_at[owner] + site]
        per_block = np.bincount(owner, per_site, len(blocks)).astype(np.int64)
        positions[blocks] = after = pairs_at + PAIR_BYTES * per_block
        _check(after <= end, own, "a block ends before its values do")
        rounds.append((blocks[owner], kinds[owner], site, per_site, pairs_at, per_block))
    _check(positions == ends, starts, "a block is longer than its values")
    if not rounds:
        return site_counts, NO_ENTRIES

    *site_columns, per_site, pairs_at, per_block = map(np.concatenate, zip(*rounds, strict=True))
    owner, entry = run_places(per_site.astype(np.int64))
    block, kind, site = (column[owner] for column in site_columns)
    pairs = gather(data, spread(pairs_at, per_block, PAIR_BYTES), _PAIR_OF[order + "u8"])
    return site_counts, Entries(records[block], kind, site, entry, *pairs.T.astype(np.uint64))


def _check(holds: NDArray[np.bool_], block_starts: Offsets, cause: str) -> None:
    require(holds, SECTION, block_starts, lambda _: cause)
