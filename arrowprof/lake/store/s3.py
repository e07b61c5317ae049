"""A lake on S3, where conditional writes stand in for locks and renames.

A lock is an object that only one writer can create, and that its holder keeps rewriting. One that
stops changing is taken over. Its holder may only have been slow, so the manifest is replaced only
if it is still the one that was read: a lock that was lost costs a command, never a commit.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkstemp
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from arrowprof.core.errors import LakeError
from arrowprof.io import s3
from arrowprof.lake.store.base import COMMIT_LOCK, MANIFEST, Store

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

HEARTBEAT_SECONDS = 5.0
TAKEOVER_SECONDS = 30.0
"""How long a waiter watches a lock stay the same before it takes it."""
LEASE_SECONDS = 3600
"""When a lease counts as ended. This compares two machines' clocks, hence the wide margin."""
POLL_SECONDS = 0.1
_CONDITION_FAILED = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}


class S3Store(Store):
    may_lose_locks = True

    def __init__(self, location: str) -> None:
        self.name = location
        self.root = location.rstrip("/")
        self._uploads: dict[pa.NativeFile, tuple[Path, str]] = {}
        self._manifest_tags: dict[int, str] = {}
        """For the thread that holds the commit lock, the ETag of the manifest that it builds on."""

    def __reduce__(self) -> tuple[type[S3Store], tuple[str]]:
        return S3Store, (self.name,)

    def read(self, path: str) -> bytes:
        with s3.client() as client:
            return bytes(client.cat_file(self._url(path)))

    def open(self, path: str) -> pa.NativeFile:
        import pyarrow as pa

        with s3.client() as client:
            return pa.PythonFile(client.open(self._url(path), default_block_size=2**20), "r")

    def names(self, folder: str = "") -> list[str]:
        with s3.client() as client, suppress(FileNotFoundError):
            return sorted(
                filter(None, (key.rpartition("/")[2] for key in client.ls(self._url(folder))))
            )
        return []

    def create(self, path: str) -> pa.NativeFile:
        import pyarrow as pa

        descriptor, name = mkstemp(prefix="arrowprof-")
        os.close(descriptor)
        stream = pa.OSFile(name, "w")
        self._uploads[stream] = (Path(name), path)
        return stream

    def finish(self, stream: pa.NativeFile) -> None:
        file, path = self._uploads.pop(stream)
        try:
            stream.close()
            with s3.client() as client:
                client.put_file(str(file), self._url(path))
        finally:
            file.unlink()

    def replace(self, path: str, content: bytes) -> None:
        if path != MANIFEST:
            with s3.client() as client:
                client.pipe_file(self._url(path), content)
        elif tag := self._put_if(path, content, self._manifest_tags[threading.get_ident()]):
            self._manifest_tags[threading.get_ident()] = tag
        else:
            raise LakeError(
                f"another command took over the lock of {self.name} while this one was stalled. "
                "This change was not made; run it again."
            )

    def settle(self, paths: Iterable[str]) -> None:
        """An object that was put is there for good."""

    def delete(self, path: str) -> None:
        with s3.client() as client, suppress(FileNotFoundError):
            client.rm_file(self._url(path))

    @contextmanager
    def lock(self, path: str = COMMIT_LOCK) -> Iterator[None]:
        with self.announcing_a_wait():
            tag, released = self._acquire(path), threading.Event()

        def keep_alive() -> None:
            nonlocal tag
            while tag and not released.wait(HEARTBEAT_SECONDS):
                with suppress(OSError):  # One missed beat is harmless.
                    tag = self._put_if(path, uuid4().bytes, tag)

        heart = threading.Thread(target=keep_alive, daemon=True)
        heart.start()
        try:
            if path == COMMIT_LOCK:
                self._manifest_tags[threading.get_ident()] = self._tag(MANIFEST)
            yield
        finally:
            released.set()
            heart.join()
            if self._tag(path) == tag:
                self.delete(path)

    def is_locked(self, path: str) -> bool:
        written = self._head(path).get("LastModified")
        return written is not None and (datetime.now(UTC) - written).total_seconds() < LEASE_SECONDS

    def open_to(self, database: DuckDBPyConnection) -> None:
        with s3.client() as client:
            database.register_filesystem(client)

    def _acquire(self, path: str) -> str:
        watched, since = "", time.monotonic()
        while True:
            abandoned = time.monotonic() - since > TAKEOVER_SECONDS
            if tag := self._put_if(path, uuid4().bytes, watched if abandoned else ""):
                break
            time.sleep(POLL_SECONDS)
            if (current := self._tag(path)) != watched:
                watched, since = current, time.monotonic()
        # A server that ignores conditions would let every writer believe that it holds the lock.
        if path != COMMIT_LOCK and self._put_if(path, b"", ""):
            raise LakeError(f"the server of {self.name} ignores If-None-Match, which a lake needs")
        return tag

    def _put_if(self, path: str, content: bytes, tag: str) -> str:
        """Write if the object's ETag is `tag`, where none is "". Returns the new one, or ""."""
        condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
        try:
            return str(self._call("put_object", path, Body=content, **condition)["ETag"])
        except OSError as error:
            response = getattr(error.__cause__, "response", {})
            if response.get("Error", {}).get("Code") in _CONDITION_FAILED:
                return ""
            raise

    def _tag(self, path: str) -> str:
        return str(self._head(path).get("ETag", ""))

    def _head(self, path: str) -> Any:
        with suppress(FileNotFoundError):
            return self._call("head_object", path)
        return {}

    def _call(self, operation: str, path: str, **arguments: Any) -> Any:
        with s3.client() as client:
            bucket, key, _ = client.split_path(self._url(path))
            return client.call_s3(operation, Bucket=bucket, Key=key, **arguments)

    def _url(self, path: str) -> str:
        return f"{self.root}/{path}"
