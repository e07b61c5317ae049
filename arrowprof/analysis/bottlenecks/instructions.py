"""`report instruction-costs`."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from arrowprof.lake.completeness import warn_of_incomplete_inputs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

KEYS = {
    "instruction": 'kernel, "offset", instruction, file, line',
    "line": "kernel, file, line",
    "kernel": "kernel",
}

# Shares are of all the run's samples, so the filter comes after them.
_HOTTEST = """
WITH reasons AS (
    SELECT run_id, {keys}, unit, reason, sum(samples) AS samples, sum(stalled) AS stalls
    FROM _located_instruction_samples JOIN sources USING (source_id)
    GROUP BY ALL
),
costs AS (
    SELECT run_id, {keys}, unit, sum(samples) AS samples, sum(stalls) AS stalled,
           arg_min(reason, (-stalls, reason)) FILTER (stalls > 0) AS reason,
           max(stalls) FILTER (stalls > 0 AND reason IS NOT NULL) AS most
    FROM reasons
    GROUP BY ALL
),
shares AS (
    SELECT run_id, {keys}, samples, unit,
           100 * samples / sum(samples) OVER (PARTITION BY run_id, unit) AS percent,
           stalled, reason, 100 * most / stalled AS reason_percent
    FROM costs
    WHERE coalesce(samples, stalled) > 0
)
FROM shares
WHERE matches_glob(coalesce(kernel, ''), $filter)
QUALIFY $limit = 0 OR row_number() OVER (
    PARTITION BY run_id, unit ORDER BY coalesce(samples, stalled) DESC, {keys}) <= $limit
ORDER BY run_id, unit, coalesce(samples, stalled) DESC, {keys}"""


def instruction_costs(
    connection: Connection, filter: str, rows: str, limit: int
) -> DuckDBPyRelation:
    """The hottest GPU instructions or source lines of each run, and what they wait for most.

    It reads Intel's EU stalls, and AMD's PC samples and thread traces. percent is of the run's
    samples, and reason_percent of the row's stalls.

    \b
    Example:
      arrowprof report instruction-costs --rows line --filter 'gemm*'
    """
    warn_of_incomplete_inputs(connection)
    hottest = connection.compute(_HOTTEST.format(keys=KEYS[rows]), filter=filter, limit=limit)
    if not len(hottest):
        log.warning("no rows: %s", _why_empty(connection, filter))
    elif rows == "line" and not len(hottest.filter("line IS NOT NULL")):
        log.warning("these instructions have no lines. Compile the kernels with -g")
    if len(hottest.aggregate("count(*) AS shown", "run_id, unit").filter(f"shown = {limit}")):
        log.info("Each run's rows stop at --limit %d.", limit)
    return hottest


def _why_empty(connection: Connection, filter: str) -> str:
    if filter != "*" and connection.fetch("SELECT 1 FROM instruction_samples LIMIT 1"):
        return f"no sampled kernel's whole name matches --filter {filter!r}"
    return "no source has samples of GPU instructions, or a summary of their trace"
