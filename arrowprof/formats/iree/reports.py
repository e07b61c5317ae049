"""The reports of `iree-profile`: their help, their options, and the columns that fit a screen."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import click

from arrowprof.formats.base import Report, Screen
from arrowprof.formats.iree import listings
from arrowprof.formats.iree.listings import Listing, list_rows
from arrowprof.lake.completeness import warn_of_findings

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection


def counter(connection: Connection, filter: str, id: int) -> DuckDBPyRelation:
    """IREE hardware counters, per counter and function.

    The glob is tried on the function, the counter set, the block and the counter. The id is tried
    on the sample, its dispatch, its submission and its command buffer.

    \b
    Example:
      arrowprof report iree-counter --filter 'SQ_*'
    """
    warn_of_findings(connection, "_iree_unusable_samples")
    return list_rows(connection, listings.COUNTER, filter, id)


def dispatch(connection: Connection, filter: str, id: int) -> DuckDBPyRelation:
    """IREE kernel times on a device, per function.

    The glob is tried on the function, and the id on the event.

    \b
    Example:
      arrowprof report iree-dispatch --filter '*matmul*'
    """
    return list_rows(connection, listings.DISPATCH, filter, id)


def host_dispatch(connection: Connection, filter: str, id: int) -> DuckDBPyRelation:
    """IREE kernel times on the CPU, per function.

    The glob is tried on the function, and the id on the event.

    \b
    Example:
      arrowprof report iree-host-dispatch --select branch=main
    """
    return list_rows(connection, listings.HOST_DISPATCH, filter, id)


def summary(connection: Connection, rows: str) -> DuckDBPyRelation:
    """What each IREE capture holds, and what it lost.

    With --rows device: each device's clock, and the totals of its dispatches.

    \b
    Example:
      arrowprof report iree-summary --rows device
    """
    return list_rows(connection, listings.SUMMARY[rows])


def executable(connection: Connection, rows: str, filter: str, id: int) -> DuckDBPyRelation:
    """IREE executables, their functions, and the time spent in each.

    The glob is tried on the function, and the id on the executable.

    \b
    Example:
      arrowprof report iree-executable --rows host-dispatch --id 1
    """
    return list_rows(connection, listings.EXECUTABLE[rows], filter, id)


def command(connection: Connection, rows: str, filter: str, id: int) -> DuckDBPyRelation:
    """IREE command buffers: their operations, and each time that they ran.

    The glob is tried on the function and on an operation's type, and the id on the command buffer.

    \b
    Example:
      arrowprof report iree-command --rows execution --filter '*matmul*'
    """
    return list_rows(connection, listings.COMMAND[rows], filter, id)


def queue(connection: Connection, rows: str, filter: str, id: int) -> DuckDBPyRelation:
    """What was submitted to IREE's queues, and how long it took.

    The glob is tried on an event's type or, for --rows submission, on the function. The id is tried
    on the submission.

    \b
    Example:
      arrowprof report iree-queue --rows device-event --filter execute
    """
    return list_rows(connection, listings.QUEUE[rows], filter, id)


def memory(connection: Connection, rows: str, filter: str, id: int) -> DuckDBPyRelation:
    """IREE memory at its peak and at the end, per device, pool or allocation.

    The glob is tried on an event's type, and the id on the event and its allocation. Balances are
    of the events that pass. The kinds overlap, so they are not to be added up.

    \b
    Example:
      arrowprof report iree-memory --rows pool
    """
    return list_rows(connection, listings.MEMORY[rows], filter, id)


def statistics(connection: Connection, rows: str) -> DuckDBPyRelation:
    """IREE event totals per function, command buffer, operation and type.

    An event counts in several row types, so add up rows of one row_type only.

    \b
    Example:
      arrowprof report iree-statistics --format csv
    """
    return list_rows(connection, listings.STATISTICS[rows])


def _rows(choices: Mapping[str, Listing]) -> click.Option:
    return click.Option(
        ["--rows"],
        type=click.Choice(tuple(choices), case_sensitive=False),
        default=next(iter(choices)),
        show_default=True,
        help="What a row is.",
    )


_FILTERS = (
    click.Option(
        ["--filter"],
        metavar="GLOB",
        default="*",
        help="Keep to whole names that match: * is any run of bytes, ? is one. Case matters.",
    ),
    click.Option(
        ["--id"],
        type=click.IntRange(max=2**64 - 1),
        metavar="N",
        default=-1,
        help="Keep to this id.",
    ),
)
_TIMES = ("key", "count", "total_ns", "avg_ns", "min_ns", "max_ns")
_SPANS = ("dispatches", "span_ns", "total_dispatch_ns", "total_dispatch_ticks")
_MATCHED = ("matched_dispatches", "matched_host_dispatches")
_PLACE = ("source_id", "physical_device_ordinal")


def _on_screen(rows: DuckDBPyRelation) -> Screen:
    """An event's `host_time_ns` is when it happened, and would be rounded as a duration is."""
    has_time = "host_time_ns" in rows.columns
    return Screen(rows.project("* RENAME (host_time_ns AS at_ns)") if has_time else rows)


