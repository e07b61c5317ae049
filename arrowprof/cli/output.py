"""Printing rows."""

from __future__ import annotations

import io
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from arrowprof.errors import UsageError
from arrowprof.lake.quoting import identifier, literal
from arrowprof.saving import save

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
    "jsonl": "json",
    "parquet": "parquet, COMPRESSION zstd",
}
_SPREADSHEET_DIGITS = 15
_UNLIMITED = 2**30


def print_rows(
    rows: DuckDBPyRelation, row_format: str | None, output: Path | None, brief: Sequence[str] = ()
) -> None:
    """`brief` names the columns that the table format keeps to."""
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    row_format = row_format or (suffix if suffix in ROW_FORMATS else "table")
    if row_format == "parquet" and not output and sys.stdout.isatty():
        raise UsageError("Parquet is not for a terminal: name a file with -o")
    pieces = _table(rows, brief) if row_format == "table" else _copy(rows, row_format)
    if output:
        save(output, pieces)
        return
    for piece in pieces:
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()


def print_table(
    table: pa.Table, row_format: str | None, output: Path | None, brief: Sequence[str] = ()
) -> None:
    """`print_rows` for what a method of `Lake` returns."""
    import duckdb

    print_rows(duckdb.connect().from_arrow(table), row_format, output, brief)


def _table(rows: DuckDBPyRelation, brief: Sequence[str]) -> Iterator[bytes]:
    hidden = [name for name in rows.columns if brief and name not in brief]
    if hidden:
        rows = rows.project(", ".join(identifier(name) for name in brief if name in rows.columns))
    with redirect_stdout(io.StringIO()) as text:
        rows.show(max_rows=TABLE_ROWS, max_width=_UNLIMITED, max_col_width=_UNLIMITED)
    yield text.getvalue().rstrip().encode() + b"\n"
    if hidden:
        log.info("With --format csv, jsonl or parquet there are %d more columns.", len(hidden))


def _copy(rows: DuckDBPyRelation, row_format: str) -> Iterator[bytes]:
    columns = "*"
    if adapt := {"parquet": _exact_in_parquet, "spreadsheet": _inert_in_spreadsheet}.get(
        row_format
    ):
        columns = ", ".join(
            f"{adapt(f'#{position}', str(kind))} AS {identifier(name)}"
            for position, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1)
        )
    with TemporaryDirectory(prefix="arrowprof-") as scratch:
        file = Path(scratch, "rows")
        target = f"{literal(str(file))} (FORMAT {_COPY_OPTIONS[row_format]})"
        rows.query("_to_print", f"COPY (SELECT {columns} FROM _to_print) TO {target}")
        with file.open("rb") as stream:
            yield from iter(partial(stream.read, 2**20), b"")


def _exact_in_parquet(column: str, kind: str) -> str:
    """DuckDB would write 128-bit integers, which every sum is, as doubles."""
    exact = kind.replace("UHUGEINT", "HUGEINT").replace("HUGEINT", "DECIMAL(38, 0)")
    return column if exact == kind else f"{column}::{exact}"


def _inert_in_spreadsheet(column: str, kind: str) -> str:
    """An apostrophe before what a spreadsheet would run as a formula, or would round."""
    if kind == "VARCHAR":
        at_risk = r"^\s*[=+\-@]"
    elif kind.endswith(("BIGINT", "HUGEINT")):
        at_risk = rf"^-?\d{{{_SPREADSHEET_DIGITS + 1}}}"
    else:
        return column
    return rf"regexp_replace({column}::VARCHAR, '{at_risk}', '''\0')"
