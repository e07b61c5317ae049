"""A writer's claim on folder names and source ids, so that writers need not wait for each other.

A lease ends with its process. Whoever finds an ended one clears what it left uncommitted.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from uuid import uuid4

from arrowprof.core.errors import LakeError
from arrowprof.lake.store.base import BATCHES, LEASES, Store, reporting_write_errors


class Lease:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.token = uuid4().hex[:12]
        self._numbers = count(1)

    def new_folder(self) -> str:
        return f"{BATCHES}/{self.token}-{next(self._numbers)}"

    def require_held(self) -> None:
        if not self.store.is_locked(f"{LEASES}/{self.token}.lock"):
            raise LakeError(
                "this command stalled for so long that it was taken for dead, and its files may "
                "have been cleared. Its last change was not made; run it again."
            )

    def reserve_source_ids(self, wanted: int) -> range:
        """Ids above those of the lake and of every living writer. A dead one's are used again."""
        store = self.store
        with reporting_write_errors(store), store.lock():
            clear_leftovers(store)
            reserved = [name for name in store.names(LEASES) if name.endswith(".ids")]
            ends = [int(store.read(f"{LEASES}/{name}")) for name in reserved]
            first = max([store.manifest().next_source_id, *ends])
            store.replace(f"{LEASES}/{self.token}.ids", str(first + wanted).encode())
        return range(first, first + wanted)


@contextmanager
def take_lease(store: Store) -> Iterator[Lease]:
    store.manifest()  # A missing or newer lake is refused before anything is written.
    lease = Lease(store)
    held = ExitStack()
    # Under the commit lock, so that nobody sees the file before it is locked.
    with reporting_write_errors(store), store.lock():
        held.enter_context(store.lock(f"{LEASES}/{lease.token}.lock"))
    try:
        yield lease
    finally:
        with reporting_write_errors(store), store.lock():
            held.close()
            clear_leftovers(store, {lease.token})


def clear_leftovers(store: Store, ended: Collection[str] = ()) -> int:
    """Delete the files that ended leases never committed, and count them.

    The caller holds the commit lock.
    """
    tokens = {name.partition(".")[0] for name in store.names(LEASES)}
    living = {token for token in tokens if store.is_locked(f"{LEASES}/{token}.lock")}
    tokens.update(ended)
    manifest = store.manifest()
    kept = manifest.live_paths() | set(manifest.retired)
    # A writer that ended well has cleared up. Otherwise its lease is still here, or else a worker
    # outlived it and began a folder that nothing refers to.
    settled = {path.split("/")[1] for path in kept}
    leftovers: list[str] = []
    for folder in store.names(BATCHES):
        token = folder.partition("-")[0]
        if token not in living and (token in tokens or folder not in settled):
            paths = {f"{BATCHES}/{folder}/{name}" for name in store.names(f"{BATCHES}/{folder}")}
            leftovers += paths - kept if paths else [f"{BATCHES}/{folder}"]
    for path in leftovers:
        store.delete(path)
    for name in store.names(LEASES):
        if name.partition(".")[0] not in living:
            store.delete(f"{LEASES}/{name}")
    return len(leftovers)
