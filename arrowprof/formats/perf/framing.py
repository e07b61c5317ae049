"""Splitting a stream into records, and unpacking those that `perf record -z` compressed.

A record is a u32 type, u16 misc and u16 size, then its body. Records need not be aligned.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowprof.binary import Bytes, Offsets, gather, require, structure
from arrowprof.errors import BadInput

BATCH_BYTES = 16 * 2**20
LARGEST_PAYLOAD_BYTES = 256 * 2**20
"""What one compressed record, of at most 64 KiB, may unpack to."""
ZSTD_SLICE_BYTES = 1024
"""The decoder cannot be told to stop, but this much input gives at most 32 MiB."""

HEADER_BYTES = 8
_HEADER = structure([(0, "type", "u4"), (4, "misc", "u2"), (6, "size", "u2")], HEADER_BYTES)
_TYPE_AND_SIZE = struct.Struct("<I2xH")
_ALIKE_BEFORE_LEAPING = 16


class RecordType(IntEnum):
    MMAP = 1
    LOST = 2
    COMM = 3
    EXIT = 4
    FORK = 7
    SAMPLE = 9
    MMAP2 = 10
    LOST_SAMPLES = 13
    ATTR = 64
    TRACING_DATA = 66
    BUILD_ID = 67
    AUXTRACE = 71
    EVENT_UPDATE = 78
    FEATURE = 80
    COMPRESSED = 81
    COMPRESSED2 = 83


KNOWN_TYPES = frozenset((*range(1, 23), *range(64, 85)))
_COMPRESSED = (RecordType.COMPRESSED, RecordType.COMPRESSED2)
# A trace follows these records, outside their size. Their first field, this wide, says how long.
_TRACE_LENGTH_BYTES: dict[int, int] = {RecordType.TRACING_DATA: 4, RecordType.AUXTRACE: 8}


@dataclass(frozen=True)
class Records:
    """Whole records in one buffer, in order."""

    data: Bytes
    starts: Offsets
    headers: NDArray[Any]
    indexes: Offsets
    """Their places in the recording."""
    file_offsets: Offsets
    """Where in the file each is, or the compressed record that ends it."""

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def ends(self) -> Offsets:
        ends: Offsets = self.starts + self.headers["size"]
        return ends

    def where(self, chosen: NDArray[np.bool_]) -> "Records":
        columns = (self.starts, self.headers, self.indexes, self.file_offsets)
        return Records(self.data, *(column[chosen] for column in columns))

    def require(self, holds: NDArray[np.bool_], name: str, cause: Callable[[int], str]) -> None:
        require(holds, f"{name} record", self.file_offsets, cause)

    def require_size(self, least: Offsets | int, name: str) -> None:
        sizes = self.headers["size"]
        self.require(sizes >= least, name, lambda i: f"{sizes[i]} bytes are too few for its fields")


class RecordStream:
    """The records of `data` from `start` on, in batches, numbered from `first_index`."""

    def __init__(self, data: Bytes, start: int, first_index: int = 0) -> None:
        self._data = data
        self._decoder: Any = None
        self._remainder = bytearray()
        self.position = start
        """The end of the last whole record so far."""
        self.next_index = first_index

    @property
    def is_whole(self) -> bool:
        """Once read: whether it ended where a record does."""
        return self.position == len(self._data) and not self._remainder

    def __iter__(self) -> Iterator[Records]:
        while True:
            starts, self.position = _walk(self._data, self.position, BATCH_BYTES)
            if not len(starts):
                return
            headers = gather(self._data, starts, _HEADER)
            if np.isin(headers["type"], _COMPRESSED).any():
                yield from self._unpacked(starts, headers)
            else:
                yield self._numbered(self._data, starts, starts)

    def _numbered(self, data: Bytes, starts: Offsets, file_offsets: Offsets) -> Records:
        indexes = np.arange(self.next_index, self.next_index + len(starts))
        self.next_index += len(starts)
        return Records(data, starts, gather(data, starts, _HEADER), indexes, file_offsets)

    def _unpacked(self, starts: Offsets, headers: NDArray[Any]) -> Iterator[Records]:
        """Join plain and unpacked records in their order, since each piece may be tiny."""
        joined, places, origins = bytearray(), [], []
        for start, (kind, _, size) in zip(starts.tolist(), headers.tolist(), strict=True):
            record = self._data.data[start : start + size]
            if kind in _COMPRESSED:
                piece, inner_starts = self._unpack(kind, record, start)
            else:
                piece, inner_starts = bytearray(record), np.zeros(1, np.int64)
            places.append(len(joined) + inner_starts)
            origins.append(np.full(len(inner_starts), start))
            joined += piece
            if len(joined) >= BATCH_BYTES or (joined and start == starts[-1]):
                data = np.frombuffer(joined, np.uint8)
                yield self._numbered(data, np.concatenate(places), np.concatenate(origins))
                joined, places, origins = bytearray(), [], []

    def _unpack(self, kind: int, record: memoryview, offset: int) -> tuple[bytearray, Offsets]:
        """The records that this payload completes. All payloads are one zstd stream."""
        import zstandard

        section, payload = "compressed record", record[HEADER_BYTES:]
        if kind == RecordType.COMPRESSED2:
            length = int.from_bytes(payload[:8], "little")
            if 8 + length > len(payload):
                raise BadInput(section, offset, f"it is too short for a payload of {length} bytes")
            payload = payload[8 : 8 + length]
        if self._decoder is None:
            self._decoder = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
        unpacked = self._remainder
        try:
            for at in range(0, len(payload), ZSTD_SLICE_BYTES):
                unpacked += self._decoder.decompress(payload[at : at + ZSTD_SLICE_BYTES])
                if len(unpacked) > LARGEST_PAYLOAD_BYTES:
                    limit = LARGEST_PAYLOAD_BYTES >> 20
                    raise BadInput(section, offset, f"it unpacks to over {limit} MiB")
        except zstandard.ZstdError as error:
            raise BadInput(section, offset, str(error)) from error
        try:
            starts, end = _walk(np.frombuffer(unpacked, np.uint8), 0, len(unpacked))
        except BadInput as error:
            raise BadInput(section, offset, f"of a record in it, {error.cause}") from error
        self._remainder = unpacked[end:]
        return unpacked[:end], starts


def _walk(data: Bytes, position: int, span: int) -> tuple[Offsets, int]:
    """Where the whole records start that begin in the next `span` bytes, and where they end."""
    view, unpack, length = data.data, _TYPE_AND_SIZE.unpack_from, len(data)
    stop = min(position + span, length - HEADER_BYTES + 1)
    starts: list[int] = []
    previous, alike = None, 0
    while position < stop:
        kind, size = header = unpack(view, position)
        if size < HEADER_BYTES:
            raise BadInput("record", position, f"its size of {size} is less than its header's")
        if kind in _TRACE_LENGTH_BYTES:
            field = view[position + HEADER_BYTES : position + size][: _TRACE_LENGTH_BYTES[kind]]
            size, header = size + int.from_bytes(field, "little"), ()
        if position + size > length:
            break
        alike = alike + 1 if header and header == previous else 0
        previous = header
        if alike < _ALIKE_BEFORE_LEAPING:
            starts.append(position)
            position += size
            continue
        # Samples tend to be of one size. Test a stretch of them at once, a longer one each time.
        count = min(8 * alike, (length - position) // size, (stop - position) // size + 1)
        ahead = np.ndarray((count,), _HEADER, view, position, (size,))
        differs = (ahead["type"] != kind) | (ahead["size"] != size)
        count = int(differs.argmax()) or count
        starts += range(position, position + count * size, size)
        position, alike = position + count * size, alike + count
    return np.array(starts, np.int64), position
