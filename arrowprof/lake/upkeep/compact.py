"""`compact`: keeping a lake's files few."""

from collections.abc import Iterator

from arrowprof.core.results import Compaction
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.manifest import DataFile
from arrowprof.lake.write.batch import BatchWriter, grouped_by_size
from arrowprof.lake.write.files import require_sound, row_groups

COMPACT_FILE_BYTES = 128 * 2**20
"""Files are merged up to this size. Larger ones would make `forget` rewrite more."""
SMALL_FILE_BYTES = 64 * 2**10
"""A file of this size is always worth merging."""


def compact(connection: Connection, keep_hours: float) -> Compaction:
    store = connection.store
    with connection.amend() as change:
        before = sum(map(len, change.files.values()))
        change.retention_hours = keep_hours
        for name, table in connection.definitions.tables.items():
            for files in list(_groups(change.files[name])):
                require_sound(store, files)
                with BatchWriter(store, change.lease.new_folder(), threads=2) as writer:
                    for file in files:
                        for rows in row_groups(store, file):
                            writer.write_arrow(table, rows)
                    merged = writer.finish()[name]
                gone = set(files)
                kept = [file for file in change.files[name] if file not in gone]
                change.files[name] = sorted([*kept, merged], key=_first_source)
        return Compaction(before, sum(map(len, change.files.values())))


def _groups(files: list[DataFile]) -> Iterator[list[DataFile]]:
    """The files to merge. One that outweighs all the others of its group is left alone.

    So a row is rewritten only when that doubles the size of its file, however often this runs.
    """
    # Neighbours by source id, so that a query on one source can still pass over most files.
    sizes = ((file, file.size_bytes) for file in sorted(files, key=_first_source))
    for group in grouped_by_size(sizes, COMPACT_FILE_BYTES):
        by_size = sorted(group, key=lambda file: file.size_bytes)
        total = sum(file.size_bytes for file in group)
        while by_size and by_size[-1].size_bytes > max(SMALL_FILE_BYTES, total / 2):
            total -= by_size.pop().size_bytes
        if len(by_size) > 1:
            chosen = set(by_size)
            yield [file for file in group if file in chosen]


def _first_source(file: DataFile) -> int:
    return file.first_source or 0
