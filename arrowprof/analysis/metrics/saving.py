"""`derive --save`: results into the lake, in place of what their sources had under those names."""

from __future__ import annotations

import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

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


def save_values(connection: Connection, ways: Sequence[Formula], files: Sequence[Path]) -> None:
    """The files have the columns of `Evaluation.stacked`, and each fits in memory."""
    described = pl.DataFrame(map(_describe, ways), infer_schema_length=None)
    described = described.cast(pl.String).with_row_index("formula_index")
    parts = [pl.scan_parquet(file, glob=False).drop("kernel") for file in files]
    used = (part.select("source_id", "formula_index").unique(maintain_order=True) for part in parts)
    formulas = pl.concat(each.collect() for each in used).unique(maintain_order=True)
    passes, saved = dict(connection.fetch(_PASSES)), 0
    with connection.amend() as change:
        # A source may have been forgotten since it was read.
        ids = formulas["source_id"].unique().to_list()
        live = [source[0] for source in change.read(SOURCES, source_id=ids)]
        is_live = pl.col("source_id").is_in(live)
        formulas = formulas.filter(is_live).join(described, "formula_index", maintain_order="left")
        metrics_by_sources = defaultdict(list)
        for metric, firsts in formulas.group_by("metric").agg("source_id").iter_rows():
            sources = frozenset(chain.from_iterable(passes[first] for first in firsts))
            metrics_by_sources[sources].append(metric)
        for sources, metrics in metrics_by_sources.items():
            for table in STORED:
                change.delete(table, source_id=sources, metric=metrics)
        for part in parts:
            values = part.filter(is_live).collect()
            values = values.with_columns(described["metric"].gather(values["formula_index"]))
            saved += len(values)
            for batch in values.iter_slices(BATCH_ROWS):
                change.writer.write_arrow(DERIVED_VALUES, batch.to_arrow())
        for batch in formulas.iter_slices(BATCH_ROWS):
            change.writer.write_arrow(DERIVED_FORMULAS, batch.to_arrow())
    log.info("Saved %s in derived_metrics.", counted(saved, "value"))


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
