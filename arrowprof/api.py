"""`Lake`: each command of arrowprof as one call."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from arrowprof.analysis.diff import MIN_IMPACT_PERCENT, SIGNIFICANCE, compare
from arrowprof.analysis.top import SYMBOLS_PER_METRIC, top
from arrowprof.analysis.trend import trend
from arrowprof.core import labels as label_syntax
from arrowprof.core.errors import MetricsRefused, UsageError, choices_hint
from arrowprof.core.labels import Labels, Layout
from arrowprof.core.options import Constants, PathLike, Paths, Texts, as_list, path_list, resolve
from arrowprof.core.results import Checkup, Compaction, IngestSummary, Relabelled
from arrowprof.io import s3
from arrowprof.io.output import save
from arrowprof.lake.store.folder import FolderStore
from arrowprof.lake.store.manifest import RETENTION_HOURS, Manifest
from arrowprof.lake.store.s3 import S3Store
from arrowprof.registry import DEFINITIONS, EXPORTS, INGEST_OPTIONS, REPORTS

if TYPE_CHECKING:
    import duckdb
    import polars as pl
    import pyarrow as pa

    from arrowprof.lake.connection import Connection

DEFAULT_LAKE = "profiles.lake"
LAKE_VARIABLE = "ARROWPROF_LAKE"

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
        **format_options: object,
    ) -> IngestSummary:
        """Convert files, folders, archives, globs and s3:// URLs.

        A file that cannot be read raises nothing: it is in the summary's `failures`. Formats add
        options of their own, such as `binary` and `intel_gpu`, named as on the command line.
        """
        from arrowprof.ingest.pipeline import ingest
        from arrowprof.ingest.request import Request
        from arrowprof.ingest.workers import default_jobs
        from arrowprof.lake.connection import reporting_query_errors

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
        with reporting_query_errors():
            return ingest(self._create, path_list(*paths), request)

    def _create(self) -> Connection:
        self._store.initialize(Manifest(derived=DEFINITIONS.versions))
        return self._connect()[0]

    def _connect(self) -> tuple[Connection, Manifest]:
        """A connection that shows nothing yet, and the latest commit, brought up to date."""
        from arrowprof.lake.connection import Connection

        latest = self._store.manifest()
        connection = Connection(self._store, DEFINITIONS)
        if not latest.is_current(DEFINITIONS.versions):
            from arrowprof.lake.write.migrations import bring_up_to_date
            from arrowprof.migrations import STEPS

            bring_up_to_date(connection, STEPS)
            latest = connection.store.manifest()
        return connection, latest

    def sql(self, query: str, /, *, select: Labels = None, **parameters: object) -> pa.Table:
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
        """The tables, views and macros that have something to show, or one's columns."""
        from arrowprof.lake.catalog.describe import describe

        with opened(self, select) as connection:
            return describe(connection, name, all).to_arrow_table()

    def report(self, name: str, *, select: Labels = None, **options: object) -> pa.Table:
        """A report's rows. Its options are those of the command line, with `_` for `-`."""
        report = _choose(REPORTS, name, "report")
        values = resolve(report.options, options, name)
        with opened(self, select) as connection:
            return report.run(connection, **values).to_arrow_table()

    def derive(
        self,
        *metrics: str,
        definitions: Paths = (),
        arch: str | None = None,
        constants: Constants = (),
        dialect: Literal["sdk", "legacy"] | None = None,
        approximate: bool = False,
        by_kernel: bool = False,
        save: bool = False,
        select: Labels = None,
    ) -> pl.DataFrame:
        """Metrics, each NAME or NAME=EXPRESSION; without any, all that the counters give.

        If a metric is refused, this raises `MetricsRefused`, whose `rows` has the others.
        """
        import polars as pl

        from arrowprof.analysis.metrics.derive import derive
        from arrowprof.analysis.metrics.request import Request

        request = Request(metrics, definitions, arch, constants, dialect, approximate)
        with opened(self, select) as connection:
            rows, refusals = derive(connection, request, by_kernel=by_kernel, save=save)
        rows = rows.with_columns(pl.col(pl.Categorical).cast(pl.String))
        if refusals:
            raise MetricsRefused(refusals, rows)
        return rows

    def list_metrics(
        self,
        *metrics: str,
        definitions: Paths = (),
        arch: str | None = None,
        constants: Constants = (),
        dialect: Literal["sdk", "legacy"] | None = None,
        approximate: bool = False,
        select: Labels = None,
    ) -> pl.DataFrame:
        """Which metrics `derive` can give, and why not the others."""
        from arrowprof.analysis.metrics.explaining import list_metrics
        from arrowprof.analysis.metrics.request import Request

        request = Request(metrics, definitions, arch, constants, dialect, approximate)
        with opened(self, select) as connection:
            return list_metrics(connection, request)

    def explain_metrics(
        self,
        *metrics: str,
        definitions: Paths = (),
        arch: str | None = None,
        constants: Constants = (),
        dialect: Literal["sdk", "legacy"] | None = None,
        approximate: bool = False,
        select: Labels = None,
    ) -> pl.DataFrame:
        """The formulas that `derive` would evaluate, with their inputs and constants."""
        from arrowprof.analysis.metrics.explaining import explain_metrics
        from arrowprof.analysis.metrics.request import Request

        request = Request(metrics, definitions, arch, constants, dialect, approximate)
        with opened(self, select) as connection:
            return explain_metrics(connection, request)

    def top(
        self,
        *,
        by: str | None = None,
        metrics: Texts = (),
        filter: str = "*",
        limit: int = SYMBOLS_PER_METRIC,
        select: Labels = None,
    ) -> pa.Table:
        """The costliest symbols of each metric, and of each value of the label `by`."""
        with opened(self, select) as connection:
            rows = top(connection, by=by, metrics=metrics, filter=filter, limit=limit)
            return rows.to_arrow_table()

    def diff(
        self,
        base: Labels,
        head: Labels,
        *,
        by: str | None = None,
        metrics: Texts = (),
        fail_above: float | None = None,
        more_is_worse: Texts = (),
        less_is_worse: Texts = (),
        min_impact: float = MIN_IMPACT_PERCENT,
        significance: float = SIGNIFICANCE,
        totals: bool = False,
        select: Labels = None,
    ) -> pa.Table:
        """Two sets of runs, compared. The gate has failed if any row's `fails_gate` is true."""
        sides = label_syntax.parse(base), label_syntax.parse(head)
        with opened(self, select) as connection:
            return compare(
                connection,
                *sides,
                by=by,
                metrics=metrics,
                fail_above=fail_above,
                more_is_worse=more_is_worse,
                less_is_worse=less_is_worse,
                min_impact=min_impact,
                significance=significance,
                totals=totals,
            ).rows.to_arrow_table()

    def trend(
        self,
        symbol: str,
        along: str,
        *,
        metrics: Texts = (),
        sort_labels: bool = False,
        select: Labels = None,
    ) -> pa.Table:
        """The figures of the symbols that match a glob, at each value of the label `along`."""
        with opened(self, select) as connection:
            rows = trend(connection, symbol, along, metrics=metrics, sort_labels=sort_labels)
            return rows.to_arrow_table()

    def export(
        self, kind: str, output: PathLike, *, select: Labels = None, **options: object
    ) -> None:
        """Write a file for another tool. If that fails, `output` is left as it was.

        Its options are those of the command line, with `_` for `-`.
        """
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
        remove: Texts = (),
        add: bool = False,
        paths: Paths = (),
        select: Labels = None,
        source_ids: Iterable[int] = (),
    ) -> Relabelled:
        """Label the sources and failed inputs that meet every condition given: without one, all.

        A key's other values go, unless `add`. `remove` takes keys, or labels as KEY=VALUE.
        """
        from arrowprof.lake.upkeep.choice import Choice
        from arrowprof.lake.upkeep.label import label

        choice = Choice(path_list(paths), label_syntax.parse(select), list(source_ids))
        with opened(self) as connection:
            return label(connection, choice, label_syntax.parse(labels), as_list(remove), add)

    def record_drain_bounds(self, drains: pl.DataFrame | pa.Table) -> None:
        """Say which LLVM device profiles are drains of one counter set, so that one is counted.

        `drains` has a row for each, in the order of draining:

        - `source_id`, and `segment` if that is not 0;
        - `process`: any name that no other process in the lake has;
        - `module_load`: a number for each load of a module in that process;
        - `data_begin`, `counters_begin`, `names_begin`: where the three sections were. A null or 0
          is a null pointer, equal to another; leave out a drain whose bounds are not known.

        It replaces what was known of these segments, so recording it again changes nothing.
        """
        from arrowprof.formats.llvm.gpu.bounds import record_bounds

        with opened(self) as connection:
            record_bounds(connection, drains)

    def forget(
        self,
        *paths: Paths,
        select: Labels = None,
        source_ids: Iterable[int] = (),
        dry_run: bool = False,
        keep_hours: float = RETENTION_HOURS,
    ) -> pa.Table:
        """Remove the sources and failed inputs that meet every condition given, and list them.

        Their bytes stay on the disk for `keep_hours`, for the shells that are open.
        """
        from arrowprof.lake.upkeep.choice import Choice
        from arrowprof.lake.upkeep.forget import forget

        choice = Choice(path_list(*paths), label_syntax.parse(select), list(source_ids))
        with opened(self) as connection:
            return forget(connection, choice, dry_run, keep_hours).to_arrow_table()

    def compact(self, *, keep_hours: float = RETENTION_HOURS) -> Compaction:
        """Merge small files, and delete those that left the lake over `keep_hours` ago."""
        from arrowprof.lake.upkeep.compact import compact

        with opened(self) as connection:
            return compact(connection, keep_hours)

    def check(self, *, repair: bool = False) -> Checkup:
        """Verify every file, and clear what killed commands left. Damage is in `problems`.

        `repair` first drops the sources of damaged files, and takes in what the manifest lacks.
        """
        from arrowprof.lake.connection import Connection, reporting_query_errors
        from arrowprof.lake.upkeep.check import check
        from arrowprof.migrations import STEPS

        with reporting_query_errors():
            return check(Connection(self._store, DEFINITIONS), STEPS, repair)

    @contextmanager
    def connect(self, select: Labels = None) -> Iterator[duckdb.DuckDBPyConnection]:
        """DuckDB on one commit: for several queries, or results too large to hold at once.

        What you create in it lasts until the block ends, and is no part of the lake.
        """
        with opened(self, select) as connection:
            yield connection.database


@contextmanager
def opened(lake: Lake, select: Labels = None) -> Iterator[Connection]:
    """The lake's latest commit, as arrowprof's own code queries and amends it. Not public."""
    from arrowprof.lake.connection import reporting_query_errors

    selection = label_syntax.parse(select)
    with reporting_query_errors():
        connection, latest = lake._connect()
        connection.refresh(latest)
        connection.select(selection)
        yield connection


def _choose(choices: Mapping[str, T], name: str, what: str) -> T:
    if name not in choices:
        raise UsageError(f"there is no {what} {name!r}.{choices_hint(name, choices)}")
    return choices[name]
