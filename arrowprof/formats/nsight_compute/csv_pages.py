"""The rows of a CSV page, as launches and their cells.

    details   ID, ..., Section Name, Metric Name, Metric Unit, Metric Value, then a rule's columns
    raw       ID, ..., then a column per metric. The row below the header has the units

A live run's output has other lines around the rows, and joined files have several headers.
With --print-details all, small tables such as that of NUMA nodes lie between them too.
"""

import csv
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from arrowprof.core.errors import BadInput
from arrowprof.formats.nsight_compute.labels import METRIC_NAME, metric_name
from arrowprof.formats.nsight_compute.recognition import Header, find_header
from arrowprof.io.gather import decode
from arrowprof.io.text import separator_of, split_cells

LAUNCH_COLUMNS = (
    *("id", "process_id", "process_name", "kernel_name", "context", "stream"),
    *("block_size", "grid_size", "device", "cc"),
)
WHOLE = re.compile(r"([0-9]{1,10})(?:[.,]0+)?")
"""pandas writes IDs as floats, since the row of units has none."""
_NO_METRICS = {*LAUNCH_COLUMNS, "host_name", "kernel_time"}
_DETAILS = ("section_name", "body_item_label", "metric_name", "metric_unit", "metric_value")
_LINE = re.compile(rb"([^\r\n]+)([\r\n]?)")
_LOG_LINE = re.compile(rb"==[A-Z]+==")

Cell = tuple[str, str, str]
"""A metric's name, unit and value."""


class Row(NamedTuple):
    page: int
    """How many headers are above it."""
    launch: tuple[str, ...]
    """The cells of `LAUNCH_COLUMNS`."""
    cells: list[Cell]
    offset: int


class Pages:
    """The pages of one file. Iterating over `rows` sets `cut_at` and `first_stray`."""

    def __init__(self, data: memoryview, header: Header) -> None:
        self._data, self._start = data, header.offset
        self._separator = separator_of(decode(header.line))
        self.is_as_printed = b'"ID","' in header.line
        """Whether it has ncu's own quotes, and so no spreadsheet has rewritten its numbers."""
        self.cut_at: int | None = None
        self.first_stray: int | None = None

    def error(self, offset: int, cause: str) -> BadInput:
        return BadInput(f"line {self.line_number(offset)}", offset, cause)

    def line_number(self, offset: int) -> int:
        return 1 + sum(1 for _ in re.finditer(rb"\r\n?|\n", self._data[:offset]))

    def rows(self) -> Iterator[Row]:
        page, number, stray_width = _Page([]), 0, 0
        lines = _LINE.finditer(self._data, self._start)
        for match in lines:
            line, offset = match[1], match.start()
            try:
                cells = self._cells(line)
                if page.is_row(cells) and not stray_width == len(cells) < page.fewest_cells:
                    stray_width = 0
                    is_open = line.count(b'"') % 2 and not self._pass_quote(page, lines)
                    if is_open or not (match[2] or any(cells[page.fewest_cells - 1 :])):
                        self.cut_at = offset
                    else:
                        yield Row(number, page.launch(cells), page.metrics(cells), offset)
                elif find_header(line):
                    page, number = _Page(cells), number + 1
                    page.check_header()
                elif page.are_units(cells):
                    page.units = cells + [""] * (page.width - len(cells))
                elif any(cells) and not _LOG_LINE.match(line):
                    self.first_stray, stray_width = self.first_stray or offset, len(cells)
            except (csv.Error, _Misfit) as error:
                raise self.error(offset, str(error)) from error

    def _cells(self, line: bytes) -> list[str]:
        return split_cells(decode(line).removeprefix("\ufeff"), self._separator)

    def _pass_quote(self, page: "_Page", lines: Iterator[re.Match[bytes]]) -> bool:
        """Pass over the other lines of a rule's description. False if the file ends first."""
        for match in lines:
            if page.is_row(self._cells(match[1])):
                raise _Misfit("a quote is not closed")
            if match[1].count(b'"') % 2:
                return True
        return False


class _Misfit(Exception):
    pass


class _Page:
    def __init__(self, header: list[str]) -> None:
        names = [name.lower().replace(" ", "_") for name in header]
        self._places = {name: place for place, name in reversed(list(enumerate(names)))}
        self._launch = [self._places.get(name) for name in LAUNCH_COLUMNS]
        self._details = [self._places.get(name) for name in _DETAILS]
        self._is_details = not self._places.keys().isdisjoint(_DETAILS)
        self._metrics = {
            place: name.lower() if name.isupper() else name
            for place, name in enumerate(header)
            if METRIC_NAME.fullmatch(name) and names[place] not in _NO_METRICS
        }
        used = (*self._launch, *(self._details if self._is_details else self._metrics))
        self.width = len(header)
        self.fewest_cells = 1 + max(filter(None, used), default=0)
        self.units: list[str] | None = None

    def check_header(self) -> None:
        needed = ("id", "kernel_name", *(_DETAILS[-3:] if self._is_details else ()))
        if lacking := [name for name in needed if name not in self._places]:
            raise _Misfit(f"the header lacks {', '.join(lacking).replace('_', ' ').title()}")
        if not (self._is_details or self._metrics):
            raise _Misfit("the header has no metric")

    def is_row(self, cells: list[str]) -> bool:
        place = self._places.get("id", len(cells))
        return place < len(cells) and len(cells) > 1 and bool(WHOLE.fullmatch(cells[place]))

    def are_units(self, cells: list[str]) -> bool:
        """An empty row may be those of metrics that have none, or may only precede the units."""
        is_awaited = not self._is_details and not any(self.units or ())
        return is_awaited and len(cells) > 1 and not any(self.launch(cells))

    def launch(self, cells: list[str]) -> tuple[str, ...]:
        return _taken(cells, self._launch)

    def metrics(self, cells: list[str]) -> list[Cell]:
        if len(cells) < self.fewest_cells or any(cells[self.width :]):
            raise _Misfit(f"it has {len(cells):,} cells, and the header {self.width:,}")
        if self._is_details:
            section, item, label, unit, value = _taken(cells, self._details)
            return [(_name(section, item, label, unit), unit, value)] if label else []
        if self.units is None:
            raise _Misfit("the row of units that belongs below the header is missing")
        return [(name, self.units[i], cells[i]) for i, name in self._metrics.items()]


def _taken(cells: list[str], places: list[int | None]) -> tuple[str, ...]:
    return tuple([cells[i] if i is not None and i < len(cells) else "" for i in places])


@lru_cache(maxsize=4096)
def _name(section: str, item: str, label: str, unit: str) -> str:
    return metric_name(label, unit, bool(item)) or ": ".join(filter(None, (section, item, label)))
