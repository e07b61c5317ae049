"""Finding the typed records in many chunks at once, whatever their content.

Each record begins with its own u32 length, so only a walk finds them all. But nearly every chunk
holds records of one length. So the first length is taken as a stride, and the guess is checked:
if every stride lands on that same length, the walk would have landed there too.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arrowprof.core.errors import BadInput
from arrowprof.formats.iree.framing import WINDOW_BYTES, Window
from arrowprof.formats.iree.layout import Content
from arrowprof.formats.iree.tables import CONTENTS
from arrowprof.io.gather import Bytes, Offsets, gather, spread

_LENGTH = struct.Struct("<I")
_FIXED_BYTES = np.array([content.fixed_bytes for content in CONTENTS])
_ONE_PER_CHUNK = np.array([content.one_per_chunk for content in CONTENTS])


class Records(NamedTuple):
    """Records of one content, in the order of the file."""

    content: Content
    starts: Offsets
    lengths: Offsets
    chunks: Offsets
    """For each record, the place in the window of the file record that holds it."""


def find_records(data: Bytes, window: Window, chunks: Offsets, kinds: Offsets) -> Iterator[Records]:
    """The records of these chunks, none of which is empty, in bounded batches.

    `chunks` are places in the window, and `kinds` the place in `CONTENTS` of each one's content.
    """
    # A window ends with the first record that passes its limit, so only the last can be huge.
    usual = np.count_nonzero(window.payload_sizes[chunks] <= 2 * WINDOW_BYTES)
    yield from _by_stride(data, window, chunks[:usual], kinds[:usual])
    for chunk, kind in zip(chunks[usual:], kinds[usual:], strict=True):
        content, position, end = CONTENTS[kind], int(window.payload_starts[chunk]), window.end
        while position < end:
            edges = np.array(_walk(data, content, position, min(position + WINDOW_BYTES, end), end))
            yield Records(content, edges[:-1], np.diff(edges), np.full(len(edges) - 1, chunk))
            position = int(edges[-1])


def _by_stride(data: Bytes, window: Window, chunks: Offsets, kinds: Offsets) -> Iterator[Records]:
    by_content = kinds.argsort(kind="stable")
    chunks, kinds = chunks[by_content], kinds[by_content]
    firsts, sizes = window.payload_starts[chunks], window.payload_sizes[chunks]
    # The last payload may be too short to hold a length. It is walked then, whatever is read here.
    strides = gather(data, np.minimum(firsts, len(data) - _LENGTH.size), "<u4")
    strides = np.maximum(strides, _FIXED_BYTES[kinds])
    counts, excess = np.divmod(sizes, strides)
    starts, lengths = spread(firsts, counts, strides), strides.repeat(counts)
    uneven = (excess > 0) | _ONE_PER_CHUNK[kinds]
    uneven[np.arange(len(chunks)).repeat(counts)[gather(data, starts, "<u4") != lengths]] = True

    if uneven.any():
        walks = [
            _walk(data, CONTENTS[kind], first, first + size, first + size)
            for kind, first, size in np.array([kinds, firsts, sizes]).T[uneven].tolist()
        ]
        counts[uneven] = [len(edges) - 1 for edges in walks]
        starts, lengths = spread(firsts, counts, strides), strides.repeat(counts)
        walked = uneven.repeat(counts)
        starts[walked] = [start for edges in walks for start in edges[:-1]]
        lengths[walked] = [end for edges in walks for end in edges[1:]] - starts[walked]

    holders, first = chunks.repeat(counts), 0
    for kind, count in enumerate(np.bincount(kinds, counts).astype(np.int64).tolist()):
        if count:
            part = slice(first, first := first + count)
            yield Records(CONTENTS[kind], starts[part], lengths[part], holders[part])


def _walk(data: Bytes, content: Content, position: int, stop: int, end: int) -> list[int]:
    """The edges of the records that start before `stop`, in a payload that runs to `end`."""
    edges, buffer, fixed = [position], data.data, content.fixed_bytes
    while position < stop:
        remaining = end - position
        if remaining < fixed:
            cause = f"a record needs {fixed} bytes, {remaining} remain in its chunk"
            raise BadInput(content.name, position, cause)
        (length,) = _LENGTH.unpack_from(buffer, position)
        if content.one_per_chunk and length != fixed:
            raise BadInput(content.name, position, f"record_length must be {fixed}, not {length}")
        if not fixed <= length <= remaining:
            cause = (
                f"record_length is {length}; it must be at least {fixed}, and {remaining} remain"
            )
            raise BadInput(content.name, position, cause)
        position += remaining if content.one_per_chunk else length
        edges.append(position)
    return edges
