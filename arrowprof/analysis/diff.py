"""`diff`: the checks and warnings around the macro of that name."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from arrowprof.analysis.markdown import markdown
from arrowprof.analysis.selection import require_label_key, require_metrics
from arrowprof.analysis.sides import Side, require_runs, side_of
from arrowprof.core import conditions
from arrowprof.core.errors import QueryError, UsageError
from arrowprof.core.labels import Labels
from arrowprof.core.options import Texts, as_list
from arrowprof.core.text import counted, examples_of, listed
from arrowprof.lake.completeness import EXAMPLES, Gap, lossy_sources, spell_gaps

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

_TIMED_UNLIKE = "only one side was timed under counter collection"
_IS_TIMED_UNLIKE = "verdict = 'unmatched' AND why IS NOT NULL"
_SUMMARIES = ("_run_costs", "_kernel_totals", "_kernel_stalls", "_run_gaps", "_detail_figures")
"""The views that go over every dispatch, counter or sample."""


@dataclass(frozen=True)
class Comparison:
    base: Side
    head: Side
    fail_above: float | None
    rows: DuckDBPyRelation
    """The rows of the `diff` macro."""
    warnings: list[str]
    """Already logged."""
    allow_incomplete: bool = False
    notes: list[str] = field(default_factory=list)
    """How the sides were made comparable."""

    @property
    def failures(self) -> DuckDBPyRelation:
        return self.rows.filter("fails_gate")

    @property
    def gaps(self) -> list[Gap]:
        return list(dict.fromkeys(self.base.gaps + self.head.gaps))

    @property
    def obstacle(self) -> str | None:
        """Why a gate that found nothing still cannot pass."""
        if self.fail_above is None or len(self.failures):
            return None
        if len(self.rows.filter(_IS_TIMED_UNLIKE)):
            return _TIMED_UNLIKE
        if self.gaps and not self.allow_incomplete:
            return counted(len(self.gaps), "incomplete input")
        return None

    @property
    def outcome(self) -> str:
        if self.fail_above is None:
            return counted(len(self.rows.filter("is_significant")), "significant change")
        if failures := len(self.failures):
            return f"Failed: {counted(failures, 'regression')} above {self.fail_above:g}%"
        if obstacle := self.obstacle:
            return f"Inconclusive: {obstacle}"
        return f"Passed: no regression above {self.fail_above:g}%"

    def markdown(self, limit: int) -> str:
        """A comment for a pull request, with up to `limit` changes, or with 0 all."""
        return markdown(self, limit)


class InconclusiveGate(QueryError):
    """The gate cannot pass. `comparison` has what it saw, for as long as its session lasts."""

    comparison: Comparison


def compare(
    connection: Connection,
    base: Labels,
    head: Labels,
    *,
    by: str | None = None,
    latest: Texts = (),
    pool: Texts = (),
    metrics: Texts = (),
    filter: str = "*",
    fail_above: float | None = None,
    more_is_worse: Texts = (),
    less_is_worse: Texts = (),
    min_impact: float = 0.1,
    significance: float = 0.05,
    totals: bool = False,
    allow_incomplete: bool = False,
) -> Comparison:
    """Compare the runs that meet the conditions `base` with those that meet `head`.

    The gate has failed if any row's `fails_gate` is true. If none is, this raises a `QueryError`
    where times could not be compared or, unless `allow_incomplete`, where an input of either side
    failed, was cut short or lost records.
    """
    # Written so that NaN, with which the gate could never fail, is refused too.
    if not (0 <= min_impact < math.inf and 0 <= (fail_above or 0) < math.inf):
        raise UsageError("--fail-above and --min-impact take a percentage, from 0 up")
    if not 0 < significance < 1:
        raise UsageError("--significance takes a probability between 0 and 1")
    latest, pool = as_list(latest), as_list(pool)
    metrics, more_is_worse, less_is_worse = map(as_list, (metrics, more_is_worse, less_is_worse))
    for key in (by, *latest, *pool):
        require_label_key(connection, key)
    wanted = {"base": conditions.parse(base), "head": conditions.parse(head)}
    for name, given in wanted.items():
        require_runs(connection, name, given)
    runs = connection.compute(
        "FROM _compared_runs($base, $head, $by::VARCHAR, $latest::VARCHAR[], $pool::VARCHAR[])",
        **{name: list(given) for name, given in wanted.items()},
        by=by,
        latest=latest,
        pool=pool,
    )
    chosen = connection.compute(f"FROM {runs.alias} WHERE is_chosen")
    run_ids = {run_id for (run_id,) in chosen.project("run_id").fetchall()}
    with (
        connection.narrowed(connection.sources_of_runs(run_ids)),
        connection.computing_first(*_SUMMARIES),
    ):
        lossy = lossy_sources(connection)
        sides = [side_of(connection, name, wanted[name], runs, lossy) for name in wanted]
        rows = connection.compute(
            f"""FROM _diff('{chosen.alias}', $metrics, $filter, $fail_above, $more, $less,
                           $min_impact, $significance, $totals)""",
            metrics=metrics or ["*"],
            filter=filter,
            fail_above=fail_above,
            more=more_is_worse,
            less=less_is_worse,
            min_impact=min_impact,
            significance=significance,
            totals=totals,
        )
        if metrics and not len(rows):
            require_metrics(connection, metrics, "run_figures")
        if filter != "*" and not len(rows):
            raise QueryError(f"no symbol's whole name matches --filter {filter!r}")
        require_metrics(connection, metrics + more_is_worse + less_is_worse, rows.alias)
        warnings = list(_doubts_about_sides(connection, *sides))
    warnings += _doubts_about_rows(rows, fail_above)
    for warning in warnings:
        log.warning("%s", warning)
    notes = list(_notes(rows))
    for note in notes:
        log.info("%s", note)
    comparison = Comparison(sides[0], sides[1], fail_above, rows, warnings, allow_incomplete, notes)
    _require_conclusion(comparison)
    return comparison


def _doubts_about_sides(connection: Connection, base: Side, head: Side) -> Iterator[str]:
    yield from base.doubts()
    yield from head.doubts()
    if shared := base.run_ids & head.run_ids:
        yield f"the two sides have {counted(len(shared), 'run')} in common"
    redefined = connection.fetch(
        f"""SELECT metric, count(*) OVER () FROM derived_formulas
            GROUP BY metric HAVING count(DISTINCT formula) > 1 ORDER BY 1 LIMIT {EXAMPLES}"""
    )
    if redefined:
        yield f"the runs were saved with different formulas for {examples_of(redefined, 'metric')}"


def _examples(rows: DuckDBPyRelation, name: str, condition: str) -> list[tuple[Any, ...]]:
    names = rows.filter(condition).project(f"{name} AS name").distinct()
    return names.project("name, count(*) OVER ()").order("name").limit(EXAMPLES).fetchall()


def _doubts_about_rows(rows: DuckDBPyRelation, fail_above: float | None) -> Iterator[str]:
    metric = "concat(metric, ' of ' || label)"
    if unlike := _examples(rows, metric, _IS_TIMED_UNLIKE):
        yield (
            f"{_TIMED_UNLIKE}, which changes times. "
            f"These are not compared: {examples_of(unlike, 'metric')}"
        )
    if unmatched := _examples(rows, metric, "verdict = 'unmatched' AND why IS NULL"):
        yield f"only one side has {examples_of(unmatched, 'metric')}"
    is_timed_once = "unit IN ('ns', 'ticks') AND least(base_runs, head_runs) = 1"
    if len(rows.filter(f"is_significant AND {is_timed_once}")):
        yield "with one run on a side, its noise is unknown: repeat the runs to measure it"
    if fail_above is not None:
        yield from _doubts_about_passing(rows, float(fail_above))


def _doubts_about_passing(rows: DuckDBPyRelation, fail_above: float) -> Iterator[str]:
    is_likely = f"if(worse = 'more', change_low_percent, -change_high_percent) > {fail_above}"
    is_large = f"if(worse = 'more', 1, -1) * impact_percent > {fail_above}"
    is_wide = f"impact_percent / change_percent > 0.1 AND change_high_percent > 50 + {fail_above}"
    is_doubtful = (
        f"verdict = 'noise' AND worse IS NOT NULL AND ({is_likely} OR {is_large} OR {is_wide})"
    )
    if hidden := _examples(rows, "symbol", is_doubtful):
        yield (
            f"more runs are needed to rule out a change of over {fail_above:g}% in "
            f"{examples_of(hidden, 'symbol')}"
        )
    changes = rows.aggregate(
        """label, format, symbol,
           max(change_percent) FILTER (metric = 'dispatches') AS count_change,
           max(change_percent) FILTER (metric = 'time_per_dispatch') AS time_change,
           bool_or(kind = 'cost' AND is_significant) AS has_cost_changed,
           bool_and(is_significant) FILTER (kind = 'dispatch') AS are_both_significant"""
    )
    is_traded = f"are_both_significant AND count_change < 0 AND time_change > {fail_above}"
    if traded := _examples(changes, "symbol", f"{is_traded} AND NOT has_cost_changed"):
        yield (
            "fewer and longer dispatches took the same time in all. If the benchmark runs for a "
            "set time, gate with --more-is-worse time_per_dispatch. "
            f"This holds for {examples_of(traded, 'symbol')}"
        )


def _notes(rows: DuckDBPyRelation) -> Iterator[str]:
    ratio = "concat(round(iteration_ratio, 2), 'x', ' in ' || label)"
    if ratios := _examples(rows, ratio, "round(iteration_ratio, 2) <> 1"):
        multiples = listed((text for text, _ in ratios), ratios[0][1])
        yield (
            "The runs differ in their number of iterations, so figures are compared per iteration. "
            f"The head ran {multiples} as many as the base."
        )
    if paired := _examples(rows, "base_symbol || ' → ' || symbol", "base_symbol IS NOT NULL"):
        yield f"Paired across a change of name: {examples_of(paired, 'symbol')}."


def _require_conclusion(comparison: Comparison) -> None:
    rows, obstacle = comparison.rows, comparison.obstacle
    if not len(rows):
        raise QueryError("neither side has costs, counters or call targets to compare")
    if comparison.fail_above is None:
        return
    if obstacle == _TIMED_UNLIKE:
        raise _refusal(comparison, f"where {obstacle}. Time both sides alike.")
    compared = rows.filter("verdict <> 'unmatched'")
    if not len(compared):
        raise QueryError("the gate has nothing to check: the sides have no metric in common")
    if not len(compared.filter("worse IS NOT NULL")):
        raise QueryError(
            "the gate has nothing to check: no cost is compared. "
            "Name a metric with --more-is-worse or --less-is-worse."
        )
    if obstacle:
        raise _refusal(
            comparison,
            f"with {spell_gaps(comparison.gaps, 'incomplete input')}. "
            "Mend or `arrowprof forget` them, or compare with --allow-incomplete.",
        )


def _refusal(comparison: Comparison, reason: str) -> InconclusiveGate:
    refusal = InconclusiveGate(f"the gate cannot pass {reason}")
    refusal.comparison = comparison
    return refusal
