"""What a lake holds, as rows."""

import json
from collections.abc import Sequence

from duckdb import DuckDBPyRelation

from arrowprof.core.errors import UsageError, did_you_mean
from arrowprof.core.quoting import identifier
from arrowprof.lake.catalog.definitions import Entry
from arrowprof.lake.connection import Connection


def describe(connection: Connection, name: str | None, everything: bool) -> DuckDBPyRelation:
    """The columns of what has this name or, without one, the tables, views and macros."""
    if name:
        rows = columns_of(connection, entries_named(connection, name)[0])
        return _relation(connection, rows, column="VARCHAR", type="VARCHAR", meaning="VARCHAR")
    types = {"name": "VARCHAR", "kind": "VARCHAR", "rows": "UBIGINT", "meaning": "VARCHAR"}
    return _relation(connection, _listing(connection, everything), **types, parameters="VARCHAR")


def entries_named(connection: Connection, name: str) -> list[Entry]:
    """A macro may share its name with a view, whose rows it filters. The view comes first."""
    entries = connection.definitions.entries
    if named := [entry for entry in entries if entry.name == name]:
        return sorted(named, key=lambda entry: entry.kind == "macro")
    hint = did_you_mean(name, (entry.name for entry in entries))
    raise UsageError(f"there is no table, view or macro {name!r}.{hint}")


def columns_of(connection: Connection, entry: Entry) -> list[tuple[str, str, str | None]]:
    """The name, type and meaning of each. A macro that gives one value has none."""
    if not entry.has_rows:
        return []
    call = f"({', '.join(['NULL'] * entry.required_parameters)})" * (entry.kind == "macro")
    described = connection.fetch(f"DESCRIBE FROM {identifier(entry.name)}{call}")
    return [(name, type, entry.meaning_of(name)) for name, type, *_ in described]


def _listing(connection: Connection, everything: bool) -> list[tuple[object, ...]]:
    """What is common to all formats comes first."""
    definitions = connection.definitions
    counts = {name: _count(connection, name) for name in definitions.tables}
    common = {definitions.core.name, definitions.across.name}
    present = {it.subject for it in definitions.entries if counts.get(it.name)} | common
    unfed = {union.name for union, feeds in definitions.unions.items() if not present & set(feeds)}
    empty = unfed | {name for name, count in counts.items() if not count}
    return [
        (it.name, it.kind, counts.get(it.name), it.meaning, it.parameters)
        for it in sorted(definitions.entries, key=lambda entry: entry.subject not in common)
        if everything or (it.has_rows and it.name not in empty and it.subject in present)
    ]


def _count(connection: Connection, table: str) -> int:
    stored = sum(file.rows for file in connection.manifest.files(table))
    if stored and connection.source_ids is not None:
        return int(connection.fetch(f"SELECT count(*) FROM {table}")[0][0])
    return stored


def _relation(
    connection: Connection, rows: Sequence[tuple[object, ...]], /, **types: str
) -> DuckDBPyRelation:
    columns = ", ".join(
        f"it[{place}]::{type} AS {identifier(name)}"
        for place, (name, type) in enumerate(types.items(), 1)
    )
    return connection.sql(
        f"SELECT {columns} FROM unnest($rows::JSON::VARCHAR[][]) AS _(it)", rows=json.dumps(rows)
    )
