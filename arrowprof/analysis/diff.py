"""`diff`: the checks and warnings around the macro of that name."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from arrowprof.analysis.selection import require_label_key, require_metrics
from arrowprof.core.errors import QueryError, UsageError
from arrowprof.core.labels import Label, spell
from arrowprof.core.options import Texts, as_list
from arrowprof.core.text import counted, examples_of
from arrowprof.lake.completeness import EXAMPLES

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

MIN_IMPACT_PERCENT = 1.0
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Side:
    name: str
    labels: list[str]
    run_ids: frozenset[int]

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

    @property
    def failures(self) -> DuckDBPyRelation:
        return self.rows.filter("fails_gate")

    @property
    def outcome(self) -> str:
        if self.fail_above is None:
            return counted(len(self.rows.filter("is_significant")), "significant change")
        if failures := len(self.failures):
            return f"Failed: {counted(failures, 'regression')} above {self.fail_above:g}%"
        return f"Passed: no regression above {self.fail_above:g}%"


def compare(
    connection: Connection,
    base: Sequence[Label],
    head: Sequence[Label],
    *,
    by: str | None = None,
    metrics: Texts = (),
    fail_above: float | None = None,
    more_is_worse: Texts = (),
    less_is_worse: Texts = (),
    min_impact: float = MIN_IMPACT_PERCENT,
    significance: float = SIGNIFICANCE,
    totals: bool = False,
) -> Comparison:
    """Compare the runs that have the labels `base` with those that have `head`."""
    # Written so that NaN, with which the gate could never fail, is refused too.
    if not (0 <= min_impact < math.inf and 0 <= (fail_above or 0) < math.inf):
        raise UsageError("--fail-above and --min-impact take a percentage, from 0 up")
    if not 0 < significance < 1:
        raise UsageError("--significance takes a probability between 0 and 1")
    require_label_key(connection, by)
    metrics, more_is_worse, less_is_worse = map(as_list, (metrics, more_is_worse, less_is_worse))
    sides = _side(connection, "base", base), _side(connection, "head", head)
    with connection.narrowed(connection.sources_of_runs(sides[0].run_ids | sides[1].run_ids)):
        rows = connection.compute(
            """FROM diff($base, $head, by_label := $by, metrics := $metrics,
                   fail_above := $fail_above, more_is_worse := $more, less_is_worse := $less,
                   min_impact := $min_impact, significance := $significance, totals := $totals)""",
            base=sides[0].labels,
            head=sides[1].labels,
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
        warnings = [*_doubts_about_sides(connection, *sides), *_doubts_about_rows(rows, fail_above)]
    for warning in warnings:
        log.warning("%s", warning)
    _require_something_compared(rows, is_gate=fail_above is not None)
    return Comparison(*sides, fail_above, rows, warnings)


def _side(connection: Connection, name: str, labels: Sequence[Label]) -> Side:
    if not labels:
        raise UsageError(f"the {name} needs at least one label, as KEY=VALUE")
    wanted = list(map(spell, labels))
    runs = connection.fetch("SELECT DISTINCT run_id FROM _sides($wanted, $wanted)", wanted=wanted)
    side = Side(name, wanted, frozenset(run_id for (run_id,) in runs))
    if not runs:
        known = connection.fetch(
            """SELECT key || '=' || value FROM labels GROUP BY key, value
               ORDER BY list_contains($keys, key) DESC, max(source_id) DESC, 1 LIMIT 10""",
            keys=[key for key, _ in labels],
        )
        reason = _gaps(connection, side, _lossy_sources(connection)) or (
            f"Recent labels: {', '.join(label for (label,) in known) or 'none'}"
        )
        raise QueryError(f"the {name} is empty: no source has {' and '.join(wanted)}. {reason}")
    return side


def _lossy_sources(connection: Connection) -> str:
    """A table of the sources that were cut short or lost records, with the `state` of each."""
    return connection.compute(
        """SELECT run_id, path,
                  if(status = 'partial', 'cut short', string_agg(DISTINCT code, ', ')) AS state
           FROM sources
           LEFT JOIN (
               SELECT source_id, code FROM diagnostics
               -- A mismatch matters to a merge, and takes nothing from a run's own figures.
               WHERE severity <> 'info' AND NOT suffix(code, '_mismatch')
           ) USING (source_id)
           WHERE status = 'partial' OR code IS NOT NULL
           GROUP BY source_id, run_id, path, status"""
    ).alias


def _gaps(connection: Connection, side: Side, lossy_sources: str) -> str | None:
    """The inputs of a side that failed, were cut short or lost records."""
    gaps = connection.fetch(
        f"""SELECT path || ' (' || state || ')', count(*) OVER () FROM (
                SELECT path, 'failed' AS state FROM failures WHERE _has_labels(labels, $labels)
                UNION ALL
                SELECT path, state FROM {lossy_sources}
                WHERE run_id IN (SELECT unnest($runs::UINTEGER[])))
            ORDER BY path LIMIT {EXAMPLES}""",
        labels=side.labels,
        runs=list(side.run_ids),
    )
    return f"See diagnostics for {examples_of(gaps, 'input')}" if gaps else None


def _doubts_about_sides(connection: Connection, base: Side, head: Side) -> Iterator[str]:
    lossy_sources = _lossy_sources(connection)
    for side in (base, head):
        if gaps := _gaps(connection, side, lossy_sources):
            yield f"the {side.name} is incomplete. {gaps}"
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
