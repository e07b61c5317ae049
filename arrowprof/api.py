"""`Lake`: each command of arrowprof as one call."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from arrowprof import labels as label_syntax
from arrowprof import s3
from arrowprof.errors import UsageError, did_you_mean
from arrowprof.formats import INGEST_OPTIONS
from arrowprof.ingest.summary import IngestSummary
from arrowprof.labels import Labels, Layout
from arrowprof.lake.folder_store import FolderStore
from arrowprof.lake.manifest import RETENTION_HOURS
from arrowprof.lake.s3_store import S3Store
from arrowprof.options import resolve
from arrowprof.registry import DEFINITIONS, EXPORTS, REPORTS
from arrowprof.saving import save

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

    from arrowprof.curation import Relabelled
    from arrowprof.lake.connection import Connection
    from arrowprof.lake.upkeep import Checkup, Compaction

DEFAULT_LAKE = "profiles.lake"
LAKE_VARIABLE = "ARROWPROF_LAKE"

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
T = TypeVar("T")


class Lake:
    """A folder of Parquet tables: `location`, else $ARROWPROF_LAKE, else profiles.lake.

    Each call sees the lake's latest commit. `select` keeps to the sources that have, for each key
    given, one of the values given. Warnings go to the `arrowprof` logger.
    """

    def __init__(self, location: PathLike | None = None) -> None:
        location = os.fspath(location or os.environ.get(LAKE_VARIABLE) or DEFAULT_LAKE)
        is_remote = location.startswith(s3.SCHEME)
        if "://" in location and not is_remote:
            raise UsageError(f"a lake is a folder or an s3:// URL, and {location} is neither")
        self._store = S3Store(location) if is_remote else FolderStore(location)

    def __repr__(self) -> str:
        return f"Lake({self.location!r})"

    @property
    def location(self) -> str:
        return self._store.name

    def ingest(
        self,
        *paths: Paths,
        labels: Labels = None,
        layout: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        replace: bool = False,
        run: str | None = None,
        skip_identical: bool = False,
        progress: bool = False,
        **format_options: Any,
    ) -> IngestSummary:
        """Convert files, folders, archives, globs and s3:// URLs.

        A file that cannot be read raises nothing: it is in the summary's `failures`.
        """
        from arrowprof.ingest.pipeline import ingest
        from arrowprof.ingest.request import Request
        from arrowprof.ingest.workers import default_jobs

        if jobs is not None and jobs < 1:
            raise UsageError("jobs must be at least 1")
        request = Request(
            labels=label_syntax.parse(labels),
            layout=Layout(layout) if layout else None,
            jobs=jobs or default_jobs(),
            scheduler=scheduler,
            replace=replace,
            run=run,
            skip_identical=skip_identical,
            options=resolve(INGEST_OPTIONS, format_options, "ingest"),
            progress=progress,
        )
        return ingest(self._store, _flattened(paths), request)

    def sql(self, query: str, /, *, select: Labels = None, **parameters: Any) -> pa.Table:
        """Run DuckDB SQL, with keyword arguments as its `$name` parameters."""
        import pyarrow as pa

        with opened(self, select) as connection:
            rows = connection.sql(query, **parameters)
            return pa.table({}) if rows is None else rows.to_arrow_table()

    def table(self, name: str, *, select: Labels = None) -> pa.Table:
        """A whole table or view."""
        with opened(self, select) as connection:
            return connection.relation(name).to_arrow_table()

    def scan(self, name: str, *, select: Labels = None) -> pl.LazyFrame:
        """A table or view, to query with Polars."""
        with opened(self, select) as connection:
            return connection.scan(name)

    def tables(
        self, name: str | None = None, *, all: bool = False, select: Labels = None
    ) -> pa.Table:
        """The tables, views and macros that have something to show, or one table's columns."""
        from arrowprof.lake.contents import describe

        with opened(self, select) as connection:
            return describe(connection, name, all).to_arrow_table()

    def report(self, name: str, *, select: Labels = None, **options: Any) -> pa.Table:
        """A report's rows. Its options are those of the command line, with `_` for `-`."""
        report = _choose(REPORTS, name, "report")
        values = resolve(report.options, options, name)
        with opened(self, select) as connection:
            return report.run(connection, **values).to_arrow_table()

    def derive(
        self,
        *metrics: str,
        select: Labels = None,
        by_kernel: bool = False,
        save: bool = False,
        **options: Any,
    ) -> pl.DataFrame:
        """Metrics, each NAME or NAME=EXPRESSION; without any, all that the counters give.

        Options: definitions, arch, constants, dialect and approximate. If a metric is refused,
        this raises `MetricsRefused`, whose `rows` has the others.
        """
        from arrowprof.metrics.derive import derive
        from arrowprof.metrics.request import Request

        request = Request(metrics, **options)
        with opened(self, select) as connection:
            return derive(connection, request, by_kernel, save)

    def list_metrics(self, *metrics: str, select: Labels = None, **options: Any) -> pl.DataFrame:
        """Which metrics the counters give, and why not the others. Options are as for `derive`."""
        from arrowprof.metrics.explaining import list_metrics
        from arrowprof.metrics.request import Request

        with opened(self, select) as connection:
            return list_metrics(connection, Request(metrics, **options))

    def explain_metrics(self, *metrics: str, select: Labels = None, **options: Any) -> pl.DataFrame:
        """Expanded formulas, with their inputs and constants. Options are as for `derive`."""
        from arrowprof.metrics.explaining import explain_metrics
        from arrowprof.metrics.request import Request

        with opened(self, select) as connection:
            return explain_metrics(connection, Request(metrics, **options))

    def top(self, *, select: Labels = None, **options: Any) -> pa.Table:
        """The costliest symbols of each metric. Options: by, metrics, filter and limit."""
        from arrowprof.analysis.top import top

        with opened(self, select) as connection:
            return top(connection, **options).to_arrow_table()

    def diff(
        self, base: Labels, head: Labels, *, select: Labels = None, **options: Any
    ) -> pa.Table:
        """Two sets of runs, compared. The gate has failed if any row's `fails_gate` is true.

        Options: by, metrics, fail_above, more_is_worse, less_is_worse, min_impact, significance
        and totals.
        """
        from arrowprof.analysis.diff import diff

        sides = label_syntax.parse(base), label_syntax.parse(head)
        with opened(self, select) as connection:
            return diff(connection, *sides, **options).to_arrow_table()

    def trend(self, symbol: str, along: str, *, select: Labels = None, **options: Any) -> pa.Table:
        """A symbol's figures at each value of a label. Options: metrics and sort_labels."""
        from arrowprof.analysis.trend import trend

        with opened(self, select) as connection:
            return trend(connection, symbol, along, **options).to_arrow_table()

    def export(self, kind: str, output: PathLike, *, select: Labels = None, **options: Any) -> None:
        """Write a file for another tool. If that fails, `output` is left as it was."""
        export = _choose(EXPORTS, kind, "export")
        values = resolve(export.options, options, kind)
        with opened(self, select) as connection:
            save(Path(output), export.run(connection, **values))

    def html(
        self, output: PathLike, *, base: Labels = None, head: Labels = None, select: Labels = None
    ) -> None:
        """Write one page that needs no network. Given `base` and `head`, it has their diff."""
        from arrowprof.viewers.page import render

        with opened(self, select) as connection:
            save(Path(output), [render(connection, *map(label_syntax.parse, (select, base, head)))])

    def label(
        self,
        labels: Labels = None,
        *,
        remove: Iterable[str] | str = (),
        add: bool = False,
        paths: Paths = (),
        select: Labels = None,
        source_ids: Iterable[int] = (),
    ) -> Relabelled:
        """Label the sources and failed inputs that meet every condition given: without one, all.

        A key's other values go, unless `add`. `remove` takes keys, or labels as KEY=VALUE.
        """
        from arrowprof.curation import Choice, label

        choice = Choice(_flattened([paths]), label_syntax.parse(select), list(source_ids))
        removed = [remove] if isinstance(remove, str) else list(remove)
        with opened(self) as connection:
            return label(connection, choice, label_syntax.parse(labels), removed, add)

    def forget(
        self,
        *paths: Paths,
        select: Labels = None,
        source_ids: Iterable[int] = (),
        dry_run: bool = False,
    ) -> pa.Table:
        """Remove the sources and failed inputs that meet every condition given, and list them."""
        from arrowprof.curation import Choice, forget

        choice = Choice(_flattened(paths), label_syntax.parse(select), list(source_ids))
        with opened(self) as connection:
            return forget(connection, choice, dry_run).to_arrow_table()

    def compact(self, *, keep_hours: float = RETENTION_HOURS) -> Compaction:
        """Merge small files, and delete those that left the lake over `keep_hours` ago."""
        from arrowprof.lake.upkeep import compact

        with opened(self) as connection:
            return compact(connection, keep_hours)

    def check(self) -> Checkup:
        """Verify every file, and clear what killed commands left. Damage is in `problems`."""
        from arrowprof.lake.upkeep import check

        with opened(self) as connection:
            return check(connection)

    @contextmanager
    def connect(self, select: Labels = None) -> Iterator[Connection]:
        """For several queries on one commit, or results too large to hold at once."""
        with opened(self, select) as connection:
            yield connection


@contextmanager
def opened(lake: Lake, select: Labels = None) -> Iterator[Connection]:
    """The lake's latest commit, as arrowprof's own code queries and amends it. Not public."""
    from arrowprof.lake.connection import Connection, reporting_query_errors

    selection = label_syntax.parse(select)
    with reporting_query_errors():
        connection = Connection(lake._store, DEFINITIONS)
        connection.select(selection)
        yield connection


def _flattened(paths: Iterable[Paths]) -> list[str]:
    groups = ([group] if isinstance(group, str | os.PathLike) else group for group in paths)
    return [os.fspath(path) for group in groups for path in group]


def _choose(choices: Mapping[str, T], name: str, what: str) -> T:
    if name not in choices:
        hint = did_you_mean(name, choices) or f" There are: {', '.join(choices)}."
        raise UsageError(f"there is no {what} {name!r}.{hint}")
    return choices[name]
