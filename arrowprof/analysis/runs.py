"""`runs`: what was measured, and when."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from arrowprof.core.text import counted

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)


def runs(connection: Connection) -> DuckDBPyRelation:
    """A row per run, in order of time, with its formats, labels and status."""
    rows = connection.compute("FROM runs ORDER BY recorded_at, run_id")
    [(failures,)] = connection.fetch("SELECT count(*) FROM failures")
    failed = f"{counted(failures, 'input')} failed; the table failures says why"
    if not len(rows):
        reason = failed if failures else "the lake is empty; `arrowprof ingest` adds profiles"
        log.warning("no rows: %s", reason)
    elif failures:
        log.warning("besides these runs, %s", failed)
    return rows
