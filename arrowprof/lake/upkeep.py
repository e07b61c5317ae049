"""Keeping a lake's files few and sound: `compact` and `check`."""

from __future__ import annotations

import logging
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from arrowprof.core.errors import LakeError, cause_of
from arrowprof.core.results import Checkup, Compaction
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.base import Store, reporting_write_errors
from arrowprof.lake.store.lease import clear_leftovers
from arrowprof.lake.store.manifest import DataFile
from arrowprof.lake.tables import SHARED_SETS, SOURCES
from arrowprof.lake.write.batch import BatchWriter
from arrowprof.lake.write.files import row_groups

log = logging.getLogger(__name__)

COMPACT_FILE_BYTES = 128 * 2**20
"""Files are merged up to this size. Larger ones would make `forget` rewrite more."""


def compact(connection: Connection, keep_hours: float) -> Compaction:
    with connection.amend() as change:
        before = sum(map(len, change.files.values()))
        change.retention_hours = keep_hours
        for name, table in connection.definitions.tables.items():
            merged = []
            for files in _groups(change.files[name]):
                if len(files) == 1:
                    merged += files
                    continue
                with BatchWriter(connection.store, change.lease.new_folder(), threads=2) as writer:
                    for file in files:
                        for rows in row_groups(connection.store, file):
                            writer.write_arrow(table, rows)
                    merged.append(writer.finish()[name])
            change.files[name] = merged
        return Compaction(before, sum(map(len, change.files.values())))


def _groups(files: list[DataFile]) -> Iterator[list[DataFile]]:
    """Neighbours by source id, so that a query on one source can still pass over most files."""
    group: list[DataFile] = []
    size = 0
    for file in sorted(files, key=lambda file: file.first_source or 0):
        if group and size + file.size_bytes > COMPACT_FILE_BYTES:
            yield group
            group, size = [], 0
        group.append(file)
        size += file.size_bytes
    if group:
        yield group


def check(connection: Connection) -> Checkup:
    """Read every file of the latest commit in full, and clear what killed commands left."""
    store, tables, checkup = connection.store, connection.definitions.tables, Checkup()
    for name, table in tables.items():
        for file in connection.manifest.files(name):
            checkup.files += 1
            checkup.rows += file.rows
            if problem := _problem(store, table, file):
                checkup.problems.append(f"{file.path}: {problem}")
    if not checkup.problems:
        checkup.problems += _broken_links(connection)
    try:
        with reporting_write_errors(store), store.lock():
            checkup.leftovers_cleared = clear_leftovers(store)
    except LakeError as error:
        log.warning("leftovers, if any, were not cleared: %s", error)
    return checkup


def _problem(store: Store, table: Table, file: DataFile) -> str | None:
    try:
        with store.open(file.path) as stream:
            if stream.size() != file.size_bytes:
                return f"has {stream.size():,} bytes, and {file.size_bytes:,} were written"
            parquet = pq.ParquetFile(stream, page_checksum_verification=True)
            if parquet.schema_arrow != table.arrow:
                return f"does not have the columns of {table.name}"
            rows = sum(len(parquet.read_row_group(i)) for i in range(parquet.num_row_groups))
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read: {cause_of(error)}"
    except pa.ArrowException as error:
        return f"cannot be read: {error}"
    return None if rows == file.rows else f"has {rows:,} rows, and {file.rows:,} were written"


def _broken_links(connection: Connection) -> Iterator[str]:
    repeated = f"SELECT source_id FROM {SOURCES.name} GROUP BY ALL HAVING count(*) > 1 LIMIT 1"
    for (source_id,) in connection.fetch(repeated):
        yield f"{SOURCES.name}: has source {source_id} more than once"
    for name, table in connection.definitions.tables.items():
        if table.owner is SOURCE_ID:
            owners = f"SELECT source_id FROM {SOURCES.name}"
        elif table.is_shared:
            owners = f"SELECT share_id FROM {SHARED_SETS.name}"
        else:
            continue
        if connection.manifest.files(name):
            owner = table.owner.name
            for (orphan,) in connection.fetch(
                f"SELECT {owner} FROM {name} EXCEPT {owners} LIMIT 1"
            ):
                yield f"{name}: has rows of {owner} {orphan}, which is not in the lake"
