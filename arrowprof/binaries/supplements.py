"""Finding the DWARF that is in neither a binary nor its debug file: in .dwo, .dwp and dwz files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.binaries.dwarf.forms import Attribute
from arrowprof.binaries.dwarf.split import SplitFile
from arrowprof.binaries.dwarf.units import Unit
from arrowprof.binaries.elf import Elf, read_elves
from arrowprof.core.errors import BadInput
from arrowprof.io.cursor import Cursor

if TYPE_CHECKING:
    from arrowprof.binaries.builds import Build
    from arrowprof.binaries.finder import Finder


class Supplements:
    """Looks where the DWARF says, beside the build's files, in `folders` and among those given."""

    def __init__(self, build: Build, finder: Finder, folders: Iterable[Path] = ()) -> None:
        own = [elf.path for elf in build.files]
        own += [path.resolve() for path in own]
        self._finder = finder
        self.folders = [*dict.fromkeys(chain((path.parent for path in own), folders))]
        self._package_names = [*dict.fromkeys(f"{path.name}.dwp" for path in own)]
        self._packages = cache(self._read_packages)
        self.used: set[Path] = set()

    def supplementary_file(self, debug: Elf) -> Elf | None:
        """The file that dwz moved shared entries to. Raises `BadInput` if that is not found."""
        if not (link := _link(debug)):
            return None
        name, identity = link
        places = chain(
            [debug.path.resolve().parent / name],
            self._places_of(name),
            self._finder.places_of_build(identity),
        )
        for elf in read_elves(places):
            if identity == (elf.build_id if debug.has(".gnu_debugaltlink") else _checksum(elf)):
                self.used.add(elf.path)
                return elf
        raise BadInput("dwz", None, f"part of its DWARF is in {name}, which was not found")

    def split_files(self, skeleton: Unit) -> list[Path]:
        """The .dwp or .dwo files that may have the rest of a skeleton unit."""
        name = skeleton.dwo_name or ""
        folder = Path(skeleton.text(skeleton.root, Attribute.COMP_DIR) or "")
        packages = [path for path, package in self._packages().items() if package.has(skeleton)]
        paths = packages or [*filter(_is_file, dict.fromkeys(self._places_of(folder / name, name)))]
        self.used.update(paths)
        return paths

    def split_unit(self, skeleton: Unit) -> Unit | None:
        for path in self.split_files(skeleton):
            file = self._packages().get(path) or SplitFile(Elf(path).section)
            if unit := file.unit_of(skeleton):
                return unit
        return None

    def _places_of(self, *paths: Path | str) -> Iterator[Path]:
        """A build may have been moved whole, or its files gathered in one folder."""
        name = Path(paths[0]).name
        yield from self._finder.given.by_name.get(name, ())
        yield from (folder / path for path in (*paths, name) for folder in self.folders)

    def _read_packages(self) -> dict[Path, SplitFile]:
        near = read_elves(folder / name for folder in self.folders for name in self._package_names)
        elves = chain(self._finder.given.elves.values(), near)
        return {elf.path: SplitFile(elf.section) for elf in elves if elf.has(".debug_cu_index")}


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False


def _link(elf: Elf) -> tuple[str, str] | None:
    """The path of the supplementary file, and its build id or, in DWARF 5's way, its checksum."""
    if elf.has(".gnu_debugaltlink"):
        cursor = Cursor(elf.section(".gnu_debugaltlink"), ".gnu_debugaltlink")
        return cursor.terminated_text(), cursor.take(cursor.remaining).hex()
    if elf.has(".debug_sup"):
        cursor = Cursor(elf.section(".debug_sup"), ".debug_sup", 3)  # After a version and a flag.
        return cursor.terminated_text(), cursor.take(cursor.leb128()).hex()
    return None


def _checksum(supplementary: Elf) -> str | None:
    link = _link(supplementary)
    return link and link[1]
