"""Splitting a bundle into file records.

    file header    "IRPF", version, header_length, flags, file_length      24 bytes or more
    file record    header (104 bytes or more), content type, name, payload     ... back to back

Everything is little-endian and nothing is aligned.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.formats.iree.layout import placed
from arrowprof.formats.iree.tables import FILE_HEADER_FIELDS, FILE_RECORD_FIELDS
from arrowprof.io.gather import Bytes, Offsets, gather, gather_text, require, structure

WINDOW_BYTES = 8 * 2**20
"""How much of a file is decoded at once."""
LONGEST_LABEL_BYTES = 2**20
"""Limit on a content type or a name. Real ones are under 100 bytes."""


FILE_HEADER = structure(placed(FILE_HEADER_FIELDS), 24)
RECORD_HEADER = structure(
    [
        *placed(FILE_RECORD_FIELDS),
        (60, "content_type_length", "u4"),
        (64, "name_length", "u4"),
        (102, "flags", "u2"),
    ],
    104,
)
_RECORD_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Window:
    """Consecutive file records, which are whole and whose lengths add up."""

    indices: Offsets
    """Their places in the file, from 0."""
    starts: Offsets
    headers: NDArray[Any]
    content_types: pa.DictionaryArray
    names: pa.DictionaryArray
    payload_starts: Offsets
    payload_sizes: Offsets
    end: int


def read_file_header(data: Bytes) -> NDArray[Any]:
    """The header, as an array of one. It is a copy, as a view would keep the file in memory."""
    if len(data) < FILE_HEADER.itemsize:
        raise BadInput("file header", 0, f"needs 24 bytes, {len(data)} remain (truncated file?)")
    header = np.frombuffer(data[: FILE_HEADER.itemsize].tobytes(), FILE_HEADER)
    major, minor, header_length, flags, file_length = header.item()
    if major != 1:
        raise BadInput("file header", 4, f"format {major}.{minor} is not supported, only 1.x")
    if not FILE_HEADER.itemsize <= header_length <= len(data):
        raise BadInput("file header", 8, f"header_length {header_length} is not in 24..{len(data)}")
    if flags:
        raise BadInput("file header", 12, f"unknown flags {flags:#x}")
    if 0 < file_length < header_length:
        raise BadInput("file header", 16, f"file_length {file_length} ends inside the header")
    return header


def windows(data: Bytes, position: int) -> Iterator[Window]:
    """The whole records from `position` on. The last may be cut off, but not inconsistent."""
    index, last_header = 0, len(data) - RECORD_HEADER.itemsize
    buffer, length_at, shortest = data.data, _RECORD_LENGTH.unpack_from, RECORD_HEADER.itemsize
    while position <= last_header:
        starts, limit = [], min(position + WINDOW_BYTES, last_header)
        while position <= limit:
            starts.append(position)
            (length,) = length_at(buffer, position)
            position += length if length > shortest else shortest  # Too short a one fails below.
        offsets = np.array(starts, np.int64)
        headers = gather(data, offsets, RECORD_HEADER)
        _check(offsets, headers)
        if position > len(data):
            offsets, headers = offsets[:-1], headers[:-1]
        if len(offsets):
            yield _window(data, index, offsets, headers)
        index += len(offsets)


def _check(starts: Offsets, headers: NDArray[Any]) -> None:
    length, payload = headers["record_length"], headers["payload_length"]
    type_length, name_length = headers["content_type_length"], headers["name_length"]
    before_payload = headers["header_length"].astype(np.uint64) + type_length + name_length
    rules = {
        "header_length is below 104": headers["header_length"] >= RECORD_HEADER.itemsize,
        "record_length is not the sum of its parts": (
            (payload <= length) & (length - payload == before_payload)
        ),
        "it has unknown flags": headers["flags"] == 0,
        f"its content type or name is over the limit of {LONGEST_LABEL_BYTES} bytes": (
            np.maximum(type_length, name_length) <= LONGEST_LABEL_BYTES
        ),
    }

    def cause(index: int) -> str:
        broken = next(rule for rule, holds in rules.items() if not holds[index])
        return f"{broken} (record_length {length[index]}, payload_length {payload[index]})"

    # All rules at once, since what follows the first bad record is not a record at all.
    require(reduce(and_, rules.values()), "file record", starts, cause)


def _window(data: Bytes, first_index: int, starts: Offsets, headers: NDArray[Any]) -> Window:
    type_lengths = headers["content_type_length"].astype(np.int64)
    name_lengths = headers["name_length"].astype(np.int64)
    type_starts = starts + headers["header_length"]
    name_starts = type_starts + type_lengths
    return Window(
        np.arange(first_index, first_index + len(starts)),
        starts,
        headers,
        content_types=gather_text(data, type_starts, type_lengths),
        names=gather_text(data, name_starts, name_lengths),
        payload_starts=name_starts + name_lengths,
        payload_sizes=headers["payload_length"].astype(np.int64),
        end=int(starts[-1]) + int(headers["record_length"][-1]),
    )
