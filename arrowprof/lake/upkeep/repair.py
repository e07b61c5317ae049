"""`check --repair`: one commit that leaves out what is damaged, and takes in what was bypassed."""

from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack, closing

from arrowprof.core.errors import LakeError
from arrowprof.core.results import Checkup
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.core.text import counted, listed
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.base import MANIFEST, Store, reporting_write_errors
from arrowprof.lake.store.history import restore_manifest
from arrowprof.lake.store.lease import take_lease
from arrowprof.lake.store.manifest import DamagedManifest, DataFile, Manifest
from arrowprof.lake.tables import FAILURES, INPUTS, REPEATS, SHARED_SETS, SOURCES, TWINS
from arrowprof.lake.upkeep.unlisted import unlisted_commits
from arrowprof.lake.write.draft import Draft
from arrowprof.lake.write.files import damage
from arrowprof.lake.write.migrations import Steps, upgrade
from arrowprof.lake.write.transaction import transaction


def repair(connection: Connection, steps: Steps, checkup: Checkup) -> None:
    """Says what it did in `checkup`."""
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
            _adopt(base, other, unwanted)
        change.abandoned.update(unlisted.live_paths() if unlisted else ())
        change.files, change.repaired = base.files, set(history.bypassed)
        if others:
            notes.append(
                "Took in the commits that the manifest lacked. The lake has "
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
        store.manifest()
    except DamagedManifest:
        return True
    return False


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
        draft.versions.pop(table.name, None)  # If it is derived, that has it made again.
    upgrade(connection, draft, steps)

    paths = {id: path for id, path, *_ in draft.read(INPUTS, source_id=_ids(damaged, SOURCES))}
    sources = draft.records(SOURCES, source_id=draft.values(SOURCES, SOURCE_ID.name))
    paths |= {source["source_id"]: source["path"] for source in sources}
    formats = {source["source_id"]: source["format"] for source in sources}
    lost: set[int] = set()
    for table, file in damaged:
        if table.name in draft.definitions.versions:
            notes.append(f"Made the rows of {file.path} again.")
        elif table.is_annotation:
            concerned = (paths[id] for id in file.source_ids if id in formats)
            notes.append(
                f"Lost the {table.name} in {file.path}. Their sources stay, and are among: "
                f"{listed(concerned)}. To restore them, run again the commands that gave them."
            )
        elif table.owner is SOURCE_ID or table.is_shared:
            notes.append(f"Dropped {file.path}, and the sources that it was part of.")
            lost |= _owners(draft, table, file, formats)
        else:
            notes.append(f"Lost the {table.name} in {file.path}. An ingest records them again.")
    draft.remove_sources(lost)
    if any(table is SHARED_SETS for table, _ in damaged):
        _drop_unused_shares(draft, keep=draft.values(SHARED_SETS, "share_id"))
    unknown = _ids(damaged, SOURCES) - paths.keys()
    return {id: paths.get(id, f"source {id}") for id in lost - unknown}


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


def _drop_unused_shares(draft: Draft, keep: Collection[int]) -> None:
    for table in draft.definitions.tables.values():
        if table.is_shared:
            owner = table.owner.name
            draft.delete(table, **{owner: draft.values(table, owner).difference(keep)})


def _adopt(base: Draft, other: Draft, removed: Collection[int]) -> None:
    """Move to `base` the sources that only `other` has, unless their content has gone in again."""
    ours, theirs = (
        {row["source_id"]: row["digest"] for row in draft.records(SOURCES, source_id=ids)}
        for draft in (base, other)
        for ids in [draft.values(SOURCES, SOURCE_ID.name)]
    )
    again = Counter(digest for source_id, digest in ours.items() if source_id not in theirs)
    continued = base.values(INPUTS, "earlier_digest")
    wanted = set()
    for source_id in sorted(theirs.keys() - ours.keys() - set(removed)):
        again[theirs[source_id]] -= 1
        if again[theirs[source_id]] < 0 and theirs[source_id] not in continued:
            wanted.add(source_id)

    all_ids = {*ours, *wanted}
    repeats = set(other.read(REPEATS, source_id=all_ids, original_id=all_ids))
    other.files[REPEATS.name] = []
    last_id = max(
        (file.source_ids.stop for files in other.files.values() for file in files), default=0
    )
    twins = set(other.read(TWINS, source_id=ours)) - set(base.read(TWINS, source_id=ours))
    other.remove_sources(set(range(last_id)) - wanted)
    shares = other.values(SHARED_SETS, "share_id") - base.values(SHARED_SETS, "share_id")
    _drop_unused_shares(other, keep=shares)
    other.delete(FAILURES, path=base.values(FAILURES, "path") | base.values(INPUTS, "path"))
    base.delete(FAILURES, path=other.values(INPUTS, "path"))
    for name, table in base.definitions.tables.items():
        if table.owner is SOURCE_ID or table.is_shared or table is FAILURES:
            base.files[name] += other.files[name]
    base.insert(REPEATS, sorted(pair for pair in repeats if not wanted.isdisjoint(pair)))
    base.insert(TWINS, sorted(twins))
    base.flush()
    continued = other.values(INPUTS, "earlier_digest")
    base.remove_sources({id for id in ours if ours[id] in continued and id not in theirs})
