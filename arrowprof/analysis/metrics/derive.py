"""`derive`: the values of metrics, and all that must be said beside them."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from arrowprof.analysis.metrics.evaluation import Results, evaluate
from arrowprof.analysis.metrics.layouts import Layout, spell_sources
from arrowprof.analysis.metrics.missing import with_approximate_hint
from arrowprof.analysis.metrics.operands import Fault, Vector
from arrowprof.analysis.metrics.planning import Plan, make_plans
from arrowprof.analysis.metrics.request import Request
from arrowprof.analysis.metrics.saving import save_results
from arrowprof.core.errors import QueryError
from arrowprof.core.text import counted
from arrowprof.lake.completeness import warn_of_findings, warn_of_incomplete_inputs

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
_COLUMNS = {
    "source_id": pl.UInt32,
    "dispatch_id": pl.UInt64,
    "kernel": pl.Categorical,
    "metric": pl.Categorical,
    "value": pl.Float64,
    "basis": pl.Categorical,
    "mixed_passes": pl.Boolean,
}


class Derived(NamedTuple):
    rows: pl.DataFrame
    """Text columns are categorical, which is several times as quick to gather, group and write."""
    refusals: list[str]


def derive(
    connection: Connection, request: Request, *, by_kernel: bool = False, save: bool = False
) -> Derived:
    plans = make_plans(connection, request)
    warn_of_gaps(connection, plans)
    rows, given = pl.DataFrame(schema=_COLUMNS), set()
    if metrics := [plan.formulas for plan in plans if plan.formulas]:
        results = evaluate(connection, metrics).stacked()
        rows, given = _named(results), _given(results)
        for line in _lines(_remarks(results)):
            log.warning("%s", line)
        if save:
            save_results(connection, results)
    elif not request.names:
        raise QueryError("these counters give no defined metric. `derive --list` says why.")
    rows = _per_kernel(rows) if by_kernel else rows
    return Derived(rows, _refusals(plans, given) if request.names else [])


def _named(results: Results) -> pl.DataFrame:
    formulas, index = results.formulas, results.values["formula_index"]
    return results.values.select(
        "source_id",
        "dispatch_id",
        "kernel",
        pl.Series("metric", [each.metric for each in formulas], pl.Categorical).gather(index),
        pl.exclude("source_id", "dispatch_id", "kernel", "formula_index", "mixed_passes"),
        pl.Series("basis", [each.basis for each in formulas], pl.Categorical).gather(index),
        "mixed_passes",
    )


def _per_kernel(rows: pl.DataFrame) -> pl.DataFrame:
    value, coordinates = pl.col("value"), [name for name in rows.columns if name not in _COLUMNS]
    keys = ["source_id", "kernel", "metric", *coordinates]
    summary = {"min": value.min(), "mean": value.mean(), "max": value.max(), "sum": value.sum()}
    mixed = pl.col("mixed_passes").any(ignore_nulls=False)
    groups = rows.group_by(*keys, "basis", maintain_order=True)
    return groups.agg(mixed, dispatches=pl.len(), **summary).select(
        *keys, "dispatches", *summary, "basis", "mixed_passes"
    )


def _given(results: Results) -> set[str]:
    """The metrics that have a value, or whose selection is empty as asked."""
    used = set(results.values["formula_index"].unique())
    return {
        formula.metric
        for index, formula in enumerate(results.formulas)
        if index in used or _selects_nothing(formula.operand.shape)
    }


def _selects_nothing(shape: object) -> bool:
    return isinstance(shape, Vector) and not shape.coordinates


def _remarks(results: Results) -> Iterator[tuple[str, Layout, str]]:
    used = set(results.values["formula_index"].unique())
    for index, formula in enumerate(results.formulas):
        about = formula.metric, formula.scope.layout
        if _selects_nothing(formula.operand.shape):
            yield *about, "no rows: the selection matches no instance"
        if index in used:
            yield from ((*about, note) for note in sorted(formula.operand.trail.notes))
    for formula, count in results.left_out:
        lacking = f"no value for {counted(count, 'dispatch', 'dispatches')} without all the inputs"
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
        warn_of_findings(connection, _UNMATCHED)
