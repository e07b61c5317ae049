"""Giving recordings their binaries: each is read once, and only as far as it was hit."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowprof.binaries import codes
from arrowprof.binaries.builds import Binary, Share
from arrowprof.binaries.dwarf.ranges import NOBODY
from arrowprof.binaries.finder import Finder, padded
from arrowprof.binaries.paths import file_name, is_library
from arrowprof.binaries.tables import FILE_BINARIES
from arrowprof.core.diagnostics import Finding, Refusal
from arrowprof.core.errors import BadInput
from arrowprof.core.text import listed
from arrowprof.lake.connection import Connection
from arrowprof.lake.tables import SHARED_SETS
from arrowprof.lake.write.transaction import Transaction

log = logging.getLogger(__name__)


class _File(NamedTuple):
    """A mapped file that was hit, in all the recordings that know the same of it."""

    path: str
    build_id: str | None
    lowest_offset: int
    samples: int
    binary_id: int | None
    """The binary that it has so far, of which the next three tell."""
    identity: str | None
    has_symtab: bool
    has_dwarf: bool
    places: list[tuple[int, int]]
    """Each recording's source_id and file_id."""


_FILES = """
    SELECT path, file.build_id, coalesce(lowest_offset, 0), sum(samples), binary_id, identity,
           has_symtab IS TRUE, debug_path IS NOT NULL AND dwarf_problem IS NULL,
           list((source_id, file_id))
    FROM _mapped_files AS file
        JOIN (SELECT source_id, file_id, sum(samples) AS samples
              FROM _wanted_addresses GROUP BY ALL)
            USING (source_id, file_id)
        LEFT JOIN perf_file_binaries USING (source_id, file_id)
        LEFT JOIN perf_binaries USING (binary_id)
    GROUP BY ALL ORDER BY ALL"""


def attach(connection: Connection, finder: Finder) -> list[Finding]:
    """Add what the binaries at hand can add. If that is nothing, the lake is not written to."""
    files, commit = _files(connection), connection.manifest.commit
    matcher = _Matcher(finder)
    if matches := matcher.match(files):
        with connection.amend() as change:
            if connection.manifest.commit != commit:
                matches = matcher.match(_files(connection))
            _link(change, matches, finder)
            _share(connection, change, matches, matcher.shares)
    _report(files, matches)
    return [*_unusable(files, finder), *matcher.findings.values()]


def _report(files: list[_File], matches: list[tuple[_File, Binary]]) -> None:
    if names := sorted({file_name(file.path) for file, _ in matches}):
        log.info("Read the names in %s.", listed(names))
    named = [file for file, _ in matches]
    busiest = max(files, key=lambda file: file.samples, default=None)
    if busiest and busiest.path.startswith("/") and not (busiest.binary_id or busiest in named):
        log.info(
            "The busiest file, %s, was not found, so its samples have no names. "
            "Give it with `arrowprof ingest --binary FILE`.",
            busiest.path,
        )


def _files(connection: Connection) -> list[_File]:
    return [_File(*row) for row in connection.fetch(_FILES)]


class _Matcher:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._open = cache(Binary)
        self.shares: dict[int, Share] = {}
        self.findings: dict[str, Finding] = {}

    def match(self, files: list[_File]) -> list[tuple[_File, Binary]]:
        return [(file, binary) for file in files if (binary := self._better_binary(file))]

    def _better_binary(self, file: _File) -> Binary | None:
        """Replace a binary only by the same build with more symbols or DWARF."""
        if file.has_symtab and file.has_dwarf:
            return None
        if not (build := self._finder.find(file.path, file.identity or file.build_id)):
            return None
        had, has = (file.has_symtab, file.has_dwarf), (bool(build.symbols), bool(build.debug))
        tells_more = has != had and all(now >= before for now, before in zip(has, had, strict=True))
        if file.identity and not (build.identity == file.identity and tells_more):
            return None
        try:
            binary = self._open(build, build.segments(file.lowest_offset))
            if binary.id == file.binary_id:
                return None
            if binary.id not in self.shares:
                self.shares[binary.id] = binary.rows()
        except BadInput as error:
            path = str((build.symbols or build.files[0]).path)
            kind = Refusal if self._finder.has(build.identity) else Finding
            self.findings[path] = kind(path, codes.BAD_BINARY.name, str(error))
            return None
        return binary


