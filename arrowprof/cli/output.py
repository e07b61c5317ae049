"""Printing rows."""

from __future__ import annotations

import io
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from shutil import get_terminal_size
from typing import TYPE_CHECKING

from arrowprof.cli import spreadsheets
from arrowprof.core.errors import UsageError
from arrowprof.core.quoting import identifier, literal
from arrowprof.core.text import counted
from arrowprof.io.output import Pieces, save, write_to_stdout
from arrowprof.io.scratch import ScratchFolder

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyRelation

log = logging.getLogger(__name__)

ROW_FORMATS = ("table", "csv", "jsonl", "parquet", "spreadsheet")
TABLE_ROWS = 10_000
"""A table is for reading, so it stops here and says so. The other formats have no limit."""
_COPY_OPTIONS = {
    "csv": "csv, HEADER",
    "spreadsheet": "csv, HEADER",
    "jsonl": "csv, HEADER false, QUOTE '', ESCAPE ''",
    "parquet": "parquet, COMPRESSION zstd",
}
_GUARDS = {"csv": spreadsheets.guarded_for_csv, "spreadsheet": spreadsheets.guarded_for_spreadsheet}
_NARROWEST_FOLD = 22
"""Room for any 64-bit number, which should stay on one line."""
_UNLIMITED = 2**30


def chosen_format(row_format: str | None, output: Path | None) -> str:
    """The format that was asked for, else that of the output's suffix, else the table."""
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    return row_format or (suffix if suffix in ROW_FORMATS else "table")


def print_rows(
    rows: DuckDBPyRelation, row_format: str | None, output: Path | None, brief: Sequence[str] = ()
) -> None:
    """`brief` names the columns that the table format keeps to."""
    row_format = chosen_format(row_format, output)
    is_terminal = not output and sys.stdout is not None and sys.stdout.isatty()
    if row_format == "parquet" and is_terminal:
        raise UsageError("Parquet is not for a terminal: name a file with -o")
    width = get_terminal_size().columns if is_terminal else _UNLIMITED
    pieces = _table(rows, brief, width) if row_format == "table" else _copy(rows, row_format)
    write(pieces, output)


def write(pieces: Pieces, output: Path | None) -> None:
    if output:
        save(output, pieces)
    else:
        write_to_stdout(pieces)


def print_table(
    table: pa.Table, row_format: str | None, output: Path | None, brief: Sequence[str] = ()
) -> None:
    """`print_rows` for what a method of `Lake` returns."""
    import duckdb

    print_rows(duckdb.from_arrow(table), row_format, output, brief)


def _table(rows: DuckDBPyRelation, brief: Sequence[str], width: int) -> Iterator[bytes]:
    hidden = [name for name in rows.columns if brief and name not in brief]
    if hidden:
        rows = rows.project(", ".join(identifier(name) for name in brief if name in rows.columns))
    # DuckDB folds long text to fit, but where that is not enough it leaves out text or columns.
    box = _box(rows, width)
    overflows = width < _UNLIMITED and "…" in box
    yield (_box(rows, _UNLIMITED) if overflows else box).encode()
    if overflows:
        log.info("To scroll a table that is wider than the terminal, pipe it to `less -S`.")
    if hidden:
        more = counted(len(hidden), "more column")
        log.info("--format csv, jsonl and parquet have %s.", more)


def _box(rows: DuckDBPyRelation, width: int) -> str:
    with redirect_stdout(io.StringIO()) as text:
        rows.show(max_rows=TABLE_ROWS, max_width=width, max_col_width=_NARROWEST_FOLD)
    return text.getvalue().rstrip() + "\n"


def _copy(rows: DuckDBPyRelation, row_format: str) -> Iterator[bytes]:
    if row_format == "jsonl":
        columns = _json_object(rows.project("*"))  # Which numbers the names that repeat.
    elif row_format == "parquet":
        columns = _adapted(rows, rows.columns, _exact_in_parquet)
    else:
        headers = map(spreadsheets.guarded_header, rows.columns)
        columns = _adapted(rows, headers, _GUARDS[row_format])
    with ScratchFolder() as scratch:
        file = scratch / "rows"
        target = f"{literal(str(file))} (FORMAT {_COPY_OPTIONS[row_format]})"
        rows.query("_to_print", f"COPY (SELECT {columns} FROM _to_print) TO {target}")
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


def _exact_in_parquet(column: str, kind: str) -> str:
    """DuckDB would write 128-bit integers, which every sum is, as doubles."""
    exact = kind.replace("UHUGEINT", "HUGEINT").replace("HUGEINT", "DECIMAL(38, 0)")
    return column if exact == kind else f"{column}::{exact}"
