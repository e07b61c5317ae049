"""Reading a long file without parsing most of it.

A dispatch has a group of lines, one per counter, which differ only in two adjacent cells:

    7,7,"Agent 1",...,"a long kernel name",...,48,  "SQ_WAVES",2048.000000  ,2000044647,2000075083
    |------------------- before ------------------|  |------- pair -------|  |------ after -------|

So only the first line of each group is parsed. It gives the lengths of `before` and `after`, the
other lines are checked to have the same bytes there, and what lies between is their pair. Lines
that are not so regular are left to `Chunk.parse`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowprof.formats.rocprof.csv.cells import Cells, Chunk
from arrowprof.io.gather import Bytes, Offsets, gather_bytes

SHORTEST_CHUNK = 2**17
"""Fewer bytes are parsed sooner than their groups are found."""


class LineGroups(NamedTuple):
    firsts: Cells
    """The first line of each group."""
    owners: NDArray[np.int64]
    """For each line, its group."""
    names: pa.Array
    values: pa.Array


def find_line_groups(
    chunk: Chunk, types: Mapping[int, pa.DataType], pair: int
) -> LineGroups | None:
    """`pair` is the column of the counter's name. None if `Chunk.parse` might give other rows."""
    data, separator = chunk.lines, chunk.header.separator
    cells_after = len(chunk.header.names) - pair - 2
    starts, ends = _lines(data)
    if not len(starts):
        return None

    # A guess: every line's `before` is as long as the shortest line's, which has the ids in it.
    shortest = (ends - starts).argmin()
    line = data[starts[shortest] : ends[shortest]].tobytes()
    common = len(line.rsplit(separator.encode(), cells_after + 2)[0])
    begins = _differ_from_above(data, starts, starts + common)[:, 0]
    heads = begins.nonzero()[0]
    owners = np.arange(len(heads)).repeat(np.diff(heads, append=len(starts)))

    # Each head is taken with its line break, which the chunk's last line may lack.
    head_ends = np.minimum(ends[heads] + 1, len(data))
    first_lines, edges = _packed(data, starts[heads], head_ends)
    try:
        firsts = chunk.parse_strictly(first_lines, types)
    except pa.ArrowInvalid:
        return None
    if len(firsts[pair]) != len(heads):
        return None

    # Separators are counted from the end of a line, as the kernel's name has some in it.
    line_ends = edges[:-1] + (ends - starts)[heads]
    marks = np.append((first_lines == ord(separator)).nonzero()[0], line_ends)
    marks.sort(kind="stable")  # Merges the two runs.
    last = marks.searchsorted(line_ends, "right") - 1
    pair_starts = starts + (marks[last - cells_after - 2] + 1 - edges[:-1])[owners]
    pair_ends = ends - (line_ends - marks[last - cells_after])[owners]
    if (pair_starts < starts).any() or (pair_ends < pair_starts).any():
        return None
    differ = _differ_from_above(data, starts, pair_starts, pair_ends, ends)
    if ((differ[:, 0] | differ[:, 2]) > begins).any():
        return None

    cells = _halves(*_packed(data, pair_starts, pair_ends), separator)
    if cells and all(side.take(heads).equals(firsts[at]) for at, side in enumerate(cells, pair)):
        return LineGroups(firsts, owners, *cells)
    return None


def _lines(data: Bytes) -> tuple[Offsets, Offsets]:
    """Where the lines that are not empty start, and where their text ends."""
    breaks = (data == ord("\n")).nonzero()[0]
    starts, ends = np.append(0, breaks + 1), np.append(breaks, len(data))
    ends -= data[ends - 1] == ord("\r")
    has_text = ends > starts
    return starts[has_text], ends[has_text]


def _differ_from_above(data: Bytes, *cuts: Offsets) -> NDArray[np.bool_]:
    """For each line, and each piece from one of its cuts to the next. Nothing is copied."""
    edges = np.append(np.stack(cuts, axis=1), cuts[-1][-1])
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(data)]
    pieces = pa.Array.from_buffers(pa.large_binary(), len(edges) - 1, buffers)
    differ = np.ones(len(pieces), bool)
    above = pieces[: len(pieces) - len(cuts)]
    differ[len(cuts) :] = pc.not_equal(pieces[len(cuts) :], above).to_numpy(zero_copy_only=False)
    return differ.reshape(-1, len(cuts))


def _packed(data: Bytes, starts: Offsets, ends: Offsets) -> tuple[Bytes, Offsets]:
    """Byte ranges copied back to back, and the edges between them."""
    _, edges, content = gather_bytes(data, starts, ends - starts).buffers()
    offsets = np.frombuffer(edges, np.int64, len(starts) + 1)
    return np.frombuffer(content, np.uint8, offsets[-1]), offsets


def _halves(pairs: Bytes, edges: Offsets, separator: str) -> list[pa.Array]:
    """The text on each side of the separator; nothing unless each pair is two plain cells."""
    starts, ends, marks = edges[:-1], edges[1:], (pairs == ord(separator)).nonzero()[0]
    if len(marks) != len(starts) or (marks < starts).any() or (marks >= ends).any():
        return []
    sides = (
        gather_bytes(pairs, starts, marks - starts),
        gather_bytes(pairs, marks + 1, ends - marks - 1),
    )
    try:
        cells = [pc.ascii_trim(side.cast(pa.string()), '"') for side in sides]
    except pa.ArrowInvalid:
        return []
    text = b"".join(side.buffers()[2] for side in cells)
    return [] if b'"' in text or b"\r" in text else cells
