"""Decoding many records at once, from any byte offsets, aligned or not.

None of these check bounds against a record or a section: callers do, with `require`, as only
they can say what is wrong.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from arrowprof.core.errors import BadInput
from arrowprof.io import leb128

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]


def require(
    holds: NDArray[np.bool_], section: str, offsets: Offsets, cause: Callable[[int], str]
) -> None:
    """Fail at the first record for which a rule does not hold; `cause` is given its index."""
    if np.count_nonzero(holds) < len(holds):
        index = int(holds.argmin())
        raise BadInput(section, int(offsets[index]), cause(index))


def structure(fields: Iterable[tuple[int, str, DTypeLike]], size: int) -> np.dtype[np.void]:
    """A little-endian record of `size` bytes, from the offset, name and type of its fields."""
    offsets, names, formats = zip(*fields, strict=True)
    layout: Any = {"offsets": offsets, "names": names, "formats": formats, "itemsize": size}
    return cast("np.dtype[np.void]", np.dtype(layout).newbyteorder("<"))


def gather(data: Bytes, starts: Offsets, dtype: DTypeLike) -> NDArray[Any]:
    """Copy out the value of `dtype`, which may be structured, that begins at each offset."""
    dtype = np.dtype(dtype)
    places = max(len(data) - dtype.itemsize + 1, 0)
    items = np.ndarray((places,), _opaque(dtype.itemsize), data, 0, (1,))
    return np.frombuffer(items[starts], dtype)


@lru_cache
def _opaque(size: int) -> np.dtype[np.void]:
    """With such an item at every byte, NumPy moves each record with one memcpy."""
    return np.dtype((np.void, size))


def run_starts(sizes: Offsets) -> Offsets:
    """Where each run starts, if runs of these sizes are laid end to end."""
    starts: Offsets = sizes.cumsum() - sizes
    return starts


def run_places(sizes: Offsets) -> tuple[Offsets, Offsets]:
    """For runs of these sizes laid end to end: the run of each item, and its place in the run."""
    runs = np.arange(len(sizes)).repeat(sizes)
    return runs, np.arange(len(runs)) - run_starts(sizes)[runs]


def spread(starts: Offsets, counts: Offsets, strides: Offsets | int) -> Offsets:
    """The offsets start, start + stride, ... of `count` items from each start, run after run."""
    origins = (starts - run_starts(counts) * strides).repeat(counts)
    steps = strides if isinstance(strides, int) else strides.repeat(counts)
    offsets: Offsets = origins + np.arange(len(origins)) * steps
    return offsets


def gather_bytes(data: Bytes, starts: Offsets, lengths: Offsets) -> pa.LargeBinaryArray:
    """Copy out byte ranges, which must ascend and not overlap."""
    return pc.call_function("drop_null", [_gaps_and_ranges(data, starts, lengths)])


def gather_text(data: Bytes, starts: Offsets, lengths: Offsets) -> pa.DictionaryArray:
    """Like `gather_bytes`, as text. Each distinct string is decoded once."""
    encoded = _gaps_and_ranges(data, starts, lengths).dictionary_encode()
    codes = np.frombuffer(encoded.indices.buffers()[1] or b"", np.int32, len(encoded))[1::2]
    strings = pa.array([decode(raw) for raw in encoded.dictionary.to_pylist()], pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes), strings, safe=False)


def _gaps_and_ranges(data: Bytes, starts: Offsets, lengths: Offsets) -> pa.LargeBinaryArray:
    """The data, uncopied, as items that alternate between a gap, which is NULL, and a range."""
    edges = np.zeros(2 * len(starts) + 1, np.int64)
    edges[1::2] = starts
    edges[2::2] = starts + lengths
    every_second = b"\xaa" * (len(starts) // 4 + 1)
    buffers = list(map(pa.py_buffer, (every_second, edges, data)))
    return pa.Array.from_buffers(pa.large_binary(), 2 * len(starts), buffers, len(starts))


def gather_lists(data: Bytes, starts: Offsets, counts: Offsets, dtype: DTypeLike) -> pa.ListArray:
    """Like `gather_bytes`, as a list of `count` numbers from each start."""
    dtype = np.dtype(dtype)
    edges = np.concatenate([[0], np.cumsum(counts)])
    if edges[-1] and (counts == counts[0]).all():  # The usual case, and several times as fast.
        packed = gather(data, starts, f"V{counts[0] * dtype.itemsize}").data
    else:
        packed = gather_bytes(data, starts, counts * dtype.itemsize).buffers()[2]
    return pa.ListArray.from_arrays(edges, np.frombuffer(packed, dtype, edges[-1]))


def gather_leb128(
    data: Bytes, starts: Offsets, signed: bool = False
) -> tuple[NDArray[np.uint64], Offsets]:
    """The LEB128 number at each offset, modulo 2^64, and the position after it.

    For a number that runs past the data or past 64 bits, that position is beyond the data.
    """
    bytes_ = data.take(starts, mode="clip")
    values, ends = (bytes_ & 0x7F).astype(np.uint64), starts + 1
    (longer,) = (bytes_ > 0x7F).nonzero()
    for index in range(1, leb128.LONGEST_BYTES):
        if not len(longer):
            break
        bytes_ = data.take(ends[longer], mode="clip")
        values[longer] |= (bytes_ & 0x7F).astype(np.uint64) << 7 * index
        ends[longer] += 1
        longer = longer[bytes_ > 0x7F]
    if signed:
        bits = 7 * (ends - starts).astype(np.uint64)
        values -= values >> bits - 1 << bits
    ends[longer] = len(data) + 1
    return values, ends


def decode(raw: bytes) -> str:
    r"""Text from a file. Bytes that are not UTF-8 become `\xNN`, so distinct names stay so."""
    return raw.decode(errors="backslashreplace")
