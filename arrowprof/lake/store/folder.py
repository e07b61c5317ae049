"""A lake in a folder, on a file system with atomic renames and `flock`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from errno import ENOLCK, ENOSYS, ENOTSUP
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.lake.store.base import ASIDE, BATCHES, COMMIT_LOCK, Store

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection
    from filelock import BaseFileLock


class FolderStore(Store):
    folder: Path

    def __init__(self, location: str) -> None:
        self.name = location
        self.folder = Path(location).expanduser().absolute()
        self.root = str(self.folder)

    def read(self, path: str) -> bytes:
        return (self.folder / path).read_bytes()

    def open(self, path: str) -> pa.NativeFile:
        import pyarrow as pa

        return pa.OSFile(bytes(self.folder / path))

    def names(self, folder: str = "") -> list[str]:
        try:
            return sorted(entry.name for entry in (self.folder / folder).iterdir())
        except (FileNotFoundError, NotADirectoryError):
            return []

    def create(self, path: str) -> pa.NativeFile:
        import pyarrow as pa

        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        return pa.OSFile(bytes(file), "w")

    def finish(self, stream: pa.NativeFile) -> None:
        os.fsync(stream.fileno())  # `settle` empties the drive's cache, once for all files.
        stream.close()

    def replace(self, path: str, content: bytes) -> None:
        aside = self.folder / ASIDE
        try:
            with aside.open("wb") as file:
                file.write(content)
                file.flush()
                _flush_to_medium(file.fileno())
            (self.folder / path).parent.mkdir(exist_ok=True)
            aside.replace(self.folder / path)
            self.settle([path])
        finally:
            aside.unlink(missing_ok=True)

    def settle(self, paths: Iterable[str]) -> None:
        for folder in {parent for path in paths for parent in Path(path).parents}:
            descriptor = os.open(self.folder / folder, os.O_RDONLY)
            try:
                _flush_to_medium(descriptor)
            finally:
                os.close(descriptor)

    def delete(self, path: str) -> None:
        target = self.folder / path
        if not target.is_dir():
            target.unlink(missing_ok=True)
            target = target.parent
        if target.parent == self.folder / BATCHES:
            with suppress(OSError):  # A batch's folder goes with its last file.
                target.rmdir()

    @contextmanager
    def lock(self, path: str = COMMIT_LOCK) -> Iterator[None]:
        with self.announcing_a_wait():
            lock = self._acquire(path, blocking=True)
        try:
            yield
        finally:
            lock.release()

    def is_locked(self, path: str) -> bool:
        try:
            self._acquire(path, blocking=False).release()
        except TimeoutError:
            return True
        return False

    def open_to(self, database: DuckDBPyConnection) -> None:
        """DuckDB reads folders by itself."""

    def _acquire(self, path: str, blocking: bool) -> BaseFileLock:
        from filelock import FileLock

        # The fallback is a marker file, which would outlast a killed holder.
        lock = FileLock(self.folder / path, blocking=blocking, fallback_to_soft=False)
        try:
            lock.acquire()
        except OSError as error:
            if error.errno not in (ENOSYS, ENOLCK, ENOTSUP):
                raise
            cause = "its file system has no flock. Mount it with locks, or keep the lake elsewhere"
            raise OSError(error.errno, cause) from error
        return lock


def _flush_to_medium(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache."""
    import fcntl

    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # Network file systems lack it.
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)