def _link(change: Transaction, matches: list[tuple[_File, Binary]], finder: Finder) -> None:
    links = {
        place: (binary.id, finder.has(binary.identity))
        for file, binary in matches
        for place in file.places
    }
    changed = {source_id for file, _ in matches if file.binary_id for source_id, _ in file.places}
    earlier = {row[:2]: row[2:] for row in change.read(FILE_BINARIES, source_id=changed)}
    change.delete(FILE_BINARIES, source_id=changed)
    change.insert(FILE_BINARIES, sorted((*k, *v) for k, v in (earlier | links).items()))


def _share(
    connection: Connection,
    change: Transaction,
    matches: list[tuple[_File, Binary]],
    binary_rows: dict[int, Share],
) -> None:
    """Have each recording use its binaries' rows, and those of the DWARF units that it hit."""
    binaries = {binary.id: binary for _, binary in matches}
    places = [(*place, binary.id) for file, binary in matches for place in file.places]
    links = np.array(places, np.uint64).reshape(-1, 3).T
    names = ["source_id", "file_id", "binary_id"]
    connection.database.register("_links", pa.table(list(links), names))
    hits = "_wanted_addresses JOIN _links USING (source_id, file_id)"
    offsets = connection.sql(f"SELECT DISTINCT binary_id, file_offset FROM {hits}").fetchnumpy()

    builders: dict[int, Callable[[], Share]] = {}
    unit_ids = np.array(offsets["binary_id"])  # An offset in no unit needs only its binary.
    for binary_id, binary in binaries.items():
        own = np.flatnonzero(offsets["binary_id"] == binary_id)
        units = binary.units_at(offsets["file_offset"][own])
        builders[binary_id] = partial(binary_rows.__getitem__, binary_id)
        for number in set(units.tolist()) - {NOBODY}:
            unit_ids[own[units == number]] = unit_id = binary.unit_id(number)
            builders[unit_id] = partial(binary.unit_rows, number)

    connection.database.register("_units", pa.table({**offsets, "unit_id": unit_ids}))
    users = connection.fetch(
        f"""SELECT share_id, list(source_id ORDER BY source_id) FROM (
                SELECT source_id, unnest([binary_id, unit_id]) AS share_id
                FROM {hits} JOIN _units USING (binary_id, file_offset)
                EXCEPT FROM shared_sets)
            GROUP BY ALL"""
    )
    for share_id, (first, *others) in users:
        change.sink(first).share(share_id, builders[share_id])
        change.writer.write(SHARED_SETS, {"source_id": others, "share_id": share_id})


def _unusable(files: list[_File], finder: Finder) -> Iterator[Finding]:
    """The binaries that were given, and that no recording can use."""
    for path, cause in finder.unreadable.items():
        yield Refusal(str(path), codes.BAD_BINARY.name, cause)
    builds = (finder.find(file.path, file.build_id) for file in files if not file.build_id)
    used = {
        padded(identity)
        for file in files
        for identity in (file.build_id, file.identity)
        if identity
    }
    used |= {padded(build.identity) for build in builds if build}
    namesakes = {elf: file for file in files for elf in finder.namesakes(file.path)}
    for elf in dict.fromkeys((*finder.named, *namesakes)):
        file = namesakes.get(elf)
        if padded(elf.identity) in used or (file and not file.build_id and elf not in finder.named):
            continue
        if file and file.build_id and not elf.build_id:
            continue  # Its name is all that there is to go by.
        its_id = f"its build id is {elf.build_id}" if elf.build_id else "it has no build id"
        if file and file.build_id:
            if elf in finder.named or not (file.identity or finder.has(file.build_id)):
                message = f"refused: {its_id}, but {file.path} was recorded with {file.build_id}"
                kind = Refusal if elf in finder.named else Finding
                yield kind(str(elf.path), codes.WRONG_BUILD_ID.name, message)
        else:
            message = f"not used: {its_id}, and {_recorded(files)}"
            yield Finding(str(elf.path), codes.UNUSED_BINARY.name, message)


def _recorded(files: list[_File]) -> str:
    """What the recordings do have, programs first."""
    named = [file for file in files if file.path.startswith("/")]
    named.sort(key=lambda file: is_library(file.path))
    spelled = [f"{file.path} ({file.build_id or 'no build id'})" for file in named]
    if not spelled:
        return "there is no recording with a sample in any file"
    return f"the recordings have samples only in {listed(spelled)}"
