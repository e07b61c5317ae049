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

_SOURCES = f"{SOURCES.name}.parquet"


def unlisted_commits(store: Store, definitions: Definitions) -> Manifest | None:
    """A manifest of the files that such commits wrote, if there were any."""
    folders = store.names(BATCHES)  # Before the leases, which are before the manifest.
    leased = {name.partition(".")[0] for name in store.names(LEASES)}
    history = History(store)
    named, first_id = history.named_paths(), history.next_source_id
    settled = {path.split("/")[1] for path in named}
    batches = {
        f"{BATCHES}/{folder}": set(store.names(f"{BATCHES}/{folder}"))
        for folder in folders
        if folder not in settled and folder.partition("-")[0] not in leased
    }
    sources = (f"{batch}/{_SOURCES}" for batch, names in batches.items() if _SOURCES in names)
    if not any(_describe(store, SOURCES, path, first_id) for path in sources):
        return None
    found: dict[Table, list[tuple[DataFile, set[object]]]] = defaultdict(list)
    for batch, names in batches.items():
        for name in sorted(names):
            stem = name.removesuffix(".parquet")
            if table := definitions.tables.get(definitions.renamed.get(stem, stem)):
                found[table] += _describe(store, table, f"{batch}/{name}", first_id)
    version = FORMAT_VERSION if found[ARRIVALS] else 1
    if version == FORMAT_VERSION:  # A file that was migrated lies beside what it became.
        for table, files in found.items():
            files[:] = [pair for pair in files if _has_columns(store, table, pair[0])]
    tables = {table.name: list(_each_row_once(files)) for table, files in found.items()}
    return Manifest(tables, sequence=-1, format_version=version)


def require_all_listed(store: Store, definitions: Definitions) -> None:
    """New sources would take the ids of those that the manifest lacks, which are then lost."""
    if unlisted_commits(store, definitions):
        raise LakeError(
            f"{store.name} has sources that its manifest lacks. Was an older one put back? "
            "`arrowprof check --repair` takes them in again."
        )


def _has_columns(store: Store, table: Table, file: DataFile) -> bool:
    with store.open(file.path) as stream:
        return set(pq.ParquetFile(stream).schema_arrow.names) == set(table.types)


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
