"""Choosing the source of names for a mapped file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from arrowprof.binaries import host
from arrowprof.binaries.builds import Binary, Build
from arrowprof.binaries.elf import Segment
from arrowprof.binaries.finder import Finder
from arrowprof.binaries.jit import JitCode
from arrowprof.binaries.kernel import Kallsyms
from arrowprof.binaries.lists import SymbolList
from arrowprof.binaries.paths import build_id_entries, module_name, padded
from arrowprof.binaries.sources import MappedFile, SymbolSource
from arrowprof.binaries.supplements import Supplements
from arrowprof.core.errors import BadInput

MAP_FOLDER = Path("/tmp")
"""JIT compilers write there, whatever TMPDIR is."""


class Match(NamedTuple):
    source: SymbolSource
    was_given: bool
    is_verified: bool
    """Whether more than a file's name says that it is the one."""
    base_offset: int = 0


class Matcher:
    """Mapped files that have the same source get the same object, so that it is read once."""

    def __init__(self, finder: Finder, files: Iterable[MappedFile]) -> None:
        self.finder, self._given = finder, finder.given
        self.used: set[Path] = set()
        self.problems: dict[Path, str] = {}
        self.other_kernels: dict[Path, MappedFile] = {}
        """Each kallsyms that was given, and is not of a recorded kernel."""
        self.binaries: dict[tuple[Build, tuple[Segment, ...]], Binary] = {}
        self._kallsyms, self._jit_code = cache(self._read_kallsyms), cache(JitCode)
        self._symbol_list = cache(self._kernel_symbols)
        self._is_running, self._is_loaded = cache(host.is_running), cache(host.is_loaded)
        processes = (zip(file.pids, file.jit_dumps, strict=True) for file in files)
        expected = {path.name for own in chain(*processes) for path in _jit_places(*own)}
        named = (path for path in self._given.jit if path in self._given.named)
        self._stray_jit = tuple(path for path in named if path.name not in expected)

    def match(self, file: MappedFile) -> Match | None:
        if file.pids:
            return self._jit(file)
        match = self._elf(file)
        if match and match.source.detail.has_symtab:
            return match
        return (self._kernel(file) if file.is_kernel or file.kernel else None) or match

    def _elf(self, file: MappedFile) -> Match | None:
        if not (build := self.finder.find(file)):
            return None
        first = build.files[0]
        self.used.update(elf.path for elf in (*build.files, *self._given.files_of(first.identity)))
        try:
            segments, base = _placed(build, file)
        except BadInput as error:
            self.problems[first.path] = str(error)
            return None
        if (build, segments) not in self.binaries:
            supplements = Supplements(build, self.finder, filter(None, [file.recording.folder]))
            self.binaries[build, segments] = Binary(build, segments, supplements)
        was_given = self._given.has(build.identity)
        is_verified = bool(file.build_id and first.build_id) or host.is_as_recorded(file, first)
        return Match(self.binaries[build, segments], was_given, is_verified, base)

    def _kernel(self, file: MappedFile) -> Match | None:
        """The first kallsyms that fits, or was named and may fit; else a given one that may."""
        kernel, best = file.kernel or file, None
        for path, is_certain in self._kallsyms_places(file, kernel):
            if not (kallsyms := self._kallsyms(path)):
                continue
            was_given, fits = path in self._given.kallsyms, is_certain or kallsyms.fits(kernel)
            if fits is False and was_given:
                self.other_kernels[path] = kernel
            if fits or (fits is None and was_given and not best):
                best = (path, was_given, bool(fits))
            if fits or (best and path in self._given.named):
                break
        if not best:
            return None
        path, was_given, is_verified = best
        self.used.add(path)
        if host.KALLSYMS not in self._given.named:  # Only root can read it, but perf kept a copy.
            self.problems.pop(host.KALLSYMS, None)
        if file.kernel:
            source = self._symbol_list(path, file.build_id, module_name(file.path), None)
            return Match(source, was_given, is_verified)
        # Where kptr_restrict hid the kernel's address, it is taken to be where the symbols say.
        reference = file.reference_symbol if file.lowest_offset else None
        source = self._symbol_list(path, file.build_id, "", reference)
        return Match(source, was_given, is_verified, file.lowest_offset)

    def _kallsyms_places(self, file: MappedFile, kernel: MappedFile) -> Iterator[tuple[Path, bool]]:
        """Where a kallsyms may be, best first, and whether it is certain to be of that kernel."""
        named, folder, build_id = self._given.named, file.recording.folder, kernel.build_id
        # In perf's cache, a folder is named for the build id.
        given = [
            (path, padded(path.parent.name) == padded(build_id or "-"))
            for path in self._given.kallsyms
        ]
        yield from (place for place in given if place[0] in named or place[1])
        if folder:
            present = self.finder.names_in(folder)
            if "kcore_dir" in present:  # perf record --kcore
                yield folder / "kcore_dir" / "kallsyms", True
            if "kallsyms" in present:
                yield folder / "kallsyms", False
        if self._is_running(kernel) and (file is kernel or self._is_loaded(file)):
            yield host.KALLSYMS, True
        for entry in build_id_entries(build_id) if build_id else ():
            yield host.build_id_cache() / entry / "kallsyms", True
        yield from given

    def _read_kallsyms(self, path: Path) -> Kallsyms | None:
        try:
            return Kallsyms(path) if path.is_file() else None
        except (BadInput, OSError) as error:
            self.problems[path] = str(error)
            return None

    def _kernel_symbols(
        self, path: Path, build_id: str | None, module: str, reference: str | None
    ) -> SymbolList:
        kallsyms = self._kallsyms(path)
        assert kallsyms
        return SymbolList(path, build_id, partial(kallsyms.listing, module, reference))

    def _jit(self, file: MappedFile) -> Match | None:
        """A child has the names of its ancestors, and then its own."""
        processes = zip(file.pids, file.jit_dumps, strict=True)
        folder = file.recording.folder
        own = tuple(path for pid, dump in processes for path in self._jit_files(pid, dump, folder))
        # In a container a process has another id. Addresses tell whose such a file is.
        if not (paths := own or self._stray_jit):
            return None
        self.used.update(paths)
        return Match(self._jit_code(paths), paths[-1] in self._given.jit, is_verified=bool(own))

    def _jit_files(self, pid: int, dump: str | None, folder: Path | None) -> list[Path]:
        """A map, and then a dump. Process ids recur, so the nearest place is best."""
        named, found = [], []
        for left in _jit_places(pid, dump):
            given = self._given.by_name.get(left.name, [])
            named += _if_alone([path for path in given if path in self._given.named])
            if folder and left.name in self.finder.names_in(folder):
                found.append(folder / left.name)
            else:
                found += _if_alone(given) or filter(host.is_trusted, [left])
        return named or found


def _placed(build: Build, file: MappedFile) -> tuple[tuple[Segment, ...], int]:
    """The segments, and the file_offset that they count from."""
    if not file.is_kernel:
        return build.segments(file.lowest_offset), 0
    elf = build.symbols or build.files[0]
    if (start := elf.address_of(file.reference_symbol)) is None:
        raise BadInput(".symtab", None, f"it lacks {file.reference_symbol}, so it is no vmlinux")
    size = max(elf.code_span.stop - start, 0)
    return (Segment(0, start, size, 1),), file.lowest_offset or start


def _jit_places(pid: int, dump: str | None) -> tuple[Path, Path]:
    """Where a process left its map and its dump."""
    return MAP_FOLDER / f"perf-{pid}.map", Path(dump) if dump else MAP_FOLDER / f"jit-{pid}.dump"


def _if_alone(paths: list[Path]) -> list[Path]:
    return paths if len(paths) == 1 else []
