"""A change to the lake: made under the commit lock, and seen whole or not at all."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from arrowprof.core.errors import LakeError
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.lake.catalog.build import Catalog
from arrowprof.lake.store.base import CATALOG, reporting_write_errors
from arrowprof.lake.store.history import History
from arrowprof.lake.store.lease import Lease
from arrowprof.lake.store.manifest import RETENTION_HOURS, DataFile, Manifest
from arrowprof.lake.tables import REPEATS, SHARED_SETS, SOURCES
from arrowprof.lake.write.batch import Batch, BatchWriter
from arrowprof.lake.write.files import Match, read_rows, row_groups, without_rows
from arrowprof.lake.write.sink import Sink


class Transaction:
    def __init__(self, lease: Lease, catalog: Catalog, writer: BatchWriter) -> None:
        self.lease = lease
        self.writer = writer
        """Takes new rows. They join the tables at the commit, so `delete` does not touch them."""
        self.retention_hours = RETENTION_HOURS
        self.history = History(lease.store)
        self.repaired: set[str] = set()
        """The bypassed commits that this one accounts for."""
        self._catalog, self._definitions = catalog, catalog.definitions
        self.start_from(self.history.manifest)

    def start_from(self, manifest: Manifest) -> None:
        if unknown := manifest.tables.keys() - self._definitions.tables.keys():
            raise LakeError(
                f"{self.lease.store.name} has tables of a later arrowprof, such as {min(unknown)}. "
                "This one can query it, but not change it. Upgrade arrowprof."
            )
        self.files = {name: list(manifest.files(name)) for name in self._definitions.tables}
        self.format_version, self.versions = manifest.format_version, dict(manifest.derived)

    def draft(self) -> Manifest:
        """The tables as they stand, without what `writer` holds."""
        return Manifest({name: list(files) for name, files in self.files.items() if files})

    def read(self, table: Table, **values: Collection[Any]) -> list[tuple[Any, ...]]:
        """The rows in which each named column has one of the given values."""
        rows = read_rows(self.lease.store, self.files[table.name], Match(table, values))
        return list(zip(*rows.to_pydict().values(), strict=True))

    def records(self, table: Table, **values: Collection[Any]) -> list[dict[str, Any]]:
        """The same, by column name."""
        rows = read_rows(self.lease.store, self.files[table.name], Match(table, values))
        return list(rows.to_pylist())

    def insert(self, table: Table, rows: Collection[tuple[Any, ...]]) -> None:
        """Add rows of the shape that `read` gives."""
        if rows:
            columns = zip(table.columns, zip(*rows, strict=True), strict=True)
            self.writer.write(table, {column.name: list(values) for column, values in columns})

    def delete(self, table: Table, **values: Collection[Any]) -> None:
        """Delete the rows that `read` would give."""
        match = Match(table, values)
        kept = (without_rows(self.lease, file, match) for file in self.files[table.name])
        self.files[table.name] = [file for file in kept if file]

    def sink(self, source_id: int) -> Sink:
        """Add rows to a source that is in the lake."""
        return Sink(self.writer, source_id, self._stored_shares)

    def add(self, batch: Batch) -> None:
        """Take in a batch that was written aside, less the shared rows that the lake has."""
        known: set[int] = set()
        if used := batch.get(SHARED_SETS.name):
            shares = self._shares([used])
            known = shares & self._stored_shares
            self._stored_shares.update(shares)
        for name, file in batch.items():
            table = self._definitions.tables[name]
            repeated = Match(table, {table.owner.name: known if table.is_shared else ()})
            if kept := without_rows(self.lease, file, repeated):
                self.files[name].append(kept)

    def remove_sources(self, source_ids: Collection[int]) -> None:
        """Delete sources from every table, with the shared rows that only they used."""
        if not source_ids:
            return
        unused = {share for _, share in self.read(SHARED_SETS, source_id=source_ids)}
        tables = self._definitions.tables.values()
        for table in tables:
            if table.owner is SOURCE_ID:
                self.delete(table, source_id=source_ids)
        unused -= {share for _, share in self.read(SHARED_SETS, share_id=unused)}
        for table in tables:
            if table.is_shared:
                self.delete(table, **{table.owner.name: unused})
        if unused:
            self._stored_shares.difference_update(unused)
        self.delete(REPEATS, original_id=source_ids)

    @cached_property
    def _stored_shares(self) -> set[int]:
        return self._shares(self.files[SHARED_SETS.name])

    def _shares(self, files: list[DataFile]) -> set[int]:
        groups = (rows for file in files for rows in row_groups(self.lease.store, file))
        return {share for rows in groups for share in rows["share_id"].unique().to_pylist()}

    def _commit(self) -> None:
        store, history, now = self.lease.store, self.history, time.time()
        for name, file in self.writer.finish().items():
            self.files[name].append(file)
        before, after = history.manifest, self.draft()
        after.derived = self._definitions.versions
        named = before.live_paths().union(
            *(history.bypassed[name].named_paths() for name in self.repaired)
        )
        retired = dict.fromkeys(named, now) | before.retired
        after.retired = {path: retired[path] for path in retired.keys() - after.live_paths()}
        cutoff = now - self.retention_hours * 3600
        expired = {path for path, left in after.retired.items() if left <= cutoff}
        expired -= history.bypassed_paths()
        is_same = after.tables == before.tables and before.is_current(after.derived)
        if is_same and not (expired or self.repaired):
            return
        last_ids = (file.last_source or 0 for file in after.files(SOURCES.name))
        after.next_source_id = max(history.next_source_id, max(last_ids, default=0) + 1)
        # The catalog is built first, as that can fail. Once the manifest is in place, a catalog
        # that a kill keeps from following is only stale: it still shows one whole commit.
        self._catalog.show(after, store.elsewhere())
        views = self._catalog.content()
        store.settle(after.live_paths() - before.live_paths())
        self.lease.require_held()
        history.publish(after, self.repaired)
        store.replace(CATALOG, views)
        if expired:  # They stayed listed until now, so that a kill would not strand them.
            for path in expired:
                store.delete(path)
            after.retired = {path: after.retired[path] for path in after.retired.keys() - expired}
            history.publish(after)


@contextmanager
def transaction(lease: Lease, catalog: Catalog, upgrades: bool = False) -> Iterator[Transaction]:
    """Commit what the block does, unless it raises. Only one that `upgrades` takes an old lake."""
    store = lease.store
    with (
        reporting_write_errors(store),
        store.lock(),
        BatchWriter(store, lease.new_folder()) as writer,
    ):
        change = Transaction(lease, catalog, writer)
        if not (upgrades or change.history.manifest.is_current(catalog.definitions.versions)):
            raise LakeError(
                f"another version of arrowprof has just changed {store.name}. "
                "This change was not made; run it again."
            )
        yield change
        change._commit()
