"""The tables of a lake as they are being changed. Files are rewritten aside, and never in place."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from arrowprof.core.errors import LakeError
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.lake.catalog.definitions import Definitions
from arrowprof.lake.store.lease import Lease
from arrowprof.lake.store.manifest import DataFile, Manifest
from arrowprof.lake.tables import REPEATS, SHARED_SETS
from arrowprof.lake.write.batch import Batch, BatchWriter
from arrowprof.lake.write.files import Match, read_rows, row_groups, without_rows
from arrowprof.lake.write.sink import Sink

_RECORDS_AT_ONCE = 1024


class Draft:
    def __init__(self, lease: Lease, definitions: Definitions, start: Manifest) -> None:
        stored = {definitions.renamed.get(name, name): start.files(name) for name in start.tables}
        if unknown := stored.keys() - definitions.tables.keys():
            raise LakeError(
                f"{lease.store.name} has tables of a later arrowprof, such as {min(unknown)}. "
                "This one can query it, but not change it. Upgrade arrowprof."
            )
        self.lease, self.definitions = lease, definitions
        self.files = {name: list(stored.get(name, ())) for name in definitions.tables}
        self.format_version, self.versions = start.format_version, dict(start.derived)
        self.removed: set[int] = set()
        self.writer = BatchWriter(lease.store, lease.new_folder(), threads=2)
        """Takes new rows. They join the tables at `flush`, so `delete` does not touch them."""

    def manifest(self) -> Manifest:
        """The tables as they stand, without what `writer` holds."""
        return Manifest({name: list(files) for name, files in self.files.items() if files})

    def flush(self) -> None:
        with self.writer:
            for name, file in self.writer.finish().items():
                self.files[name].append(file)
        self.writer = BatchWriter(self.lease.store, self.lease.new_folder())

    def close(self) -> None:
        self.writer.close()

    def values(self, table: Table, column: str) -> set[Any]:
        """The distinct values of a column."""
        return self._values(self.files[table.name], column)

    def read(self, table: Table, **values: Collection[Any]) -> list[tuple[Any, ...]]:
        """The rows in which each named column has one of the given values."""
        rows = read_rows(self.lease.store, self.files[table.name], Match(table, values))
        return list(zip(*rows.to_pydict().values(), strict=True))

    def records(self, table: Table, **values: Collection[Any]) -> Iterator[dict[str, Any]]:
        """The same, by column name."""
        rows = read_rows(self.lease.store, self.files[table.name], Match(table, values))
        return (row for part in rows.to_batches(_RECORDS_AT_ONCE) for row in part.to_pylist())

    def column(self, table: Table, name: str, **values: Collection[Any]) -> set[Any]:
        """The distinct values that those rows have in one column."""
        rows = read_rows(self.lease.store, self.files[table.name], Match(table, values))
        return set(rows[name].to_pylist())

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
            shares = self._values([used], "share_id")
            known = shares & self._stored_shares
            self._stored_shares.update(shares)
        for name, file in batch.items():
            table = self.definitions.tables[name]
            repeated = Match(table, {table.owner.name: known if table.is_shared else ()})
            if kept := without_rows(self.lease, file, repeated):
                self.files[name].append(kept)

    def remove_sources(self, source_ids: Collection[int]) -> None:
        """Delete sources from every table, with the shared rows that only they used."""
        if not source_ids:
            return
        self.removed.update(source_ids)
        unused = {share for _, share in self.read(SHARED_SETS, source_id=source_ids)}
        tables = self.definitions.tables.values()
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
        return self.values(SHARED_SETS, "share_id")

    def _values(self, files: list[DataFile], column: str) -> set[Any]:
        groups = (rows for file in files for rows in row_groups(self.lease.store, file, [column]))
        return {value for rows in groups for value in rows[column].unique().to_pylist()}
