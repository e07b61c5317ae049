"""What a lake holds, as rows."""

from duckdb import DuckDBPyRelation

from arrowprof.lake.connection import Connection
from arrowprof.lake.quoting import literal


def describe(connection: Connection, name: str | None, everything: bool) -> DuckDBPyRelation:
    """One table's columns or, without a name, the tables, views and macros."""
    return _columns(connection, name) if name else _entries(connection, everything)


def _columns(connection: Connection, name: str) -> DuckDBPyRelation:
    connection.relation(name)  # Refuses a name that is not there.
    return connection.sql(
        """
        SELECT column_name AS "column", data_type AS type, comment AS meaning
        FROM duckdb_columns WHERE database_name = 'lake' AND table_name = $name
        ORDER BY column_index""",
        name=name,
    )


def _entries(connection: Connection, everything: bool) -> DuckDBPyRelation:
    definitions = connection.definitions
    counts = {name: _count(connection, name) for name in definitions.tables}
    present = {entry.subject for entry in definitions.entries if counts.get(entry.name)}
    present |= {definitions.core.name, definitions.across.name}
    rows = [
        f"({literal(entry.name)}, '{entry.kind}', {counts.get(entry.name, 'NULL')}::UBIGINT, "
        f"{literal(entry.meaning)})"
        for entry in definitions.entries
        if everything or (counts.get(entry.name) != 0 and entry.subject in present)
    ]
    return connection.sql(f"FROM (VALUES {', '.join(rows)}) AS _(name, kind, rows, meaning)")


def _count(connection: Connection, table: str) -> int:
    stored = sum(file.rows for file in connection.manifest.files(table))
    if stored and connection.source_ids is not None:
        return int(connection.fetch(f"SELECT count(*) FROM {table}")[0][0])
    return stored
