"""A table with its rows' labels as columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from arrowprof.analysis.selection import require_label_key
from arrowprof.core.errors import UsageError
from arrowprof.core.quoting import identifier, literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

_LABELS_BY_ID = {"source_id": "source_labels", "run_id": "run_labels"}


def with_labels(connection: Connection, name: str, keys: Sequence[str]) -> DuckDBPyRelation:
    rows = connection.relation(name)
    if not keys:
        return rows
    if not (id := next((id for id in _LABELS_BY_ID if id in rows.columns), None)):
        raise UsageError(f"{name} has no source_id or run_id, so its rows have no labels")
    for key in keys:
        require_label_key(connection, key)
        if key.lower() in map(str.lower, rows.columns):
            raise UsageError(f"{name} has its own column {key!r}; join {_LABELS_BY_ID[id]} in SQL")
    columns = (
        f"labelled.label[{literal(key)}] AS {identifier(key)}" for key in dict.fromkeys(keys)
    )
    return connection.sql(
        f"""SELECT own.*, {", ".join(columns)}
            FROM {identifier(name)} AS own LEFT JOIN {_LABELS_BY_ID[id]} AS labelled USING ({id})"""
    )
