"""Each type of row that `iree-profile` prints: its view, and why it may be empty."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.core.text import counted
from arrowprof.lake.completeness import warn_of_findings, warn_of_incomplete_inputs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

_OPTIONS = {"pattern": "--filter", "id": "--id"}


class Listing(NamedTuple):
    view: str
    records: str | None = None
    """The table or view that its rows are made from, if there is just one."""
    absent: str = "the captures hold no such records"
    """The message if `records` is empty."""
    alternative: tuple[str, str] | None = None
    """Other records and, if there are some, what to say instead."""
    parameters: tuple[str, ...] = ("pattern", "id")
    """The parameters of the view's macro. With none, there is no macro."""


def _needs(records: str, mode: str) -> str:
    return f"there are no {records}; capture with --device_profiling_mode={mode}"


def _on_device(view: str, instead: str) -> Listing:
    hint = f"there are no device dispatches. A CPU capture has host dispatches instead: {instead}"
    absent = _needs("device dispatches", "dispatch-events")
    return Listing(view, "iree_dispatch_events", absent, ("iree_host_dispatches", hint))


def _on_host(view: str, instead: str) -> Listing:
    hint = f"there are no host dispatches. A GPU capture has device dispatches instead: {instead}"
    absent = _needs("host dispatches", "host-execution")
    return Listing(view, "iree_host_dispatches", absent, ("iree_dispatch_events", hint))


def _of_memory(view: str) -> Listing:
    return Listing(view, "iree_memory_events", _needs("memory events", "memory-events"))


COUNTER = Listing(
    "iree_counter_groups",
    "iree_counter_samples",
    "there are no counter samples, which only IREE's amdgpu driver records",
)
DISPATCH = _on_device("iree_dispatch_groups", "see `arrowprof report iree-host-dispatch`")
HOST_DISPATCH = _on_host("iree_host_dispatch_groups", "see `arrowprof report iree-dispatch`")

_NO_EXECUTABLES = _needs("executables", "executable-metadata")
_NO_COMMANDS = _needs("command buffer records", "executable-metadata") + ", and not on local-sync"

# The choices of each report's --rows. The first is the default.
SUMMARY = {
    "summary": Listing("iree_summary", parameters=()),
    "device": Listing("iree_device_summary", parameters=()),
}
EXECUTABLE = {
    "function": Listing("iree_function_definitions", "iree_functions", _NO_EXECUTABLES),
    "executable": Listing(
        "iree_executable_definitions", "iree_executables", _NO_EXECUTABLES, parameters=("id",)
    ),
    "dispatch": _on_device("iree_function_times", "try --rows host-dispatch"),
    "host-dispatch": _on_host("iree_function_host_times", "try --rows dispatch"),
    "summary": Listing("iree_executable_summary"),
}
COMMAND = {
    "operation": Listing("iree_commands", "iree_command_operations", _NO_COMMANDS),
    "buffer": Listing(
        "iree_command_buffer_definitions", "iree_command_buffers", _NO_COMMANDS, parameters=("id",)
    ),
    "execution": _on_device("iree_command_executions", "try --rows host-execution"),
    "host-execution": _on_host("iree_command_host_executions", "try --rows execution"),
    "summary": Listing("iree_command_summary"),
}
QUEUE = {
    "event": Listing(
        "iree_queue_operations", "iree_queue_events", _needs("queue events", "queue-events")
    ),
    "device-event": Listing(
        "iree_queue_device_operations",
        "iree_queue_device_events",
        _needs("queue events timed on a device", "device-queue-events"),
    ),
    "host-execution": Listing(
        "iree_queue_host_operations",
        "iree_host_execution_events",
        _needs("host executions", "host-execution"),
    ),
    "submission": _on_device("iree_queue_submissions", "try --rows host-execution"),
    "queue": Listing("iree_queue_definitions", parameters=()),
    "summary": Listing("iree_queue_summary"),
}
MEMORY = {
    "usage": _of_memory("iree_memory_usage"),
    "device": _of_memory("iree_memory_devices"),
    "pool": _of_memory("iree_memory_pools"),
    "allocation": _of_memory("iree_memory_allocations"),
    "event": _of_memory("iree_memory_operations"),
    "summary": Listing("iree_memory_summary"),
}
STATISTICS = {
    "row": Listing("iree_statistics", absent="the captures hold no events", parameters=()),
    "summary": Listing("iree_statistics_summary", parameters=()),
}


def list_rows(
    connection: Connection, listing: Listing, pattern: str = "*", id: int = -1
) -> DuckDBPyRelation:
    """The listing's rows, with a warning of what they lack or of why there are none."""
    warn_of_incomplete_inputs(connection, "iree")
    warn_of_findings(connection, "_iree_warnings")
    given = {"pattern": pattern if pattern != "*" else None, "id": id if id >= 0 else None}
    filters = {name: value for name, value in given.items() if value is not None}
    for name in sorted(filters.keys() - listing.parameters):
        log.warning("as in iree-profile, %s does not apply to these rows", _OPTIONS[name])
        del filters[name]
    arguments = ", ".join(f"{name} := ${name}" for name in filters)
    query = f"FROM {listing.view}({arguments})" if filters else f"FROM {listing.view}"
    rows = connection.compute(query, **filters)
    if not len(rows):
        log.warning("no rows: %s", _why_empty(connection, listing, filters))
    return rows


def _why_empty(connection: Connection, listing: Listing, filters: Mapping[str, object]) -> str:
    if not _count(connection, "iree_file_headers"):
        return "there are no IREE sources"
    if not (count := _count(connection, listing.records or listing.view)):
        if listing.alternative and _count(connection, listing.alternative[0]):
            return listing.alternative[1]
        return listing.absent
    pattern = filters.get("pattern", "")
    if connection.fetch("SELECT _iree_glob_is_refused($pattern)", pattern=pattern) == [(True,)]:
        return "as in iree-profile, a glob with over 16 wildcards matches nothing"
    records = counted(count, "record")
    if not filters or not _count(connection, listing.view):
        return f"of {records} in {listing.records}, none is of the kind that these rows are about"
    wanted = " and ".join(f"{_OPTIONS[name]} {value!r}" for name, value in filters.items())
    advice = " The glob must match a whole name." if pattern else ""
    return f"of {records}, none matches {wanted}.{advice}"


def _count(connection: Connection, relation: str) -> int:
    ((count,),) = connection.fetch(f"SELECT count(*) FROM {relation}")
    return int(count)
