"""`report call-targets`."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from arrowprof.formats.base import Report

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)


def call_targets(connection: Connection, filter: str) -> DuckDBPyRelation:
    """What each call site calls, and how often, over all sources.

    \b
    Example:
      arrowprof report call-targets --filter 'main*'
    """
    rows = connection.compute(
        """FROM call_target_shares
           WHERE matches_glob(caller, $pattern) OR matches_glob(caller_demangled, $pattern)""",
        pattern=filter,
    )
    if not len(rows):
        if connection.fetch("SELECT 1 FROM call_targets LIMIT 1"):
            log.warning("no rows: no caller's whole name matches --filter %r", filter)
        else:
            log.warning(
                "no rows: call targets come from instrumented profiles with value data, and from "
                "sampled ones with call stacks, or with branch stacks and their binaries"
            )
    return rows


CALL_TARGETS_REPORT = Report(
    "call-targets",
    call_targets,
    (click.Option(["--filter"], metavar="GLOB", default="*", help="Keep to these callers."),),
    brief=("site", "target_demangled", "count", "share"),
    headings=("caller_demangled", "kind"),
)
