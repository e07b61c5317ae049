"""Reading binaries on a cluster's workers, where those see the same files as the command."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from arrowprof.binaries.builds import Binary, Build
from arrowprof.binaries.elf import Elf, Segment
from arrowprof.binaries.finder import Finder
from arrowprof.binaries.sources import Detail, Hits, Names, Share, SymbolSource
from arrowprof.binaries.supplements import Supplements
from arrowprof.binaries.tables import MODULE
from arrowprof.core.errors import BadInput

Spread = Callable[[Sequence[Callable[[Any], Any]]], Iterable[Any]]
"""Runs tasks elsewhere, and gives their results in order."""


class _Read(NamedTuple):
    names: Names
    supplements: set[Path]


@dataclass(frozen=True)
class _ReadTask:
    files: list[tuple[Path, str]]
    """Each path with its identity: a worker may have another build at that path."""
    detail: Detail
    segments: tuple[Segment, ...]
    folders: list[Path]
    hits: Hits

    def __call__(self, _: object) -> _Read | None:
        """None if this worker lacks any of the files. The command then reads the binary itself."""
        with suppress(BadInput, OSError):
            build = Build(tuple(Elf(path) for path, _ in self.files))
            if _files_of(build) != self.files or build.detail != self.detail:
                return None
            supplements = Supplements(build, Finder(()), self.folders)
            names = Binary(build, self.segments, supplements).read(self.hits)
            if not names.lacks_files:
                built = {
                    id: partial(_declared, {table.name: own for table, own in rows().items()})
                    for id, rows in names.shares.items()
                }
                return _Read(names._replace(shares=built), supplements.used)
        return None


def read_on_workers(hits: dict[SymbolSource, Hits], spread: Spread) -> dict[SymbolSource, Names]:
    """The names of those binaries that a worker could read whole."""
    binaries = [source for source in hits if isinstance(source, Binary)]
    tasks = [
        _ReadTask(
            _files_of(binary.build),
            binary.detail,
            binary.segments,
            binary.supplements.folders,
            hits[binary],
        )
        for binary in binaries
    ]
    names: dict[SymbolSource, Names] = {}
    for binary, read in zip(binaries, spread(tasks), strict=True):
        if read:
            names[binary] = read.names
            binary.supplements.used |= read.supplements
    return names


def _declared(rows: Mapping[str, Any]) -> Share:
    """Rows travel under their tables' names, as a pickled `Table` would be another table."""
    return {table: rows[table.name] for table in MODULE.tables if table.name in rows}


def _files_of(build: Build) -> list[tuple[Path, str]]:
    return [(elf.path.absolute(), elf.identity) for elf in build.files]
