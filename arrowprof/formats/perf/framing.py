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

from arrowprof.core.errors import BadInput
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Bytes, Offsets, gather, require, structure

BATCH_BYTES = 16 * 2**20
LARGEST_PAYLOAD_BYTES = 256 * 2**20
"""What one compressed record, of at most 64 KiB, may unpack to."""
ZSTD_SLICE_BYTES = 1024
"""The decoder cannot be told to stop, but this much input gives at most 32 MiB."""

HEADER_BYTES = 8
PERF_RECORD_MISC_CPUMODE_MASK = 7
_HEADER = structure([(0, "type", "u4"), (4, "misc", "u2"), (6, "size", "u2")], HEADER_BYTES)
_TYPE_AND_SIZE = struct.Struct("<I2xH")
_STEPS, _LEAP = 32, 1024
"""After walking this many records of one size, `_walk` tests up to that many more at once."""


class RecordType(IntEnum):
    """PERF_RECORD_* of perf_event.h and, from 64 on, of libperf's event.h."""

    MMAP = 1
    LOST = 2
    COMM = 3
    EXIT = 4
    FORK = 7
    SAMPLE = 9
    MMAP2 = 10
    LOST_SAMPLES = 13
    CALLCHAIN_DEFERRED = 22
    ATTR = 64
    TRACING_DATA = 66
    BUILD_ID = 67
    AUXTRACE = 71
    EVENT_UPDATE = 78
    FEATURE = 80
    COMPRESSED = 81
    COMPRESSED2 = 83
    # From simpleperf's record.h.
    SIMPLE_PERF_RECORD_SPLIT = 32772
    SIMPLE_PERF_RECORD_SPLIT_END = 32773
    SIMPLE_PERF_RECORD_EVENT_ID = 32774
    SIMPLE_PERF_RECORD_UNWINDING_RESULT = 32776
    SIMPLE_PERF_RECORD_TRACING_DATA = 32777


KNOWN_TYPES = frozenset((*range(1, 23), *range(64, 85), *range(32769, 32779)))
_COMPRESSED = (RecordType.COMPRESSED.value, RecordType.COMPRESSED2.value)
# A trace follows these records, outside their size. Their first field, this wide, says how long.
_TRACE_LENGTH_BYTES: dict[int, int] = {RecordType.TRACING_DATA: 4, RecordType.AUXTRACE: 8}


