"""Taking into the lake the sources of a commit that its manifest does not descend from."""

from collections import Counter
from collections.abc import Callable, Collection

from arrowprof.core.schema import SOURCE_ID
from arrowprof.lake.tables import EXPIRED, FAILURES, INPUTS, LABELS, REPEATS, SHARED_SETS, SOURCES
from arrowprof.lake.write.draft import Draft

Recount = Callable[[Draft, Collection[int]], None]
"""Records which of the given sources hold the same measurements as others of the draft."""


def drop_unused_shares(draft: Draft, keep: Collection[int]) -> None:
    for table in draft.definitions.tables.values():
        if table.is_shared:
            owner = table.owner.name
            draft.delete(table, **{owner: draft.values(table, owner).difference(keep)})


def adopt(base: Draft, other: Draft, removed: Collection[int], recount: Recount) -> None:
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
    keyed = {(source_id, key) for source_id, key, _ in base.read(LABELS, source_id=ours)}
    labels = [row for row in other.read(LABELS, source_id=ours) if row[:2] not in keyed]
    other.remove_sources(set(range(last_id)) - wanted)
    shares = other.values(SHARED_SETS, "share_id") - base.values(SHARED_SETS, "share_id")
    drop_unused_shares(other, keep=shares)
    other.delete(FAILURES, path=base.values(FAILURES, "path") | base.values(INPUTS, "path"))
    other.delete(EXPIRED, path=base.values(EXPIRED, "path"))
    base.delete(FAILURES, path=other.values(INPUTS, "path"))
    for name, table in base.definitions.tables.items():
        if table.owner is SOURCE_ID or table.is_shared or table in (FAILURES, EXPIRED):
            base.files[name] += other.files[name]
    base.insert(REPEATS, sorted(pair for pair in repeats if not wanted.isdisjoint(pair)))
    base.insert(LABELS, sorted(labels))
    base.flush()
    continued = other.values(INPUTS, "earlier_digest")
    base.remove_sources({id for id in ours if ours[id] in continued and id not in theirs})
    recount(base, wanted)
    base.flush()
