"""A writer's claim on folder names and source ids, so that writers need not wait for each other.

A lease ends with its process. Whoever finds an ended one clears what it left uncommitted.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from uuid import uuid4

from arrowprof.core.errors import LakeError
from arrowprof.lake.store.base import BATCHES, LEASES, Store, reporting_write_errors
from arrowprof.lake.store.history import History

REMEMBERED_SECONDS = 3600
"""How long a dead writer's folders are still cleared, as its workers may have gone on writing."""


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
            first = max([History(store).next_source_id, *ends])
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
    except BaseException:
        with suppress(OSError), store.lock():
            _remember(store, lease.token)
        raise
    finally:
        with held, reporting_write_errors(store), store.lock():
            clear_leftovers(store, lease.token)


def clear_leftovers(store: Store, own_token: str | None = None) -> int:
    """Delete the files that ended leases wrote and never committed, and count them.

    The caller holds the commit lock, but may have lost it by stalling. So nothing rests on that: a
    lease is known to have ended before the manifest is read, and a folder that has no lease, which
    some commit may have named, is never touched.
    """
    names = store.names(LEASES)
    locks = (name for name in names if name.endswith(".lock") and _token(name) != own_token)
    living = {_token(name) for name in locks if store.is_locked(f"{LEASES}/{name}")}
    ended = {_token(name) for name in names} - living
    for token in ended - {own_token} - {_token(name) for name in names if _died_at(name)}:
        with suppress(OSError):  # On a full disk, what matters is to go on and delete.
            _remember(store, token)
    history = History(store)
    named = history.named_paths()
    leftovers: list[str] = []
    for folder in store.names(BATCHES):
        if folder.partition("-")[0] in (*ended, own_token):
            paths = {f"{BATCHES}/{folder}/{name}" for name in store.names(f"{BATCHES}/{folder}")}
            leftovers += paths - named if paths else [f"{BATCHES}/{folder}"]
    if leftovers and ended - {own_token} and store.may_lose_locks:
        # Their writer may only have stalled. Its next commit fails for want of a lease, and one
        # that it has begun fails because the manifest is no longer the one that it read.
        for token in ended - {own_token}:
            store.delete(f"{LEASES}/{token}.lock")
        history.publish(history.manifest)
    for path in leftovers:
        store.delete(path)
    for name in names:
        if _token(name) in ended and _died_at(name) < time.time() - REMEMBERED_SECONDS:
            store.delete(f"{LEASES}/{name}")
    return len(leftovers)


def _remember(store: Store, token: str) -> None:
    store.replace(f"{LEASES}/{token}.died-{int(time.time())}", b"")


def _token(name: str) -> str:
    return name.partition(".")[0]


def _died_at(name: str) -> int:
    return int(name.partition(".died-")[2] or 0)
