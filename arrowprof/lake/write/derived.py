"""Filling derived tables: in a worker, for its batch, and for the whole lake when one is stale."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from typing import NamedTuple

from arrowprof.core.quoting import identifier
from arrowprof.core.schema import SOURCE_ID, Derived, Index, Table
from arrowprof.lake.catalog.definitions import Definitions
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.base import Store
from arrowprof.lake.store.manifest import DataFile, Manifest
from arrowprof.lake.tables import SOURCES
from arrowprof.lake.write.batch import Batch, BatchWriter, grouped_by_size
from arrowprof.lake.write.draft import Draft
from arrowprof.lake.write.files import Match, read_rows, require_sound, row_groups

SLICE_RECORDS = 2**19
"""How many records one run of a query with `sizes` takes, which bounds its memory."""
REBUILT_BYTES = 256 * 2**20
"""A rebuild writes a file for this much input, as an ingest does."""
_FETCHED_ROWS = 2**14


class _Slice(NamedTuple):
    source_ids: list[int]
    first_record: int = 0


def is_wanted(definitions: Definitions, filled: Collection[str]) -> bool:
    """Whether any derived table can have rows, if only these tables have."""
    return any(_filled_inputs(definitions, derived, filled) for derived in definitions.derived)


def _filled_inputs(definitions: Definitions, derived: Derived, filled: Collection[str]) -> set[str]:
    if derived.requires and derived.requires.name not in filled:
        return set()
    return definitions.inputs[derived].intersection(filled)


def derive_batch(
    connection: Connection, batch: Batch, source_ids: list[int], folder: str, threads: int
) -> Batch:
    """The derived tables' rows for some of the sources in a batch that is not committed yet."""
    definitions = connection.definitions
    files: Batch = {}
    shown: set[str] = set()
    for derived in definitions.derived:
        if inputs := _filled_inputs(definitions, derived, batch | files):
            if not inputs <= shown:
                shown = set(batch | files)
                connection.show(Manifest({name: [file] for name, file in (batch | files).items()}))
            with BatchWriter(connection.store, folder, threads) as writer:
                _fill(connection, derived, source_ids, writer)
                files |= writer.finish()
    return files


def index_file(
    store: Store, index: Index, file: DataFile, context: Iterable[DataFile], folder: str
) -> Batch:
    """Make an index of a file that has been written without it."""
    known = read_rows(store, context, Match(index.context, {SOURCE_ID.name: file.source_ids}))
    with BatchWriter(store, folder, threads=2) as writer:
        for rows in row_groups(store, file):
            for part in index.function(rows, known):
                writer.write_arrow(index.table, part)
        return writer.finish()


def rebuild_stale(connection: Connection, change: Draft) -> None:
    definitions, store = connection.definitions, connection.store
    for index in definitions.indexes:
        if _clear_if_stale(change, index.table):
            files, context = change.files[index.of.name], change.files[index.context.name]
            require_sound(store, [*files, *context])
            for file in files:
                batch = index_file(store, index, file, context, change.lease.new_folder())
                change.files[index.table.name] += batch.values()
    for derived in definitions.derived:
        inputs = [file for table in definitions.inputs[derived] for file in change.files[table]]
        if _clear_if_stale(change, derived.table) and inputs:
            require_sound(store, inputs)
            connection.show(change.manifest())
            query = f"SELECT source_id, size_bytes FROM {SOURCES.name} ORDER BY 1"
            sizes: list[tuple[int, int]] = connection.fetch(query)
            for source_ids in grouped_by_size(sizes, REBUILT_BYTES):
                with BatchWriter(store, change.lease.new_folder(), threads=2) as writer:
                    _fill(connection, derived, source_ids, writer)
                    change.files[derived.table.name] += writer.finish().values()


def _clear_if_stale(change: Draft, table: Table) -> bool:
    version = change.definitions.versions[table.name]
    if is_stale := change.versions.get(table.name) != version:
        change.files[table.name], change.versions[table.name] = [], version
    return is_stale


def store_rows(connection: Connection, table: Table, query: str, writer: BatchWriter) -> None:
    """Write a query's rows. A column of the table that it lacks is NULL."""
    rows = connection.sql(query)
    given = {
        identifier(name): table.types[name].sql for name in rows.columns if name in table.types
    }
    typed = rows.project(", ".join(f"{name}::{type} AS {name}" for name, type in given.items()))
    for piece in typed.to_arrow_reader(_FETCHED_ROWS):
        writer.write_arrow(table, piece)


def _fill(
    connection: Connection, derived: Derived, source_ids: list[int], writer: BatchWriter
) -> None:
    slices = [_Slice(source_ids)]
    if derived.sizes:
        with connection.narrowed(source_ids):
            slices = list(_slices(sorted(connection.fetch(derived.sizes))))
    for ids, first in slices:
        joining = connection.joining_as_written() if derived.joins_as_written else nullcontext()
        with connection.narrowed(ids), joining:
            query = derived.query.format(first=first, last=first + SLICE_RECORDS - 1)
            store_rows(connection, derived.table, query, writer)


def _slices(sizes: list[tuple[int, int]]) -> Iterator[_Slice]:
    """Small sources share a slice, and a large one has several."""
    records = dict(sizes)
    for ids in grouped_by_size(sizes, SLICE_RECORDS):
        yield from (_Slice(ids, first) for first in range(0, records[ids[0]] or 1, SLICE_RECORDS))
