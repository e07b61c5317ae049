"""Where the time of a trace went. The queries are in sql/analysis/timeline/."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from arrowprof.formats.base import Report
from arrowprof.lake.catalog.definitions import Module

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

KINDS = ("kernel", "copy", "api", "operator", "range", "allocation")
_NO_WORK = "no trace has a kernel or copy with its start and end"


def span_stats(
    connection: Connection, rows: str, kind: str | None, filter: str
) -> DuckDBPyRelation:
    """Calls and time of each kernel, copy, API function and range, over all runs.

    \b
    Example:
      arrowprof report span-stats --kind kernel --filter '*gemm*'
    """
    found = connection.compute(
        f"""SELECT * {"" if rows == "run" else "EXCLUDE (run_id)"}
            FROM span_stats($by_run, $by_name, $pattern) WHERE coalesce(kind = $kind, true)""",
        by_run=rows == "run",
        by_name=rows != "category",
        pattern=filter,
        kind=kind,
    )
    if kind or filter != "*":
        return _explained(
            found, "no span is of this --kind, with a whole name that matches --filter"
        )
    return _explained(found, "spans come from traces, timed kernels and statistics files")


def gpu_timeline(connection: Connection) -> DuckDBPyRelation:
    """How busy each GPU of each run was, and how much of its copying and communication was exposed.

    \b
    Example:
      arrowprof report gpu-timeline --select branch=main
    """
    with connection.spilling():
        return _explained(connection.compute("FROM gpu_timeline"), _NO_WORK)


def idle_gaps(connection: Connection, limit: int) -> DuckDBPyRelation:
    """The longest times in which a GPU did nothing, and what the host was doing.

    \b
    Example:
      arrowprof report idle-gaps --limit 5
    """
    with connection.spilling():
        gaps = connection.compute("FROM idle_gaps($most)", most=limit or None)
    return _explained(gaps, f"no device was ever idle, or {_NO_WORK}")


def launch_latency(connection: Connection, filter: str) -> DuckDBPyRelation:
    """The time from each API call to the start of the kernel or copy that it launched.

    \b
    Example:
      arrowprof report launch-latency --filter '*gemm*'
    """
    why = "it needs a trace of both the API calls and the work that they launched"
    return _matching(connection, "launch_latency", filter, why)


def range_times(connection: Connection, filter: str) -> DuckDBPyRelation:
    """The GPU time of the work that each range of the program launched.

    \b
    Example:
      arrowprof report range-times --filter 'step*'
    """
    return _matching(connection, "range_times", filter, "no trace has ranges, such as ROCTx's")


def peak_memory(connection: Connection) -> DuckDBPyRelation:
    """The most memory that each run had in use on each device.

    \b
    Example:
      arrowprof report peak-memory
    """
    why = "no trace has allocations with their sizes"
    return _explained(connection.compute("FROM peak_memory"), why)


def _matching(connection: Connection, view: str, pattern: str, why_none: str) -> DuckDBPyRelation:
    rows = connection.compute(f"FROM {view}")
    if not len(rows):
        return _explained(rows, why_none)
    query = f"FROM {rows.alias} WHERE $pattern = '*' OR matches_glob(name, $pattern)"
    matches = connection.compute(query, pattern=pattern)
    return _explained(matches, f"no whole name matches --filter {pattern!r}")


def _explained(rows: DuckDBPyRelation, why_none: str) -> DuckDBPyRelation:
    if not len(rows):
        log.warning("no rows: %s", why_none)
    return rows


_FILTER = click.Option(["--filter"], metavar="GLOB", default="*", help="Keep to these names.")
_KIND = click.Option(["--kind"], type=click.Choice(KINDS), help="Keep to spans of this kind.")
_ROWS = click.Option(
    ["--rows"],
    type=click.Choice(["name", "run", "category"]),
    default="name",
    show_default=True,
    help="A row for each name, for each run and name, or for each category.",
)
_LIMIT = click.Option(
    ["--limit"], type=click.IntRange(0), default=10, show_default=True, help="Rows; 0 for all."
)

MODULE = Module(
    "timeline",
    needs=("spans",),
    sql=[f"analysis/timeline/{name}" for name in ("statistics", "devices", "launches")],
)
REPORTS = (
    Report("span-stats", span_stats, (_ROWS, _KIND, _FILTER)),
    Report("gpu-timeline", gpu_timeline),
    Report("idle-gaps", idle_gaps, (_LIMIT,)),
    Report("launch-latency", launch_latency, (_FILTER,)),
    Report("range-times", range_times, (_FILTER,)),
    Report("peak-memory", peak_memory),
)
