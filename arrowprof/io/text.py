"""Text files: lines that know where they are, and their cells under any separator."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from arrowprof.core.errors import BadInput

SEPARATORS = ",;\t|"
_LINE = re.compile(rb"([^\r\n]*)(\r\n?|\n|\Z)")


class Line(NamedTuple):
    text: str
    """Without the space around it."""
    file: str
    number: int
    byte_offset: int
    is_ended: bool

    def error(self, cause: str) -> BadInput:
        return BadInput(f"{self.file} line {self.number}", self.byte_offset, cause)

    def may_be_cut(self) -> str:
        return (
            f"{self.file} line {self.number} has no line end, so its last number may be cut short"
        )


def numbered_lines(data: bytes | memoryview, file: str) -> Iterator[Line]:
    """The lines that are not blank. `file` is what messages call the file."""
    for number, match in enumerate(_LINE.finditer(data), 1):
        try:
            text = match[1].decode().removeprefix("\ufeff").strip()
        except UnicodeDecodeError as error:
            place = match.start() + error.start
            raise BadInput(f"{file} line {number}", place, "not UTF-8; save it as that") from error
        if text:
            yield Line(text, file, number, match.start(), bool(match[2]))


def separator_of(header: str) -> str:
    return max(SEPARATORS, key=header.count)


def split_cells(line: str, separator: str) -> list[str]:
    """The cells, without their quotes and padding. May raise `csv.Error`."""
    (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return list(map(str.strip, cells))
