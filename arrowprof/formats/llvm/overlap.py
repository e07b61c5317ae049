"""`report overlap`: how stale one merged profile is, beside another."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from arrowprof.core.errors import QueryError
from arrowprof.core.text import MOST_LISTED
from arrowprof.formats.base import Report
from arrowprof.formats.llvm.merge import keep, merge
from arrowprof.formats.llvm.sides import ALLOW_INCOMPLETE, SIDES, side_sources
from arrowprof.formats.llvm.signatures import Variant

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

_COMPARED = ("functions", "counters", "values")
_BLAMED = """FROM _llvm_blamed_functions('overlap_by_function')
             ORDER BY discarded_percent DESC, lost_overlap_percent DESC, name, status"""


def overlap(
    connection: Connection,
    base: Sequence[str],
    head: Sequence[str],
    rows: str,
    fail_below: float | None,
    fail_above: float | None,
    allow_incomplete: bool,
) -> DuckDBPyRelation:
    """How stale an LLVM profile is: its overlap with later runs, and what a compiler would discard.

    \b
    Example:
      arrowprof report overlap --base release=1.4 --head branch=main --fail-below 80
    """
    flags = [
        _merge_side(connection, side, side_sources(connection, side, wanted, allow_incomplete))
        for side, wanted in (("base", base), ("head", head))
    ]
    mixed = "SELECT _llvm_mixture($differing::UBIGINT)"
    if mixture := connection.fetch(mixed, differing=int(flags[0] ^ flags[1]))[0][0]:
        raise QueryError(f"{mixture} cannot be compared, as their counters mean different things")
    for step in _COMPARED:
        keep(connection, f"overlap_{step}", f"FROM base_{step} UNION ALL FROM head_{step}")
    is_context_sensitive = Variant.CONTEXT_SENSITIVE in flags[0] | flags[1]
    paired = f"FROM _llvm_paired_functions('overlap_functions', {is_context_sensitive})"
    keep(connection, "overlap_paired", paired)
    by_function = "FROM _llvm_function_overlap('overlap_paired', 'overlap_counters')"
    keep(connection, "overlap_by_function", by_function)
    keep(
        connection,
        "overlap_total",
        f"""SELECT *, (SELECT coalesce(list(function), []) FROM (
                          FROM ({_BLAMED} LIMIT {MOST_LISTED}) WHERE lost_overlap_percent > 0))
                      AS most_to_blame,
                   coalesce(overlap_percent < $below::DOUBLE, false)
                       OR coalesce(discarded_percent > $above::DOUBLE, false) AS fails_gate
            FROM _llvm_overlap('overlap_by_function', 'overlap_paired', 'overlap_values')""",
        below=fail_below,
        above=fail_above,
    )
    ((shared, discarded, fails_gate),) = connection.fetch(
        "SELECT overlap_percent, discarded_percent, fails_gate FROM overlap_total"
    )
    if fails_gate:
        message = "The gate fails: the overlap is %g%%, and %g%% of the counts would be discarded."
        log.info(message, shared, discarded)
    if rows == "function":
        return connection.compute(f"SELECT *, {fails_gate} AS fails_gate FROM ({_BLAMED})")
    return connection.compute("FROM overlap_total")


def _merge_side(connection: Connection, side: str, source_ids: list[int]) -> Variant:
    connection.fetch("SET VARIABLE llvm_dedup = NULL")
    with connection.narrowed(source_ids):
        flags = merge(connection, sparse=False)
    if not connection.fetch("FROM merge_counters LIMIT 1"):
        raise QueryError(f"--{side}: all counts are 0, so there is nothing to compare")
    for step in _COMPARED:
        rows = f"SELECT {side == 'head'} AS is_head, * FROM merge_{step}"
        keep(connection, f"{side}_{step}", rows)
    return flags


def _threshold(flag: str, help: str) -> click.Option:
    return click.Option([flag], type=click.FloatRange(0, 100), metavar="PERCENT", help=help)


ROWS = click.Option(
    ["--rows"],
    type=click.Choice(["total", "function"]),
    default="total",
    show_default=True,
    help="One row in all, or one for each function that ran, the most to blame first.",
)
REPORT = Report(
    "overlap",
    overlap,
    (
        *SIDES,
        ROWS,
        _threshold("--fail-below", "Exit with status 3 if overlap_percent is below this."),
        _threshold("--fail-above", "Exit with status 3 if discarded_percent is above this."),
        ALLOW_INCOMPLETE,
    ),
    brief=(
        *("function", "status", "overlap_percent", "discarded_percent", "lost_overlap_percent"),
        *("base_percent", "head_percent", "changed_functions", "most_to_blame"),
    ),
)
