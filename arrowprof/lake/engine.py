"""Starting DuckDB, and keeping its memory in bounds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from arrowprof.core import limits, process

if TYPE_CHECKING:
    import duckdb

T = TypeVar("T")

_SHARE_OF_ULIMIT = 3
"""The libraries' code, stacks and Arrow's batches take the rest."""
_FRUGAL_BYTES_PER_THREAD = 250 * 10**6
_IDLE_BYTES = 100 * 10**6
_LEAST_BYTES_PER_THREAD = 150 * 10**6
"""With less, operators run out of memory before they can spill."""


class Allowance(NamedTuple):
    """What a database may use, under every limit that applies."""

    threads: int
    memory_bytes: int


def new_database(threads: int | None = None) -> duckdb.DuckDBPyConnection:
    import duckdb

    return duckdb.connect(config={"autoinstall_known_extensions": False, **bounds(threads)})


def bounds(threads: int | None = None) -> dict[str, Any]:
    """DuckDB's settings for --jobs, --memory and ulimit. It finds a container's limits itself."""
    threads = threads or limits.jobs()
    settings: dict[str, Any] = {}
    sizes = []
    if ulimit := process.memory_limit():
        settings["async_threads"] = threads = threads or process.threads_within(ulimit)
        sizes.append(ulimit // _SHARE_OF_ULIMIT)
    if memory := limits.memory():
        sizes.append(memory - limits.PROCESS_BYTES)
        threads = min(threads or limits.cores(), sizes[-1] // _LEAST_BYTES_PER_THREAD)
    if sizes:
        settings["memory_limit"] = f"{min(sizes)}B"
    return settings | ({"threads": threads} if threads else {})


def allowance(database: duckdb.DuckDBPyConnection) -> Allowance:
    query = """SELECT current_setting('threads'),
                      parse_formatted_bytes(current_setting('memory_limit'))"""
    return Allowance._make(database.execute(query).fetchall()[0])


def run_frugally(
    database: duckdb.DuckDBPyConnection, statement: str, parameters: dict[str, Any]
) -> None:
    frugally(database, lambda: database.execute(statement, parameters or None))


def frugally(database: duckdb.DuckDBPyConnection, work: Callable[[], T]) -> T:
    """Some operators cannot spill. Work that then fails is run again with all there is."""
    import duckdb

    with suppress(duckdb.OutOfMemoryException), spilling_early(database) as is_lowered:
        if is_lowered:
            return work()
    return work()


@contextmanager
def spilling_early(database: duckdb.DuckDBPyConnection) -> Iterator[bool]:
    """DuckDB would first fill most of the machine's memory. Gives whether its limit was lowered."""
    threads, allowed = allowance(database)
    frugal = _FRUGAL_BYTES_PER_THREAD * max(2, threads)
    if frugal >= allowed or "memory_limit" in bounds():
        yield False
        return
    try:
        database.execute(f"SET memory_limit = '{frugal}B'")
        yield True
    finally:
        database.execute("RESET memory_limit")


def spill_tables(database: duckdb.DuckDBPyConnection) -> None:
    """Move temporary tables to disk, ahead of work that needs the memory outside DuckDB."""
    import duckdb

    with suppress(duckdb.OutOfMemoryException):  # Not all that a caller holds may be able to go.
        database.execute(f"SET memory_limit = '{_IDLE_BYTES}B'")
        limit = bounds().get("memory_limit")
        database.execute(f"SET memory_limit = '{limit}'" if limit else "RESET memory_limit")
