"""Which ELF files a recording's mapped file is: those given, and those where perf and gdb look."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from arrowprof.binaries import BINARY_OPTION, DEBUGINFOD_OPTION, host
from arrowprof.binaries.builds import Build
from arrowprof.binaries.debuginfod import Debuginfod
from arrowprof.binaries.elf import Elf, read_elves
from arrowprof.binaries.given import Given
from arrowprof.binaries.paths import VDSO, build_id_entries, padded
from arrowprof.binaries.sources import MappedFile

DEBUG_FOLDER = Path("/usr/lib/debug")


class Finder:
    def __init__(self, given: Iterable[Path], debuginfod: Iterable[str] = ()) -> None:
        self.given, self.debuginfod = Given(given), Debuginfod(debuginfod)
        self.replaced: dict[MappedFile, Path] = {}
        """The files at a recorded path that are no longer what was mapped there."""
        self.claimed: set[Path] = set()
        """The files given that a format has used or refused for something else than names."""
        self.names_in = cache(_names_in)
        self._elf = cache(lambda path: next(read_elves([path]), None))
        self._builds: dict[tuple[str, str], Build] = {}
        self._searched: set[tuple[tuple[str, str], Build, Path | None]] = set()
        """The recordings' folders in which a build's other files were looked for."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Finder:
        """For an ingest's options."""
        return cls(options[str(BINARY_OPTION.name)], options[str(DEBUGINFOD_OPTION.name)])

    def find(self, file: MappedFile) -> Build | None:
        if file.build_id and (build := self._gather(file, file.build_id)):
            return build
        elf = self._given_namesake(file) or (None if file.build_id else self._left_in_place(file))
        return self._gather(file, elf.identity, elf) if elf else None

    def places_of_build(self, build_id: str) -> Iterator[Path]:
        """Where a file of DWARF may be, of which only the build id is known."""
        yield from (elf.path for elf in self.given.files_of(build_id))
        yield from _by_build_id(DEBUG_FOLDER, build_id)
        yield from self.debuginfod.fetch(build_id, "debuginfo")

    def _given_namesake(self, file: MappedFile) -> Elf | None:
        """A given file of the same name, if it or the recording has no build id to go by."""
        namesakes = self.given.binaries_called(file.name)
        fitting = [elf for elf in namesakes if not (file.build_id and elf.build_id)]
        # Of several builds with one name, only one that was singled out can be trusted.
        fitting = [elf for elf in fitting if elf.path in self.given.named] or fitting
        fitting = [elf for elf in fitting if elf.has_code] or fitting
        fitting = [elf for elf in fitting if not self._was_replaced(file, elf.path)]
        return fitting[0] if len({elf.identity for elf in fitting}) == 1 else None

    def _left_in_place(self, file: MappedFile) -> Elf | None:
        """What perf would open. Another machine may have another build at that path."""
        if file.path == VDSO:
            return host.vdso(file)
        elf = (place := host.recorded_place(file)) and self._elf(place)
        if not (elf and elf.segments) or self._was_replaced(file, elf.path):
            return None
        return elf if not file.inode or host.is_same_inode(file, elf.path) else None

    def _was_replaced(self, file: MappedFile, path: Path) -> bool:
        if is_replaced := host.is_at_recorded_path(file, path) and host.was_replaced(file, path):
            self.replaced.setdefault(file, path)
        return is_replaced

    def _gather(self, file: MappedFile, identity: str, known: Elf | None = None) -> Build | None:
        """Thousands of recordings may have one build, so only their own folders are tried anew."""
        key = (padded(identity), file.path)
        folder = file.recording.folder
        if (build := self._builds.get(key)) is None or (known and not build.files):
            files = self.given.files_of(identity) or filter(None, [known])
            build = Build(tuple(elf for elf in files if elf.segments))
            build = self._completed(build, identity, _usual_places(file, identity))
            if file.path == VDSO and not build.code and (own := host.vdso(file)):
                build = Build((*build.files, own))
            build = self._completed(build, identity, self._beside(file, identity, build))
            for kind, part in (("debuginfo", build.debug), ("executable", build.code)):
                if not part and (file.build_id or (known and known.build_id)):
                    build = self._completed(build, identity, self.debuginfod.fetch(identity, kind))
        elif not (build.code and build.debug) and (key, build, folder) not in self._searched:
            self._searched.add((key, build, folder))
            build = self._completed(build, identity, self._beside(file, identity, build))
        self._builds[key] = build
        return build if build.files else None

    def _completed(self, build: Build, identity: str, paths: Iterable[Path]) -> Build:
        """With those of the files that are of the same build, and the debug files of each."""
        for linked in build.files:
            build = self._with_debug_file(build, linked, _debug_folders(linked))
        elves = filter(None, map(self._elf, paths))
        while not (build.code and build.debug) and (elf := next(elves, None)):
            is_same = elf.build_id and padded(elf.build_id) == padded(identity)
            if elf.segments and (is_same or any(_links_to(own, elf) for own in build.files)):
                build = self._with_debug_file(build.joined(elf), elf, _debug_folders(elf))
        return build

    def _with_debug_file(self, build: Build, binary: Elf, folders: Iterable[Path]) -> Build:
        if build.debug:
            return build
        names = _debug_names(binary)
        given = (path for name in names for path in self.given.by_name.get(name, ()))
        near = (folder / name for folder in folders for name in names)
        elves = filter(None, map(self._elf, chain(given, near)))
        debug = next((elf for elf in elves if elf.segments and _links_to(binary, elf)), None)
        return build.joined(debug) if debug else build

    def _beside(self, file: MappedFile, identity: str, build: Build) -> list[Path]:
        """Places in the recording's folder: it may mirror /, ~/.debug or simpleperf's cache."""
        if not (folder := file.recording.folder):
            return []
        below = file.path.lstrip("/")
        names = [file.name, f"{file.name}.debug", below, f"binary_cache/{below}"]
        names += [name for elf in build.files for name in _debug_names(elf)]
        present = self.names_in(folder)
        paths = [folder / name for name in names if name.partition("/")[0] in present]
        if not present.isdisjoint((".build-id", ".debug")):
            paths += [*_by_build_id(folder, identity), *_by_build_id(folder / ".debug", identity)]
        return paths


