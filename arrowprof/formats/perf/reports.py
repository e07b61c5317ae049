"""`report perf-tracepoint`. Each event has columns of its own, which no view can have."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from arrowprof.core.errors import QueryError, UsageError, choices_hint
from arrowprof.core.quoting import identifier, literal
from arrowprof.formats.base import Report

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

# A field's kind and sign may differ from one kernel to another.
_FIELDS = """
    SELECT field, list(DISTINCT kind ORDER BY kind),
           CASE WHEN bool_and(is_signed) THEN 'BIGINT' WHEN bool_or(is_signed) THEN 'HUGEINT'
               ELSE 'UBIGINT' END
    FROM perf_tracepoint_fields JOIN perf_events USING (source_id, event_index)
    WHERE event = $event
    GROUP BY field
    ORDER BY min(byte_offset), field"""


def tracepoint(connection: Connection, event: str | None) -> DuckDBPyRelation:
    """The samples of a perf tracepoint or probe, with a column for each of its fields.

    \b
    Example:
      arrowprof report perf-tracepoint --event sched:sched_switch
    """
    event = _chosen_event(connection, event)
    fields = ", ".join(_column(*field) for field in connection.fetch(_FIELDS, event=event))
    return connection.compute(
        f"""SELECT source_id, time_ns AS sample_time_ns, cpu AS sample_cpu, pid AS sample_pid,
                   tid AS sample_tid, {fields}
            FROM perf_tracepoints WHERE event = $event
            ORDER BY source_id, sample_time_ns, record_index""",
        event=event,
    )


def _chosen_event(connection: Connection, event: str | None) -> str:
    query = """SELECT DISTINCT event FROM perf_events
               SEMI JOIN perf_tracepoint_fields USING (source_id, event_index) ORDER BY event"""
    known: list[str] = [name for (name,) in connection.fetch(query)]
    if not known:
        raise QueryError("no recording has a tracepoint or a probe")
    if event is None and len(known) > 1:
        raise UsageError(f"choose a tracepoint with --event. There are: {', '.join(known)}.")
    if event is not None and event not in known:
        raise UsageError(f"no recording has the tracepoint {event!r}.{choices_hint(event, known)}")
    return event or known[0]


def _column(field: str, kinds: list[str], integer_type: str) -> str:
    key = literal(field)
    by_kind = {
        "string": f"strings[{key}]",
        "number": f"numbers[{key}]::{integer_type}",
        "array": f"arrays[{key}]::{integer_type}[]",
    }
    values = [by_kind[kind] for kind in kinds]
    if len(values) > 1:
        values = [f"{value}::VARCHAR" for value in values]
    return f"coalesce({', '.join(values)}) AS {identifier(field)}"


_EVENT = click.Option(["--event"], metavar="NAME", help="The tracepoint, if there are several.")
REPORTS = (Report("perf-tracepoint", tracepoint, (_EVENT,)),)
