"""Finding the typed records in many chunks of one content type at once.

Each record begins with its own u32 length, so only a walk finds them all. But nearly every chunk
holds records of one length. So the first length is taken as a stride, and the guess is checked:
if every stride lands on that same length, the walk would have landed there too.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arrowprof.binary import Bytes, Offsets, gather, require, spread
from arrowprof.errors import BadInput
from arrowprof.formats.iree.framing import WINDOW_BYTES
from arrowprof.formats.iree.layout import Content

FEW_RECORDS = 100
"""Up to here, in a lone chunk, walking is quicker than guessing."""
_LENGTH = struct.Struct("<I")


class Records(NamedTuple):
    starts: Offsets
    lengths: Offsets
    chunks: Offsets
    """For each record, the position of its chunk among those given."""


def find_records(
    data: Bytes, content: Content, starts: Offsets, sizes: Offsets
) -> Iterator[Records]:
    """The records in the payloads at `starts`, none of which is empty, in bounded batches."""
    fixed = content.fixed_bytes
    if len(starts) == 1 and sizes[0] <= FEW_RECORDS * fixed and not content.one_per_chunk:
        end = int(starts[0] + sizes[0])
        found = _walk(data, content, int(starts[0]), end, end)[0]
        edges = np.array([*found, end])
        yield Records(edges[:-1], edges[1:] - edges[:-1], np.zeros(len(found), np.int64))
        return
    require(sizes >= fixed, content.name, starts, lambda i: _too_short(content, sizes[i]))
    if content.one_per_chunk:
        lengths = gather(data, starts, "<u4")
        cause = f"record_length must be {fixed}"
        require(lengths == fixed, content.name, starts, lambda i: f"{cause}, not {lengths[i]}")
        yield Records(starts, sizes, np.arange(len(starts)))
        return
    # A window ends with the first record that passes its limit, so only the last can be huge.
    usual = len(starts) - int(sizes[-1] > 2 * WINDOW_BYTES)
    if usual:
        yield _by_stride(data, content, starts[:usual], sizes[:usual])
    if usual < len(starts):
        position, end = int(starts[-1]), int(starts[-1] + sizes[-1])
        while position < end:
            found, position = _walk(data, content, position, min(position + WINDOW_BYTES, end), end)
            yield _records(data, np.array(found), np.full(len(found), usual))


def _by_stride(data: Bytes, content: Content, starts: Offsets, sizes: Offsets) -> Records:
    strides = np.maximum(gather(data, starts, "<u4").astype(np.int64), content.fixed_bytes)
    counts, uneven = np.divmod(sizes, strides)
    guess = _records(
        data, spread(starts, counts, strides), np.repeat(np.arange(len(starts)), counts)
    )
    uneven[guess.chunks[guess.lengths != strides[guess.chunks]]] = 1
    if not uneven.any():
        return guess
    walked: list[int] = []
    for start, size in zip(starts[uneven > 0].tolist(), sizes[uneven > 0].tolist(), strict=True):
        walked += _walk(data, content, start, start + size, start + size)[0]
    found = np.sort(np.concatenate([guess.starts[uneven[guess.chunks] == 0], walked]))
    return _records(data, found, np.searchsorted(starts, found, "right") - 1)


def _walk(
    data: Bytes, content: Content, position: int, stop: int, end: int
) -> tuple[list[int], int]:
    """The records that start before `stop` in a payload that runs to `end`, and the next start."""
    starts, buffer, fixed = [], data.data, content.fixed_bytes
    while position < stop:
        remaining = end - position
        if remaining < fixed:
            raise BadInput(content.name, position, _too_short(content, remaining))
        (length,) = _LENGTH.unpack_from(buffer, position)
        if not fixed <= length <= remaining:
            cause = (
                f"record_length is {length}; it must be at least {fixed}, and {remaining} remain"
            )
            raise BadInput(content.name, position, cause)
        starts.append(position)
        position += length
    return starts, position


def _records(data: Bytes, starts: Offsets, chunks: Offsets) -> Records:
    return Records(starts, gather(data, starts, "<u4").astype(np.int64), chunks)


def _too_short(content: Content, remaining: int) -> str:
    return f"a record needs {content.fixed_bytes} bytes, {remaining} remain in its chunk"
