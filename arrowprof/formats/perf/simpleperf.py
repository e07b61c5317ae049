"""What Android's simpleperf adds to perf.data, as its record_file_format.h and record.h have it.

Above all, a recording holds the symbols that it hit, since the device's files are seldom at hand.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple, TypeVar

from arrowprof.formats.perf.events import WORD
from arrowprof.formats.perf.tables import EMBEDDED_FILES, EMBEDDED_SYMBOLS
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import decode
from arrowprof.lake.write.sink import Sink

_Value = TypeVar("_Value")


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
    from google.protobuf.message import DecodeError

    while feature.remaining:
        entry = feature.part(feature.integer(4))
        try:
            file = _Message(bytes(entry.data))
            symbols = [(s.number(1), s.number(2) % 2**32, s.text(3)) for s in file.messages(4)]
            elf_or_module = [*file.messages(6), *file.messages(7)]
        except DecodeError:
            entry.fail("a file's entry is not well-formed protobuf")
        offset = elf_or_module[0].number(1) if elf_or_module else None
        yield EmbeddedFile(file.text(1), file.number(2) % 2**32, file.number(3), offset, symbols)


class _Message:
    """A protobuf message, by the numbers of its fields. Of a repeated scalar, the last counts."""

    def __init__(self, content: bytes) -> None:
        from google.protobuf.empty_pb2 import Empty
        from google.protobuf.unknown_fields import UnknownFieldSet

        fields = UnknownFieldSet(Empty.FromString(content))
        self._fields = [(field.field_number, field.data) for field in fields]

    def number(self, field: int) -> int:
        return (0, *self._values(field, int))[-1]

    def text(self, field: int) -> str:
        return decode((b"", *self._values(field, bytes))[-1])

    def messages(self, field: int) -> list["_Message"]:
        return list(map(_Message, self._values(field, bytes)))

    def _values(self, field: int, kind: type[_Value]) -> list[_Value]:
        return [data for number, data in self._fields if number == field and isinstance(data, kind)]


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
