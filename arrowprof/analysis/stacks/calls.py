"""`callers` and `callees`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.analysis.stacks.choice import (
    SAMPLE_ARGUMENTS,
    Samples,
    explain_no_rows,
    keep_metrics,
    warn_of_missing_callers,
)
from arrowprof.core.options import Texts

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection


def callers(
    connection: Connection,
    symbol: str,
    *,
    metrics: Texts = (),
    inline: bool = True,
    thread: str | int | None = None,
    process: str | int | None = None,
    time: str | None = None,
) -> DuckDBPyRelation:
    """The functions that call a function, each with the cost of the samples within that call."""
    samples = Samples.of(thread, process, time)
    return _neighbours(connection, "callers", symbol, metrics, inline, samples)


def callees(
    connection: Connection,
    symbol: str,
    *,
    metrics: Texts = (),
    inline: bool = True,
    thread: str | int | None = None,
    process: str | int | None = None,
    time: str | None = None,
) -> DuckDBPyRelation:
    """The functions that a function calls, each with the cost of the samples within that call."""
    samples = Samples.of(thread, process, time)
    return _neighbours(connection, "callees", symbol, metrics, inline, samples)


def _neighbours(
    connection: Connection, macro: str, symbol: str, metrics: Texts, inline: bool, samples: Samples
) -> DuckDBPyRelation:
    rows = connection.compute(
        f"FROM {macro}($symbol, inline := $inline, {SAMPLE_ARGUMENTS})",
        symbol=symbol,
        inline=inline,
        **samples._asdict(),
    )
    rows = keep_metrics(connection, rows, metrics)
    warn_of_missing_callers(connection)
    if not len(rows):
        explain_no_rows(connection, samples, symbol, f"{symbol!r} has no {macro} in these samples")
    return rows
