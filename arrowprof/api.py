"""`Lake`: each command of arrowprof as one call."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    Protocol,
    TypeVar,
    cast,
    overload,
)

from arrowprof.core import conditions
from arrowprof.core import labels as label_syntax
from arrowprof.core.conditions import Conditions
from arrowprof.core.errors import MetricsRefused, UsageError
from arrowprof.core.labels import Labels, Layout
from arrowprof.core.options import Constants, PathLike, Paths, Texts, as_list, path_list, resolve
from arrowprof.core.process import require_supported_platform
from arrowprof.core.project import default_lake
from arrowprof.core.results import Checkup, Compaction, IngestSummary, Relabelled
from arrowprof.io import s3
from arrowprof.io.scratch import ScratchFolder
from arrowprof.lake.catalog.statements import is_current
from arrowprof.lake.store.folder import FolderStore
from arrowprof.lake.store.manifest import RETENTION_HOURS, Manifest
from arrowprof.lake.store.s3 import S3Store
from arrowprof.registry import DEFINITIONS, INGEST_OPTIONS
from arrowprof.session import Comparison, Metrics, Session

if TYPE_CHECKING:
    from datetime import date

    import duckdb
    import polars as pl
    import pyarrow as pa

    from arrowprof.lake.connection import Connection

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", covariant=True)


class _OneCall(Protocol[P, R]):
    """A method of `Session` that takes `select` too. A ParamSpec cannot be given a keyword."""

    @overload
    def __call__(self, *arguments: P.args, **options: P.kwargs) -> R: ...
    @overload
    def __call__(self, *arguments: Any, select: Labels, **options: Any) -> R: ...


def _one_call(
    ask: Callable[Concatenate[Session, P], T], finish: Callable[[T], R], doc: str | None = None
) -> _OneCall[P, R]:
    """A method of `Lake` that asks in a session of its own, and `finish`es before that ends."""

    def call(lake: Lake, /, *arguments: Any, select: Labels = None, **options: Any) -> R:
        with lake.session(select) as session:
            return finish(ask(session, *arguments, **options))

    parameters = [*inspect.signature(ask).parameters.values()]
    parameters.append(inspect.signature(call).parameters["select"])
    parameters.sort(key=lambda parameter: parameter.kind)
    returned = inspect.signature(ask if finish is _as_it_is else finish).return_annotation
    vars(call)["__signature__"] = inspect.Signature(parameters, return_annotation=returned)
    call.__name__, call.__doc__ = ask.__name__, doc or ask.__doc__
    return cast(_OneCall[P, R], call)


def _as_arrow(rows: duckdb.DuckDBPyRelation | None) -> pa.Table:
    import pyarrow as pa

    return pa.table({}) if rows is None else rows.to_arrow_table()


def _comparison_as_arrow(comparison: Comparison) -> pa.Table:
    return _as_arrow(comparison.rows)


def _as_it_is(answer: T) -> T:
    return answer


class Lake:
    """A folder of Parquet tables: `location`, else $ARROWPROF_LAKE, else the project's.

    That is the nearest profiles.lake, or the `lake` of an arrowprof.toml, in this folder or above.

    Each call sees the lake's latest commit. `select` keeps to the sources that meet its
    conditions, such as `branch=main` and `recorded_at>30d`. Warnings go to the `arrowprof` logger.
    """

    def __init__(self, location: PathLike | None = None) -> None:
        require_supported_platform()
        location = os.fspath(location or default_lake())
        is_remote = location.startswith(s3.SCHEME)
        if "://" in location and not is_remote:
            raise UsageError(f"a lake is a folder or an s3:// URL, and {location} is neither")
        self._store = S3Store(location) if is_remote else FolderStore(location)

    @classmethod
    @contextmanager
    def temporary(cls) -> Iterator[Lake]:
        """An empty lake that goes when the block ends, for a look at some files."""
        with ScratchFolder() as folder:
            yield cls(folder / "profiles")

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
        from concurrent.futures import ThreadPoolExecutor

        from arrowprof.lake.connection import Connection, reporting_query_errors

        if jobs is not None and jobs < 1:
            raise UsageError("jobs must be at least 1")
        # DuckDB loads the catalog without the GIL, while Python imports NumPy and Arrow.
        with reporting_query_errors(), ThreadPoolExecutor(1) as pool:
            connection = Connection(self._store, DEFINITIONS)
            loaded = pool.submit(connection.catalog.preload)
            from arrowprof.ingest.pipeline import ingest
            from arrowprof.ingest.request import Request

            loaded.result()
        request = Request(
            labels=label_syntax.parse(labels),
            layout=Layout(layout) if layout else None,
            jobs=jobs,
            scheduler=scheduler,
            replace=replace,
            run=run,
            skip_identical=skip_identical,
            options=resolve(INGEST_OPTIONS, format_options, "ingest"),
            progress=progress,
        )
        with reporting_query_errors():
            return ingest(partial(self._create, connection), path_list(*paths), request)

    def _create(self, connection: Connection) -> Connection:
        self._store.initialize(lambda: Manifest(derived=DEFINITIONS.versions))
        self._bring_up_to_date(connection)
        return connection

    def _bring_up_to_date(self, connection: Connection) -> Manifest:
        """Gives the latest commit, which the connection does not show yet."""
        latest = self._store.manifest()
        if not is_current(DEFINITIONS, latest):
            from arrowprof.lake.write.migrations import bring_up_to_date
            from arrowprof.migrations import STEPS

            bring_up_to_date(connection, STEPS)
            latest = connection.store.manifest()
        return latest

    def _open(self, selection: Conditions) -> Connection:
        from arrowprof.lake.connection import Connection

        connection = Connection(self._store, DEFINITIONS)
        connection.refresh(self._bring_up_to_date(connection))
        connection.select(selection)
        return connection

    @contextmanager
    def session(self, select: Labels = None, *, wide_sums: bool = False) -> Iterator[Session]:
        """For several questions about one commit, or for rows too many to hold at once.

        A column of sums is int64 if all of it fits, which takes a pass over the rows to learn.
        With `wide_sums` it stays DuckDB's HUGEINT.
        """
        from arrowprof.lake.connection import reporting_query_errors

        with reporting_query_errors():
            yield Session(partial(self._open, conditions.parse(select)), wide_sums)

    @contextmanager
    def _opened(self, select: Labels = None) -> Iterator[Connection]:
        with self.session(select) as session:
            yield session._connection

    sql = _one_call(Session.sql, _as_arrow)
    table = _one_call(Session.table, _as_arrow)
    scan = _one_call(Session.scan, _as_it_is)
    tables = _one_call(Session.tables, _as_arrow)
    runs = _one_call(Session.runs, _as_arrow)
    report = _one_call(Session.report, _as_arrow)
    top = _one_call(Session.top, _as_arrow)
    callers = _one_call(Session.callers, _as_arrow)
    callees = _one_call(Session.callees, _as_arrow)
    annotate = _one_call(Session.annotate, _as_arrow)
    diff = _one_call(Session.diff, _comparison_as_arrow)
    trend = _one_call(Session.trend, _as_arrow)
    changes = _one_call(Session.changes, _as_arrow)
    list_metrics = _one_call(Session.metrics, Metrics.availability, Metrics.availability.__doc__)
    explain_metrics = _one_call(Session.metrics, Metrics.explain, Metrics.explain.__doc__)
    export = _one_call(Session.export, _as_it_is)
    html = _one_call(Session.html, _as_it_is)

    def derive(
        self,
        *metrics: str,
        definitions: Paths = (),
        arch: str | None = None,
        constants: Constants = (),
        dialect: Literal["sdk", "legacy", "totals"] | None = None,
        approximate: bool = False,
        by_kernel: bool = False,
        save: bool = False,
        select: Labels = None,
    ) -> pl.DataFrame:
        """Metrics, each NAME or NAME=EXPRESSION; without any, all that the counters give.

        If a metric is refused, this raises `MetricsRefused`, whose `rows` has the others.
        """
        import polars as pl

        with self.session(select) as session:
            file, _, refusals = session.metrics(
                *metrics,
                definitions=definitions,
                arch=arch,
                constants=constants,
                dialect=dialect,
                approximate=approximate,
            ).derive(by_kernel=by_kernel, save=save)
            rows = pl.read_parquet(file, glob=False, hive_partitioning=False)
        rows = rows.with_columns(pl.col(pl.Categorical).cast(pl.String))
        if refusals:
            raise MetricsRefused(refusals, rows)
        return rows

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

        choice = Choice(path_list(paths), conditions.parse(select), list(source_ids))
        with self._opened() as connection:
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

        with self._opened() as connection:
            record_bounds(connection, drains)

    def forget(
        self,
        *paths: Paths,
        select: Labels = None,
        source_ids: Iterable[int] = (),
        before: str | date | None = None,
        dry_run: bool = False,
        keep_hours: float = RETENTION_HOURS,
    ) -> pa.Table:
        """Remove the sources and failed inputs that meet every condition given, and list them.

        `before` is a time in UTC, or an age such as `90d`; later ingests pass over what it removed.
        The bytes stay on the disk for `keep_hours`, for the shells that are open.
        """
        from arrowprof.lake.upkeep.choice import Choice
        from arrowprof.lake.upkeep.forget import forget

        choice = Choice(path_list(*paths), conditions.parse(select), list(source_ids))
        cutoff = None if before is None else str(before)
        with self._opened() as connection:
            return forget(connection, choice, cutoff, dry_run, keep_hours).to_arrow_table()

    def compact(self, *, keep_hours: float = RETENTION_HOURS) -> Compaction:
        """Merge small files, and delete those that left the lake over `keep_hours` ago."""
        from arrowprof.lake.upkeep.compact import compact

        with self._opened() as connection:
            return compact(connection, keep_hours)

    def check(self, *, repair: bool = False) -> Checkup:
        """Verify every file, and clear what killed commands left. Damage is in `problems`.

        `repair` first drops the sources of damaged files, and takes in what the manifest lacks.
        """
        from arrowprof.ingest.commit import recount
        from arrowprof.lake.connection import Connection, reporting_query_errors
        from arrowprof.lake.upkeep.check import check
        from arrowprof.migrations import STEPS

        with reporting_query_errors():
            return check(Connection(self._store, DEFINITIONS), STEPS, recount, repair)

    @contextmanager
    def connect(self, select: Labels = None) -> Iterator[duckdb.DuckDBPyConnection]:
        """Plain DuckDB on one commit.

        What you create in it lasts until the block ends, and is no part of the lake.
        """
        with self.session(select) as session:
            yield session.database
