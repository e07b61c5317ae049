"""Input files, and what can be wrong with one."""

from __future__ import annotations

import mmap
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arrowprof.binary import Bytes, decode
from arrowprof.errors import BadInput
from arrowprof.labels import Label

MAPPED_FROM_BYTES = 2**20
"""Smaller files are read instead: a map holds a descriptor for as long as rows refer to it."""


@dataclass(frozen=True, slots=True)
class Input:
    path: str
    """As the lake records it: absolute, with links resolved."""
    file: Path
    """Where to read it, and to look for its sidecars."""
    size: int
    stamp: str
    named: bool
    labels: tuple[Label, ...]

    def load(self) -> Bytes:
        """The first `size` bytes: a file that grows meanwhile is taken as it was found."""
        with self.file.open("rb") as file:
            if os.fstat(file.fileno()).st_size < self.size:
                raise BadInput("file", None, "it shrank while it was being ingested")
            if self.size < MAPPED_FROM_BYTES:
                return np.frombuffer(file.read(self.size), np.uint8)
            mapped = mmap.mmap(file.fileno(), self.size, access=mmap.ACCESS_READ)
            return np.frombuffer(mapped, np.uint8)


@dataclass(frozen=True, slots=True)
class Failure:
    path: str
    labels: tuple[Label, ...]
    format: str | None
    code: str
    message: str
    byte_offset: int | None = None

    @classmethod
    def of(cls, input: Input, format: str | None, error: Exception) -> Failure:
        about = (input.path, input.labels, format)
        if isinstance(error, BadInput):
            return cls(*about, "damaged", str(error), error.byte_offset)
        if isinstance(error, OSError):
            return cls(*about, "unreadable", error.strerror or str(error))
        # One file that trips a reader must not cost the night's other thousands.
        return cls(*about, "reader_fault", f"a fault in arrowprof's reader: {error!r}")


def path_text(path: str | os.PathLike[str]) -> str:
    return decode(os.fsencode(path))
