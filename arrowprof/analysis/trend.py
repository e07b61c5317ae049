"""`trend` and `changes`: figures along a label."""

from __future__ import annotations

import logging
import math
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.analysis.selection import require_label_key, require_metrics
from arrowprof.core.errors import QueryError, UsageError
from arrowprof.core.options import PathLike, Texts, as_list
from arrowprof.core.text import counted, listed
from arrowprof.lake.completeness import warn_of_incomplete_inputs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

_MIN_CHANGE = 2.0


class History(NamedTuple):
    """The rows of the macros `_history_runs`, `_history_points` and `_steps`."""

    runs: DuckDBPyRelation
    points: DuckDBPyRelation
    steps: DuckDBPyRelation


def trend(
    connection: Connection,
    symbol: str,
    along: str,
    *,
    metrics: Texts = (),
    by: str | None = None,
    pool: Texts = (),
    sort_labels: bool = False,
    git: PathLike | None = None,
) -> DuckDBPyRelation:
    """The figures of the symbols that match a glob, at each value of the label `along`.

    Values come in order of time, in their own with `sort_labels`, or in the repository `git`'s.
    """
    metrics = as_list(metrics)
    runs = _history_runs(connection, along, by, as_list(pool), sort_labels, git)
    rows = _of_history(connection, "_trend", runs, symbol, metrics or ["*"])
    if not len(rows):
        require_metrics(connection, metrics, "run_figures")
        log.warning(
            "no rows: in the runs with a %r label, no symbol's whole name matches %r", along, symbol
        )
    return rows


def changes(
    connection: Connection,
    along: str,
    *,
    metrics: Texts = (),
    filter: str = "*",
    min_change: float = _MIN_CHANGE,
    by: str | None = None,
    pool: Texts = (),
    sort_labels: bool = False,
    git: PathLike | None = None,
) -> DuckDBPyRelation:
    """A row per step of at least `min_change` percent, with the first value of `along` after it.

    Without `metrics` it looks at costs. The values of `along` are ordered as for `trend`.
    """
    return follow(connection, along, metrics, filter, min_change, by, pool, sort_labels, git).steps


def follow(
    connection: Connection,
    along: str,
    metrics: Texts = (),
    filter: str = "*",
    min_change: float = _MIN_CHANGE,
    by: str | None = None,
    pool: Texts = (),
    sort_labels: bool = False,
    git: PathLike | None = None,
) -> History:
    """The steps of `changes`, with the figures in which they were found."""
    from arrowprof.analysis.steps import find_steps

    if not 0 <= min_change < math.inf:
        raise UsageError("--min-change takes a percentage, from 0 up")
    metrics = as_list(metrics)
    runs = _history_runs(connection, along, by, as_list(pool), sort_labels, git)
    points = _of_history(connection, "_history_points", runs, filter, metrics)
    numbers = points.project("series_id, side, runs, centre, variance, sampling_variance")
    connection.database.register("_found_steps", find_steps(numbers.pl()).to_arrow())
    rows = connection.compute(
        f"FROM _steps('_found_steps', '{points.alias}', '{runs.alias}', $least)", least=min_change
    )
    connection.database.unregister("_found_steps")
    if not len(points):
        require_metrics(connection, metrics, "run_figures")
        log.warning("no rows: no cost of the runs with a %r label matches %r", along, filter)
    elif not len(rows):
        [(series, values)] = points.aggregate("count(DISTINCT series_id), max(side)").fetchall()
        log.info(
            "No step of %g%% or more in %s, over %s of %s.",
            min_change,
            counted(series, "series", "series"),
            counted(values, "value"),
            along,
        )
    return History(runs, points, rows)


def _of_history(
    connection: Connection, macro: str, runs: DuckDBPyRelation, pattern: str, metrics: list[str]
) -> DuckDBPyRelation:
    # After so many joins, DuckDB's estimates are far off, and it would hash the larger sides.
    with connection.joining_as_written():
        query = f"FROM {macro}('{runs.alias}', $pattern, $metrics)"
        return connection.compute(query, pattern=pattern, metrics=metrics)


def _history_runs(
    connection: Connection,
    along: str,
    by: str | None,
    pool: list[str],
    sort_labels: bool,
    git: PathLike | None,
) -> DuckDBPyRelation:
    if sort_labels and git is not None:
        raise UsageError("--sort-labels and --git each give an order: choose one")
    for key in (along, by, *pool):
        require_label_key(connection, key)
    warn_of_incomplete_inputs(connection)
    return connection.compute(
        "FROM _history_runs($along, $by::VARCHAR, $pool::VARCHAR[], $sort_labels, $order)",
        along=along,
        by=by,
        pool=pool,
        sort_labels=sort_labels,
        order=[] if git is None else _commits(connection, along, git),
    )


def _commits(connection: Connection, along: str, repository: PathLike) -> list[str]:
    from arrowprof.analysis.commits import in_git_order

    query = "SELECT value FROM labels WHERE key = $along GROUP BY value ORDER BY min(source_id)"
    names = [name for (name,) in connection.fetch(query, along=along)]
    known = in_git_order(repository, names)
    if not known:
        raise QueryError(f"{repository} has no commit that a {along} label names: {listed(names)}")
    if unknown := sorted(set(names).difference(known)):
        log.warning(
            "left out, as %s has no such commit: %s of %s: %s",
            repository,
            counted(len(unknown), "value"),
            along,
            listed(unknown),
        )
    return known
