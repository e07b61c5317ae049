"""`top`: the costliest symbols of each metric."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from arrowprof.analysis.selection import require_label_key, require_metrics
from arrowprof.core.errors import UsageError
from arrowprof.core.options import Texts, as_list
from arrowprof.lake.completeness import warn_of_incomplete_inputs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)


def top(
    connection: Connection,
    *,
    by: str | None = None,
    metrics: Texts = (),
    filter: str = "*",
    limit: int = 10,
) -> DuckDBPyRelation:
    """The costliest symbols of each metric, and of each value of the label `by`.

    A `limit` of 0 is none. Ranks and percentages are among all symbols.
    """
    if limit < 0:
        raise UsageError("--limit takes a number of symbols, or 0 for all")
    require_label_key(connection, by)
    metrics = as_list(metrics)
    ranked = connection.compute("FROM top($by)", by=by)
    require_metrics(connection, metrics, ranked.alias)
    warn_of_incomplete_inputs(connection)
    rows = connection.compute(
        f"""FROM {ranked.alias} WHERE _matches_any(metric, $metrics) AND matches_glob(symbol, $glob)
            QUALIFY $limit = 0
                OR row_number() OVER (PARTITION BY label, metric, unit ORDER BY rank) <= $limit
            ORDER BY label, metric, unit, rank""",
        metrics=metrics or ["*"],
        glob=filter,
        limit=limit,
    )
    if not len(ranked):
        log.warning("no rows: no source has samples, counts or timed dispatches")
    elif not len(rows):
        log.warning("no rows: no symbol's whole name matches --filter %r", filter)
    return rows