@dataclass(slots=True)
class Records:
    """Whole records in one buffer, in order."""

    data: Bytes
    starts: Offsets
    ends: Offsets
    headers: NDArray[Any]
    indexes: Offsets
    """Each record's place in the recording."""
    file_offsets: Offsets
    """Where in the file each is, or the compressed record that ends it."""

    def __len__(self) -> int:
        return len(self.starts)

    def grouped(self, keys: NDArray[Any]) -> Iterator[tuple[int, "Records"]]:
        """The records of each key, a small number, from the lowest key up."""
        for key in np.bincount(keys).nonzero()[0].tolist():
            yield key, self._only(keys == key)

    def of_type(self, kind: RecordType) -> "Records":
        return self._only(self.headers["type"] == kind)

    def _only(self, is_chosen: NDArray[np.bool_]) -> "Records":
        (chosen,) = is_chosen.nonzero()
        columns = (self.starts, self.ends, self.headers, self.indexes, self.file_offsets)
        return Records(self.data, *[column.take(chosen) for column in columns])

    def cursor(self, i: int) -> Cursor:
        """For reading one record, and the tracing data that may follow it."""
        kind, start, end = RecordType(self.headers["type"][i]), self.starts[i], self.ends[i]
        content = self.data.data[start : end + _trace_bytes(self.data.data[start:end], kind)]
        return Cursor(content, f"{kind.name} record", base=self.file_offsets.item(i))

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
        """After reading: whether the stream ended where a record does."""
        return self.position == len(self._data) and not self._remainder

    def batches(self, scale: int = 1) -> Iterator[Records]:
        """Each is `scale` times the usual size, unless its records had to be unpacked."""
        while True:
            starts, self.position = _walk(self._data, self.position, scale * BATCH_BYTES)
            if not len(starts):
                return
            headers = gather(self._data, starts, _HEADER)
            if any(kind in headers["type"] for kind in _COMPRESSED):
                yield from self._unpacked(starts, headers)
            else:
                yield self._numbered(self._data, starts, headers, starts)

    def _numbered(
        self, data: Bytes, starts: Offsets, headers: NDArray[Any], file_offsets: Offsets
    ) -> Records:
        indexes = np.arange(self.next_index, self.next_index + len(starts))
        self.next_index += len(starts)
        return Records(data, starts, starts + headers["size"], headers, indexes, file_offsets)

    def _unpacked(self, starts: Offsets, headers: NDArray[Any]) -> Iterator[Records]:
        """Join plain and unpacked records in their order, since each piece may be tiny."""
        joined, places, origins = bytearray(), [], []
        for start, (kind, _, size) in zip(starts.tolist(), headers.tolist(), strict=True):
            record = self._data.data[start : start + size]
            if kind in _COMPRESSED:
                piece, inner_starts = self._unpack(kind, record, start)
            else:
                if kind == RecordType.TRACING_DATA:
                    record = self._data.data[start : start + size + _trace_bytes(record, kind)]
                piece, inner_starts = bytearray(record), np.zeros(1, np.int64)
            places.append(len(joined) + inner_starts)
            origins.append(np.full(len(inner_starts), start))
            joined += piece
            if len(joined) >= BATCH_BYTES or (joined and start == starts[-1]):
                data, at = np.frombuffer(joined, np.uint8), np.concatenate(places)
                yield self._numbered(data, at, gather(data, at, _HEADER), np.concatenate(origins))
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


def capped(counts: NDArray[np.uint64]) -> Offsets:
    """No record holds 2^16 of anything. Capped there, no size can overflow."""
    return np.minimum(counts, 2**16).astype(np.int64)


def _trace_bytes(record: memoryview, kind: int) -> int:
    """How many bytes follow a record outside its size."""
    field_end = HEADER_BYTES + _TRACE_LENGTH_BYTES.get(kind, 0)
    length = int.from_bytes(record[HEADER_BYTES:field_end], "little")
    # Before it had a type of its own, simpleperf kept its tracing data within the record.
    is_within = kind == RecordType.TRACING_DATA and field_end + length <= len(record)
    return 0 if is_within else length


def _walk(data: Bytes, position: int, span: int) -> tuple[Offsets, int]:
    """Where the whole records start that begin in the next `span` bytes, and where they end."""
    view, unpack, length = data.data, _TYPE_AND_SIZE.unpack_from, len(data)
    stop = min(position + span, length - HEADER_BYTES + 1)
    starts: list[int] = []
    while position < stop:
        first = position
        for _ in range(_STEPS):
            kind, size = unpack(view, position)
            if size < HEADER_BYTES:
                raise BadInput("record", position, f"its size of {size} is less than its header's")
            starts.append(position)
            if kind in _TRACE_LENGTH_BYTES:
                position += _trace_bytes(view[position : position + size], kind)
            position += size
            if position >= stop:
                break
        else:
            # Samples tend to be of one size. If these were, see how many of the next are too.
            if position - first == _STEPS * size and kind not in _TRACE_LENGTH_BYTES:
                alike = range(position, stop, size)[:_LEAP]
                ahead = np.ndarray((len(alike),), _HEADER, view, position, (size,))
                differs = np.append((ahead["type"] != kind) | (ahead["size"] != size), True)
                starts += alike[: differs.argmax()]
                position = starts[-1] + size
    if position > length:
        position = starts.pop()
    return np.array(starts, np.int64), position
