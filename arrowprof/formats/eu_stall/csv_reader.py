"""unitrace's stall CSV to rows.

Each device has a banner, unless the file is that device's alone, and then one of these:

    A, from December 2023   IP[Address],Active[Events],...     name!0x000001b8, 0, ...
    B, from March 2024      Kernel, IP[Address], Active...     "name", 0x000001b8, 0, ...
    C, from February 2025   the same                           "name", 1b8, 0, ...
    D, from mid-2026        per kernel: Kernel,Pid,KernelId and a row of those, then
                            Source,Offset,Instruction,...      "k.cpp:8",0x000001b8,"add ...",...

In a console log, the program's output and unitrace's other summaries lie around those.

This sorts the lines into banners, headers and rows; `csv_cells` converts the rows.
"""

import csv
import re
from collections.abc import Callable

from arrowprof.formats.base import Source
from arrowprof.formats.eu_stall import codes
from arrowprof.formats.eu_stall.csv_cells import Rows
from arrowprof.formats.eu_stall.csv_header import is_header
from arrowprof.formats.eu_stall.generations import COUNTERS, COUNTERS_BY_LOWER_CASE
from arrowprof.formats.eu_stall.tables import CSV_ROWS
from arrowprof.io.text import Line, numbered_lines, split_cells
from arrowprof.lake.write.sink import Sink

BATCH_ROWS = 2**15

_COLUMNS = COUNTERS_BY_LOWER_CASE | {
    "kernel": "kernel",
    "pid": "pid",
    "kernelid": "kernel_id",
    "ip": "kernel_offset",
    "offset": "kernel_offset",
    "source": "source_location",
    "instruction": "instruction",
    "dependency": "dependency",
}
_KERNEL_LABEL = ["kernel", "pid", "kernel_id"]

_BANNER = re.compile(r"\W*=== Device #([0-9]{1,9}) Metrics ===\W*", re.IGNORECASE)
_OTHER_BANNER = re.compile(r"\W*==+ .+ ==+\W*")
_ROW_MARK = re.compile(r'^"|!0x', re.IGNORECASE)
_DEVICE_IN_NAME = re.compile(r"metrics_([0-9]{1,9})\.csv", re.IGNORECASE)
_UNIT = re.compile(r"\[(?:events|address)\]$")


def read_csv(source: Source, separator: str, sink: Sink) -> None:
    named = _DEVICE_IN_NAME.fullmatch(source.file.name)
    reader = _Reader(sink, separator, device=int(named[1]) if named else 0)
    for line in numbered_lines(source.data.data, "unitrace CSV"):
        reader.take(line)
    reader.finish()


