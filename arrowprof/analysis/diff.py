"""`diff`: the checks and warnings around the macro of that name."""

from __future__ import annotations

import logging
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from arrowprof.analysis.markdown import markdown
from arrowprof.analysis.selection import require_label_key, require_metrics
from arrowprof.core.errors import QueryError, UsageError
from arrowprof.core.labels import Label, Labels, parse, spell
from arrowprof.core.options import Texts, as_list
from arrowprof.core.text import counted, examples_of
from arrowprof.lake.completeness import EXAMPLES, Gap, failed_inputs, lossy_sources, spell_gaps

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Side:
    name: str
    labels: list[str]
    run_ids: frozenset[int]
    gaps: list[Gap] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{' '.join(self.labels)} ({counted(len(self.run_ids), 'run')})"


@dataclass(frozen=True)
class Comparison:
    base: Side
    head: Side
    fail_above: float | None
    rows: DuckDBPyRelation
    """Those of the `diff` macro."""
    warnings: list[str]
    """They have been logged too."""
    allow_incomplete: bool = False

    @property
    def failures(self) -> DuckDBPyRelation:
        return self.rows.filter("fails_gate")

    @property
    def gaps(self) -> list[Gap]:
        return list(dict.fromkeys(self.base.gaps + self.head.gaps))

    @property
    def is_inconclusive(self) -> bool:
        """Whether the gate found nothing, and a regression may be in what is missing."""
        is_strict_gate = self.fail_above is not None and not self.allow_incomplete
        return is_strict_gate and bool(self.gaps) and not len(self.failures)

    @property
    def outcome(self) -> str:
        if self.fail_above is None:
            return counted(len(self.rows.filter("is_significant")), "significant change")
        if failures := len(self.failures):
            return f"Failed: {counted(failures, 'regression')} above {self.fail_above:g}%"
        if self.is_inconclusive:
            return f"Inconclusive: {counted(len(self.gaps), 'incomplete input')}"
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
    metrics: Texts = (),
    fail_above: float | None = None,
    more_is_worse: Texts = (),
    less_is_worse: Texts = (),
    min_impact: float = 1.0,
    significance: float = 0.05,
    totals: bool = False,
    allow_incomplete: bool = False,
) -> Comparison:
    """Compare the runs that have the labels `base` with those that have `head`.

    The gate has failed if any row's `fails_gate` is true. If none is, and an input of either side
    failed, was cut short or lost records, this raises a `QueryError`, unless `allow_incomplete`.
    """
    # Written so that NaN, with which the gate could never fail, is refused too.
    if not (0 <= min_impact < math.inf and 0 <= (fail_above or 0) < math.inf):
        raise UsageError("--fail-above and --min-impact take a percentage, from 0 up")
    if not 0 < significance < 1:
        raise UsageError("--significance takes a probability between 0 and 1")
    require_label_key(connection, by)
    metrics, more_is_worse, less_is_worse = map(as_list, (metrics, more_is_worse, less_is_worse))
    wanted = {"base": parse(base), "head": parse(head)}
    runs = {name: _runs_of_side(connection, name, labels) for name, labels in wanted.items()}
    with connection.narrowed(connection.sources_of_runs(runs["base"] | runs["head"])):
        lossy = lossy_sources(connection)
        base_side, head_side = (
            _side(connection, name, wanted[name], runs[name], lossy) for name in wanted
        )
        rows = connection.compute(
            """FROM diff($base, $head, by_label := $by, metrics := $metrics,
                   fail_above := $fail_above, more_is_worse := $more, less_is_worse := $less,
                   min_impact := $min_impact, significance := $significance, totals := $totals)""",
            base=base_side.labels,
            head=head_side.labels,
            by=by,
            metrics=metrics or ["*"],
            fail_above=fail_above,
            more=more_is_worse,
            less=less_is_worse,
            min_impact=min_impact,
            significance=significance,
            totals=totals,
        )
        if metrics and not len(rows):
            require_metrics(connection, metrics, "run_figures")
        require_metrics(connection, metrics + more_is_worse + less_is_worse, rows.alias)
        warnings = list(_doubts_about_sides(connection, base_side, head_side))
    warnings += _doubts_about_rows(rows, fail_above)
    for warning in warnings:
        log.warning("%s", warning)
    _require_something_compared(rows, is_gate=fail_above is not None)
    comparison = Comparison(base_side, head_side, fail_above, rows, warnings, allow_incomplete)
    if comparison.is_inconclusive:
        refusal = InconclusiveGate(
            f"the gate cannot pass with {spell_gaps(comparison.gaps, 'incomplete input')}. "
            "Mend or `arrowprof forget` them, or compare with --allow-incomplete."
        )
        refusal.comparison = comparison
        raise refusal
    return comparison


