"""`derive --save`: results into the lake, in place of what their sources had under those names."""

from __future__ import annotations

import json
import logging
from collections import defaultdict
from itertools import chain
from typing import TYPE_CHECKING

import polars as pl

from arrowprof.analysis.metrics.evaluation import Results
from arrowprof.analysis.metrics.formula import Formula
from arrowprof.analysis.metrics.printing import spell
from arrowprof.analysis.metrics.tables import DERIVED_FORMULAS, DERIVED_VALUES, STORED
from arrowprof.core.text import counted
from arrowprof.lake.tables import SOURCES

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

BATCH_ROWS = 500_000

# Earlier values may be under any of these, if another source of the run came first then.
_PASSES = "SELECT first_source_id, list(DISTINCT source_id) FROM _derive_rows GROUP BY ALL"


def save_results(connection: Connection, results: Results) -> None:
    described = pl.DataFrame(map(_describe, results.formulas), infer_schema_length=None)
    described = described.cast(pl.String).with_row_index("formula_index")
    passes = dict(connection.fetch(_PASSES))
    with connection.amend() as change:
        # A source may have been forgotten since it was read.
        ids = results.values["source_id"].unique().to_list()
        live = [source[0] for source in change.read(SOURCES, source_id=ids)]
        values = results.values.drop("kernel").filter(pl.col("source_id").is_in(live))
        values = values.with_columns(described["metric"].gather(values["formula_index"]))
        formulas = values.select("source_id", "formula_index").unique(maintain_order=True)
        formulas = formulas.join(described, "formula_index", maintain_order="left")
        metrics_by_sources = defaultdict(list)
        for metric, firsts in formulas.group_by("metric").agg("source_id").iter_rows():
            sources = frozenset(chain.from_iterable(passes[first] for first in firsts))
            metrics_by_sources[sources].append(metric)
        for sources, metrics in metrics_by_sources.items():
            for table in STORED:
                change.delete(table, source_id=sources, metric=metrics)
        for table, rows in ((DERIVED_VALUES, values), (DERIVED_FORMULAS, formulas)):
            for batch in rows.iter_slices(BATCH_ROWS):
                change.writer.write_arrow(table, batch.to_arrow())
    log.info("Saved %s in derived_metrics.", counted(len(values), "value"))


def _describe(formula: Formula) -> dict[str, str | None]:
    definition = formula.scope.definition(formula.metric)
    return {
        "metric": formula.metric,
        "basis": formula.basis,
        "arch": formula.scope.arch,
        "formula": definition.expression if definition else None,
        "expanded": spell(formula.operand.tree),
        "constants": json.dumps(formula.constants),
        "origin": definition.origin if definition else None,
    }
