"""A change to the lake: made under the commit lock, and seen whole or not at all."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from arrowprof.core.errors import LakeError
from arrowprof.lake.catalog.build import Catalog
from arrowprof.lake.catalog.statements import fingerprint, is_current
from arrowprof.lake.store.base import CATALOG, reporting_write_errors
from arrowprof.lake.store.history import History
from arrowprof.lake.store.lease import Lease
from arrowprof.lake.store.manifest import RETENTION_HOURS
from arrowprof.lake.tables import SOURCES
from arrowprof.lake.write.draft import Draft


class Transaction(Draft):
    def __init__(self, lease: Lease, catalog: Catalog) -> None:
        self.history = History(lease.store)
        super().__init__(lease, catalog.definitions, self.history.manifest)
        if self.history.is_edited:
            raise LakeError(
                f"the manifest of {lease.store.name} was changed after it was committed. "
                "`arrowprof check --repair` restores it."
            )
        self.retention_hours = RETENTION_HOURS
        self.is_forced = False
        """Whether to commit even if the tables are the same."""
        self.repaired: set[str] = set()
        """The bypassed commits that this one accounts for."""
        self.abandoned: set[str] = set()
        """Files that no manifest names, to be retired unless the tables have them now."""
        self._catalog = catalog

    def _commit(self) -> None:
        store, history, now = self.lease.store, self.history, time.time()
        self.flush()
        before, after = history.manifest, self.manifest()
        named = before.live_paths().union(
            self.abandoned, *(history.bypassed[name].named_paths() for name in self.repaired)
        )
        retired = dict.fromkeys(named, now) | before.retired
        after.retired = {path: retired[path] for path in retired.keys() - after.live_paths()}
        cutoff = now - self.retention_hours * 3600
        expired = {path for path, left in after.retired.items() if left <= cutoff}
        expired -= history.bypassed_paths()
        is_same = after.tables == before.tables and is_current(self.definitions, before)
        if is_same and not (expired or self.is_forced):
            return
        if history.bypassed.keys() - self.repaired:
            after.removed = sorted({*before.removed, *self.removed})
        after.fingerprint = fingerprint(self.definitions)
        is_same_sql = after.fingerprint == before.fingerprint
        after.derived = before.derived if is_same_sql else self.definitions.versions
        last_ids = (file.last_source or 0 for file in after.files(SOURCES.name))
        after.next_source_id = max(history.next_source_id, max(last_ids, default=0) + 1)
        # The catalog is built first, as that can fail. Once the manifest is in place, a catalog
        # that a kill keeps from following is only stale: it still shows one whole commit.
        self._catalog.show(after, store.elsewhere())
        views = self._catalog.content()
        store.settle(after.live_paths() - before.live_paths())
        self.lease.require_held()
        history.publish(after, self.repaired)
        store.replace(CATALOG, views)
        if expired:  # These files stayed listed until now, so that a kill would not strand them.
            for path in expired:
                store.delete(path)
            after.retired = {path: after.retired[path] for path in after.retired.keys() - expired}
            history.publish(after)


@contextmanager
def transaction(lease: Lease, catalog: Catalog, upgrades: bool = False) -> Iterator[Transaction]:
    """Commit what the block does, unless it raises. Only one that `upgrades` takes an old lake."""
    store = lease.store
    with (
        reporting_write_errors(store),
        store.lock(),
        closing(Transaction(lease, catalog)) as change,
    ):
        if not (upgrades or is_current(catalog.definitions, change.history.manifest)):
            raise LakeError(
                f"another version of arrowprof has just changed {store.name}. "
                "This change was not made; run it again."
            )
        yield change
        change._commit()
