"""The lake's folder, as named files and locks.

manifest.json    the live files, replaced atomically
catalog.duckdb   views over them
batches/TOKEN-N/TABLE.parquet
leases/TOKEN     one per writer; its lock is held for as long as the writer lives
commit.lock
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.errors import LakeError
from arrowprof.lake.manifest import Manifest

if TYPE_CHECKING:
    import pyarrow as pa

MANIFEST = "manifest.json"
CATALOG = "catalog.duckdb"
BATCHES = "batches"
LEASES = "leases"
COMMIT_LOCK = "commit.lock"


class Store:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.name = os.fspath(location)
        self.root = Path(location).expanduser().absolute()

    def manifest(self) -> Manifest:
        try:
            return Manifest.decode(self.read(MANIFEST), self.name)
        except (FileNotFoundError, NotADirectoryError):
            raise LakeError(
                f"there is no lake at {self.name}. Make one with `arrowprof ingest`, "
                "or name another with --lake."
            ) from None
        except OSError as error:
            raise LakeError(f"cannot read the lake {self.name}: {error.strerror}") from error

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def open(self, path: str) -> pa.NativeFile:
        import pyarrow as pa

        return pa.OSFile(str(self.root / path))

    def names(self, folder: str = "") -> list[str]:
        """The names in a folder; none if it does not exist."""
        try:
            return sorted(entry.name for entry in (self.root / folder).iterdir())
        except (FileNotFoundError, NotADirectoryError):
            return []

    def create(self, path: str) -> pa.NativeFile:
        """Open a new file, to be given to `finish`."""
        import pyarrow as pa

        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        return pa.OSFile(str(file), "w")

    def finish(self, stream: pa.NativeFile) -> None:
        os.fsync(stream.fileno())
        stream.close()

    def replace(self, path: str, content: bytes) -> None:
        """Write a file in one step. The caller holds the commit lock."""
        target = self.root / path
        target.parent.mkdir(exist_ok=True)
        aside = self.root / "next.tmp"
        try:
            with aside.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            aside.replace(target)
        finally:
            aside.unlink(missing_ok=True)

    def delete(self, path: str) -> None:
        """Delete a file or a folder, if it is there, and the batch folder that this empties."""
        target = self.root / path
        if target.is_dir():
            shutil.rmtree(target)
        target.unlink(missing_ok=True)
        if target.parent.parent == self.root / BATCHES:
            with suppress(OSError):
                target.parent.rmdir()

    def lock(self, path: str = COMMIT_LOCK) -> AbstractContextManager[object]:
        """A lock that the system releases when its holder dies."""
        from filelock import FileLock

        return FileLock(self.root / path)

    def is_locked(self, path: str) -> bool:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.root / path, blocking=False):
                return False
        except Timeout:
            return True

    def initialize(self) -> None:
        """Make an empty lake, unless there is one. Never takes over a folder of other files."""
        with reporting_write_errors(self):
            names = set(self.names())
            if MANIFEST in names:
                return
            if names - {COMMIT_LOCK, "next.tmp", "lost+found"} and MANIFEST not in self.names():
                raise LakeError(
                    f"{self.name} is not a lake: it has files but no {MANIFEST}. "
                    "Name a new or empty folder with --lake."
                )
            with self.lock():
                if MANIFEST not in self.names():
                    self.replace(MANIFEST, Manifest().encode())


@contextmanager
def reporting_write_errors(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise LakeError(f"cannot write to the lake {store.name}: {cause}") from error
