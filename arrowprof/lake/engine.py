"""Starting DuckDB."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import duckdb


def new_database(threads: int | None = None) -> duckdb.DuckDBPyConnection:
    import duckdb

    config: dict[str, Any] = {"threads": threads} if threads else {}
    return duckdb.connect(config=config | {"autoinstall_known_extensions": False})
