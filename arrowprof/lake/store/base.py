"""Where a lake is kept, as named files and locks.

manifest.json    the live files, replaced atomically
catalog.duckdb   views over them
history/         a copy of the last manifest that was committed
batches/TOKEN-N/TABLE.parquet
leases/TOKEN.*   one per writer; its lock is held for as long as the writer lives
commit.lock
"""

from __future__ import annotations

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.core.errors import LakeError, cause_of
from arrowprof.io.paths import utf8_name
from arrowprof.lake.store.manifest import DamagedManifest, Manifest

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

log = logging.getLogger(__name__)

QUIET_WAIT_SECONDS = 5.0

MANIFEST = "manifest.json"
CATALOG = "catalog.duckdb"
BATCHES = "batches"
LEASES = "leases"
HISTORY = "history"
COMMIT_LOCK = "commit.lock"
ASIDE = "next.tmp"


class CannotWrite(LakeError):
    pass


class Store(ABC):
    """Paths are relative to the lake. Failures are OSErrors."""

    name: str
    """The location as the user gave it."""
    root: str
    """The location in full."""
    folder: Path | None = None
    """The same, if other programs can read the files there by path."""
    may_lose_locks = False
    """Whether a lock can be taken from a holder that still lives."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def open(self, path: str) -> pa.NativeFile: ...

    @abstractmethod
    def names(self, folder: str = "") -> list[str]:
        """The names in a folder, sorted; none if it does not exist."""

    @abstractmethod
    def create(self, path: str) -> pa.NativeFile:
        """Open a new file, to be given to `finish`."""

    @abstractmethod
    def finish(self, stream: pa.NativeFile) -> None:
        """Close a new file, and make it last."""

    @abstractmethod
    def replace(self, path: str, content: bytes) -> None:
        """Write a file in one step. The caller holds the commit lock."""

    @abstractmethod
    def settle(self, paths: Iterable[str]) -> None:
        """Make the names of finished files outlast a power cut, as their content does."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """Delete a file or an empty folder, if it is there."""

    @abstractmethod
    def lock(self, path: str = COMMIT_LOCK) -> AbstractContextManager[object]:
        """Wait for a lock, which does not outlast its holder."""

    @abstractmethod
    def is_locked(self, path: str) -> bool: ...

    @abstractmethod
    def open_to(self, database: DuckDBPyConnection) -> None:
        """Let a database read the files under `root`."""

    @contextmanager
    def announcing_a_wait(self) -> Iterator[None]:
        message = "Waiting for another command to finish its change to %s."
        timer = threading.Timer(QUIET_WAIT_SECONDS, log.info, (message, self.name))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def elsewhere(self) -> Mapping[str, str]:
        """The full paths of the files that are not under `root`."""
        return {}

    def locate(self, path: str) -> str:
        return self.elsewhere().get(path) or f"{utf8_name(self.root)}/{path}"

    def manifest(self) -> Manifest:
        return Manifest.decode(self.read_manifest(), self.name)

    def read_manifest(self) -> bytes:
        try:
            try:
                return self.read(MANIFEST)
            except (FileNotFoundError, NotADirectoryError):
                self._refuse_lost_manifest()
        except OSError as error:
            raise LakeError(f"cannot read the lake {self.name}: {cause_of(error)}") from error
        raise LakeError(
            f"there is no lake at {self.name}. Make one with `arrowprof ingest`, "
            "or name another with --lake."
        )

    def initialize(self, empty: Callable[[], Manifest]) -> None:
        """Make an empty lake, unless there is one. Never takes over a folder of other files."""
        with reporting_write_errors(self):
            others = set(self.names()) - {COMMIT_LOCK, ASIDE, "lost+found"}
            if MANIFEST in self.names():  # Listed again: another ingest may be making it now.
                return
            if others:
                self._refuse_lost_manifest()
                raise LakeError(
                    f"{self.name} is not a lake: it has files but no {MANIFEST}. "
                    "Name a new or empty folder with --lake."
                )
            with self.lock():
                if MANIFEST not in self.names():
                    self.replace(MANIFEST, empty().encode())

    def _refuse_lost_manifest(self) -> None:
        names = self.names()
        if BATCHES in names and (HISTORY in names or CATALOG in names):
            raise DamagedManifest(
                f"{self.name} has lost its {MANIFEST}. `arrowprof check --repair` restores it."
            )


@contextmanager
def reporting_write_errors(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotWrite(f"cannot write to the lake {store.name}: {cause_of(error)}") from error
