"""A lake on S3, where conditional writes stand in for locks and renames.

The holder of a lock that is taken over may only have been slow. So the manifest is replaced only if
it is still the one that was read: a lock that was lost costs a command, never a commit.
"""

from __future__ import annotations

import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from arrowprof.core.errors import LakeError
from arrowprof.io import s3
from arrowprof.io.scratch import ScratchFolder, reporting_full_scratch
from arrowprof.lake.store.base import ASIDE, COMMIT_LOCK, MANIFEST, Store
from arrowprof.lake.store.s3_lock import ABSENT, Lock, put_if

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

LEASE_SECONDS = 3600
"""When a lease counts as ended. This compares two machines' clocks, hence the wide margin."""


class S3Store(Store):
    may_lose_locks = True

    def __init__(self, location: str) -> None:
        self.name = location
        self.root = location.rstrip("/")
        self._uploads: WeakKeyDictionary[pa.NativeFile, _Upload] = WeakKeyDictionary()
        self._manifest_tags: dict[int, str] = {}
        """For the thread that holds the commit lock, the ETag of the manifest that it builds on."""
        self._is_server_checked = False

    def __reduce__(self) -> tuple[type[S3Store], tuple[str]]:
        return S3Store, (self.name,)

    def read(self, path: str) -> bytes:
        return s3.read(self._url(path))[0]

    def open(self, path: str) -> pa.NativeFile:
        import pyarrow as pa

        with s3.client() as client:
            return pa.PythonFile(client.open(self._url(path)), "r")

    def names(self, folder: str = "") -> list[str]:
        objects, folders = s3.list_folder(self._url(folder).rstrip("/"))
        urls = (*(found.url for found in objects), *folders)
        return sorted({url.rpartition("/")[2] for url in urls} - {""})

    def create(self, path: str) -> pa.NativeFile:
        import pyarrow as pa

        upload = _Upload(self._url(path))
        stream = pa.PythonFile(upload, "w")
        self._uploads[stream] = upload
        return stream

    def finish(self, stream: pa.NativeFile) -> None:
        self._uploads.pop(stream).send()

    def replace(self, path: str, content: bytes) -> None:
        thread = threading.get_ident()
        if path != MANIFEST:
            s3.call("put_object", self._url(path), Body=content)
        elif tag := put_if(self._url(path), content, self._manifest_tags[thread]):
            self._manifest_tags[thread] = tag
        else:
            raise LakeError(
                f"another command took over the lock of {self.name} while this one was stalled. "
                "The lake is sound, but may lack this change; run it again."
            )

    def settle(self, paths: Iterable[str]) -> None:
        """An object that was put is there for good."""

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            s3.call("delete_object", self._url(path))

    @contextmanager
    def lock(self, path: str = COMMIT_LOCK) -> Iterator[None]:
        if not self._is_server_checked:
            self.delete(ASIDE)  # One who may not delete is refused before leaving anything behind.
        lock = Lock(self._url(path))
        try:
            with self.announcing_a_wait():
                lock.acquire()
            if not self._is_server_checked:
                lock.require_conditions()
                self._is_server_checked = True
            if path == COMMIT_LOCK:
                manifest = s3.head(self._url(MANIFEST))
                self._manifest_tags[threading.get_ident()] = manifest.tag if manifest else ABSENT
            yield
        finally:
            lock.release()

    def is_locked(self, path: str) -> bool:
        if not ((lock := s3.head(self._url(path))) and lock.size):
            return False
        return (datetime.now(UTC) - lock.written).total_seconds() < LEASE_SECONDS

    def open_to(self, database: DuckDBPyConnection) -> None:
        with s3.client() as client:
            database.register_filesystem(client)

    def _url(self, path: str) -> str:
        return f"{self.root}/{path}"


class _Upload(io.BufferedWriter):
    """An object in the making. It is a scratch file until it is whole."""

    def __init__(self, url: str) -> None:
        self._url, self._scratch = url, ScratchFolder()
        with reporting_full_scratch():
            super().__init__(io.FileIO(self._scratch.path / "upload", "w"))

    def write(self, content: Any) -> int:
        with reporting_full_scratch():
            return super().write(content)

    def send(self) -> None:
        with self._scratch:
            with reporting_full_scratch():
                self.close()
            with s3.client() as client:
                client.put_file(str(self.name), self._url)
