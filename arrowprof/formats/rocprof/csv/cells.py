"""The cells of a CSV file, a chunk of lines at a time."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from arrowprof.core.errors import BadInput
from arrowprof.formats.rocprof.csv.header import LINE, Header
from arrowprof.io.gather import Bytes
from arrowprof.io.text import split_cells

CHUNK_BYTES = 4 * 2**20
LONGEST_LINE_BYTES = 2**20
LONGEST_GROUP_BYTES = 2**20

Cells = dict[int, pa.Array]
"""By the number of their column."""


@dataclass(frozen=True)
class Chunk:
    """Whole lines of a file."""

    data: Bytes
    start: int
    end: int
    header: Header

    @property
    def lines(self) -> Bytes:
        return self.data[self.start : self.end]

    def parse(self, columns: Sequence[int], quoted_column: int) -> Cells:
        """Some columns, as text. The writer did not escape the quotes in `quoted_column`."""
        types = dict.fromkeys(columns, pa.string())
        try:
            return self.parse_strictly(self.lines, types)
        except pa.ArrowInvalid:
            tidied = b"\n".join(line for _, line in self._rows(quoted_column))
        try:
            return self.parse_strictly(tidied + b"\n", types)
        except pa.ArrowInvalid:
            self._refuse_first_bad_line(quoted_column)

    def parse_strictly(self, lines: Bytes | bytes, types: Mapping[int, pa.DataType]) -> Cells:
        """Some columns of some lines, or `ArrowInvalid`. No cell is taken for NULL."""
        names = list(map(str, range(len(self.header.names))))
        wanted = {str(column): type for column, type in types.items()}
        table = arrow_csv.read_csv(
            pa.py_buffer(lines),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(lines) + 1),
            arrow_csv.ParseOptions(delimiter=self.header.separator),
            arrow_csv.ConvertOptions(column_types=wanted, include_columns=wanted, null_values=[]),
        )
        (rows,) = table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]
        return dict(zip(types, rows.columns, strict=True))

    def refuse(self, column: int, cell: str, cause: str) -> NoReturn:
        """Fail at the first line that has this text in this column."""
        for offset, line in self._rows(None):
            cells = cells_of(line, self.header.separator) if cell.encode() in line else []
            if cells[column : column + 1] == [cell.strip()]:
                self._refuse_at(offset, f"{self.header.names[column]} is {cell[:40]!r}, {cause}")
        self._refuse_at(self.start, f"below, {self.header.names[column]} is {cell[:40]!r}, {cause}")

    def refuse_difference(self, column: int, first: int, second: int) -> NoReturn:
        """Fail at the second of two rows of one execution, which differ in this column."""
        names, separator = self.header.names, self.header.separator
        rows = self._rows(None)
        offsets = [offset for offset, line in rows if tuple(cells_of(line, separator)) != names]
        self._refuse_at(
            offsets[second],
            f"{names[column]} is not what line {self._line_at(offsets[first])} gives for the same "
            "dispatch at the same time. Was one of them edited?",
        )

    def _rows(self, quoted_column: int | None) -> Iterator[tuple[int, bytes]]:
        """Each line that is neither blank nor a comment, as strict CSV, with its offset."""
        separator = self.header.separator.encode()
        mark, count = re.escape(separator), len(self.header.names)
        padding = re.compile(rb'(^|%b) +(?=")' % mark)
        before, after = quoted_column or 0, count - (quoted_column or 0) - 1
        cell = rb"[^%b]*" % mark
        left = rb"(?:%b%b){%d}" % (cell, mark, before)
        right = rb"(?:%b%b){%d}" % (mark, cell, after)
        quoted = re.compile(rb'(%b")(.*)("%b)' % (left, right))
        for found in LINE.finditer(self.lines.tobytes()):
            if (line := found[0]).strip(separator + b' \t"\x1a') and not line.startswith(b"#"):
                line = padding.sub(rb"\1", line)
                if quoted_column is not None and (parts := quoted.fullmatch(line)):
                    line = parts[1] + re.sub(rb'""?', b'""', parts[2]) + parts[3]
                yield self.start + found.start(), line

    def _refuse_first_bad_line(self, quoted_column: int) -> NoReturn:
        expected = len(self.header.names)
        for offset, line in self._rows(quoted_column):
            if line.decode(errors="ignore").encode() != line:
                self._refuse_at(offset, "it is not UTF-8 text")
            if (found := len(cells_of(line, self.header.separator))) != expected:
                self._refuse_at(offset, f"{found} cells, where the header has {expected}")
        self._refuse_at(self.start, "a quote below is never closed")

    def _refuse_at(self, offset: int, cause: str) -> NoReturn:
        raise BadInput(f"line {self._line_at(offset)}", offset, cause)

    def _line_at(self, offset: int) -> int:
        pieces = (
            self.data[at : min(at + CHUNK_BYTES, offset)] for at in range(0, offset, CHUNK_BYTES)
        )
        return 1 + sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)


def cells_of(line: bytes, separator: str) -> list[str]:
    try:
        return split_cells(line.decode(errors="replace"), separator)
    except csv.Error:
        return []


def row_after(data: Bytes, offset: int, separator: str) -> tuple[list[str], int]:
    """The cells from an offset, or from the next line if one ends there, and where they end."""
    line = LINE.search(data[offset : offset + LONGEST_LINE_BYTES].data)
    return (cells_of(bytes(line[0]), separator), offset + line.end()) if line else ([], offset)


def chunks(data: Bytes, header: Header, group_column: int | None) -> Iterator[Chunk]:
    """The lines below the header. No cell holds a line break, so any break ends a row.

    Rows that follow each other with one value in `group_column` stay in one chunk.
    """
    start = header.end
    while start < len(data):
        end = min(start + CHUNK_BYTES, len(data))
        rest = LINE.match(data[end : end + LONGEST_LINE_BYTES].data)
        if rest and rest.end() == LONGEST_LINE_BYTES:
            raise BadInput("row", end, f"a line is longer than {LONGEST_LINE_BYTES:,} bytes")
        end += rest.end() if rest else 0
        if group_column is not None:
            end = _end_of_group(data, end, header.separator, group_column)
        yield Chunk(data, start, end, header)
        start = end


def _end_of_group(data: Bytes, offset: int, separator: str, column: int) -> int:
    """The offset after the last row that has the same value in `column` as the next row."""
    cells, end = row_after(data, offset, separator)
    group, limit = cells[column : column + 1], offset + LONGEST_GROUP_BYTES
    while group and cells[column : column + 1] == group and offset < limit:
        offset = end
        cells, end = row_after(data, offset, separator)
    return offset
