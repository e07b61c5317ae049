"""Commits of which nothing is left but their files.

Format 1 kept no history/, and that folder may be lost along with the manifest. Such a commit shows
by its `sources`, whose ids the manifest has not reached. A killed writer's files have a lease.
"""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from arrowprof.core.errors import LakeError
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.lake.catalog.definitions import Definitions
from arrowprof.lake.store.base import BATCHES, LEASES, Store
from arrowprof.lake.store.history import History
from arrowprof.lake.store.manifest import FORMAT_VERSION, DataFile, Manifest
from arrowprof.lake.tables import ARRIVALS, SOURCES
from arrowprof.lake.write.files import raise_if_about_access


def unlisted_commits(store: Store, definitions: Definitions) -> Manifest | None:
    """A manifest of the files that such commits wrote, if there were any."""
    folders = store.names(BATCHES)  # Before the leases, which are before the manifest.
    leased = {name.partition(".")[0] for name in store.names(LEASES)}
    history = History(store)
    named, first_id = history.named_paths(), history.next_source_id
    settled = {path.split("/")[1] for path in named}
    found: dict[Table, list[tuple[DataFile, set[object]]]] = defaultdict(list)
    for folder in folders:
        if folder not in settled and folder.partition("-")[0] not in leased:
            for name in store.names(f"{BATCHES}/{folder}"):
                if table := definitions.tables.get(name.removesuffix(".parquet")):
                    found[table] += _describe(store, table, f"{BATCHES}/{folder}/{name}", first_id)
    if not found[SOURCES]:
        return None
    tables = {table.name: list(_each_row_once(files)) for table, files in found.items()}
    return Manifest(tables, sequence=-1, format_version=FORMAT_VERSION if found[ARRIVALS] else 1)


def _describe(
    store: Store, table: Table, path: str, first_id: int
) -> list[tuple[DataFile, set[object]]]:
    """The file with the owners of its rows, unless it has only sources that the lake has had."""
    try:
        with store.open(path) as stream:
            owners = pq.ParquetFile(stream).read([table.owner.name])[table.owner.name]
            size = stream.size()
    except (OSError, KeyError, pa.ArrowException) as error:
        raise_if_about_access(store, path, error)
        return []
    distinct = set(owners.unique().to_pylist())
    if table.owner is not SOURCE_ID:
        return [(DataFile(path, len(owners), size, None, None), distinct)]
    if max(distinct) >= first_id:
        file = DataFile(path, len(owners), size, min(distinct), max(distinct))
        return [(file, {source_id for source_id in distinct if source_id >= first_id})]
    return []


def _each_row_once(files: list[tuple[DataFile, set[object]]]) -> Iterator[DataFile]:
    """A file that was rewritten lies beside what it became. The one with more owners is taken."""
    taken: set[object] = set()
    for file, owners in sorted(files, key=lambda pair: (-len(pair[1]), -pair[0].rows)):
        if taken.isdisjoint(owners):
            taken |= owners
            yield file
        elif file.source_ids and not owners <= taken:
            raise LakeError(
                f"the manifest lacks {file.path} and other files, which overlap, so that only the "
                "manifest that named them can tell which count. Put that back; no file was touched."
            )
