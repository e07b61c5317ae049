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
    call = f"({', '.join(['NULL'] * entry.required_parameters)})" if entry.kind == "macro" else ""
    described = connection.fetch(f"DESCRIBE FROM {identifier(entry.name)}{call}")
    return [(name, type, entry.meaning_of(name)) for name, type, *_ in described]


def _listing(connection: Connection, everything: bool) -> list[tuple[object, ...]]:
    """What is common to all formats comes first."""
    definitions = connection.definitions
    counts = {name: _count(connection, name) for name in definitions.tables}
    filled = {
        module.name
        for module in definitions.modules
        if any(counts[table.name] for table in module.tables)
    }
    feeders = {module.name for module in definitions.modules if module.feeds and module.tables}
    absent = {module.name for module in definitions.modules if module.tables} - filled - {"core"}
    empty = {name for name, count in counts.items() if not count} | {
        model.name
        for model, feeds in definitions.models.items()
        if all(module.name in absent for module in feeds)
    }
    return [
        (entry.name, entry.kind, counts.get(entry.name), entry.meaning, entry.parameters)
        for entry in sorted(definitions.entries, key=lambda entry: entry.module in feeders)
        if everything or (entry.has_rows and entry.name not in empty and entry.module not in absent)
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
        f"cells[{place}]::{type} AS {identifier(name)}"
        for place, (name, type) in enumerate(types.items(), 1)
    )
    return connection.sql(
        f"SELECT {columns} FROM unnest($rows::JSON::VARCHAR[][]) AS _(cells)", rows=json.dumps(rows)
    )
