"""Saying, beside an answer, what it may be missing."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from arrowprof.core.errors import QueryError
from arrowprof.core.text import examples_of

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

EXAMPLES = 3


def warn_of_incomplete_inputs(connection: Connection, format: str) -> None:
    if problem := _incomplete_inputs(connection, format):
        log.warning("%s", problem)


def require_complete_inputs(connection: Connection, format: str, allow_incomplete: bool) -> None:
    """A compiler trusts its profile, so one is not made over a gap unless the user says so."""
    if allow_incomplete:
        warn_of_incomplete_inputs(connection, format)
    elif problem := _incomplete_inputs(connection, format):
        raise QueryError(
            f"{problem}. Mend or `arrowprof forget` them, or export with --allow-incomplete."
        )


def warn_of_findings(connection: Connection, view: str) -> None:
    """Log the first few rows of a view that has the columns of `_query_diagnostics`."""
    findings = connection.fetch(
        f"""SELECT source_id, message, count(*) OVER () FROM {view}
            ORDER BY source_id, byte_offset, message LIMIT {EXAMPLES}"""
    )
    for source_id, message, _ in findings:
        log.warning("source %d: %s", source_id, message)
    if findings and (more := findings[0][2] - len(findings)):
        log.warning("and %d more like that; see the diagnostics view", more)


def _incomplete_inputs(connection: Connection, format: str) -> str | None:
    inputs = connection.fetch(
        f"""SELECT path || ' (' || state || ')', count(*) OVER () FROM (
                SELECT path, format, 'failed' AS state FROM failures
                -- What could not be opened or unpacked may be of any format.
                WHERE code <> 'unknown_format'
                UNION ALL
                SELECT path, format, 'cut short' FROM sources WHERE status = 'partial')
            WHERE coalesce(format, $format) = $format ORDER BY path LIMIT {EXAMPLES}""",
        format=format,
    )
    return examples_of(inputs, f"incomplete {format} input") if inputs else None