def _names_in(folder: Path) -> frozenset[str]:
    with suppress(OSError):
        return frozenset(path.name for path in folder.iterdir())
    return frozenset()


def _usual_places(file: MappedFile, build_id: str) -> Iterator[Path]:
    if place := host.recorded_place(file):
        yield place
    yield from _by_build_id(DEBUG_FOLDER, build_id)
    yield from _by_build_id(host.build_id_cache(), build_id)
    if place:
        mirror = DEBUG_FOLDER.joinpath(*place.parts[1:])
        yield from (Path(f"{place}.debug"), Path(f"{mirror}.debug"), mirror)
    if file.is_kernel and (release := file.recording.os_release):
        yield Path(f"/lib/modules/{release}/build/vmlinux")
        yield Path(f"/boot/vmlinux-{release}")
        yield DEBUG_FOLDER / f"boot/vmlinux-{release}"
        yield DEBUG_FOLDER / f"lib/modules/{release}/vmlinux"


def _by_build_id(folder: Path, build_id: str) -> Iterator[Path]:
    """A build's places under .build-id, in gdb's layout and in perf's."""
    for entry in build_id_entries(build_id):
        yield from (folder / f"{entry}{end}" for end in (".debug", "", "/elf", "/debug", "/vdso"))


def _debug_names(binary: Elf) -> list[str]:
    usual = f"{binary.path.name}.debug"
    return [binary.debuglink.name, usual] if binary.debuglink else [usual]


def _debug_folders(binary: Elf) -> Iterator[Path]:
    for folder in dict.fromkeys((binary.path.absolute().parent, binary.path.resolve().parent)):
        yield from (folder, folder / ".debug", DEBUG_FOLDER.joinpath(*folder.parts[1:]))


def _links_to(binary: Elf, debug: Elf) -> bool:
    if binary.build_id and debug.build_id:
        return binary.build_id == debug.build_id and binary.path != debug.path
    link = binary.debuglink
    return link is not None and link.name == debug.path.name and link.crc == debug.crc
