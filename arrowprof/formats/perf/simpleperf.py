"""What Android's simpleperf adds to perf.data, as its record_file_format.h and record.h have it.

Above all, a recording holds the symbols that it hit, since the device's files are seldom at hand.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from arrowprof.formats.perf.events import WORD
from arrowprof.formats.perf.tables import EMBEDDED_FILES, EMBEDDED_SYMBOLS
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import decode
from arrowprof.lake.write.sink import Sink


class DsoType(IntEnum):
    KERNEL = 0
    KERNEL_MODULE = 1
    ELF_FILE = 2
    DEX_FILE = 3
    SYMBOL_MAP_FILE = 4


class EmbeddedFile(NamedTuple):
    path: str
    dso_type: int
    min_vaddr: int
    offset_of_min_vaddr: int | None
    symbols: list[tuple[int, int, str]]
    """The address, size and name of each."""


def read_file_feature(feature: Cursor) -> Iterator[EmbeddedFile]:
    while feature.remaining:
        entry = feature.part(feature.integer(4))
        path, dso_type, min_vaddr = entry.terminated_text(), entry.integer(4), entry.integer(WORD)
        symbols = [
            (entry.integer(WORD), entry.integer(4), entry.terminated_text())
            for _ in range(entry.integer(4))
        ]
        has_offset = dso_type in (DsoType.ELF_FILE, DsoType.KERNEL_MODULE) and entry.remaining
        offset = entry.integer(WORD) if has_offset else None
        yield EmbeddedFile(path, dso_type, min_vaddr, offset, symbols)


def read_file2_feature(feature: Cursor) -> Iterator[EmbeddedFile]:
    """Since Android 13, each file is a FileFeature of record_file.proto."""
    while feature.remaining:
        file = _Message(feature.part(feature.integer(4)))
        symbols = [(s.number(1), s.number(2) % 2**32, s.text(3)) for s in file.messages(4)]
        offsets = [message.number(1) for message in (*file.messages(6), *file.messages(7))]
        offset = offsets[0] if offsets else None
        yield EmbeddedFile(file.text(1), file.number(2) % 2**32, file.number(3), offset, symbols)


class _Message:
    def __init__(self, cursor: Cursor) -> None:
        self._numbers: dict[int, int] = {}
        self._parts: dict[int, list[Cursor]] = {}
        while cursor.remaining:
            number, wire_type = divmod(cursor.leb128(), 8)
            if wire_type == 0:
                self._numbers[number] = cursor.leb128() % 2**64
            elif wire_type == 2:
                self._parts.setdefault(number, []).append(cursor.part(cursor.leb128()))
            else:
                cursor.fail(f"field {number} has wire type {wire_type}")

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def text(self, field: int) -> str:
        return decode(bytes(self._parts[field][-1].data)) if field in self._parts else ""

    def messages(self, field: int) -> list["_Message"]:
        return list(map(_Message, self._parts.get(field, ())))


def event_names(meta_info: bytes) -> dict[tuple[int, int], str]:
    """By type and config. The feature has keys and values, each ended by a zero byte."""
    words = decode(meta_info).split("\0")
    lines = dict(zip(words[::2], words[1::2], strict=False)).get("event_type_info", "")
    events = [line.rsplit(",", 2) for line in lines.splitlines()]
    return {
        (int(event[1]), int(event[2])): event[0]
        for event in events
        if len(event) == 3 and all(word.isdecimal() and len(word) <= 20 for word in event[1:])
    }


def write_embedded(files: list[EmbeddedFile], sink: Sink) -> None:
    for path, dso_type, min_vaddr, offset, symbols in {file.path: file for file in files}.values():
        offset = None if offset == 2**64 - 1 else offset
        sink.write(
            EMBEDDED_FILES,
            {
                "path": path,
                "dso_type": dso_type,
                "min_vaddr": min_vaddr,
                "file_offset_of_min_vaddr": offset,
            },
        )
        if symbols:
            addresses, sizes, names = map(list, zip(*symbols, strict=True))
            columns = {"address": addresses, "size_bytes": sizes, "name": names}
            sink.write(EMBEDDED_SYMBOLS, {"path": path, **columns})
