"""Input files, and what can be wrong with one."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from arrowprof.core import codes
from arrowprof.core.errors import ArrowprofError, BadInput, cause_of
from arrowprof.io import s3
from arrowprof.io.gather import Bytes
from arrowprof.io.mapping import map_file

MAPPED_FROM_BYTES = 2**20
"""Smaller files are read instead: a map holds a descriptor for as long as rows refer to it."""


class Changed(ArrowprofError):
    def __str__(self) -> str:
        return "it was truncated or replaced while it was being read. Ingest it again"


class Input(NamedTuple):
    path: str
    """As the lake records it: absolute, with links resolved. An archive counts as a folder."""
    file: Path
    """Where to read it and its sidecars. If relative, it is in the scratch folder."""
    size: int
    stamp: str
    named: bool
    below: str | None = None
    """Its path from the folder or archive that the user named; None for a named file."""
    origin: Input | None = None
    """The archive or compressed file that it comes out of."""
    modified_ns: int | None = None
    """When its content was written, as far as moving and packing it have kept that."""
    appeared_ns: int | None = None
    """When it, or what holds it, came to be where it is."""

    @property
    def is_remote(self) -> bool:
        return self.path.startswith(s3.SCHEME)

    def unpacked(self, name: str, file: Path, size: int) -> Input:
        """A member of this file or, without a name, its decompressed content."""
        content = self._replace(file=file, size=size, origin=self)
        if not name:
            return content
        below = f"{self.below}/{name}" if self.below else name
        path = f"{self.path}/{name}"
        return content._replace(path=path, named=False, below=below)

    def as_of(self, status: os.stat_result) -> Input:
        """A local file in this state. Its change time shows a rewrite that kept all else."""
        return self._replace(
            size=status.st_size,
            stamp=f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}",
            modified_ns=status.st_mtime_ns,
            appeared_ns=status.st_ctime_ns,
        )

    def now(self) -> Input:
        """As it is by now. What is in the scratch folder is ours, and does not change."""
        return self.as_of(self.file.stat()) if self.file.is_absolute() else self

    def inode_digest(self) -> str | None:
        """What a local file keeps when it is rewritten in place, and when its folder is moved.

        Inodes are used again, but a file that takes one gives its folder a new modification time.
        """
        if self.file.is_absolute():
            with suppress(OSError):
                file, folder = self.file.stat(), self.file.parent.stat()
                if folder.st_mtime_ns % 10**9:  # Whole seconds are too easily equal.
                    inode = f"{file.st_dev}:{file.st_ino}:{folder.st_mtime_ns}"
                    return xxhash.xxh3_64_hexdigest(inode.encode())
        return None

    def place(self, scratch: Path) -> Path:
        return self.file if self.file.is_absolute() else scratch / self.file

    def load(self, scratch: Path, lost: threading.Event) -> Bytes:
        """The first `size` bytes: a file that grows meanwhile is taken as it was found.

        If it is truncated while they are in use, they turn to zeros, and `lost` is set.
        """
        with self.place(scratch).open("rb") as file:
            if self.size < MAPPED_FROM_BYTES:
                if len(content := file.read(self.size)) == self.size:
                    return np.frombuffer(content, np.uint8)
            else:
                with suppress(ValueError):  # The file is shorter than the map.
                    return map_file(file.fileno(), self.size, lost)
        raise Changed


class Skipped(NamedTuple):
    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class Failure:
    input: Input
    format: str | None
    code: str
    message: str
    byte_offset: int | None = None

    @classmethod
    def of(cls, input: Input, format: str | None, error: Exception) -> Failure:
        if isinstance(error, BadInput):
            return cls(input, format, codes.DAMAGED.name, str(error), error.byte_offset)
        if isinstance(error, Changed):
            return cls(input, format, codes.CHANGED.name, str(error))
        if isinstance(error, OSError):
            return cls(input, format, codes.UNREADABLE.name, cause_of(error))
        # One file that trips a reader must not cost the night's other thousands.
        message = f"a fault in arrowprof's reader: {error!r}"
        return cls(input, format, codes.READER_FAULT.name, message)
