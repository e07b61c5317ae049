"""The two sides of a comparison: their runs, and what may be missing from them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.core.conditions import Conditions
from arrowprof.core.errors import QueryError, UsageError
from arrowprof.core.text import counted, listed
from arrowprof.lake.completeness import Gap, failed_inputs, spell_gaps
from arrowprof.lake.selection import meeting_sources, recent_labels

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

_COPIED_TOGETHER = timedelta(seconds=1)
"""No two commits are built and measured this close in time."""


class Revision(NamedTuple):
    labels: list[str]
    """The labels that say what was built, and when."""
    began_at: datetime
    is_by_time: bool
    """Whether only that time tells its place."""
    run_ids: list[int]
    """Its runs that are compared."""

    def __str__(self) -> str:
        return " ".join(self.labels)


@dataclass(frozen=True)
class Side:
    name: str
    labels: list[str]
    run_ids: frozenset[int]
    gaps: list[Gap] = field(default_factory=list)
    revisions: list[Revision] = field(default_factory=list)
    """Every revision that meets the side's conditions, newest first."""

    @property
    def chosen(self) -> list[Revision]:
        return [revision for revision in self.revisions if revision.run_ids]

    def __str__(self) -> str:
        runs = counted(len(self.run_ids), "run")
        # `diff BASE HEAD` labels each path with its side's name, which would be said twice.
        labels = " ".join(label.removeprefix(f"{self.name}=") for label in self.labels)
        if len(self.revisions) < 2:
            return f"{labels} ({runs})"
        chosen = listed(str(revision) or "no revision" for revision in self.chosen)
        is_latest = self.revisions[0].run_ids
        which = (
            f"the latest of {len(self.revisions):,}" if is_latest else "the last before the head"
        )
        return f"{labels} ({runs} at {chosen}; {which})"

    def doubts(self) -> Iterator[str]:
        if self.gaps:
            inputs = spell_gaps(self.gaps, "input")
            yield f"the {self.name} is incomplete. See diagnostics for {inputs}"
        newest, *older = self.revisions[self.revisions.index(self.chosen[0]) :]
        if older and newest.is_by_time and newest.began_at - older[0].began_at < _COPIED_TOGETHER:
            yield (
                f"the files of {newest} and {older[0]} were written within a second, as by a copy "
                f"that lost their times. If the first is the older, name one with --{self.name}."
            )


def require_runs(connection: Connection, name: str, conditions: Conditions) -> None:
    if not conditions:
        raise UsageError(f"the {name} needs at least one label, as KEY=VALUE")
    if meeting_sources(connection, conditions):
        return
    reason = f"Recent labels: {recent_labels(connection, conditions)}"
    if failed := list(failed_inputs(connection, conditions)):
        reason += f". See diagnostics for {spell_gaps(failed, 'input')}"
    raise QueryError(f"the {name} is empty: no source has {' and '.join(conditions)}. {reason}")


def side_of(
    connection: Connection,
    name: str,
    conditions: Conditions,
    runs: DuckDBPyRelation,
    lossy: list[Gap],
) -> Side:
    """`runs` has the rows of `_compared_runs`."""
    rows = connection.fetch(
        f"""SELECT revision, min(began_at), bool_or(is_by_time),
                   coalesce(list(DISTINCT run_id) FILTER (is_chosen), [])
            FROM {runs.alias} WHERE side = $name GROUP BY revision ORDER BY max(place) DESC""",
        name=name,
    )
    revisions = list(map(Revision._make, rows))
    run_ids = frozenset(run_id for revision in revisions for run_id in revision.run_ids)
    if not run_ids:
        raise QueryError(f"the {name} is empty: its sources only repeat others")
    gaps = [gap for gap in lossy if gap.run_id in run_ids]
    gaps += [gap for gap in failed_inputs(connection, conditions) if not _is_past(gap, revisions)]
    return Side(name, list(conditions), run_ids, gaps, revisions)


def _is_past(failure: Gap, revisions: list[Revision]) -> bool:
    """Whether a failed input is of a revision that is not compared, and would not have been."""
    keys = {label.partition("=")[0] for revision in revisions for label in revision.labels}
    own = {label for label in failure.labels if label.partition("=")[0] in keys}
    if like := [revision for revision in revisions if own.issubset(revision.labels)]:
        return not any(revision.run_ids for revision in like)
    # All of its revision failed, so only its time tells whether that is the newest.
    newest = next(revision for revision in revisions if revision.run_ids)
    return failure.modified_at is not None and failure.modified_at < newest.began_at
