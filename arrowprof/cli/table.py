"""Rows as a table that fits the terminal. This chooses what gives way.

In order: the bar goes, titles fold, long names are shortened, and the last columns are left out.
A verbatim table loses nothing: its text folds, and then its rows become lists.
"""

from __future__ import annotations

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from rich.bar import END_BLOCK_ELEMENTS, FULL_BLOCK
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.table import Table
from rich.text import Text

from arrowprof.cli import cells
from arrowprof.cli.shortening import shortened
from arrowprof.core.text import printable

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.cli.output import Look

MOST_ROWS = 1_000
"""A table is for reading, so it stops here and says so."""

_GAP = 2
_BAR = "bar"
_BAR_WIDTH = 10
_WHOLES = {"percent": 100, "busy_percent": 100, "share": 1, "stall_share": 1}
"""The columns that get a bar, and the value that fills it."""
_NAME_SHARE = 0.3
"""Of the width, what the longest text is sure of. Other text is sure of `_LEAST_TEXT`."""
_LEAST_TEXT = 16
_CONTEXT = re.compile(r".*_(id|ordinal)|format|binary|runs|unit|kind|category|device")
"""Columns that go above the table if all of its rows agree on them."""
_BETWEEN_WORDS = re.compile(r"(?<=[_ ])(?<!^is_)(?!id$|$)|(?<=[a-z])(?=[A-Z])")
_PROSE = ("labels",)
_VERDICT_STYLES = {
    "regressed": "red",
    "improved": "green",
    **dict.fromkeys(("new", "vanished", "increased", "decreased", "partial"), "yellow"),
    **dict.fromkeys(("noise", "negligible", "unchanged", "unmatched"), "dim"),
}

Row = tuple[Any, ...]


@dataclass(frozen=True)
class _Column:
    name: str
    title: str
    cells: list[str]
    is_number: bool = False
    folds: bool = False

    @cached_property
    def width(self) -> int:
        return max((cell_len(line) for cell in self.cells for line in cell.split("\n")), default=0)

    @cached_property
    def title_words(self) -> list[str]:
        return _BETWEEN_WORDS.split(self.title)

    def style(self, cell: str) -> str:
        if self.name in ("verdict", "status"):
            return _VERDICT_STYLES.get(cell.partition(",")[0], "")
        return "cyan" if self.name == _BAR else "dim" if cell == cells.NULL else ""


