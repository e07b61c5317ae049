"""Queries on one commit of a lake."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, cast

import duckdb

from arrowprof.core import limits
from arrowprof.core.conditions import Conditions
from arrowprof.core.errors import LakeError, QueryError, UsageError, did_you_mean
from arrowprof.core.quoting import identifier, literal
from arrowprof.core.schema import SOURCE_ID
from arrowprof.core.sums import narrowed
from arrowprof.io.paths import utf8_name
from arrowprof.io.scratch import ScratchFolder
from arrowprof.lake.catalog.build import SEARCH_PATH, Catalog
from arrowprof.lake.catalog.definitions import Definitions
from arrowprof.lake.engine import bounds, new_database, run_frugally
from arrowprof.lake.selection import NothingSelected, meeting_sources, recent_labels
from arrowprof.lake.store.base import BATCHES, CATALOG, Store, reporting_write_errors
from arrowprof.lake.store.manifest import Manifest
from arrowprof.lake.tables import FAILURES

if TYPE_CHECKING:
    import polars as pl

    from arrowprof.lake.write.transaction import Transaction

LONGEST_SOURCE_LIST = 100
"""A list of ids lets DuckDB pass over row groups, but a long one is slow to plan, once per table
that a query names. So more sources than this are given as a bit per id."""
_UNSELECTED_FORMATS = """SELECT format FROM _files_sources(_lake_root())
    GROUP BY format HAVING NOT bool_or(_is_selected(source_id))"""
_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)*\w+: (\[Errno \d+\] )?")
"""How DuckDB passes on an error of the S3 client, which is written in Python."""
_LOST_FILE = re.compile(rf'No files found that match the pattern ".*/({BATCHES}/[^"]+)"')


class Connection:
    """A DuckDB database with the catalog attached, and Polars scans of the same files.

    Both see only the selected sources, so reports and exports need not think of --select. Nothing
    can be queried until `refresh` or `show` is called.
    """

    def __init__(self, store: Store, definitions: Definitions, threads: int | None = None) -> None:
        self.store = store
        self.definitions = definitions
        self.source_ids: list[int] | None = None
        """The selected sources; None for all."""
        self.selection: Conditions = ()
        self._scratch_folder = ScratchFolder()
        self.scratch = self._scratch_folder.path
        self.database = new_database(threads)
        self.catalog = Catalog(definitions, self.database, self.scratch)
        self._settings = {
            name: f"SET {name} = {literal(str(value))}" for name, value in bounds().items()
        }
        self._serial = count()
        self._set("temp_directory", literal(str(self.scratch)))
        # DuckDB makes a nested loop of an ASOF join that it guesses is small, and guesses badly.
        self._set("asof_loop_join_threshold", "0")
        self._disable_optimizers()
        # A query names a table many times, and its files never change.
        self._set("parquet_metadata_cache", "true")
        store.open_to(self.database)

    @property
    def manifest(self) -> Manifest:
        assert self.catalog.manifest, "a commit is shown first"
        return self.catalog.manifest

    def show(self, manifest: Manifest) -> None:
        """Query these files from now on, committed or not."""
        self._find_root()
        self.catalog.show(manifest, self.store.elsewhere())

    def refresh(self, latest: Manifest | None = None) -> None:
        """Show the latest commit, and mend the lake's catalog if that does not."""
        self._find_root()
        store, shown = self.store, self.catalog.manifest
        latest = latest or store.manifest()
        if shown and shown.commit == latest.commit:
            self.show(latest)
            return
        with suppress(OSError):
            if self.catalog.adopt(store.read(CATALOG), latest):
                return
        self.show(latest)
        with suppress(LakeError), reporting_write_errors(store), store.lock():
            if store.manifest().commit == latest.commit:
                store.replace(CATALOG, self.catalog.content())

    def sql(self, query: str, **parameters: Any) -> duckdb.DuckDBPyRelation:
        """The rows of a query. Users' values go in as `$name` parameters."""
        return self.database.sql(query, params=parameters or None)

    def compute(self, query: str, **parameters: Any) -> duckdb.DuckDBPyRelation:
        """Like `sql`, but run once and now, for rows that are looked at before being returned."""
        name = f"_result_{next(self._serial)}"
        run_frugally(self.database, f"CREATE TABLE {self._results}.{name} AS {query}", parameters)
        self.database.execute(f"CREATE TEMP VIEW {name} AS FROM {self._results}.{name}")
        return self.database.view(name)

    @cached_property
    def _results(self) -> str:
        """A database whose small row groups let all threads print a result.

        A temporary table gives one thread 122,880 rows, and only a file can have another size.
        No rows are written to it: they stay in memory, or spill, as a temporary table's do.
        """
        self.database.execute(
            f"""SET enable_optimistic_write = false; SET checkpoint_threshold = '1000TB';
                PRAGMA disable_checkpoint_on_shutdown;
                ATTACH {literal(str(self.scratch / "results.duckdb"))} AS _results
                    (ROW_GROUP_SIZE 16384, RECOVERY_MODE no_wal_writes)"""
        )
        return "_results"

    def fetch(self, query: str, **parameters: Any) -> list[tuple[Any, ...]]:
        return self.database.execute(query, parameters or None).fetchall()

    def scan(self, name: str) -> pl.LazyFrame:
        """A stored table, straight from its files, or a view, through DuckDB."""
        import polars as pl

        table = self.definitions.tables.get(name)
        files = [self.store.locate(file.path) for file in self.manifest.files(name)]
        is_plain = table is not None and (table.owner is SOURCE_ID or table.is_shared)
        if self.store.elsewhere() or not (table and is_plain and files and self.store.folder):
            return self.lazily(self.relation(name))
        rows = pl.scan_parquet(files, glob=False, hive_partitioning=False)
        if self.source_ids is None or table.is_shared:
            return rows
        return rows.filter(pl.col(SOURCE_ID.name).is_in(self.source_ids))

    def lazily(self, rows: duckdb.DuckDBPyRelation) -> pl.LazyFrame:
        rows = narrowed(rows)
        # An overlay's files are deleted with this connection, so they are read now.
        frame = rows.pl().lazy() if self.store.elsewhere() else rows.pl(lazy=True)
        return cast("pl.LazyFrame", frame)

    def relation(self, name: str) -> duckdb.DuckDBPyRelation:
        names = {entry.name for entry in self.definitions.entries if entry.kind != "macro"}
        if name not in names and name not in self.definitions.tables:
            raise UsageError(f"there is no table or view {name!r}.{did_you_mean(name, names)}")
        return self.sql(f"FROM {identifier(name)}")

    def select(self, conditions: Conditions) -> None:
        """Keep to the sources and failed inputs that meet the conditions."""
        if not conditions:
            return
        self.selection = conditions
        sources, failures = meeting_sources(self, conditions), []
        if self.manifest.files(FAILURES.name):
            query = "SELECT path FROM _possible_failures($wanted) WHERE lacking = []"
            failures = [path for (path,) in self.fetch(query, wanted=list(conditions))]
        if not sources and not failures:
            raise NothingSelected(
                f"no source has the labels {', '.join(conditions)}. "
                f"Labels in the lake: {recent_labels(self, conditions)}"
            )
        self.keep_to(sources, failures)

    def sources_of_runs(self, run_ids: Collection[int]) -> dict[int, str]:
        """The format of each source of these runs, by source id."""
        query = """SELECT source_id, format FROM sources
                   WHERE run_id IN (SELECT unnest($runs::JSON::UINTEGER[]))"""
        return dict(self.fetch(query, runs=json.dumps(list(run_ids))))

    def keep_to(self, source_ids: Collection[int], failed_paths: Collection[str] = ()) -> None:
        self._choose_sources(source_ids)
        paths = literal(json.dumps(list(failed_paths)))
        self._set("VARIABLE selected_failures", f"{paths}::JSON::VARCHAR[]")

    def _choose_sources(self, source_ids: Collection[int] | None) -> None:
        self.source_ids = ids = None if source_ids is None else sorted(source_ids)
        listed, is_marked = "NULL", "true"
        if ids is not None and len(ids) <= LONGEST_SOURCE_LIST:
            listed = f"{ids}::UINTEGER[]"
        elif ids:
            chosen, first, last = set(ids), ids[0], ids[-1]
            marks = "".join("1" if id in chosen else "0" for id in range(first, last + 1))
            place = f"least(greatest(id::BIGINT - {first}, 0), {last - first})::INTEGER"
            is_marked = f"id BETWEEN {first} AND {last} AND get_bit('{marks}'::BIT, {place}) = 1"
        self._set("VARIABLE selected_sources", listed)
        self._keep("_is_marked", f"CREATE OR REPLACE TEMP MACRO _is_marked(id) AS {is_marked}")
        unselected = [] if ids is None else [name for (name,) in self.fetch(_UNSELECTED_FORMATS)]
        self._set("VARIABLE unselected_formats", f"[{', '.join(map(literal, unselected))}]")

    @contextmanager
    def narrowed(self, source_ids: Collection[int]) -> Iterator[None]:
        """Within the block, keep to these of the selected sources."""
        selected = self.source_ids
        self._choose_sources(source_ids)
        try:
            yield
        finally:
            self._choose_sources(selected)

    @contextmanager
    def computing_first(self, *views: str) -> Iterator[None]:
        """Within the block, these views are tables, computed one after another.

        In one query, each of their operators would hold its memory until the end.
        """
        with ExitStack() as tables:
            for view in views:
                run_frugally(self.database, f"CREATE TEMP TABLE {view} AS FROM {view}", {})
                tables.callback(self.database.execute, f"DROP TABLE temp.main.{view}")
            yield

    @contextmanager
    def joining_as_written(self) -> Iterator[None]:
        """Within the block, DuckDB does not swap the sides of a join."""
        self._disable_optimizers("build_side_probe_side")
        try:
            yield
        finally:
            self._disable_optimizers()

    def _disable_optimizers(self, *others: str) -> None:
        # This pass takes a quarter of the time of a large query on little data, and gains nothing.
        self._set("disabled_optimizers", literal(",".join(("projection_pullup", *others))))

    @contextmanager
    def amend(self) -> Iterator[Transaction]:
        """Change the lake. Queries see its latest commit in the block, and the change after it."""
        from arrowprof.lake.store.lease import take_lease
        from arrowprof.lake.write.transaction import transaction

        with take_lease(self.store) as lease, transaction(lease, self.catalog) as change:
            self.show(change.history.manifest)
            yield change
        self.refresh()

    def script(self, shown: Mapping[str, str]) -> str:
        """The statements that set up another DuckDB as this one is, for as long as this lives.

        All can be queried there, but only the views that `shown` has, with their comments, are
        listed.
        """
        file = literal(str(self.catalog.copy()))
        lines = [*self._settings.values()]
        lines += f"ATTACH {file} AS lake (TYPE duckdb, READ_ONLY, HIDDEN true)", SEARCH_PATH
        for name, comment in shown.items():
            lines.append(f"CREATE VIEW {name} WITH (DEFER_BINDING) AS FROM lake.main.{name}")
            lines.append(f"COMMENT ON VIEW {name} IS {literal(comment)}")
        return "".join(f"{line};\n" for line in lines)

    def _find_root(self) -> None:
        """An ingest connects before it makes the lake's folder."""
        self._set("VARIABLE lake_root", literal(utf8_name(self.store.root)))

    def _set(self, name: str, value: str) -> None:
        self._keep(name, f"SET {name} = {value}")

    def _keep(self, name: str, statement: str) -> None:
        """Run a statement that `script` must repeat."""
        self._settings[name] = statement
        self.database.execute(statement)


@contextmanager
def reporting_query_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        if isinstance(error, duckdb.OutOfMemoryException) and limits.memory():
            cause = str(error).partition("\n")[0]  # The rest advises on DuckDB's own settings.
            raise QueryError(f"{cause}. Allow more with --memory.") from error
        if lost := _LOST_FILE.search(str(error)):
            raise LakeError(
                f"the lake's file {lost[1]} is gone. If the lake was just changed, run this again; "
                "or else `arrowprof check --repair` mends it."
            ) from error
        raise QueryError(_TRACEBACK.sub("cannot read a file: ", str(error))) from error
