"""Starting DuckDB, which takes a twentieth of a second and lets Python run meanwhile."""

from __future__ import annotations

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb

_starting: deque[Future[duckdb.DuckDBPyConnection]] = deque()


def new_database() -> duckdb.DuckDBPyConnection:
    try:
        return _starting.pop().result()
    except IndexError:
        return _start()


def start_ahead() -> None:
    """Start the next `new_database` now, on another thread."""
    import duckdb  # noqa: F401  On that thread, the import would only take turns with the caller.

    _starting.append(ThreadPoolExecutor(1).submit(_start))


def _start() -> duckdb.DuckDBPyConnection:
    import duckdb

    return duckdb.connect(config={"autoinstall_known_extensions": False})
