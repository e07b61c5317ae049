"""Printing rows."""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from shutil import get_terminal_size
from typing import TYPE_CHECKING

from arrowprof.cli import spreadsheets
from arrowprof.core.errors import UsageError
from arrowprof.core.quoting import identifier, literal
from arrowprof.core.sums import for_parquet, held
from arrowprof.core.text import listed
from arrowprof.io.output import Pieces, save, write_to_stdout
from arrowprof.io.scratch import ScratchFolder

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyRelation

log = logging.getLogger(__name__)

TABLE_FORMATS = ("table", "wide")
ROW_FORMATS = (*TABLE_FORMATS, "csv", "jsonl", "parquet", "spreadsheet")
DEFAULT_WIDTH = 100
"""Of a table that goes to a file, a pipe or a job's log, unless $COLUMNS says otherwise."""
_COPY_OPTIONS = {
    "csv": "csv, HEADER",
    "spreadsheet": "csv, HEADER",
    "jsonl": "csv, HEADER false, QUOTE '', ESCAPE ''",
    "parquet": "parquet, COMPRESSION zstd",
}
_GUARDS = {"csv": spreadsheets.guarded_for_csv, "spreadsheet": spreadsheets.guarded_for_spreadsheet}
_NARROWEST, _UNLIMITED = 20, 2**20


@dataclass(frozen=True)
class Look:
    """How rows are shown as a table. The formats for programs take no notice of it."""

    columns: Sequence[str] = ()
    """Those to show, the most needed first; without any, all."""
    headings: Sequence[str] = ()
    """Rows that agree in these columns are a table of their own, under those values."""
    is_verbatim: bool = False
    """Whether every digit and letter is kept, with no units."""
    conclusions: Sequence[str] = ()
    """Sentences that follow the table."""


VERBATIM = Look(is_verbatim=True)


def chosen_format(row_format: str | None, output: Path | None) -> str:
    """The format that was asked for, else that of the output's suffix, else the table."""
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    return row_format or (suffix if suffix in ROW_FORMATS else "table")


def screen_width() -> int:
    return max(get_terminal_size((DEFAULT_WIDTH, 0)).columns, _NARROWEST)


def print_rows(
    rows: DuckDBPyRelation, row_format: str | None, output: Path | None, look: Look
) -> None:
    row_format = chosen_format(row_format, output)
    is_terminal = not output and sys.stdout is not None and sys.stdout.isatty()
    if row_format == "parquet" and is_terminal:
        raise UsageError("Parquet is not for a terminal: name a file with -o")
    if row_format == "table":
        pieces = _table(rows, look, screen_width(), is_terminal)
    elif row_format == "wide":
        pieces = _table(rows, replace(look, columns=()), _UNLIMITED, is_terminal)
    else:
        pieces = _copy(rows, row_format)
    write(pieces, output)


def write(pieces: Pieces, output: Path | None) -> None:
    if output:
        save(output, pieces)
    else:
        write_to_stdout(pieces)


def print_table(table: pa.Table, row_format: str | None, output: Path | None, look: Look) -> None:
    """`print_rows` for what a method of `Lake` returns."""
    import duckdb

    print_rows(duckdb.from_arrow(table), row_format, output, look)


def _table(rows: DuckDBPyRelation, look: Look, width: int, is_terminal: bool) -> Iterator[bytes]:
    from arrowprof.cli.table import Canvas

    canvas = Canvas(width, is_terminal)
    canvas.draw(rows, look)
    for sentence in ("", *look.conclusions) if look.conclusions else ():
        canvas.say(sentence)
    yield str(canvas).encode()
    if canvas.hidden:
        hidden = [name for name in rows.columns if name in canvas.hidden]
        log.info("--format wide also shows %s", listed(hidden))


def _copy(rows: DuckDBPyRelation, row_format: str) -> Iterator[bytes]:
    if row_format == "jsonl":
        columns = _json_object(rows.project("*"))  # Which numbers the names that repeat.
    elif row_format == "parquet":
        rows, columns = for_parquet(held(rows)), "*"
    else:
        headers = map(spreadsheets.guarded_header, rows.columns)
        columns = _adapted(rows, headers, _GUARDS[row_format])
    with ScratchFolder() as scratch:
        file = scratch / "rows"
        target = f"{literal(str(file))} (FORMAT {_COPY_OPTIONS[row_format]})"
        rows.query("_to_print", f"COPY (SELECT {columns} FROM _to_print) TO {target}")
        yield from content_of(file)


def content_of(file: Path) -> Iterator[bytes]:
    with file.open("rb") as stream:
        yield from iter(partial(stream.read, 2**20), b"")


def _adapted(rows: DuckDBPyRelation, names: Iterable[str], adapt: Callable[[str, str], str]) -> str:
    return ", ".join(
        f"{adapt(f'#{position}', str(kind))} AS {identifier(name)}"
        for position, (name, kind) in enumerate(zip(names, rows.types, strict=True), 1)
    )


def _json_object(rows: DuckDBPyRelation) -> str:
    """What `to_json` gives for a row, in half the time, as it builds a document for each."""
    parts: list[str] = []
    for at, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1):
        opening = ("," if parts else "{") + json.dumps(name, ensure_ascii=False) + ":"
        value = f"#{at}" if str(kind).endswith(("INT", "INTEGER")) else f"to_json(#{at})"
        parts += literal(opening), f"coalesce({value}::VARCHAR, 'null')"
    return f"concat({', '.join(parts)}, '}}')"
