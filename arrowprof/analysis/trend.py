"""`trend`: one symbol along a label."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from arrowprof.analysis.selection import require_label_key, require_metrics
from arrowprof.core.options import Texts, as_list
from arrowprof.lake.completeness import warn_of_incomplete_inputs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)


def trend(
    connection: Connection,
    symbol: str,
    along: str,
    *,
    metrics: Texts = (),
    sort_labels: bool = False,
) -> DuckDBPyRelation:
    """The figures of the symbols that match a glob, at each value of the label `along`."""
    require_label_key(connection, along)
    metrics = as_list(metrics)
    rows = connection.compute(
        "FROM trend($symbol, $along, metrics := $metrics, sort_labels := $sort_labels)",
        symbol=symbol,
        along=along,
        metrics=metrics or ["*"],
        sort_labels=sort_labels,
    )
    warn_of_incomplete_inputs(connection)
    if not len(rows):
        require_metrics(connection, metrics, "run_figures")
        log.warning(
            "no rows: in the runs with a %r label, no symbol's whole name matches %r", along, symbol
        )
    return rows
