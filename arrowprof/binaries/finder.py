"""Which ELF files a recording's mapped file is: those given, or those found by its build id."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from arrowprof.binaries.builds import Build
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.paths import file_name
from arrowprof.core.errors import BadInput

DEBUG_FOLDER = Path("/usr/lib/debug")
BUILD_ID_DIGITS = 40


def padded(build_id: str) -> str:
    """perf keeps 20 bytes of a build id, and before 5.10 did not say how many of them count."""
    return build_id[:BUILD_ID_DIGITS].ljust(BUILD_ID_DIGITS, "0")


class Finder:
    """Knows the files and folders of --binary."""

    def __init__(self, given: Iterable[Path]) -> None:
        self.named: list[Elf] = []
        """The files that were given one by one."""
        self.unreadable: dict[Path, str] = {}
        self._by_identity: dict[str, list[Elf]] = defaultdict(list)
        self._by_name: dict[str, list[Elf]] = defaultdict(list)
        self.find = cache(self._find)
        for path in given:
            if path.is_dir():
                for elf in _elves(sorted(path.rglob("*"))):
                    self._add(elf)
                continue
            try:
                self.named.append(self._add(Elf(path)))
            except (BadInput, OSError) as error:
                self.unreadable[path] = str(error)

    def has(self, identity: str) -> bool:
        """Whether a build was given."""
        return padded(identity) in self._by_identity

    def namesakes(self, recorded_path: str) -> list[Elf]:
        return self._by_name.get(file_name(recorded_path), [])

    def _add(self, elf: Elf) -> Elf:
        self._by_identity[padded(elf.identity)].append(elf)
        self._by_name[elf.path.name].append(elf)
        return elf

    def _find(self, recorded_path: str, build_id: str | None) -> Build | None:
        """By build id or, if either side has none, by name among the files given."""
        if not (build_id and self.has(build_id)):
            fitting = [
                elf for elf in self.namesakes(recorded_path) if not (build_id and elf.build_id)
            ]
            # Of several builds with one name, only one that was singled out can be trusted.
            fitting = [elf for elf in fitting if elf in self.named] or fitting
            if len({elf.identity for elf in fitting}) == 1:
                return self._gather(fitting[0].identity, recorded_path)
        return self._gather(build_id, recorded_path) if build_id else None

    def _gather(self, identity: str, recorded_path: str) -> Build | None:
        build = Build(tuple(self._by_identity.get(padded(identity), ())))
        candidates = _elves(_usual_places(identity, recorded_path, build))
        while not (build.code and build.debug) and (elf := next(candidates, None)):
            if elf.build_id and padded(elf.build_id) == padded(identity):
                build = Build((*build.files, elf))
        return build if build.files else None


def _usual_places(build_id: str, recorded_path: str, given: Build) -> Iterator[Path]:
    """Where perf and gdb would look for a binary and its debug file."""
    binaries = [Path(recorded_path)] if recorded_path.startswith("/") else []
    yield from binaries
    cache_folder = os.environ.get("PERF_BUILDID_DIR") or Path.home() / ".debug"
    # An id of 8 or 16 bytes may have been padded.
    for digits in dict.fromkeys((build_id, build_id[:32], build_id[:16])):
        entry = f".build-id/{digits[:2]}/{digits[2:]}"
        yield DEBUG_FOLDER / f"{entry}.debug"
        yield from (Path(cache_folder, entry, name) for name in ("elf", "debug"))
    for binary in (*binaries, *(elf.path.absolute() for elf in given.files)):
        mirror = DEBUG_FOLDER.joinpath(*binary.parent.parts[1:])
        for folder in (binary.parent, binary.parent / ".debug", mirror):
            yield folder / f"{binary.name}.debug"


def _elves(paths: Iterable[Path]) -> Iterator[Elf]:
    """Those that are binaries. A recording may name anything, such as a device."""
    for path in paths:
        with suppress(BadInput, OSError):
            if path.is_file():
                yield Elf(path)
