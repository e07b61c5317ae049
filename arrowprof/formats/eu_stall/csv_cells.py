"""Checking and converting the cells of unitrace's CSV, a column at a time."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowprof.formats.eu_stall.generations import COUNTERS
from arrowprof.io.text import Line

IP_UNIT_BYTES = 8

_UNKNOWN = {"source_location": "NA", "instruction": "unknown", "dependency": "NA"}
# As many digits as are sure to fit the column.
_DIGITS = {"pid": 9, "kernel_id": 19} | dict.fromkeys(COUNTERS, 19)
_HEXADECIMAL = re.compile(r"(0x)?[0-9a-f]{1,16}", re.IGNORECASE)
_SPREADSHEET = "(did a spreadsheet take it for a number?)"

Cells = Sequence[str]


@dataclass
class Rows:
    """Rows that have the same columns, named as in `eu_stall_csv_rows`."""

    columns: list[str]
    lines: list[Line] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)

    def add(self, line: Line, cells: list[str]) -> None:
        self.lines.append(line)
        self.cells.append(cells)

    def convert(self) -> dict[str, Any]:
        texts = dict(zip(self.columns, zip(*self.cells, strict=True), strict=True))
        if "kernel" not in texts:
            addresses = texts["kernel_offset"]
            names, marks, offsets = zip(*(cell.rpartition("!") for cell in addresses), strict=True)
            self._require(marks, "the address", addresses, "KERNEL!OFFSET, and no kernel is named")
            texts |= {"kernel": names, "kernel_offset": offsets}
        rows: dict[str, Any] = {
            "csv_line": np.array([line.number for line in self.lines]),
            "kernel": list(map(_unquoted, texts["kernel"])),
            "kernel_offset": self._offsets(texts["kernel_offset"]),
        }
        for name, cells in texts.items():
            if digits := _DIGITS.get(name):
                is_number = map(re.compile(f"[0-9]{{1,{digits}}}").fullmatch, cells)
                self._require(is_number, name, cells, f"1 to {digits} decimal digits")
                rows[name] = np.fromiter(map(int, cells), np.uint64)
            elif name in _UNKNOWN:
                rows[name] = [None if cell == _UNKNOWN[name] else cell for cell in cells]
        return rows

    def _offsets(self, cells: Cells) -> NDArray[np.uint64]:
        """Always hexadecimal: without its 0x, 100 is still 256 and 1e0 is 480."""
        is_number = map(_HEXADECIMAL.fullmatch, cells)
        self._require(is_number, "the offset", cells, f"hexadecimal {_SPREADSHEET}")
        offsets = np.array([int(cell, 16) for cell in cells], np.uint64)
        is_aligned = offsets % IP_UNIT_BYTES == 0
        self._require(is_aligned, "the offset", cells, f"a multiple of 8 {_SPREADSHEET}")
        return offsets

    def _require(self, holds: Iterable[object], name: str, cells: Cells, expected: str) -> None:
        if not all(outcomes := list(holds)):
            row = list(map(bool, outcomes)).index(False)
            raise self.lines[row].error(f"{name} is {cells[row][:40]!r}, not {expected}")


def _unquoted(name: str) -> str:
    """The quotes are still there if a spreadsheet has saved the file."""
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] == '"' else name
