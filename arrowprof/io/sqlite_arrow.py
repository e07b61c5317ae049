"""Many numbers out of SQLite. `sqlite3` makes a tuple of each row, which takes far longer."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import pyarrow as pa

from arrowprof.io.ahead import map_ahead
from arrowprof.io.sqlite import read_only_uri

BATCH_ROWS = 200_000


def arrow_batches(
    database: sqlite3.Connection, table: str, columns: str, condition: str, schema: pa.Schema
) -> Iterator[pa.Table]:
    """A table's rows in the order in which they were inserted, fetched a range at a time."""
    key = _key(database, table)
    queries = (
        f"SELECT {columns} FROM {table} WHERE {keys} AND {condition} ORDER BY {key}"
        for keys in _ranges(database, table, key)
    )
    return map_ahead(partial(_fetch, read_only_uri(_file(database)), schema), queries)


def _file(database: sqlite3.Connection) -> Path:
    """As a blob, since a path need not be UTF-8. SQLite gives that in the database's encoding."""
    query = "SELECT CAST(file AS BLOB), encoding FROM pragma_database_list, pragma_encoding"
    file, encoding = database.execute(query).fetchone()
    return Path(os.fsdecode(file if encoding == "UTF-8" else file.decode(encoding).encode()))


def _key(database: sqlite3.Connection, table: str) -> str:
    """A copied table has no index on `id`, and would be scanned per range. A view has no rowid."""
    with suppress(sqlite3.OperationalError):
        if database.execute(f"SELECT rowid FROM {table} LIMIT 1").fetchone() != (None,):
            return "rowid"
    return "id"


def _ranges(database: sqlite3.Connection, table: str, key: str) -> Iterator[str]:
    """Conditions of which each row meets one, whatever its key is."""
    later = every = f"{key} IS NOT NULL"
    skipping = f"ORDER BY {key} LIMIT 1 OFFSET {BATCH_ROWS}"
    while found := database.execute(
        f"SELECT quote({key}) FROM {table} WHERE {later} {skipping}"
    ).fetchone():
        if later == every:
            yield f"{key} IS NULL"
        yield f"{later} AND {key} <= {found[0]}"
        later = f"{key} > {found[0]}"
    yield "true" if later == every else later


def _fetch(uri: str, schema: pa.Schema, query: str) -> pa.Table:
    """The driver takes a column's type from the first batch, so the result has only one."""
    try:
        with (
            adbc_driver_sqlite.connect(uri) as database,
            adbc.AdbcConnection(database) as connection,
            adbc.AdbcStatement(connection) as statement,
        ):
            batch_rows = adbc_driver_sqlite.StatementOptions.BATCH_ROWS.value
            statement.set_options(**{batch_rows: str(BATCH_ROWS + 2)})
            statement.set_sql_query(query)
            rows = pa.RecordBatchReader.from_stream(statement.execute_query()[0]).read_all()
    except (adbc.Error, pa.ArrowException, OSError) as error:
        raise sqlite3.DatabaseError(str(error)) from error
    # One text makes text of its whole column, in which the driver spells numbers with 7 digits.
    if not all(map(pa.types.is_primitive, rows.schema.types)):
        raise sqlite3.DataError("something else stands for a number (a text or a blob)")
    try:
        return rows.rename_columns(schema.names).cast(schema)
    except (pa.ArrowException, ValueError) as error:
        raise sqlite3.DataError(f"something else stands for a number ({error})") from error
