"""Temporary folders that do not outlast a killed command for long.

Each is locked by its owner. Whoever makes one first deletes those whose lock is free.
"""

import os
import re
import shutil
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from errno import EDQUOT, EFBIG, ENOSPC
from pathlib import Path
from tempfile import gettempdir
from uuid import uuid4

from arrowprof.core.errors import ArrowprofError, cause_of
from arrowprof.io.paths import utf8_name

_NAME = re.compile(r"arrowprof-[0-9a-f]{32}")
_LOCK = ".lock"


class ScratchFull(ArrowprofError):
    """No fault of the input that was being worked on, so it is not recorded as one."""


@contextmanager
def reporting_full_scratch() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (ENOSPC, EDQUOT, EFBIG):
            raise
        raise ScratchFull(
            f"cannot write a temporary file: {cause_of(error)}. Point TMPDIR at more space, "
            "and run the command again. What was committed stays."
        ) from error


class ScratchFolder:
    """A temporary folder, deleted by `close` or when this object is collected."""

    def __init__(self) -> None:
        try:
            self.path, lock = _make(_cleared_parent())
        except OSError as error:
            raise ArrowprofError(
                f"cannot make a temporary folder: {cause_of(error)}. Point TMPDIR elsewhere."
            ) from error
        self.close = weakref.finalize(self, _remove, self.path, lock, os.getpid())

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def _cleared_parent() -> Path:
    # gettempdir would pass over a TMPDIR that abandoned folders have filled.
    if wanted := os.environ.get("TMPDIR"):
        _clear_abandoned(wanted)
    if gettempdir() != wanted:
        _clear_abandoned(gettempdir())
    return Path(utf8_name(os.path.realpath(gettempdir())))


def _make(parent: Path) -> tuple[Path, ExitStack]:
    while True:
        folder = parent / f"arrowprof-{uuid4().hex}"
        folder.mkdir(0o700)
        try:
            return folder, _lock(folder)
        except (FileNotFoundError, BlockingIOError):
            continue  # Before it was locked, another command took it for abandoned.
        except OSError:
            # Without file locks, the folder takes a name that no other command clears.
            return folder.rename(folder.with_suffix(".unlocked")), ExitStack()


def _clear_abandoned(parent: str) -> None:
    with suppress(OSError), os.scandir(parent) as entries:
        for entry in entries:
            with suppress(OSError):
                if _NAME.fullmatch(entry.name) and _is_our_folder(entry):
                    with _lock(Path(entry)):
                        shutil.rmtree(entry)


def _is_our_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and entry.stat().st_uid == os.getuid()


def _lock(folder: Path) -> ExitStack:
    import fcntl

    with ExitStack() as held:
        file = held.enter_context((folder / _LOCK).open("ab"))
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Since the file was opened, its last holder may have deleted it, and a third made another.
        if not os.path.samestat(os.fstat(file.fileno()), (folder / _LOCK).stat()):
            raise BlockingIOError
        return held.pop_all()


def _remove(folder: Path, lock: ExitStack, owner: int) -> None:
    with lock:
        if os.getpid() == owner:  # Not a forked child.
            shutil.rmtree(folder, ignore_errors=True)
