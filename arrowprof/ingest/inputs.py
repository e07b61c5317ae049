"""Input files, and what can be wrong with one."""

from __future__ import annotations

import mmap
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arrowprof.core.errors import BadInput, cause_of
from arrowprof.io import s3
from arrowprof.io.gather import Bytes

UNREADABLE = "unreadable"
MAPPED_FROM_BYTES = 2**20
"""Smaller files are read instead: a map holds a descriptor for as long as rows refer to it."""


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

    @property
    def is_remote(self) -> bool:
        return self.path.startswith(s3.SCHEME)

    def unpacked(self, name: str, file: Path, size: int) -> Input:
        """A member of this file or, without a name, its decompressed content."""
        if not name:
            return self._replace(file=file, size=size, origin=self)
        below = f"{self.below}/{name}" if self.below else name
        return Input(f"{self.path}/{name}", file, size, self.stamp, False, below, self)

    def place(self, scratch: Path) -> Path:
        return self.file if self.file.is_absolute() else scratch / self.file

    def load(self, scratch: Path) -> Bytes:
        """The first `size` bytes: a file that grows meanwhile is taken as it was found."""
        with self.place(scratch).open("rb") as file:
            if os.fstat(file.fileno()).st_size < self.size:
                raise BadInput("file", None, "it shrank while it was being ingested")
            if self.size < MAPPED_FROM_BYTES:
                return np.frombuffer(file.read(self.size), np.uint8)
            mapped = mmap.mmap(file.fileno(), self.size, access=mmap.ACCESS_READ)
            return np.frombuffer(mapped, np.uint8)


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
            return cls(input, format, "damaged", str(error), error.byte_offset)
        if isinstance(error, OSError):
            return cls(input, format, UNREADABLE, cause_of(error))
        # One file that trips a reader must not cost the night's other thousands.
        return cls(input, format, "reader_fault", f"a fault in arrowprof's reader: {error!r}")
