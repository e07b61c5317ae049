"""`Session`: the questions that can be asked of a lake. `Lake` and the commands both ask here."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, Literal, ParamSpec, TypeVar

from arrowprof.analysis import diff, runs, top, trend
from arrowprof.analysis.diff import Comparison, InconclusiveGate
from arrowprof.analysis.label_columns import with_labels
from arrowprof.analysis.stacks import annotate, calls
from arrowprof.core import conditions
from arrowprof.core.errors import UsageError, choices_hint
from arrowprof.core.labels import Labels
from arrowprof.core.options import Constants, PathLike, Paths, Texts, as_list, resolve
from arrowprof.core.sums import held, narrowed
from arrowprof.formats.base import FolderExport
from arrowprof.io.output import save
from arrowprof.lake import engine
from arrowprof.registry import EXPORTS, REPORTS

if TYPE_CHECKING:
    import polars as pl
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

    from arrowprof.analysis.metrics.derive import Derived
    from arrowprof.analysis.metrics.request import Request
    from arrowprof.lake.connection import Connection

__all__ = ["Comparison", "InconclusiveGate", "Metrics", "Session"]

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")


def _method(
    analysis: Callable[Concatenate[Connection, P], T],
) -> Callable[Concatenate[Session, P], T]:
    @wraps(analysis)
    def method(session: Session, /, *arguments: P.args, **options: P.kwargs) -> T:
        return analysis(session._connection, *arguments, **options)

    return method


def _rows_method(
    analysis: Callable[Concatenate[Connection, P], DuckDBPyRelation],
) -> Callable[Concatenate[Session, P], DuckDBPyRelation]:
    """For an analysis that has computed its rows, so that they are cheap to read twice."""

    @wraps(analysis)
    def method(session: Session, /, *arguments: P.args, **options: P.kwargs) -> DuckDBPyRelation:
        rows = analysis(session._connection, *arguments, **options)
        return rows if session._wide_sums else narrowed(rows)

    return method


class Session:
    """One DuckDB on the selected sources, as they were when its first question was asked.

    `Lake.session` makes one. Rows are DuckDB relations, to be read within the `with` block.
    """

    def __init__(self, connect: Callable[[], Connection], wide_sums: bool = False) -> None:
        self._connect, self._wide_sums = connect, wide_sums

    @cached_property
    def _connection(self) -> Connection:
        return self._connect()

    @property
    def database(self) -> DuckDBPyConnection:
        """Plain DuckDB. What you create in it is no part of the lake."""
        return self._connection.database

    def frugally(self, work: Callable[[], T]) -> T:
        """Call `work` with DuckDB set to spill early, and again without if memory runs out."""
        return engine.frugally(self.database, work)

    def sql(self, query: str, /, **parameters: object) -> DuckDBPyRelation | None:
        """Run DuckDB SQL, with keyword arguments as its `$name` parameters."""
        rows = self._connection.sql(query, **parameters)
        return rows if rows is None or self._wide_sums else narrowed(held(rows))

    def table(self, name: str, *, labels: Texts = ()) -> DuckDBPyRelation:
        """A whole table or view, with a column for each key in `labels`."""
        rows = with_labels(self._connection, name, as_list(labels))
        return rows if self._wide_sums else narrowed(rows)

    def scan(self, name: str, *, labels: Texts = ()) -> pl.LazyFrame:
        """A table or view to query with Polars, with a column for each key in `labels`."""
        if not (keys := as_list(labels)):
            return self._connection.scan(name)
        return self._connection.lazily(with_labels(self._connection, name, keys))

    def tables(self, name: str | None = None, *, all: bool = False) -> DuckDBPyRelation:
        """The tables, views and macros that have something to show, or one's columns.

        A `name` with `*` or `?` is a glob, and lists those that match.
        """
        from arrowprof.lake.catalog.describe import describe

        return describe(self._connection, name, all)

    def meanings(self, name: str) -> list[str]:
        """What the table, view or macro is. A view and a macro may share a name."""
        from arrowprof.lake.catalog.describe import entries_named

        entries = entries_named(self._connection, name)
        return [f"{entry.usage} ({entry.kind}): {entry.meaning}" for entry in entries]

    runs = _method(runs.runs)
    top = _rows_method(top.top)
    callers = _rows_method(calls.callers)
    callees = _rows_method(calls.callees)
    annotate = _rows_method(annotate.annotate)
    diff = _method(diff.compare)
    changes = _rows_method(trend.changes)
    trend = _rows_method(trend.trend)

    def report(self, /, name: str, **options: object) -> DuckDBPyRelation:
        """A report's rows. Its options are those of the command line, with `_` for `-`."""
        report = _choose(REPORTS, name, "report")
        values = resolve(report.options, options, name)
        rows = report.run(self._connection, **values)
        return rows if self._wide_sums else narrowed(held(rows))

    def metrics(
        self,
        *metrics: str,
        definitions: Paths = (),
        arch: str | None = None,
        constants: Constants = (),
        dialect: Literal["sdk", "legacy", "totals"] | None = None,
        approximate: bool = False,
    ) -> Metrics:
        """Metrics, each NAME or NAME=EXPRESSION; without any, all that the counters give."""
        from arrowprof.analysis.metrics.request import Request

        return Metrics(self, Request(metrics, definitions, arch, constants, dialect, approximate))

    def export(self, /, kind: str, output: PathLike, **options: object) -> None:
        """Write a file for another tool. If that fails, `output` is left as it was.

        Its options are those of the command line, with `_` for `-`.
        """
        export = _choose(EXPORTS, kind, "export")
        values = resolve(export.options, options, kind)
        if isinstance(export, FolderExport):
            export.run(self._connection, Path(output), **values)
        else:
            save(Path(output), export.run(self._connection, **values))

    def html(
        self,
        output: PathLike,
        *,
        base: Labels = None,
        head: Labels = None,
        along: str | None = None,
        sort_labels: bool = False,
        git: PathLike | None = None,
    ) -> None:
        """Write one page that needs no network. Given `base` and `head`, it has their diff.

        Its trends follow the label `along`, or else commit, date or version, ordered as `trend`'s.
        """
        from arrowprof.viewers.page import Request, render

        request = Request(conditions.parse(base), conditions.parse(head), along, sort_labels, git)
        save(Path(output), render(self._connection, request))

    def shell_script(self) -> str:
        """The statements that give a DuckDB shell what this session sees, while it lasts."""
        if not self._connection.store.folder:
            log.info("On S3 the shell needs DuckDB's httpfs and a secret; see docs/batch-etl.md.")
        shown = self.tables().filter("kind <> 'macro'").project("name, meaning").fetchall()
        return self._connection.script(dict(shown))


