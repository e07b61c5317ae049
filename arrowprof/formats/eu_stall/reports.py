"""The EU stall reports. The rows come from SQL; here is what is said beside them."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from arrowprof.core.errors import UsageError, did_you_mean
from arrowprof.core.quoting import literal
from arrowprof.formats.base import Report
from arrowprof.formats.eu_stall.generations import COUNTERS, COUNTERS_BY_LOWER_CASE, GROUP
from arrowprof.lake.completeness import warn_of_findings, warn_of_incomplete_inputs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

_RAW_WITH_PS_DEP = "FROM eu_stall_streams WHERE generation <> 'xe-hpc'"
_CSV_WITH_PS_DEP = "FROM eu_stall_csv_rows WHERE PSDepStall IS NOT NULL"


def calculate(
    connection: Connection, metrics: tuple[str, ...], scope: str, time_window: str | None
) -> DuckDBPyRelation:
    """Intel EU stalls per IP, as Level Zero calculates them from raw reports.

    Rows ascend by IP, which is in units of 8 bytes. Metrics come out once each, in the order of
    the hardware's group.

    \b
    Example:
      arrowprof report eu-stall --scope device --metrics SbidStall,Active
    """
    _refuse_time(time_window)
    only_xe_hpc = _has_rows(connection, "FROM eu_stall_streams") and not _has_rows(
        connection, _RAW_WITH_PS_DEP
    )
    counters = _select(metrics, has_ps_dep=not only_xe_hpc)
    # The arguments decide the columns, which DuckDB settles before it binds any parameter.
    arguments = f"[{', '.join(map(literal, ('IP', *counters)))}], {literal(scope)}"
    rows = _compute(connection, f"FROM eu_stall_calculate({arguments})")
    if _has_rows(connection, "FROM eu_stall_csv_rows"):
        log.warning(
            "%sunitrace's CSV files have no IPs or tiles, and are left out; "
            "see `arrowprof report eu-stall-kernels`",
            "" if len(rows) else "no rows: ",
        )
    return rows


def kernels(
    connection: Connection, metrics: tuple[str, ...], time_window: str | None
) -> DuckDBPyRelation:
    """Intel EU stalls per kernel and byte offset, as unitrace lists them.

    Samples that are in no kernel are kept: their kernel is NULL, and their offset is the address.

    \b
    Example:
      arrowprof report eu-stall-kernels -o stalls.csv
    """
    _refuse_time(time_window)
    has_ps_dep = _has_rows(connection, _RAW_WITH_PS_DEP) or _has_rows(connection, _CSV_WITH_PS_DEP)
    counters = _select(metrics, has_ps_dep or not _has_sources(connection))
    columns = ", ".join(("source_id", "device", "kernel", 'kernel_offset AS "offset"', *counters))
    order = "source_id, csv_line, address"
    return _compute(connection, f"SELECT {columns} FROM eu_stall_instructions ORDER BY {order}")


def summary(
    connection: Connection, rows: str, filter: str, limit: int, time_window: str | None
) -> DuckDBPyRelation:
    """Where an Intel GPU stalls most, with the stall share and the leading reason.

    \b
    Example:
      arrowprof report eu-stall-summary --rows instruction --filter 'gemm*' --limit 10
    """
    _refuse_time(time_window)
    query = f"FROM _eu_stall_worst_{rows}s({literal(filter)}, {limit})"
    worst = _compute(connection, query, filter)
    if len(worst.aggregate("count(*) AS shown", "source_id").filter(f"shown = {limit}")):
        log.info("Each source's rows stop at --limit %d.", limit)
    return worst


def _refuse_time(time_window: str | None) -> None:
    if time_window is not None:
        raise UsageError(
            "EU stall samples have no timestamps, so they cannot be filtered by time. "
            "Capture each interval to a file of its own, label it, and use --select."
        )


def _select(metrics: tuple[str, ...], has_ps_dep: bool) -> list[str]:
    """The counters that the lists of names ask for, in the group's order."""
    counters = [name for name in COUNTERS if has_ps_dep or name != "PSDepStall"]
    choices = {key: [name] for key, name in COUNTERS_BY_LOWER_CASE.items() if name in counters}
    choices |= {"ip": [], GROUP.lower(): counters}
    names = [name for names in metrics for name in names.replace(",", " ").split()]
    valid = f"The metrics are IP, {', '.join(counters)}; {GROUP} selects them all."
    if not names:
        raise UsageError(f"--metrics names no metric. {valid}")
    for name in names:
        if name.lower() in choices:
            continue
        if name.lower() in COUNTERS_BY_LOWER_CASE:
            raise UsageError(f"Xe-HPC has no metric {name!r}. {valid}")
        raise UsageError(f"there is no metric {name!r}.{did_you_mean(name, counters)} {valid}")
    selected = {counter for name in names for counter in choices[name.lower()]}
    return [name for name in counters if name in selected]


def _compute(connection: Connection, query: str, filter: str = "*") -> DuckDBPyRelation:
    warn_of_incomplete_inputs(connection, "eu_stall")
    warn_of_findings(connection, "_eu_stall_caveats")
    rows = connection.compute(query)
    if len(rows):
        return rows
    if not _has_sources(connection):
        log.warning("no rows: there are no Intel EU stall sources")
    elif filter != "*":
        log.warning("no rows: no kernel with samples matches %r", filter)
    elif not _has_rows(connection, "FROM eu_stall_csv_rows"):  # Or the report says why.
        log.warning("no rows: the Intel EU stall sources have no samples")
    return rows


def _has_sources(connection: Connection) -> bool:
    return _has_rows(connection, "FROM sources WHERE format = 'eu_stall'")


def _has_rows(connection: Connection, query: str) -> bool:
    return bool(connection.fetch(f"SELECT 1 {query} LIMIT 1"))


_METRICS = click.Option(
    ["--metrics"],
    metavar="A,B",
    multiple=True,
    default=(GROUP,),
    help=f"Keep to these metrics. Default: the whole group, {GROUP}.",
)
_TIME_WINDOW = click.Option(
    ["--time-window", "--since", "--until"],
    metavar="TIME",
    help="Refused, as the samples have no time.",
)
_SCOPE = click.Option(
    ["--scope"],
    type=click.Choice(("tile", "device"), case_sensitive=False),
    default="tile",
    show_default=True,
    help="Sum per tile, or over the whole device.",
)
_ROWS = click.Option(
    ["--rows"],
    type=click.Choice(("kernel", "instruction"), case_sensitive=False),
    default="kernel",
    show_default=True,
    help="What a row is.",
)
_FILTER = click.Option(
    ["--filter"], metavar="GLOB", default="*", help="Keep to the kernels whose name matches."
)
_LIMIT = click.Option(
    ["--limit"],
    type=click.IntRange(0, 2**63 - 1),
    metavar="N",
    default=20,
    show_default=True,
    help="Rows per source; 0 for all.",
)

REPORTS = (
    Report(
        "eu-stall",
        calculate,
        (_METRICS, _SCOPE, _TIME_WINDOW),
        headings=("source_id", "sub_device"),
    ),
    Report(
        "eu-stall-kernels",
        kernels,
        (_METRICS, _TIME_WINDOW),
        headings=("kernel", "source_id", "device"),
    ),
    Report(
        "eu-stall-summary",
        summary,
        (_ROWS, _FILTER, _LIMIT, _TIME_WINDOW),
        brief=(
            *("kernel", "offset_hex", "samples", "stall_share", "leading_reason"),
            *("leading_share", "instruction", "source_location"),
        ),
        headings=("source_id", "device"),
    ),
)
