"""Conditional writes, and a lock made of them.

A lock is an object that only one writer can create, and that its holder keeps rewriting. One that
stops changing is taken over. Waiters only read it, as overlapping writes can make each other fail.
"""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from errno import EBUSY, ENOENT, ENOTSUP
from uuid import uuid4

from arrowprof.io import s3

HEARTBEAT_SECONDS = 5.0
TAKEOVER_SECONDS = 30.0
"""How long a waiter watches a lock stay the same before it takes it."""
FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 1.0
CONFLICT_ATTEMPTS = 10
ABSENT = ""
"""The ETag of no object."""


def put_if(url: str, content: bytes, tag: str) -> str | None:
    """Write `content`, which nobody else writes, if the object has this ETag. Gives the new one.

    An error does not tell what happened. A write whose reply was lost is repeated, and the repeat
    gets 412. One that overlapped another gets 409 even if that one failed. So this reads back.
    """
    condition = {"IfNoneMatch": "*"} if tag == ABSENT else {"IfMatch": tag}
    pauses, attempts = _pauses(), CONFLICT_ATTEMPTS
    while True:
        try:
            return str(s3.call("put_object", url, Body=content, **condition)["ETag"])
        except OSError as error:
            found, found_tag = _read(url)
            if found == content:
                return found_tag
            if found_tag != tag and not isinstance(error, PermissionError):
                return None
            attempts -= 1
            if error.errno != EBUSY or not attempts:
                raise
        time.sleep(next(pauses))


class Lock:
    """Each instance is acquired only once."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._holder = uuid4().hex.encode()
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._keep_alive, daemon=True)

    def acquire(self) -> None:
        watched, since = ABSENT, time.monotonic()
        for pause in _pauses():
            content, tag = _read(self._url)
            if tag != watched:
                watched, since = tag, time.monotonic()
            is_free = not content or content.startswith(self._holder)
            if (is_free or time.monotonic() - since > TAKEOVER_SECONDS) and self._write(tag):
                break
            time.sleep(pause)
        self._heart.start()

    def require_conditions(self) -> None:
        """If a server ignored conditions, every writer would believe that it holds the lock."""
        for header, condition in (
            ("If-None-Match", {"IfNoneMatch": "*"}),
            ("If-Match", {"IfMatch": f'"{uuid4().hex}"'}),
        ):
            try:
                s3.call("put_object", self._url, Body=self._new_content(), **condition)
            except OSError as error:
                if error.errno not in (EBUSY, ENOENT):
                    raise
            else:
                raise OSError(ENOTSUP, f"its server ignores {header}, which a lake needs")

    def release(self) -> None:
        """Also after an `acquire` that was cut short. If this fails, the lock expires."""
        self._released.set()
        if self._heart.is_alive():
            self._heart.join()
        with suppress(OSError):
            if tag := self._own_tag():
                try:
                    s3.call("delete_object", self._url, IfMatch=tag)
                except OSError:  # Not every server has conditional deletes. An empty lock is free.
                    put_if(self._url, b"", tag)

    def _keep_alive(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):  # One missed beat is harmless.
                # Never made anew: whoever deleted it counts on its holder's finding it gone.
                if not (tag := self._own_tag()):
                    return
                self._write(tag)

    def _own_tag(self) -> str | None:
        """By content, as a write of ours may have landed without our hearing of it."""
        content, tag = _read(self._url)
        return tag if content and content.startswith(self._holder) else None

    def _write(self, tag: str) -> str | None:
        return put_if(self._url, self._new_content(), tag)

    def _new_content(self) -> bytes:
        return self._holder + uuid4().hex.encode()


def _read(url: str) -> tuple[bytes | None, str]:
    try:
        return s3.read(url)
    except FileNotFoundError:
        return None, ABSENT


def _pauses() -> Iterator[float]:
    longest = FIRST_PAUSE_SECONDS
    while True:
        yield random.uniform(longest / 2, longest)
        longest = min(2 * longest, LONGEST_PAUSE_SECONDS)