@dataclass(frozen=True)
class Metrics:
    """Derived metrics that were asked for, and are yet to be computed or described."""

    _session: Session
    _request: Request

    def derive(self, *, by_kernel: bool = False, save: bool = False) -> Derived:
        """The rows of those that the counters give soundly, and `refusals` for the others."""
        from arrowprof.analysis.metrics.derive import derive

        return derive(self._session._connection, self._request, by_kernel=by_kernel, save=save)

    def availability(self) -> pl.DataFrame:
        """Which metrics `derive` can give, and why not the others."""
        from arrowprof.analysis.metrics.explaining import list_metrics

        return list_metrics(self._session._connection, self._request)

    def explain(self) -> pl.DataFrame:
        """The formulas that `derive` would evaluate, with their inputs and constants."""
        from arrowprof.analysis.metrics.explaining import explain_metrics

        return explain_metrics(self._session._connection, self._request)

    def dump(self, form: Literal["2023", "2025"]) -> list[str]:
        """Each formula's tree, as the vendor's SDK printed it in that year. This reads no lake."""
        from arrowprof.analysis.metrics.explaining import dump_trees

        return list(dump_trees(self._request, form))


def _choose(choices: Mapping[str, T], name: str, what: str) -> T:
    if name not in choices:
        raise UsageError(f"there is no {what} {name!r}.{choices_hint(name, choices)}")
    return choices[name]