class Canvas:
    """Draws tables and sentences within a width. Users' text never becomes markup or control."""

    def __init__(self, width: int, is_terminal: bool) -> None:
        self._width = width
        self._text = io.StringIO()
        self._console = Console(
            file=self._text, width=width, height=MOST_ROWS, force_terminal=is_terminal
        )
        self.hidden: dict[str, None] = {}
        """The columns that have values and are not shown, in order."""
        self._short_headings: dict[str, str] = {}

    def __str__(self) -> str:
        return re.sub(r" +((?:\x1b\[0m)?)$", r"\1", self._text.getvalue(), flags=re.MULTILINE)

    def say(self, sentence: str) -> None:
        for line in wrap(printable(sentence), self._width, subsequent_indent="  ") or [""]:
            self._console.print(Text(line))

    def draw(self, rows: DuckDBPyRelation, look: Look) -> None:
        names = rows.columns
        numeric = [cells.is_numeric(kind) for kind in rows.types]
        fetched = cells.fetch(rows.limit(MOST_ROWS + 1), look.is_verbatim)
        shown = fetched[:MOST_ROWS]
        if look.is_verbatim:
            shown = shown[: self._draw_verbatim(names, numeric, shown, look)]
        else:
            places = [names.index(name) for name in look.headings if name in names]
            sections = defaultdict(list)
            for row in shown:
                sections[tuple(row[place] for place in places)].append(row)
            self._shorten_headings(sections)
            for number, section in enumerate(sections.values()):
                if number:
                    self._console.line()
                self._draw_section(names, numeric, section, look)
        if not fetched:
            self.say("(0 rows)")
        elif len(shown) < len(fetched):
            self.say(f"These are the first {len(shown):,} rows. --format csv or jsonl has all.")

    def _draw_verbatim(
        self, names: list[str], numeric: list[bool], rows: list[Row], look: Look
    ) -> int:
        """Returns how many of the rows there was room for."""
        columns = [
            _Column(name, printable(name), [cells.verbatim(row[at]) for row in rows], number, True)
            for at, (name, number) in enumerate(zip(names, numeric, strict=True))
        ]
        columns = self._chosen(columns, look)
        if self._fits(columns):
            self._draw_grid(columns)
            return len(rows)
        listed = min(len(rows), max(1, MOST_ROWS // len(columns)))
        self._draw_lists(columns, listed)
        return listed

    def _draw_section(
        self, names: list[str], numeric: list[bool], rows: list[Row], look: Look
    ) -> None:
        values = dict(zip(names, zip(*rows, strict=True), strict=True))
        units = values.get("unit") or [None] * len(rows)
        spelled = (
            _Column(name, name, cells.readable(name, values[name], units), number, name in _PROSE)
            for name, number in zip(names, numeric, strict=True)
        )
        filled = {column.name: column for column in spelled if any(column.cells)}
        heading = [filled.pop(name) for name in look.headings if name in filled]
        columns = self._chosen(list(filled.values()), look)
        context = [c for c in columns if _CONTEXT.fullmatch(c.name) and len(set(c.cells)) == 1]
        columns = [column for column in columns if column not in context]
        self._draw_heading(heading, context)

        shown = [column.name for column in columns]
        columns = [replace(c, title=printable(cells.title(c.name, shown))) for c in columns]
        if len(rows) == 1 and not look.headings and not self._fits(columns):
            self._draw_lists(columns, 1)
            return
        if name := next((c.name for c in columns if c.is_number and c.name in _WHOLES), None):
            bars = [_bar(abs(float(value or 0)) / _WHOLES[name]) for value in values[name]]
            after = shown.index(name) + 1
            barred = [*columns[:after], _Column(_BAR, "", bars), *columns[after:]]
            columns = barred if self._fits(barred) else columns
        while len(columns) > 1 and not self._fits(columns):
            self.hidden[columns.pop().name] = None
        if columns:
            self._draw_grid(columns)

    def _chosen(self, columns: list[_Column], look: Look) -> list[_Column]:
        if not look.columns:
            return columns
        by_name = {column.name: column for column in columns}
        chosen = [by_name.pop(name) for name in look.columns if name in by_name]
        self.hidden |= dict.fromkeys(by_name)
        return chosen

    def _shorten_headings(self, headings: Iterable[Row]) -> None:
        """All at once, so that two long names do not become one."""
        texts = [printable(part) for parts in headings for part in parts if isinstance(part, str)]
        short = shortened(texts, self._width * 2 // 3)
        self._short_headings = dict(zip(texts, short, strict=True))

    def _draw_heading(self, heading: list[_Column], context: list[_Column]) -> None:
        def cell(column: _Column) -> str:
            text = column.cells[0]
            return self._short_headings.get(text) or shortened([text], self._width * 2 // 3)[0]

        words = dict.fromkeys(cell(column) for column in heading if not column.is_number)
        details = [f"{c.name}={cell(c)}" for c in (*heading, *context) if c.is_number]
        details += [f"{c.name}={cell(c)}" for c in context if not c.is_number]
        parts = (Text(" · ".join(words), "bold cyan"), Text(" ".join(details), "dim"))
        if line := Text("  ").join(filter(None, parts)):
            self._console.print(line)

    def _least_widths(self, columns: Sequence[_Column]) -> list[int]:
        texts = (column for column in columns if not (column.is_number or column.name == "path"))
        longest = max(texts, key=lambda column: column.width, default=None)

        def least(column: _Column) -> int:
            share = int(self._width * _NAME_SHARE) if column is longest else 0
            sure = column.width if column.is_number else max(share, _LEAST_TEXT)
            word = min(max(map(cell_len, column.title_words)), _LEAST_TEXT)
            return max(min(column.width, sure), word, 1)

        return list(map(least, columns))

    def _spare(self, widths: Sequence[int]) -> int:
        return self._width - sum(widths) - _GAP * (len(widths) - 1)

    def _fits(self, columns: Sequence[_Column]) -> bool:
        return self._spare(self._least_widths(columns)) >= 0

    def _widths(self, columns: Sequence[_Column]) -> list[int]:
        """What is spare goes to the narrowest text that is cut, and then to folded titles."""
        widths = self._least_widths(columns)
        places = range(len(columns))
        for _ in range(self._spare(widths)):
            if not (cut := [at for at in places if widths[at] < columns[at].width]):
                break
            widths[min(cut, key=widths.__getitem__)] += 1
        lacking = [cell_len(c.title) - width for c, width in zip(columns, widths, strict=True)]
        for at in sorted(places, key=lacking.__getitem__):
            if 0 < lacking[at] <= self._spare(widths):
                widths[at] += lacking[at]
        return [min(width, self._width) for width in widths]

    def _draw_grid(self, columns: Sequence[_Column]) -> None:
        """rich's `Table` takes half a second over a thousand rows whose widths are known."""
        widths = self._widths(columns)
        titles, bodies = [], []
        for column, width in zip(columns, widths, strict=True):
            title = "\n".join(_folded(column.title_words, width))
            titles.append(self._lines(title, "bold", width, column.is_number))
            is_whole = column.folds or column.is_number
            texts = column.cells if is_whole else shortened(column.cells, width)
            bodies.append([self._lines(t, column.style(t), width, column.is_number) for t in texts])
        height = max(map(len, titles))
        titles = [[None] * (height - len(lines)) + lines for lines in titles]
        rule = Segment("─" * (sum(widths) + _GAP * (len(widths) - 1)), Style.parse("dim"))
        rows = (part for row in zip(*bodies, strict=True) for part in _row(row, widths))
        self._console.print(Segments([*_row(titles, widths), rule, Segment.line(), *rows]))

    def _lines(self, text: str, style: str, width: int, is_number: bool) -> list[Segment | None]:
        """A cell, folded and padded to its width."""
        lines = [text]
        if "\n" in text or cell_len(text) > width:
            lines = [line.plain for line in Text(text).wrap(self._console, width, overflow="fold")]
        padded = (_padded(line.rstrip(" "), width, is_number) for line in lines)
        return [Segment(line, Style.parse(style) if style else None) for line in padded]

    def _draw_lists(self, columns: Sequence[_Column], count: int) -> None:
        """Each row on its own, with a line per column."""
        table = Table.grid(padding=(0, _GAP, 0, 0))
        table.add_column(style="bold", overflow="fold")
        table.add_column(overflow="fold")
        for number in range(count):
            if number:
                table.add_row()
            for column in columns:
                cell = column.cells[number]
                table.add_row(Text(column.title), Text(cell, column.style(cell)))
        self._console.print(table)


def _row(row: Sequence[Sequence[Segment | None]], widths: Sequence[int]) -> Iterator[Segment]:
    for line in zip_longest(*row):
        for place, (part, width) in enumerate(zip(line, widths, strict=True)):
            yield Segment(" " * _GAP if place else "")
            yield part or Segment(" " * width)
        yield Segment.line()


def _padded(line: str, width: int, is_number: bool) -> str:
    padding = " " * (width - cell_len(line))
    return padding + line if is_number else line + padding


def _folded(words: Iterable[str], width: int) -> list[str]:
    lines = [""]
    for word in words:
        if lines[-1] and cell_len(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word
    return lines


def _bar(share: float) -> str:
    eighths = round(8 * _BAR_WIDTH * min(share, 1)) if share > 0 else 0  # Or NaN.
    return (FULL_BLOCK * (eighths // 8) + END_BLOCK_ELEMENTS[eighths % 8]).rstrip()
