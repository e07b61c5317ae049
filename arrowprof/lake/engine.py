"""Starting DuckDB."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from arrowprof.core import process

if TYPE_CHECKING:
    import duckdb

_SHARE_OF_LIMIT = 3
"""The libraries' code, stacks and Arrow's batches take the rest."""


def new_database(threads: int | None = None) -> duckdb.DuckDBPyConnection:
    import duckdb

    config: dict[str, Any] = {"autoinstall_known_extensions": False}
    if limit := process.memory_limit():
        # DuckDB heeds a container's limit but no ulimit, and would fail where it could spill.
        threads = threads or process.threads_within(limit)
        config |= {"memory_limit": f"{limit // _SHARE_OF_LIMIT}B", "async_threads": threads}
    if threads:
        config["threads"] = threads
    return duckdb.connect(config=config)
