"""Build ids, as raw and indexed files have them: a length, the bytes, and zeros to 8."""

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm.signatures import padded
from arrowprof.io.cursor import Cursor


def read_binary_ids(cursor: Cursor, size: int, order: str = "<") -> list[str]:
    cursor.section, start = "binary ids", cursor.position
    section, ids = cursor.part(size), []
    while section.remaining:
        (length,) = section.words(1, order)
        if length == 0:
            raise BadInput(section.section, start + section.position - 8, "an id has no bytes")
        ids.append(section.take(length).hex())
        section.position = padded(section.position)  # LLVM 13 may leave the zeros out.
    return ids
