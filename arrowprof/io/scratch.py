"""Temporary folders that do not outlast a killed command for long.

Each is locked by its owner. Whoever makes one first deletes those whose lock is free.
"""

import os
import re
import shutil
import weakref
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir
from typing import IO
from uuid import uuid4

from arrowprof.core.errors import ArrowprofError, cause_of
from arrowprof.io.paths import utf8_name

_NAME = re.compile(r"arrowprof-[0-9a-f]{32}")
_LOCK = ".lock"


class ScratchFolder:
    """It goes when it is closed, or else with this object."""

    def __init__(self) -> None:
        try:
            parent = Path(utf8_name(os.path.realpath(gettempdir())))
            _clear_abandoned(parent)
            self.path, lock = _make(parent)
        except OSError as error:
            raise ArrowprofError(
                f"cannot make a temporary folder: {cause_of(error)}. Point TMPDIR elsewhere."
            ) from error
        self.close = weakref.finalize(self, _remove, self.path, lock)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def _make(parent: Path) -> tuple[Path, IO[bytes]]:
    while True:
        folder = parent / f"arrowprof-{uuid4().hex}"
        folder.mkdir(0o700)
        # Until it is locked, another command may take it for abandoned.
        with suppress(FileNotFoundError):
            lock = (folder / _LOCK).open("ab")
            try:
                _take(lock)
            except BlockingIOError:
                lock.close()
                continue
            except OSError:  # Where nobody can lock, nobody clears.
                pass
            if (folder / _LOCK).exists():
                return folder, lock
            lock.close()


def _clear_abandoned(parent: Path) -> None:
    with suppress(PermissionError), os.scandir(parent) as entries:
        for entry in entries:
            with suppress(OSError):
                if _NAME.fullmatch(entry.name) and _is_our_folder(entry):
                    with Path(entry, _LOCK).open("ab") as lock:
                        _take(lock)
                        shutil.rmtree(entry)


def _is_our_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and entry.stat().st_uid == os.getuid()


def _take(lock: IO[bytes]) -> None:
    import fcntl

    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(folder: Path, lock: IO[bytes]) -> None:
    with lock:
        shutil.rmtree(folder, ignore_errors=True)
