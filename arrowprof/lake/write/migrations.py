"""Bringing a lake up to date: the steps from its format to today's, and stale derived tables.

All of it is one commit. The step to format N has two parts, both optional:

- `sql/migrations/N/TABLE.sql` selects the new rows of a table from those of `old.TABLE`, a file at
  a time. It may also read other tables of `old`. A column that it does not select is NULL. A new
  table is made from the files of the first that its query names.
- A function does the rest. It runs once all tables have today's columns, derived ones included.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from arrowprof.core.quoting import literal
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.lake.catalog.definitions import SQL_FOLDER
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.base import CannotWrite
from arrowprof.lake.store.lease import take_lease
from arrowprof.lake.store.manifest import FORMAT_VERSION, DataFile, Manifest
from arrowprof.lake.store.overlay import Overlay
from arrowprof.lake.write.batch import BatchWriter
from arrowprof.lake.write.derived import rebuild_stale, store_rows
from arrowprof.lake.write.draft import Draft
from arrowprof.lake.write.files import require_sound
from arrowprof.lake.write.transaction import transaction

log = logging.getLogger(__name__)

Steps = Mapping[int, Callable[[Connection, Draft, Manifest], None]]
"""By the format that each leads to. The manifest has the tables as they were before the step."""

_OLD_TABLE = re.compile(r"\bold\.(\w+)")


def bring_up_to_date(connection: Connection, steps: Steps) -> None:
    """Upgrade the lake or, if it cannot be written, what this connection sees of it."""
    lake = connection.store
    try:
        _commit_upgrade(connection, steps)
    except CannotWrite as refusal:
        log.info("%s. It is brought up to date for this command alone.", refusal)
        manifest = lake.manifest()
        definitions = connection.definitions
        known = manifest.tables.keys() & {*definitions.tables, *definitions.renamed}
        manifest = replace(manifest, tables={name: manifest.tables[name] for name in known})
        connection.store = overlay = Overlay(lake, manifest, connection.scratch / "upgrade")
        _commit_upgrade(connection, steps)
        overlay.refusal = refusal


def _commit_upgrade(connection: Connection, steps: Steps) -> None:
    with (
        take_lease(connection.store) as lease,
        transaction(lease, connection.catalog, upgrades=True) as change,
    ):
        upgrade(connection, change, steps)


def upgrade(
    connection: Connection, change: Draft, steps: Steps, without: Collection[int] = ()
) -> None:
    """`without` are the ids of sources that have lost rows, and cannot be converted."""
    versions = range(change.format_version + 1, FORMAT_VERSION + 1)
    if versions:
        log.info("Migrating %s to lake format %d.", connection.store.name, FORMAT_VERSION)
    before = {
        version: _convert_tables(connection, change, version, without) for version in versions
    }
    rebuild_stale(connection, change)
    for version in versions:
        if step := steps.get(version):
            step(connection, change, before[version])
            change.flush()
    change.format_version = FORMAT_VERSION


def _convert_tables(
    connection: Connection, change: Draft, version: int, without: Collection[int]
) -> Manifest:
    old, tables = change.manifest(), connection.definitions.tables
    connection.show(Manifest())  # For its macros.
    connection.fetch("CREATE SCHEMA IF NOT EXISTS old")
    for script in sorted((SQL_FOLDER / "migrations" / str(version)).glob("*.sql")):
        query, table = script.read_text("utf-8").strip().removesuffix(";"), tables[script.stem]
        named = _OLD_TABLE.findall(query)
        origin = table if table.name in named else tables[named[0]]
        if not old.files(origin.name):
            continue
        others = set(named) - {origin.name}
        for name in others:
            require_sound(connection.store, old.files(name))
        change.files[table.name] = []
        for file in old.files(origin.name):
            require_sound(connection.store, [file])
            _show_old(connection, origin, [file], without)
            for name in others:
                files = [other for other in old.files(name) if _meet(other, file)]
                _show_old(connection, tables[name], files, without)
            with BatchWriter(connection.store, change.lease.new_folder(), threads=2) as writer:
                store_rows(connection, table, query, writer)
                change.files[table.name] += writer.finish().values()
    connection.fetch("DROP SCHEMA old CASCADE")
    return old


def _show_old(
    connection: Connection, table: Table, files: Sequence[DataFile], without: Collection[int]
) -> None:
    paths = [literal(connection.store.locate(file.path)) for file in files]
    listed = ", ".join(f"_without_glob({path})" for path in paths)
    rows = f"read_parquet([{listed}], hive_partitioning = false)" if files else f"lake.{table.name}"
    if without and table.owner is SOURCE_ID:
        rows += f" WHERE source_id NOT IN {sorted(without)}"
    connection.fetch(f"CREATE OR REPLACE VIEW old.{table.name} AS FROM {rows}")


def _meet(file: DataFile, other: DataFile) -> bool:
    """Whether two files may have rows of one source."""
    ours, theirs = file.source_ids, other.source_ids
    return not (ours and theirs) or (ours.start < theirs.stop and theirs.start < ours.stop)