_report = partial(Report, headings=_PLACE, on_screen=_on_screen)
REPORTS = (
    _report(
        "iree-counter",
        counter,
        _FILTERS,
        brief=("counter", "samples", "sum", "avg", "min", "max"),
        headings=("key", *_PLACE, "queue_ordinal", "command_buffer_id"),
    ),
    _report("iree-dispatch", dispatch, _FILTERS, brief=(*_TIMES, "total_ticks")),
    _report("iree-host-dispatch", host_dispatch, _FILTERS, brief=_TIMES),
    _report(
        "iree-summary",
        summary,
        (_rows(listings.SUMMARY),),
        headings=(),
        brief=(
            *_PLACE,
            "dispatch_event_records",
            "host_execution_event_records",
            "queue_event_records",
            "memory_event_records",
            "counter_sample_records",
            "dropped_records",
            "queues",
            "ns_per_tick",
            "dispatches",
            "invalid_dispatches",
            "total_dispatch_ns",
        ),
    ),
    _report(
        "iree-executable",
        executable,
        (_rows(listings.EXECUTABLE), *_FILTERS),
        brief=(
            "executable_id",
            "function_ordinal",
            "key",
            "binding_count",
            "workgroup_size",
            "function_count",
            "code_object_hash",
            "dispatches",
            "total_ns",
            "total_ticks",
            "min_ns",
            "max_ns",
            "executables",
            "functions",
            *_MATCHED,
        ),
    ),
    _report(
        "iree-command",
        command,
        (_rows(listings.COMMAND), *_FILTERS),
        brief=(
            "command_buffer_id",
            "command_index",
            "op",
            "key",
            "workgroup_count",
            "length",
            "mode",
            "command_categories",
            "queue_affinity",
            "submission_id",
            *_SPANS,
            "command_buffers",
            "executions",
            "host_executions",
            "matched_command_operations",
            *_MATCHED,
        ),
    ),
    _report(
        "iree-queue",
        queue,
        (_rows(listings.QUEUE), *_FILTERS),
        brief=(
            "queue_ordinal",
            "submission_id",
            "op",
            "at_ns",
            "payload_length",
            "duration_ticks",
            "duration_ns",
            *_SPANS,
            "queues",
            "queue_events",
            "queue_device_events",
            "host_execution_events",
            "submissions",
            "dropped_records",
        ),
    ),
    _report(
        "iree-memory",
        memory,
        (_rows(listings.MEMORY), *_FILTERS),
        brief=(
            "kind",
            "event_type",
            "pool_id",
            "allocation_id",
            "at_ns",
            "length",
            "duration_ns",
            "high_water_bytes",
            "current_bytes",
            "total_open_count",
            "partial_close_count",
            "lifecycle_high_water_bytes",
            "lifecycle_current_bytes",
            "slab_high_water_bytes",
            "pool_reserved_high_water_bytes",
            "queue_inflight_high_water_bytes",
            "buffer_high_water_bytes",
            "matched_events",
            "dropped_records",
            "pools",
            "allocation_lifecycles",
            "open_allocation_lifecycles",
        ),
    ),
    _report(
        "iree-statistics",
        statistics,
        (_rows(listings.STATISTICS),),
        brief=(
            "event_name",
            "command_buffer_id",
            "command_index",
            "function_name",
            "sample_count",
            "total_duration_ns",
            "payload_bytes",
            "row_count",
            "dropped_record_count",
        ),
        headings=("row_type", *_PLACE),
    ),
)
