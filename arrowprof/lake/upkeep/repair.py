"""`check --repair`: one commit that leaves out what is damaged, and takes in what was bypassed."""

from contextlib import ExitStack, closing

from arrowprof.core.errors import LakeError
from arrowprof.core.results import Checkup
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.core.text import counted, listed
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.base import MANIFEST, Store, reporting_write_errors
from arrowprof.lake.store.history import History, restore_manifest
from arrowprof.lake.store.lease import take_lease
from arrowprof.lake.store.manifest import DamagedManifest, DataFile, Manifest
from arrowprof.lake.tables import INPUTS, SHARED_SETS, SOURCES
from arrowprof.lake.upkeep.adopt import Recount, adopt, drop_unused_shares
from arrowprof.lake.upkeep.unlisted import unlisted_commits
from arrowprof.lake.write.draft import Draft
from arrowprof.lake.write.files import damage, row_groups
from arrowprof.lake.write.migrations import Steps, upgrade
from arrowprof.lake.write.transaction import transaction


def repair(connection: Connection, steps: Steps, recount: Recount, checkup: Checkup) -> None:
    """Mend the lake, and record in `checkup` what was done."""
    store = connection.store
    notes: list[str] = []
    if _restore_lost_manifest(store):
        checkup.repairs.append("Restored the manifest.")
    with (
        take_lease(store) as lease,
        transaction(lease, connection.catalog, upgrades=True) as change,
        ExitStack() as drafts,
    ):
        history = change.history
        # The latest commit is the base, and the others can only add sources to it.
        commits = sorted((history.manifest, *history.bypassed.values()), key=lambda m: -m.sequence)
        removed = [set(history.manifest.removed)] * len(commits)
        if unlisted := unlisted_commits(store, connection.definitions):
            commits.append(unlisted)
            removed.append(set(range(history.next_source_id)))
        base, *others = (
            drafts.enter_context(closing(Draft(lease, connection.definitions, manifest)))
            for manifest in commits
        )
        lost = _drop_damage(connection, base, steps, notes)
        for other, unwanted in zip(others, removed[1:], strict=True):
            lost |= _drop_damage(connection, other, steps, [])
            adopt(base, other, unwanted, recount)
        change.abandoned.update(unlisted.live_paths() if unlisted else ())
        change.files, change.repaired = base.files, set(history.bypassed)
        change.is_forced = bool(others) or not history.is_copied
        if others:
            notes.append(
                "Took in the sources and labels that the manifest lacked. The lake has "
                f"{counted(len(base.values(SOURCES, SOURCE_ID.name)), 'source')}."
            )
        for source_id in (*base.values(SOURCES, SOURCE_ID.name), *history.manifest.removed):
            lost.pop(source_id, None)
    checkup.repairs += notes
    checkup.dropped += [lost[source_id] for source_id in sorted(lost)]


def _restore_lost_manifest(store: Store) -> bool:
    if not _has_lost_manifest(store):
        return False
    with reporting_write_errors(store), store.lock():
        if _has_lost_manifest(store) and not restore_manifest(store):
            if MANIFEST in store.names():
                raise LakeError(
                    f"the manifest of {store.name} is damaged, and there is no copy of it. Put one "
                    "back from a backup, or move it away to have it made anew from the batches."
                )
            store.replace(MANIFEST, Manifest().encode())
    return True


def _has_lost_manifest(store: Store) -> bool:
    try:
        return History(store).is_edited
    except DamagedManifest:
        return True


def _drop_damage(
    connection: Connection, draft: Draft, steps: Steps, notes: list[str]
) -> dict[int, str]:
    """Bring a draft up to date without its damaged files. Gives the path of each source dropped."""
    tables = draft.definitions.tables
    damaged = [
        (tables[name], file)
        for name, files in draft.files.items()
        for file in files
        if damage(connection.store, file)
    ]
    for table, file in damaged:
        draft.files[table.name].remove(file)
        draft.versions.pop(table.name, None)  # So a derived table is rebuilt.
    paths = _by_source(draft, INPUTS, "path") | _by_source(draft, SOURCES, "path")
    formats = _by_source(draft, SOURCES, "format")
    lost: set[int] = set()
    for table, file in damaged:
        if table.name in draft.definitions.versions:
            notes.append(f"Made the rows of {file.path} again.")
        elif table.is_annotation:
            concerned = listed(paths[id] for id in file.source_ids if id in formats)
            staying = f"Their sources stay, and are among: {concerned}. " if concerned else ""
            notes.append(
                f"Lost the {table.name} in {file.path}. {staying}"
                "To restore them, run again the commands that gave them."
            )
        elif table.owner is SOURCE_ID or table.is_shared:
            notes.append(f"Dropped {file.path}, and the sources that it was part of.")
            lost |= _owners(draft, table, file, formats)
        else:
            notes.append(f"Lost the {table.name} in {file.path}. An ingest records them again.")
    upgrade(connection, draft, steps, without=lost)
    draft.remove_sources(lost)
    if any(table is SHARED_SETS for table, _ in damaged):
        drop_unused_shares(draft, keep=draft.values(SHARED_SETS, "share_id"))
    unused_ids = _ids(damaged, SOURCES) - _ids(damaged, INPUTS) - paths.keys()
    return {id: paths.get(id, f"source {id}") for id in lost - unused_ids}


def _by_source(draft: Draft, table: Table, column: str) -> dict[int, str]:
    """One column by source id. No other is read, as the draft may be of an older format."""
    return {
        row[SOURCE_ID.name]: row[column]
        for file in draft.files[table.name]
        for rows in row_groups(draft.lease.store, file, [SOURCE_ID.name, column])
        for row in rows.to_pylist()
    }


def _ids(damaged: list[tuple[Table, DataFile]], wanted: Table) -> set[int]:
    return {id for table, file in damaged if table is wanted for id in file.source_ids}


def _owners(draft: Draft, table: Table, file: DataFile, formats: dict[int, str]) -> set[int]:
    """The sources that may have had rows in a file that cannot be read."""
    intact = draft.values(table, table.owner.name)
    if table is SOURCES:
        return set(file.source_ids) - intact
    module = next(module for module in draft.definitions.modules if table in module.tables)
    suspects = {id for id, format in formats.items() if not module.feeds or format == module.name}
    if not table.is_shared:
        # A reader's rows of one table are in one file. What is shared may come to a source later.
        return suspects.intersection(file.source_ids) - (set() if table is SHARED_SETS else intact)
    shared = (other for other in draft.definitions.tables.values() if other.is_shared)
    unlike = (other for other in shared if other.owner.name != table.owner.name)
    accounted = intact.union(*(draft.values(other, other.owner.name) for other in unlike))
    users = draft.read(SHARED_SETS, source_id=suspects)
    return {source_id for source_id, share_id in users if share_id not in accounted}