class _Reader:
    def __init__(self, sink: Sink, separator: str, device: int) -> None:
        self._sink, self._separator, self._device = sink, separator, device
        self._header: list[str] = []
        self._rows_under_header = 0
        self._expects_kernel = False
        self._kernel: list[str] = []
        """In dialect D, the cells that the current kernel's rows have in common."""
        self._rows = Rows([])
        self._has_rows = False
        self._is_in_other_text = True
        self._last_cell_width = 0

    def take(self, line: Line) -> None:
        if banner := _BANNER.fullmatch(line.text):
            self._flush()
            self._device, self._header, self._kernel = int(banner[1]), [], []
            self._is_in_other_text = not self._has_rows
        elif not (cells := self._split(line)):
            return
        elif not (line.is_ended or self._may_end_with(line, cells)):
            self._cut_short(line)
        elif self._expects_kernel:
            if len(cells) != len(_KERNEL_LABEL):
                raise line.error(f"expected a kernel, its pid and its id; found {len(cells)} cells")
            self._kernel, self._expects_kernel = cells, False
        elif is_header(line.text):
            self._take_header(line, cells)
        elif len(cells) == len(_KERNEL_LABEL) and list(map(_column, cells)) == _KERNEL_LABEL:
            self._header, self._expects_kernel, self._is_in_other_text = [], True, False
        elif not self._is_in_other_text and self._may_be_row(line, cells):
            if not self._header:
                raise line.error("expected a header of stall counters")
            self._take_row(line, cells)
        else:
            self._skip(line)

    def finish(self) -> None:
        self._flush()
        if self._sink.partial:
            return
        if not self._has_rows:
            self._sink.diagnose(codes.NO_SAMPLES, "there are no rows under its header")
        elif not (self._is_in_other_text or (self._header and self._rows_under_header)):
            message = "its last device or kernel has no rows (truncated file?)"
            self._sink.diagnose(codes.EMPTY_SECTION, message)

    def _may_be_row(self, line: Line, cells: list[str]) -> bool:
        """True of a damaged row too, which must fail the file rather than be skipped."""
        has_count = any(map(str.isdecimal, cells[1:]))
        return has_count or len(cells) == len(self._header) or bool(_ROW_MARK.search(line.text))

    def _may_end_with(self, line: Line, cells: list[str]) -> bool:
        """A whole file ends in a row, or in other text."""
        is_row = bool(self._header) and self._may_be_row(line, cells)
        return (is_row or self._is_in_other_text) and not is_header(line.text)

    def _skip(self, line: Line) -> None:
        if _OTHER_BANNER.fullmatch(line.text):
            self._header, self._is_in_other_text = [], True
        message = "text that is in no table of stalls was skipped"
        self._sink.diagnose(codes.SKIPPED_TEXT, message, line.byte_offset)

    def _cut_short(self, line: Line) -> None:
        message = f"line {line.number} is cut short; the rows before it went in"
        self._sink.cut_short(message, line.byte_offset)

    def _split(self, line: Line) -> list[str]:
        try:
            cells = split_cells(line.text, self._separator)
        except csv.Error as error:
            raise line.error(str(error)) from error
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def _take_header(self, line: Line, cells: list[str]) -> None:
        self._header, self._rows_under_header = list(map(_column, cells)), 0
        self._is_in_other_text, self._last_cell_width = False, 0
        known = [name for name in self._header if name in CSV_ROWS.names]
        if "kernel_offset" not in known:
            raise line.error("the header has no column IP[Address] or Offset")
        if len(set(known)) < len(known):
            raise line.error(f"the header has {max(known, key=known.count)} twice")
        if unknown := [name for name in self._header if name not in known]:
            self._sink.diagnose(
                codes.UNKNOWN_COLUMNS,
                f"columns were skipped: {', '.join(unknown)}",
                line.byte_offset,
            )
        if missing := [name for name in COUNTERS if name not in (*known, "PSDepStall")]:
            message = f"these counters are not in it, and so in no total: {', '.join(missing)}"
            self._sink.diagnose(codes.MISSING_COUNTERS, message, line.byte_offset)

    def _take_row(self, line: Line, cells: list[str]) -> None:
        header = self._header
        if not self._kernel and "kernel" not in header:  # Dialect A quotes no name.
            cells = _with_whole_name(cells, lambda cell: "!0x" in cell.lower())
        elif header[0] == "kernel" and cells[0].startswith('"'):
            # A spreadsheet takes a quote that follows padding for text, and saves it as that.
            cells = _with_whole_name(cells, lambda cell: cell.endswith('"'))
        if not self._is_whole(line, cells):
            self._cut_short(line)
            return
        # Once a row has had all the counters, a shorter one is damage instead.
        if not self._rows_under_header and _lacks_last_counter(header, cells):
            header.pop()
            message = (
                "its rows lack OtherStall, as unitrace's did on Xe2 until November 2025. "
                "That counter is NULL, and in no total."
            )
            self._sink.diagnose(codes.SHORT_ROWS, message, line.byte_offset)
        if len(cells) != len(header):
            raise line.error(f"expected {len(header)} cells, found {len(cells)}")

        columns = _KERNEL_LABEL + header if self._kernel else header
        if columns != self._rows.columns or len(self._rows.lines) == BATCH_ROWS:
            self._flush()
            self._rows = Rows(columns)
        self._rows.add(line, self._kernel + cells)
        self._rows_under_header += 1
        self._has_rows = True

    def _is_whole(self, line: Line, cells: list[str]) -> bool:
        """Without a line end, padding shows whether the last number has all of its digits."""
        last_cell = line.text.rpartition(self._separator)[2]
        width, self._last_cell_width = self._last_cell_width, len(last_cell)
        if line.is_ended:
            return True
        is_padded = last_cell.startswith("  ") and width > 0
        if len(cells) < len(self._header) or (is_padded and len(last_cell) < width):
            return False
        if last_cell and not is_padded:
            self._sink.diagnose(codes.UNENDED_LINE, line.may_be_cut(), line.byte_offset)
        return True

    def _flush(self) -> None:
        if self._rows.lines:
            self._sink.write(CSV_ROWS, self._rows.convert() | {"device": self._device})
        self._rows = Rows([])


def _column(heading: str) -> str:
    """The column of CSV_ROWS under a heading or, if there is none, the heading in quotes."""
    name = _UNIT.sub("", "".join(heading.lower().split()))
    return _COLUMNS.get(name) or repr(heading)


def _lacks_last_counter(header: list[str], cells: list[str]) -> bool:
    is_flat_xe2 = "kernel" in header and "PSDepStall" in header
    return is_flat_xe2 and header[len(cells) :] == ["OtherStall"]


def _with_whole_name(cells: list[str], last_part: Callable[[str], bool]) -> list[str]:
    """Put together a kernel name that was split at its commas, spaced as demanglers space it."""
    parts = next((count for count, cell in enumerate(cells, 1) if last_part(cell)), 1)
    return [", ".join(cells[:parts]), *cells[parts:]]
