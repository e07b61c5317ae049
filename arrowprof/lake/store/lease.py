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
                "have been cleared. The lake may lack its last change; run it again."
            )

    def reserve_source_ids(self, wanted: int) -> range:
        """Ids above those of the lake and of every living writer. A dead one's are used again."""
        store, own = self.store, f"{self.token}.ids"
        with reporting_write_errors(store), store.lock():
            clear_leftovers(store)
            while True:
                first = _first_free_id(store)
                store.replace(f"{LEASES}/{own}", str(first + wanted).encode())
                # Of two writers who both believe that they hold the lock, one sees the other here.
                if not store.may_lose_locks or _first_free_id(store, but_for=own) <= first:
                    return range(first, first + wanted)


def _first_free_id(store: Store, but_for: str | None = None) -> int:
    ends = []
    for name in store.names(LEASES):
        if name.endswith(".ids") and name != but_for:
            with suppress(FileNotFoundError):  # Then the manifest, which is read next, has them.
                ends.append(int(store.read(f"{LEASES}/{name}")))
    return max([*ends, History(store).next_source_id])


@contextmanager
def take_lease(store: Store) -> Iterator[Lease]:
    store.manifest()  # A missing or newer lake is refused before anything is written.
    lease = Lease(store)
    with ExitStack() as held:
        # Under the commit lock, so that nobody sees the file before it is locked.
        with reporting_write_errors(store), store.lock():
            held.enter_context(store.lock(f"{LEASES}/{lease.token}.lock"))
        try:
            with _reporting_loss_of(lease):
                yield lease
        except BaseException:
            with suppress(OSError, LakeError), store.lock():
                clear_leftovers(store, lease.token, has_failed=True)
            raise
        with reporting_write_errors(store), store.lock():
            clear_leftovers(store, lease.token)


@contextmanager
def _reporting_loss_of(lease: Lease) -> Iterator[None]:
    """A lost lease's files may have been cleared, which is then the true cause of any error."""
    try:
        yield
    except Exception:
        with suppress(OSError):
            lease.require_held()
        raise


def clear_leftovers(store: Store, own_token: str | None = None, has_failed: bool = False) -> int:
    """Delete the files that ended leases wrote and never committed, and count them.

    The caller holds the commit lock, but may have lost it by stalling. So nothing rests on that: a
    lease is known to have ended before the manifest is read, and a folder that has no lease, which
    some commit may have named, is never touched.
    """
    names = store.names(LEASES)
    locks = (name for name in names if name.endswith(".lock") and _token(name) != own_token)
    living = {_token(name) for name in locks if store.is_locked(f"{LEASES}/{name}")}
    ended = {*map(_token, names), *filter(None, [own_token])} - living
    dead = ended if has_failed else ended - {own_token}
    for token in dead - {_token(name) for name in names if _died_at(name)}:
        with suppress(OSError):  # On a full disk, what matters is to go on and delete.
            store.replace(f"{LEASES}/{token}.died-{int(time.time())}", b"")
    history = History(store)
    leftovers = _unnamed_files(store, ended, history.named_paths())
    claims = [name for name in names if _token(name) in ended and not _died_at(name)]
    if store.may_lose_locks and dead & {*map(_token, claims), *leftovers.values()}:
        # A dead writer may only have stalled, or its last request be on its way yet. Its next
        # commit fails for want of a lease, and one that it has begun fails at the fence.
        for token in dead:
            store.delete(f"{LEASES}/{token}.lock")
        history.fence()
    long_ago = time.time() - REMEMBERED_SECONDS
    forgotten = (name for name in names if _token(name) in ended and _died_at(name) < long_ago)
    for path in (*leftovers, *(f"{LEASES}/{name}" for name in forgotten)):
        store.delete(path)
    return len(leftovers)


def _unnamed_files(store: Store, tokens: set[str], named: set[str]) -> dict[str, str]:
    """The files and empty folders of these leases that are not named, each with its token."""
    found: dict[str, str] = {}
    for folder in store.names(BATCHES):
        if (token := folder.partition("-")[0]) in tokens:
            paths = {f"{BATCHES}/{folder}/{name}" for name in store.names(f"{BATCHES}/{folder}")}
            found |= dict.fromkeys(paths - named if paths else [f"{BATCHES}/{folder}"], token)
    return found


def _token(name: str) -> str:
    return name.partition(".")[0]


def _died_at(name: str) -> int:
    return int(name.partition(".died-")[2] or 0)
