"""The files of --binary, by what they are."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath

from arrowprof.binaries import elf, jit, kernel
from arrowprof.binaries.elf import Elf, read_elf
from arrowprof.binaries.paths import padded
from arrowprof.core.errors import BadInput
from arrowprof.io import archives
from arrowprof.io.scratch import ScratchFolder, reporting_full_scratch

HEAD_BYTES = 4096
LARGEST_UNPACKED_BYTES = 64 * 2**30

_UNLINKED_SECTIONS = (".debug_info.dwo", ".debug_cu_index", ".debug_sup")
_SYMBOL_LIST_NAME = re.compile(r"perf-\d+\.map|jit-\d+.*\.dump|.*kallsyms.*|System\.map.*")


class Given:
    """A file that is named is told by its content. In a folder, only ELF files are."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.named: list[Path] = []
        """The files that were given one by one."""
        self.unreadable: dict[Path, str] = {}
        self.elves: dict[Path, Elf] = {}
        self._by_identity: dict[str, list[Elf]] = defaultdict(list)
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        self.kallsyms: list[Path] = []
        self.jit: list[Path] = []
        self._unpacked: list[ScratchFolder] = []
        for path in paths:
            try:
                if path.is_dir():
                    self._add_folder(path)
                elif not path.is_file():
                    self.unreadable[path] = "it is a pipe or a device: save it to a file first"
                elif archives.is_packed(path):
                    self._add_folder(self._unpack(path))
                else:
                    self._add(path)
                    self.named.append(path)
            except (BadInput, OSError) as error:
                self.unreadable[path] = str(error)

    def has(self, identity: str) -> bool:
        return padded(identity) in self._by_identity

    def files_of(self, identity: str) -> list[Elf]:
        return self._by_identity.get(padded(identity), [])

    def binaries_called(self, name: str) -> list[Elf]:
        """A vmlinux may have its version in its name."""
        paths = self.by_name.get(name, [])
        if name == "vmlinux":
            paths = [path for path in self.elves if path.name.startswith(name)]
        return [
            self.elves[path] for path in paths if path in self.elves and self.elves[path].segments
        ]

    def _add_folder(self, folder: Path) -> None:
        for path in sorted(folder.rglob("*")):
            with suppress(BadInput, OSError):
                if path.is_file():
                    self._add(path, may_be_list=bool(_SYMBOL_LIST_NAME.fullmatch(path.name)))

    def _add(self, path: Path, may_be_list: bool = True) -> None:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if head.startswith(elf.MAGIC):
            self._add_elf(read_elf(path))
        elif may_be_list and kernel.is_kallsyms(head) and not jit.MAP_NAME.match(path.name):
            self.kallsyms.append(path)
        elif may_be_list and jit.is_map_or_dump(head, path.name):
            self.jit.append(path)
        else:
            raise BadInput("header", 0, "this is not an ELF file, kallsyms, perf map or jit dump")
        self.by_name[path.name].append(path)

    def _add_elf(self, file: Elf) -> None:
        if file.segments or (file.build_id and not file.code_span):  # The second is dwz's.
            self._by_identity[padded(file.identity)].append(file)
        elif not any(map(file.has, _UNLINKED_SECTIONS)):
            raise BadInput("ELF segments", None, elf.NOT_LINKED)
        self.elves[file.path] = file

    def _unpack(self, archive: Path) -> Path:
        """Each member that may have names, under its own name and its folder's."""
        self._unpacked.append(scratch := ScratchFolder())
        total = 0
        for number, member in enumerate(archives.members(archive)):
            pieces = member.content or iter(())
            first, name = next(pieces, b""), PurePosixPath(member.name or archive.stem)
            if not (first.startswith(elf.MAGIC) or _SYMBOL_LIST_NAME.fullmatch(name.name)):
                continue
            parts = [part for part in name.parts[-2:] if part not in (os.pardir, "/")]
            path = scratch.path.joinpath(str(number), *parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            with reporting_full_scratch(), path.open("wb") as file:
                for piece in chain([first], pieces):
                    if (total := total + len(piece)) > LARGEST_UNPACKED_BYTES:
                        limit = f"{LARGEST_UNPACKED_BYTES >> 30} GiB"
                        raise BadInput("archive", None, f"its binaries unpack to over {limit}")
                    file.write(piece)
        return scratch.path
