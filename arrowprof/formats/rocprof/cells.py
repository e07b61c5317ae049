"""The cells of a CSV file: first as text, a chunk of lines at a time, and then as numbers."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from arrowprof.binary import Bytes
from arrowprof.errors import BadInput
from arrowprof.formats.rocprof.header import Header

CHUNK_BYTES = 8 * 2**20
LONGEST_LINE_BYTES = 2**20

_LINE = re.compile(rb"[^\r\n]+")
_MISSING = r"^(|-|#?n/?a|null|none)$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+({point}\d*)?$"
_AMBIGUOUS = r"^[-+]?[1-9]\d{{0,2}}{mark}\d{{3}}$"


class BadCell(Exception):
    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


@dataclass(frozen=True)
class Chunk:
    """Whole lines of a file."""

    data: Bytes
    start: int
    end: int
    header: Header

    def parse(self, columns: Sequence[int], quoted_column: int) -> list[pa.Array]:
        """Some columns, as text. The writer did not escape the quotes in `quoted_column`."""
        lines = self.data[self.start : self.end]
        try:
            return self._parse(pa.py_buffer(lines), columns)
        except pa.ArrowInvalid:
            tidied = b"\n".join(line for _, line in self._rows(quoted_column))
        try:
            return self._parse(pa.py_buffer(tidied + b"\n"), columns)
        except pa.ArrowInvalid:
            self._refuse_first_bad_line(quoted_column)

    def refuse(self, column: int, cell: str, cause: str) -> NoReturn:
        """Fail at the first line that has this text in this column."""
        for offset, line in self._rows(None):
            if cell.encode() in line and self._cells(line)[column : column + 1] == [cell]:
                self._refuse_at(offset, f"{self.header.names[column]} is {cell[:40]!r}, {cause}")
        self._refuse_at(self.start, f"below, {self.header.names[column]} is {cell[:40]!r}, {cause}")

    def _parse(self, lines: pa.Buffer, columns: Sequence[int]) -> list[pa.Array]:
        names, wanted = list(map(str, range(len(self.header.names)))), list(map(str, columns))
        table = arrow_csv.read_csv(
            lines,
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(lines) + 1),
            arrow_csv.ParseOptions(delimiter=self.header.separator),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        )
        return [it.chunk(0) if it.num_chunks == 1 else it.combine_chunks() for it in table.columns]

    def _rows(self, quoted_column: int | None) -> Iterator[tuple[int, bytes]]:
        """Each line that is neither blank nor a comment, as strict CSV, with its offset."""
        separator = self.header.separator.encode()
        mark, count = re.escape(separator), len(self.header.names)
        padding = re.compile(rb'(^|%b) +(?=")' % mark)
        before, after = quoted_column or 0, count - (quoted_column or 0) - 1
        cell = rb"[^%b]*" % mark
        left, right = (
            rb"(?:%b%b){%d}" % (cell, mark, before),
            rb"(?:%b%b){%d}" % (mark, cell, after),
        )
        quoted = re.compile(rb'(%b")(.*)("%b)' % (left, right))
        for found in _LINE.finditer(self.data[self.start : self.end].tobytes()):
            if (line := found[0]).strip(separator + b' \t"\x1a') and not line.startswith(b"#"):
                line = padding.sub(rb"\1", line)
                if quoted_column is not None and (parts := quoted.fullmatch(line)):
                    line = parts[1] + re.sub(rb'""?', b'""', parts[2]) + parts[3]
                yield self.start + found.start(), line

    def _cells(self, line: bytes) -> list[str]:
        try:
            text = line.decode(errors="replace")
            return next(csv.reader([text], delimiter=self.header.separator))
        except csv.Error:
            return []

    def _refuse_first_bad_line(self, quoted_column: int) -> NoReturn:
        expected = len(self.header.names)
        for offset, line in self._rows(quoted_column):
            if line.decode(errors="ignore").encode() != line:
                self._refuse_at(offset, "it is not UTF-8 text")
            if (found := len(self._cells(line))) != expected:
                hint = " (was the file cut short?)" * (offset + len(line) >= len(self.data))
                self._refuse_at(offset, f"{found} cells, where the header has {expected}{hint}")
        self._refuse_at(self.start, "a quote below is never closed")

    def _refuse_at(self, offset: int, cause: str) -> NoReturn:
        pieces = (
            self.data[at : min(at + CHUNK_BYTES, offset)] for at in range(0, offset, CHUNK_BYTES)
        )
        line = 1 + sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)
        raise BadInput(f"line {line}", offset, cause)


def chunks(data: Bytes, header: Header) -> Iterator[Chunk]:
    """The lines below the header. No cell holds a line break, so any break ends a row."""
    start = header.end
    while start < len(data):
        end = min(start + CHUNK_BYTES, len(data))
        rest = _LINE.match(data[end : end + LONGEST_LINE_BYTES].data)
        if rest and rest.end() == LONGEST_LINE_BYTES:
            raise BadInput("row", end, f"a line is longer than {LONGEST_LINE_BYTES:,} bytes")
        end += rest.end() if rest else 0
        yield Chunk(data, start, end, header)
        start = end


def integers(cells: pa.Array, type: pa.DataType) -> pa.Array:
    try:
        return cells.cast(type)
    except pa.ArrowInvalid:
        text = _without_grouping(_present(cells))
        # pandas writes a column that has gaps as floats.
        text = pc.replace_substring_regex(text, r"^\+|[.,]0*$", "")
        return _cast(text, type, "which is not a whole number that fits")


def reals(cells: pa.Array, separator: str) -> pa.Array:
    """Where commas do not separate cells they may be decimal, and then points may group digits."""
    if separator == ";":
        _refuse_ambiguous(cells, r"\.")
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        text = _present(cells)
        _refuse_ambiguous(text, ",")
        text = pc.if_else(_matches(text, r"^[^.,]*\.[^.,]*$"), text, _without_grouping(text))
        return _cast(pc.replace_substring(text, ",", "."), pa.float64(), "which is not a number")


def _matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern, ignore_case=True)


def _present(cells: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(cells)
    return pc.if_else(_matches(text, _MISSING), None, text)


def _without_grouping(text: pa.Array) -> pa.Array:
    for group, point in ((",", r"\."), (r"\.", ","), ("[ '\u00a0\u202f\u2019]", "[.,]")):
        grouped = _matches(text, _GROUPED.format(group=group, point=point))
        text = pc.if_else(grouped, pc.replace_substring_regex(text, group, ""), text)
    return text


def _refuse_ambiguous(text: pa.Array, mark: str) -> None:
    index = pc.index(_matches(text, _AMBIGUOUS.format(mark=mark)), True).as_py()
    if index >= 0:
        cause = "where the mark may be decimal or may group digits. Save it with commas between "
        raise BadCell(index, cause + "cells, decimal points and no digit grouping")


def _cast(text: pa.Array, type: pa.DataType, cause: str) -> pa.Array:
    """Arrow does not say which cell it could not convert, so that is found by bisection."""
    try:
        return text.cast(type)
    except pa.ArrowInvalid:
        low, high = 0, len(text)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            text[low:middle].cast(type)
            low = middle
        except pa.ArrowInvalid:
            high = middle
    raise BadCell(low, cause)
