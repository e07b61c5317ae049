"""Checking and converting the cells of unitrace's CSV, a column at a time."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.formats.eu_stall.generations import COUNTERS
from arrowprof.formats.eu_stall.lines import Line

IP_UNIT_BYTES = 8

_UNKNOWN = {"source_location": "NA", "instruction": "unknown", "dependency": "NA"}
# As many digits as are sure to fit the column.
_DIGITS = {"pid": 9, "kernel_id": 19} | dict.fromkeys(COUNTERS, 19)
_SPREADSHEET = "(did a spreadsheet take it for a number?)"


@dataclass
class Rows:
    """Rows that have the same columns, named as in `eu_stall_csv_rows`."""

    columns: list[str]
    lines: list[Line] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)

    def add(self, line: Line, cells: list[str]) -> None:
        self.lines.append(line)
        self.cells.append(cells)

    def convert(self) -> dict[str, pa.Array]:
        texts = {
            name: pa.array(cells, pa.string())
            for name, cells in zip(self.columns, zip(*self.cells, strict=True), strict=True)
        }
        if "kernel" not in texts:
            texts |= self._split_name_from_offset(texts["kernel_offset"])
        rows = {
            "csv_line": pa.array([line.number for line in self.lines], pa.uint32()),
            # The quotes are still there if a spreadsheet has saved the file.
            "kernel": pc.replace_substring_regex(texts["kernel"], '^"(.*)"$', r"\1"),
            "kernel_offset": self._offsets(texts["kernel_offset"]),
        }
        for name, text in texts.items():
            if name in _DIGITS:
                is_number = pc.match_substring_regex(text, f"^[0-9]{{1,{_DIGITS[name]}}}$")
                self._require(is_number, name, text, f"1 to {_DIGITS[name]} decimal digits")
                rows[name] = text.cast(pa.uint64())
            elif name in _UNKNOWN:
                rows[name] = pc.if_else(pc.equal(text, _UNKNOWN[name]), None, text)
        return rows

    def _split_name_from_offset(self, text: pa.Array) -> dict[str, pa.Array]:
        parts = pc.extract_regex(text, "^(?P<kernel>.*)!(?P<kernel_offset>[^!]*)$")
        self._require(
            parts.is_valid(), "the address", text, "KERNEL!OFFSET, and no kernel is named"
        )
        return {name: parts.field(name) for name in ("kernel", "kernel_offset")}

    def _offsets(self, text: pa.Array) -> pa.Array:
        """Always hexadecimal: without its 0x, 100 is still 256 and 1e0 is 480."""
        parts = pc.extract_regex(text, "^(?i:0x)?(?P<digits>[[:xdigit:]]{1,16})$")
        self._require(parts.is_valid(), "the offset", text, f"hexadecimal {_SPREADSHEET}")
        offsets = pc.binary_join_element_wise("0x", parts.field("digits"), "").cast(pa.uint64())
        is_aligned = pa.array(offsets.to_numpy() % IP_UNIT_BYTES == 0)
        self._require(is_aligned, "the offset", text, f"a multiple of 8 {_SPREADSHEET}")
        return offsets

    def _require(self, holds: pa.Array, name: str, text: pa.Array, expected: str) -> None:
        if (row := holds.index(False).as_py()) >= 0:
            raise self.lines[row].error(f"{name} is {text[row].as_py()[:40]!r}, not {expected}")
