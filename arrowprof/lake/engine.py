"""Starting DuckDB, and keeping its memory in bounds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from arrowprof.core import process

if TYPE_CHECKING:
    import duckdb

_SHARE_OF_LIMIT = 3
"""The libraries' code, stacks and Arrow's batches take the rest."""
_FRUGAL_MB_PER_THREAD = 250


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


def run_frugally(
    database: duckdb.DuckDBPyConnection, statement: str, parameters: dict[str, Any]
) -> None:
    """Spill early, where DuckDB would first fill most of the machine's memory.

    Some operators cannot spill. A statement that then fails is run again with all there is.
    """
    import duckdb

    query = """SELECT current_setting('threads'),
                      parse_formatted_bytes(current_setting('memory_limit')) // 1_000_000"""
    [(threads, allowed_mb)] = database.execute(query).fetchall()
    frugal_mb = _FRUGAL_MB_PER_THREAD * max(2, threads)
    if frugal_mb < allowed_mb and not process.memory_limit():
        try:
            database.execute(f"SET memory_limit = '{frugal_mb}MB'")
            database.execute(statement, parameters or None)
            return
        except duckdb.OutOfMemoryException:
            pass
        finally:
            database.execute("RESET memory_limit")
    database.execute(statement, parameters or None)
