"""`derive`: the values of metrics, and all that must be said beside them."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl
import pyarrow.parquet as pq

from arrowprof.analysis.metrics.evaluation import Evaluation
from arrowprof.analysis.metrics.layouts import Layout, spell_sources
from arrowprof.analysis.metrics.missing import with_approximate_hint
from arrowprof.analysis.metrics.operands import Fault, Vector
from arrowprof.analysis.metrics.planning import Plan, make_plans
from arrowprof.analysis.metrics.request import Request
from arrowprof.analysis.metrics.saving import save_values
from arrowprof.analysis.metrics.spool import spool
from arrowprof.core.errors import QueryError
from arrowprof.core.text import counted
from arrowprof.lake.completeness import warn_of_findings, warn_of_incomplete_inputs
from arrowprof.lake.engine import frugally

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

METRICS_NAMED = 5

_UNMATCHED = """(
    WITH passes AS (
        SELECT *, count(DISTINCT source_id) OVER (PARTITION BY run_id) AS passes,
               count(*) OVER (PARTITION BY first_source_id, dispatch_id) AS matched_passes
        FROM _run_dispatches
        WHERE has_counters
    )
    SELECT source_id, NULL AS byte_offset,
           format('{} of its dispatches are not in all {} passes with the same kernel and launch; '
                  || 'the first is {} ({})',
                  count(*), passes, min(dispatch_id), arg_min(kernel, dispatch_id)) AS message
    FROM passes
    WHERE matched_passes < passes
    GROUP BY source_id, passes)"""
_NO_DISPATCH = "no one dispatch has all of its inputs"
_DISPATCH = pl.Schema(
    {"source_id": pl.UInt32(), "dispatch_id": pl.UInt64(), "kernel": pl.Categorical()}
)


class Derived(NamedTuple):
    file: Path
    """The rows as Parquet, while the session lasts. Text is categorical, which is quicker."""
    row_count: int
    refusals: list[str]


def derive(
    connection: Connection, request: Request, *, by_kernel: bool = False, save: bool = False
) -> Derived:
    plans = make_plans(connection, request)
    warn_of_gaps(connection, plans)
    metrics = [plan.formulas for plan in plans if plan.formulas]
    if not (metrics or request.names):
        raise QueryError("these counters give no defined metric. `derive --list` says why.")
    evaluation = Evaluation(connection, metrics)
    coordinates = dict.fromkeys(evaluation.coordinates, pl.UInt16())
    results = {"value": pl.Float64(), **coordinates, "mixed_passes": pl.Boolean()}
    schema = pl.Schema({**_DISPATCH, "formula_index": pl.UInt32(), **results})
    slices = evaluation.slices(whole_kernels=by_kernel) if metrics else ()
    values: Iterable[pl.DataFrame] = map(evaluation.stacked, slices)
    if save and metrics:
        files = [spool(connection, schema, [part]) for part in values]
        save_values(connection, evaluation.formulas, files)
        values = (pl.read_parquet(file, glob=False, hive_partitioning=False) for file in files)
    no_rows = _named(evaluation, pl.DataFrame(schema=schema))
    rows = (_named(evaluation, part) for part in values)
    if by_kernel:
        kernels = pl.concat(_per_kernel(part, list(coordinates)) for part in chain([no_rows], rows))
        kernels = kernels.sort("source_id", "first", maintain_order=True).drop("first")
        file = spool(connection, kernels.schema, [kernels])
    else:
        file = spool(connection, no_rows.schema, rows)
    for line in _lines(_remarks(evaluation)):
        log.warning("%s", line)
    refusals = _refusals(plans, _given(evaluation)) if request.names else []
    return Derived(file, pq.read_metadata(file).num_rows, refusals)


def _named(evaluation: Evaluation, values: pl.DataFrame) -> pl.DataFrame:
    formulas, index = evaluation.formulas, values["formula_index"]
    return values.select(
        *_DISPATCH,
        pl.Series("metric", [each.metric for each in formulas], pl.Categorical).gather(index),
        "value",
        *evaluation.coordinates,
        pl.Series("basis", [each.basis for each in formulas], pl.Categorical).gather(index),
        "mixed_passes",
    )


def _per_kernel(rows: pl.DataFrame, coordinates: list[str]) -> pl.DataFrame:
    """With the `first` dispatch of each row, by which the rows of several slices are ordered."""
    value, keys = pl.col("value"), ["source_id", "kernel", "metric", *coordinates]
    summary = {"min": value.min(), "mean": value.mean(), "max": value.max(), "sum": value.sum()}
    mixed, first = pl.col("mixed_passes").any(ignore_nulls=False), pl.col("dispatch_id").first()
    groups = rows.group_by(*keys, "basis", maintain_order=True)
    return groups.agg(mixed, first=first, dispatches=pl.len(), **summary).select(
        *keys, "dispatches", *summary, "basis", "mixed_passes", "first"
    )


def _given(evaluation: Evaluation) -> set[str]:
    """The metrics that have a value, or whose selection is empty as asked."""
    return {
        formula.metric
        for formula in evaluation.formulas
        if evaluation.served[formula] or _selects_nothing(formula.operand.shape)
    }


def _selects_nothing(shape: object) -> bool:
    return isinstance(shape, Vector) and not shape.coordinates


def _remarks(evaluation: Evaluation) -> Iterator[tuple[str, Layout, str]]:
    for formula in evaluation.formulas:
        about = formula.metric, formula.scope.layout
        if _selects_nothing(formula.operand.shape):
            yield *about, "no rows: the selection matches no instance"
        elif evaluation.served[formula]:
            yield from ((*about, note) for note in sorted(formula.operand.trail.notes))
    for formula in filter(evaluation.left_out.get, evaluation.formulas):
        dispatches = counted(evaluation.left_out[formula], "dispatch", "dispatches")
        lacking = f"no value for {dispatches} without all the inputs"
        yield formula.metric, formula.scope.layout, lacking


def _refusals(plans: Sequence[Plan], given: set[str]) -> list[str]:
    """The errors. Missing inputs are only a warning if other sources give the metric."""
    errors, warnings = [], []
    for plan in plans:
        about = plan.metric, plan.scope.layout
        if plan.refusal and plan.refusal.fault is Fault.MISSING and plan.metric in given:
            warnings.append((*about, str(plan.refusal)))
        elif plan.refusal or plan.metric not in given:
            reason = with_approximate_hint(_NO_DISPATCH, plan.scope.request)
            errors.append((*about, str(plan.refusal or reason)))
    for line in _lines(warnings):
        log.warning("%s", line)
    return list(_lines(errors))


def _lines(remarks: Iterable[tuple[str, Layout, str]]) -> Iterator[str]:
    """Each remark once, after the metrics and the sources that it is about."""
    layouts = defaultdict(list)
    for metric, layout, text in remarks:
        layouts[metric, text].append(layout)
    metrics = defaultdict(list)
    for (metric, text), each in layouts.items():
        metrics[spell_sources(each), text].append(metric)
    for (sources, text), names in metrics.items():
        more = f" and {len(names) - METRICS_NAMED} more" if names[METRICS_NAMED:] else ""
        yield f"{', '.join(names[:METRICS_NAMED])}{more} ({sources}): {text}"


def warn_of_gaps(connection: Connection, plans: Sequence[Plan]) -> None:
    """Inputs that failed, and dispatches that passes do not have in common."""
    layouts = {plan.scope.layout for plan in plans}
    formats = "SELECT DISTINCT format FROM sources WHERE list_contains($ids, source_id) ORDER BY 1"
    for (format,) in connection.fetch(formats, ids=[layout.source_ids[0] for layout in layouts]):
        warn_of_incomplete_inputs(connection, format)
    copies = chain.from_iterable(layout.readings.values() for layout in layouts)
    if any(reading.part > 1 for reading in chain.from_iterable(copies)):
        frugally(connection.database, lambda: warn_of_findings(connection, _UNMATCHED))
