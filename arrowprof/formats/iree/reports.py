"""The reports of `iree-profile`. The rows come from sql/iree; here is what is said beside them."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from arrowprof.formats.base import Report
from arrowprof.health import warn_of_findings, warn_of_incomplete_inputs
from arrowprof.wording import counted

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)


def counter(connection: Connection, filter: str, id: int) -> DuckDBPyRelation:
    """IREE hardware counters, per counter and function.

    The glob is tried on the function, the counter set, the block and the counter. The id is tried
    on the sample, its dispatch, its submission and its command buffer.

    \b
    Example:
      arrowprof report iree-counter --filter 'SQ_*'
    """
    warn_of_findings(connection, "_iree_unusable_samples")
    absent = "there are no counter samples, which only IREE's amdgpu driver records"
    return _groups(connection, "iree_counter_groups", filter, id, "iree_counter_samples", absent)


def dispatch(connection: Connection, filter: str, id: int) -> DuckDBPyRelation:
    """IREE kernel times on a device, per function.

    The glob is tried on the function, and the id on the event.

    \b
    Example:
      arrowprof report iree-dispatch --filter '*matmul*'
    """
    absent = "there are no device dispatches; capture with --device_profiling_mode=dispatch-events"
    if _has_rows(connection, "iree_host_dispatches"):
        absent = (
            "there are no device dispatches. A CPU capture has host dispatches instead: "
            "see `arrowprof report iree-host-dispatch`"
        )
    return _groups(connection, "iree_dispatch_groups", filter, id, "iree_dispatch_events", absent)


def host_dispatch(connection: Connection, filter: str, id: int) -> DuckDBPyRelation:
    """IREE kernel times on the CPU, per function.

    The glob is tried on the function, and the id on the event.

    \b
    Example:
      arrowprof report iree-host-dispatch --select branch=main
    """
    absent = "there are no host dispatches; capture with --device_profiling_mode=host-execution"
    if _has_rows(connection, "iree_dispatch_events"):
        absent = (
            "there are no host dispatches. A GPU capture has device dispatches instead: "
            "see `arrowprof report iree-dispatch`"
        )
    return _groups(
        connection, "iree_host_dispatch_groups", filter, id, "iree_host_dispatches", absent
    )


def _groups(
    connection: Connection, macro: str, pattern: str, id: int, events: str, absent: str
) -> DuckDBPyRelation:
    """The macro's rows. If there are none it says why: `absent`, if there are no `events`."""
    warn_of_incomplete_inputs(connection, "iree")
    warn_of_findings(connection, "_iree_lost_events")
    rows = connection.compute(
        f"FROM {macro}(pattern := $pattern, id := $id)", pattern=pattern, id=id
    )
    if len(rows):
        return rows
    if not _has_rows(connection, "iree_file_headers"):
        log.warning("no rows: there are no IREE sources")
    elif not _has_rows(connection, events):
        log.warning("no rows: %s", absent)
    elif connection.fetch("SELECT _iree_glob_is_refused($pattern)", pattern=pattern) == [(True,)]:
        log.warning("no rows: as in iree-profile, a glob with over 16 wildcards matches nothing")
    else:
        ((count,),) = connection.fetch(f"SELECT count(*) FROM {events}")
        log.warning(
            "no rows: of %s, none matches --filter %r%s. The glob must match a whole name.",
            counted(count, "record"),
            pattern,
            f" and --id {id}" if id >= 0 else "",
        )
    return rows


def _has_rows(connection: Connection, relation: str) -> bool:
    return bool(connection.fetch(f"SELECT 1 FROM {relation} LIMIT 1"))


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
_TIMES = ("source_id", "physical_device_ordinal", "key", "count", "min_ns", "max_ns", "total_ns")

REPORTS = (
    Report(
        "iree-counter",
        counter,
        _FILTERS,
        brief=(
            *("source_id", "physical_device_ordinal", "queue_ordinal", "command_buffer_id"),
            *("key", "counter", "samples", "min", "max", "sum"),
        ),
    ),
    Report("iree-dispatch", dispatch, _FILTERS, brief=(*_TIMES, "total_ticks")),
    Report("iree-host-dispatch", host_dispatch, _FILTERS, brief=_TIMES),
)
