"""Running the SQL of sql/viewers/. It only shapes rows for display, so no catalog holds it."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyRelation

from arrowprof.analysis.redaction import without_folders
from arrowprof.lake.catalog.definitions import SQL_FOLDER
from arrowprof.lake.connection import Connection
from arrowprof.lake.engine import run_frugally, spilling_early

BATCH_ROWS = 32_768

Row = dict[str, Any]


def run_script(connection: Connection, name: str, **variables: Any) -> None:
    """Make a script's temporary tables and views. It reads `variables` with `getvariable`."""
    for variable, value in variables.items():
        connection.fetch(f"SET VARIABLE {variable} = $value", value=value)
    script = (SQL_FOLDER / "viewers" / f"{name}.sql").read_text("utf-8")
    for statement in connection.database.extract_statements(script):
        run_frugally(connection.database, statement.query, {})


def load_frames(connection: Connection, inline: bool = False) -> None:
    run_script(connection, "frames", inline=inline)
    _shorten_paths(connection, "_viewer_frames", "symbol")
    _shorten_paths(connection, "_viewer_frames", "mangled_name")
    _shorten_paths(connection, "_viewer_frames", "file", are_paths=True)


def load_costs(connection: Connection, inline: bool = False) -> None:
    load_frames(connection, inline)
    run_script(connection, "metrics")
    _shorten_paths(connection, "_viewer_totals", "symbol")
    for script in ("flat", "places", "placed_costs"):
        run_script(connection, script)


def load_timed(connection: Connection) -> None:
    run_script(connection, "timed")
    _shorten_paths(connection, "_viewer_series", "name")


def _shorten_paths(
    connection: Connection, table: str, column: str, are_paths: bool = False
) -> None:
    """A static function's name has its file in it, as a lambda's may."""
    rows = connection.fetch(f"SELECT DISTINCT {column} FROM {table} WHERE contains({column}, '/')")
    names = [name for (name,) in rows]
    if shortened := without_folders(names, names if are_paths else ()):
        connection.fetch(
            f"""UPDATE {table} SET {column} = short
                FROM (SELECT unnest($long) AS long, unnest($short) AS short)
                WHERE {column} = long""",
            long=list(shortened),
            short=list(shortened.values()),
        )


def batches(connection: Connection, query: str) -> Iterator[pa.RecordBatch]:
    yield from connection.sql(query).to_arrow_reader(BATCH_ROWS)


def stored_batches(connection: Connection, query: str) -> Iterator[pa.RecordBatch]:
    """Of a plain scan of a temporary table. With no limit, all that was spilled would come back."""
    with (
        spilling_early(connection.database),
        connection.sql(query).to_arrow_reader(BATCH_ROWS) as reader,
    ):
        yield from reader


def records(connection: Connection, query: str) -> list[Row]:
    return as_records(connection.sql(query))


def as_records(rows: DuckDBPyRelation) -> list[Row]:
    """A small result, by column name."""
    return [dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()]
