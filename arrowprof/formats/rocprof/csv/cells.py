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
            if cell.encode() in line and self._cells(line)[column : column + 1] == [cell.strip()]:
                self._refuse_at(offset, f"{self.header.names[column]} is {cell[:40]!r}, {cause}")
        self._refuse_at(self.start, f"below, {self.header.names[column]} is {cell[:40]!r}, {cause}")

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
        for found in LINE.finditer(self.lines.tobytes()):
            if (line := found[0]).strip(separator + b' \t"\x1a') and not line.startswith(b"#"):
                line = padding.sub(rb"\1", line)
                if quoted_column is not None and (parts := quoted.fullmatch(line)):
                    line = parts[1] + re.sub(rb'""?', b'""', parts[2]) + parts[3]
                yield self.start + found.start(), line

    def _cells(self, line: bytes) -> list[str]:
        try:
            return split_cells(line.decode(errors="replace"), self.header.separator)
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
        rest = LINE.match(data[end : end + LONGEST_LINE_BYTES].data)
        if rest and rest.end() == LONGEST_LINE_BYTES:
            raise BadInput("row", end, f"a line is longer than {LONGEST_LINE_BYTES:,} bytes")
        end += rest.end() if rest else 0
        yield Chunk(data, start, end, header)
        start = end
