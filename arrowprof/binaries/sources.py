"""What a recording knows of a mapped file, and what any source of names for that file gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import xxhash
from numpy.typing import NDArray

from arrowprof.binaries.paths import KERNEL, file_name
from arrowprof.core.schema import Table

Share = Mapping[Table, Mapping[str, Any]]
Addresses = NDArray[np.uint64]

NO_TIME = 2**64 - 1
"""An address that was hit at an unknown time has the last code that was put there."""


class Recording(NamedTuple):
    folder: Path | None = None
    modified_ns: int | None = None
    hostname: str | None = None
    os_release: str | None = None


class MappedFile(NamedTuple):
    """A row of the model _mapped_files, which explains the fields."""

    path: str
    build_id: str | None = None
    inode: int | None = None
    inode_generation: int | None = None
    recording: Recording = Recording()
    lowest_offset: int = 0
    size_bytes: int = 0
    kernel: MappedFile | None = None
    """The kernel that loaded it, if it is a module."""
    pids: tuple[int, ...] = ()
    jit_dumps: tuple[str | None, ...] = ()

    @property
    def is_kernel(self) -> bool:
        return self.path.startswith(KERNEL)

    @property
    def name(self) -> str:
        return "vmlinux" if self.is_kernel else file_name(self.path)

    @property
    def reference_symbol(self) -> str:
        """The kernel's symbol that was at `lowest_offset`, wherever KASLR had put that."""
        return self.path.removeprefix(KERNEL) or "_text"


class Hits(NamedTuple):
    """The places in a source that recordings want names for."""

    offsets: Addresses
    times_ns: Addresses


class Detail(NamedTuple):
    has_symtab: bool
    has_dwarf: bool
    has_code: bool

    def is_no_worse_than(self, other: Detail) -> bool:
        """The binary may be gone when its debug file comes, which is worth more than its stubs."""
        return self >= other and self.has_dwarf >= other.has_dwarf


class Names(NamedTuple):
    """Rows that recordings share: those of a binary, and of each part of it that was hit."""

    binary_id: int
    shares: Mapping[int, Callable[[], Share]]
    """By id. The lake may have a share already, and then it is not built."""
    share_ids: Addresses
    """For each hit, the share that it needs besides the binary's own; that one if no other."""
    lacks_files: bool = False
    """Whether some of the lines that were hit are in a file that was not found."""


class SymbolSource(Protocol):
    """ELF files, a kallsyms, a perf map, a jit dump, or the symbols in a recording."""

    @property
    def path(self) -> Path:
        """For messages."""

    @property
    def detail(self) -> Detail: ...

    def read(self, hits: Hits) -> Names | None:
        """None if it has no names for these. Raises `BadInput` if it is damaged."""


def share_id(*parts: object) -> int:
    return xxhash.xxh3_64_intdigest(repr(parts).encode())
