"""Where the records of a profile are: the top-level fields of its one message.

The protobuf library decodes them. It would take the whole file at once, but then its memory has no
bound, and its errors have no offset.
"""

from collections.abc import Iterator

from arrowprof.core.errors import BadInput
from arrowprof.formats.pprof.proto import MESSAGES, NAMES, PROFILE
from arrowprof.io.leb128 import read_unsigned

VARINT, FIXED_64, LENGTH_DELIMITED, FIXED_32 = 0, 1, 2, 5
_FIXED_BYTES = {FIXED_64: 8, FIXED_32: 4}
_INTEGERS = {number for number, type, _ in PROFILE.values() if type not in {"bytes", *MESSAGES}}
TAGS = {
    *(number << 3 | VARINT for number in _INTEGERS),
    *(
        number << 3 | LENGTH_DELIMITED
        for number, _, is_repeated in PROFILE.values()
        if is_repeated or number not in _INTEGERS
    ),
}
"""The tags that a Profile may have. Repeated integers may come packed or not."""

Record = tuple[int, int, int, int]
"""A tag, and the offsets of the record's start, of its content and of its end."""


def section_of(tag: int) -> str:
    return NAMES.get(tag >> 3, f"field {tag >> 3}")


def records(data: bytes | memoryview) -> Iterator[Record]:
    start, size = 0, len(data)
    while start < size:
        try:
            tag, content = read_unsigned(data, start)
            wire_type = tag & 7
            if wire_type == LENGTH_DELIMITED:
                length, content = read_unsigned(data, content)
                end = content + length
            elif wire_type == VARINT:
                end = read_unsigned(data, content)[1]
            else:
                end = content + _FIXED_BYTES[wire_type]
        except IndexError:
            raise BadInput("profile", start, "a number is cut off, or over 64 bits") from None
        except KeyError:
            raise BadInput("profile", start, f"protobuf has no wire type {tag & 7}") from None
        if tag not in TAGS and (tag >> 3 in NAMES or tag >> 3 == 0):
            raise BadInput(section_of(tag), start, f"it cannot have the wire type {wire_type}")
        if end > size:
            cause = f"it needs {end - start:,} bytes, and {size - start:,} are left (truncated?)"
            raise BadInput(section_of(tag), start, cause)
        yield tag, start, content, end
        start = end
