"""Where the time of a trace went. The queries are in sql/analysis/timeline/."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from arrowprof.core.text import counted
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
    why = "spans come from traces, timed kernels and statistics files"
    if kind or filter != "*":
        why = "no span is of this --kind, with a whole name that matches --filter"
    return _explained(connection, found, why)


def gpu_timeline(connection: Connection) -> DuckDBPyRelation:
    """How busy each GPU of each run was, and how much of its copying and communication was exposed.

    \b
    Example:
      arrowprof report gpu-timeline --select branch=main
    """
    timelines = connection.compute("FROM gpu_timeline")
    _warn_of_counters(connection)
    return _explained(connection, timelines, _NO_WORK)


def idle_gaps(connection: Connection, limit: int) -> DuckDBPyRelation:
    """The longest times in which a GPU did nothing, and what the host was doing.

    \b
    Example:
      arrowprof report idle-gaps --limit 5
    """
    gaps = connection.compute("FROM idle_gaps($most)", most=limit or None)
    _warn_of_counters(connection)
    return _explained(connection, gaps, f"no device was ever idle, or {_NO_WORK}")


def launch_latency(connection: Connection, filter: str) -> DuckDBPyRelation:
    """The time from each API call to the start of the kernel or copy that it launched.

    \b
    Example:
      arrowprof report launch-latency --filter '*gemm*'
    """
    why = "it needs a trace of both the API calls and the work that they launched"
    # In two steps, as all of the joins at once leave each other too little memory to spill with.
    work = connection.compute("FROM _launched_work('_spans')")
    return _matching(connection, f"_launch_latency('{work.alias}')", filter, why)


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
    return _explained(connection, connection.compute("FROM peak_memory"), why)


def operators(connection: Connection, by_shape: bool, all: bool, filter: str) -> DuckDBPyRelation:
    """The GPU time of the work that each operator launched, and its time on the host.

    \b
    Example:
      arrowprof report operators --by-shape --filter 'aten::*mm'
    """
    view = f"""(SELECT * {"" if by_shape else "EXCLUDE (input_shapes)"}
                FROM operator_times({by_shape}) WHERE calls > 0 OR {all})"""
    return _matching(connection, view, filter, "no trace has a framework's operators")


def steps(connection: Connection) -> DuckDBPyRelation:
    """The time of each step of each rank on the host, and how its GPU work divides.

    \b
    Example:
      arrowprof report steps --select rank=0
    """
    why = "no trace has steps, which PyTorch marks if the profiler has a schedule"
    return _explained(connection, connection.compute("FROM step_times"), why)


def ranks(connection: Connection) -> DuckDBPyRelation:
    """Which rank of each job keeps the others waiting.

    \b
    Example:
      arrowprof report ranks
    """
    why = "no trace of a distributed job has GPU work"
    return _explained(connection, connection.compute("FROM rank_times"), why)


def _matching(connection: Connection, view: str, pattern: str, why_none: str) -> DuckDBPyRelation:
    query = f"FROM {view} WHERE $pattern = '*' OR matches_glob(name, $pattern)"
    if pattern != "*":
        why_none = f"no whole name matches --filter {pattern!r}, or {why_none}"
    return _explained(connection, connection.compute(query, pattern=pattern), why_none)


def _explained(connection: Connection, rows: DuckDBPyRelation, why_none: str) -> DuckDBPyRelation:
    from arrowprof.lake.completeness import warn_of_incomplete_inputs

    warn_of_incomplete_inputs(connection)
    if not len(rows):
        log.warning("no rows: %s", why_none)
    return rows


def _warn_of_counters(connection: Connection) -> None:
    runs = connection.fetch(
        """SELECT DISTINCT run_id FROM dispatches JOIN sources USING (source_id)
           WHERE has_counters AND first_source_id = source_id AND start_ns IS NOT NULL
           ORDER BY run_id"""
    )
    if runs:
        log.warning(
            "%s collected counters, so much of the idle time may be the profiler's; the first is "
            "run %d. For the program's own, take a trace without counters",
            counted(len(runs), "run"),
            runs[0][0],
        )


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
_BY_SHAPE = click.Option(["--by-shape"], is_flag=True, help="A row for each shape of the inputs.")
_ALL = click.Option(["--all"], is_flag=True, help="Also the operators that launched nothing.")

_TIMELINE_COLUMNS = (
    "run_id", "rank", "device", "span_ns", "busy_ns", "busy_percent", "idle_ns", "compute_ns",
    "exposed_copy_ns", "exposed_communication_ns", "kernels", "copies",
)  # fmt: skip
_GAP_COLUMNS = (
    "run_id", "rank", "device", "start_ns", "idle_ns", "host_wait_ns", "host_call", "next",
    "previous", "host_range",
)  # fmt: skip

MODULE = Module(
    "timeline",
    needs=("spans", "operators"),
    sql=[
        f"analysis/timeline/{name}"
        for name in ("statistics", "devices", "launches", "operators", "steps")
    ],
)
REPORTS = (
    Report("span-stats", span_stats, (_ROWS, _KIND, _FILTER), headings=("kind", "run_id")),
    Report("gpu-timeline", gpu_timeline, brief=_TIMELINE_COLUMNS),
    Report("idle-gaps", idle_gaps, (_LIMIT,), brief=_GAP_COLUMNS),
    Report("launch-latency", launch_latency, (_FILTER,), headings=("call",)),
    Report("range-times", range_times, (_FILTER,)),
    Report("peak-memory", peak_memory),
    Report("operators", operators, (_BY_SHAPE, _ALL, _FILTER)),
    Report("steps", steps, headings=("run_id", "device")),
    Report("ranks", ranks),
)