def _runs_of_side(connection: Connection, name: str, labels: Collection[Label]) -> set[int]:
    if not labels:
        raise UsageError(f"the {name} needs at least one label, as KEY=VALUE")
    wanted = list(map(spell, labels))
    if runs := connection.fetch("SELECT run_id FROM _sides($wanted, $wanted)", wanted=wanted):
        return {run_id for (run_id,) in runs}
    known = connection.fetch(
        """SELECT key || '=' || value FROM labels GROUP BY key, value
           ORDER BY list_contains($keys, key) DESC, max(source_id) DESC, 1 LIMIT 10""",
        keys=[key for key, _ in labels],
    )
    reason = f"Recent labels: {', '.join(label for (label,) in known) or 'none'}"
    if failed := list(failed_inputs(connection, tuple(map(spell, labels)))):
        reason += f". See diagnostics for {spell_gaps(failed, 'input')}"
    raise QueryError(f"the {name} is empty: no source has {' and '.join(wanted)}. {reason}")


def _side(
    connection: Connection, name: str, labels: Collection[Label], runs: set[int], lossy: list[Gap]
) -> Side:
    # A merged profile beside its inputs has a run_id too, and is no run.
    counted_runs = {run_id for (run_id,) in connection.fetch("SELECT run_id FROM counted_sources")}
    gaps = [gap for gap in lossy if gap.run_id in runs]
    gaps += failed_inputs(connection, tuple(map(spell, labels)))
    return Side(name, list(map(spell, labels)), frozenset(runs & counted_runs), gaps)


def _doubts_about_sides(connection: Connection, base: Side, head: Side) -> Iterator[str]:
    for side in (base, head):
        if side.gaps:
            inputs = spell_gaps(side.gaps, "input")
            yield f"the {side.name} is incomplete. See diagnostics for {inputs}"
    if shared := base.run_ids & head.run_ids:
        yield f"the two sides have {counted(len(shared), 'run')} in common"
    redefined = connection.fetch(
        f"""SELECT metric, count(*) OVER () FROM derived_formulas
            GROUP BY metric HAVING count(DISTINCT formula) > 1 ORDER BY 1 LIMIT {EXAMPLES}"""
    )
    if redefined:
        yield f"the runs were saved with different formulas for {examples_of(redefined, 'metric')}"


def _doubts_about_rows(rows: DuckDBPyRelation, fail_above: float | None) -> Iterator[str]:
    def examples(name: str, condition: str) -> list[tuple[Any, ...]]:
        names = rows.filter(condition).project(f"{name} AS name").distinct()
        return names.project("name, count(*) OVER ()").order("name").limit(EXAMPLES).fetchall()

    if unmatched := examples("concat(metric, ' of ' || label)", "verdict = 'unmatched'"):
        yield f"only one side has {examples_of(unmatched, 'metric')}"
    is_timed_once = "unit IN ('ns', 'ticks') AND base_runs + head_runs = 2"
    if len(rows.filter(f"is_significant AND {is_timed_once}")):
        yield "with one run a side, the noise between runs is unknown: repeat them to measure it"
    if fail_above is not None:
        is_over = f"if(worse = 'more', 1, -1) * change_percent > {float(fail_above)}"
        if hidden := examples("symbol", f"verdict = 'noise' AND worse IS NOT NULL AND {is_over}"):
            yield (
                f"noise may explain a change of over {fail_above:g}% in "
                f"{examples_of(hidden, 'symbol')}"
                ". Add runs, or use --by if the runs are of different workloads."
            )


def _require_something_compared(rows: DuckDBPyRelation, is_gate: bool) -> None:
    compared = rows.filter("verdict <> 'unmatched'")
    if not len(rows):
        raise QueryError("neither side has costs, counters or call targets to compare")
    if is_gate and not len(compared):
        raise QueryError("the gate has nothing to check: the sides have no metric in common")
    if is_gate and not len(compared.filter("worse IS NOT NULL")):
        raise QueryError(
            "the gate has nothing to check: no cost is compared. "
            "Name a metric with --more-is-worse or --less-is-worse."
        )
