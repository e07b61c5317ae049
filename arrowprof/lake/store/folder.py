"""A lake in a folder, on a file system with atomic renames and `flock`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.lake.store.base import ASIDE, BATCHES, COMMIT_LOCK, Store

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection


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
        os.fsync(stream.fileno())
        stream.close()

    def replace(self, path: str, content: bytes) -> None:
        aside = self.folder / ASIDE
        try:
            with aside.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            (self.folder / path).parent.mkdir(exist_ok=True)
            aside.replace(self.folder / path)
            self.settle([path])
        finally:
            aside.unlink(missing_ok=True)

    def settle(self, paths: Iterable[str]) -> None:
        for folder in {parent for path in paths for parent in Path(path).parents}:
            descriptor = os.open(self.folder / folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def delete(self, path: str) -> None:
        target = self.folder / path
        if not target.is_dir():
            target.unlink(missing_ok=True)
            target = target.parent
        if target.parent == self.folder / BATCHES:
            with suppress(OSError):  # It goes with its last file.
                target.rmdir()

    @contextmanager
    def lock(self, path: str = COMMIT_LOCK) -> Iterator[None]:
        from filelock import FileLock

        lock = FileLock(self.folder / path)
        with self.announcing_a_wait():
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def is_locked(self, path: str) -> bool:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.folder / path, blocking=False):
                return False
        except Timeout:
            return True

    def open_to(self, database: DuckDBPyConnection) -> None:
        """DuckDB reads folders by itself."""
