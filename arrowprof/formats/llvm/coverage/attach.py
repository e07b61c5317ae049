"""Giving front-end profiles the coverage mappings of their binaries, in one commit."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from arrowprof.binaries import codes
from arrowprof.binaries.elf import Elf, read_elves
from arrowprof.binaries.finder import Finder
from arrowprof.binaries.sources import MappedFile, Recording
from arrowprof.core.diagnostics import Code, Finding, Refusal
from arrowprof.core.errors import BadInput
from arrowprof.core.text import listed
from arrowprof.formats.llvm import codes as llvm_codes
from arrowprof.formats.llvm.coverage.mapping import Mapping, lack_of
from arrowprof.formats.llvm.coverage.matching import Functions, Producer, difference
from arrowprof.formats.llvm.coverage.tables import SEGMENT_MAPPINGS
from arrowprof.lake.connection import Connection
from arrowprof.lake.tables import SHARED_SETS, SOURCES

log = logging.getLogger(__name__)

PROFILE_SUFFIXES = (".profraw", ".profdata", ".proftext")


class _Segment(NamedTuple):
    source_id: int
    segment: int
    path: str
    mapping_ids: list[int]
    """Those that it has so far."""


class _Link(NamedTuple):
    """A row of llvm_segment_mappings."""

    source_id: int
    segment: int
    mapping_id: int
    is_verified: bool


class Attached(NamedTuple):
    findings: list[Finding]
    given_mappings: set[int]
    """The ids of the mappings that --binary gave, and that some segment has."""


def attach(connection: Connection, finder: Finder) -> Attached:
    """Add what the files at hand can add. If that is nothing, the lake is not written to."""
    producers: dict[Producer, list[_Segment]] = defaultdict(list)
    query = "SELECT * EXCLUDE (num_functions) FROM _llvm_front_end_segments"
    for layout_id, ids, names_size, *place in connection.fetch(query):
        producers[Producer(layout_id, tuple(ids), names_size)].append(_Segment(*place))
    search = _Search(connection, finder)
    links: dict[Mapping, list[_Link]] = defaultdict(list)
    for producer, segments in producers.items():
        for mapping, is_verified in search.mappings_of(producer, segments):
            for source_id, segment, _, known in segments:
                if mapping.mapping_id in known:
                    search.used.add(mapping)
                # A raw segment is of one binary, and keeps the one that it has.
                elif producer.is_merged or not known:
                    links[mapping].append(
                        _Link(source_id, segment, mapping.mapping_id, is_verified)
                    )
    if links:
        _store(connection, links, search)
    given = {m.mapping_id for m in search.used if m.elf.path in finder.given.elves}
    return Attached(search.findings(bool(producers)), given)


def _store(connection: Connection, links: dict[Mapping, list[_Link]], search: _Search) -> None:
    """One mapping is decoded at a time, and none that the lake has."""
    wanted = {link.source_id for own in links.values() for link in own}
    with connection.amend() as change:
        # Another command may have forgotten or linked these sources meanwhile.
        sources = change.column(SOURCES, "source_id", source_id=wanted)
        known = {row[:3] for row in change.read(SEGMENT_MAPPINGS, source_id=sources)}
        shared = set(change.read(SHARED_SETS, source_id=sources))
        added = []
        for mapping, own in links.items():
            new = [link for link in own if link.source_id in sources and link[:3] not in known]
            users = {(link.source_id, mapping.mapping_id) for link in new} - shared
            try:
                for source_id, mapping_id in sorted(users):
                    change.sink(source_id).share(mapping_id, mapping.tables)
            except BadInput as error:
                search.problems[mapping.elf.path] = (codes.BAD_BINARY, str(error))
                continue
            search.used.add(mapping)
            known.update(link[:3] for link in new)
            shared.update(users)
            added += new
        change.insert(SEGMENT_MAPPINGS, sorted(added))
    if names := sorted(mapping.elf.path.name for mapping in search.used & links.keys()):
        log.info("Read the coverage mapping in %s.", listed(names))


class _Search:
    """Each binary is read once, however many profiles it wrote."""

    def __init__(self, connection: Connection, finder: Finder) -> None:
        self.used: set[Mapping] = set()
        self._connection, self._finder, self._given = connection, finder, finder.given
        self.problems: dict[Path, tuple[Code, str]] = {}
        self._mismatches: dict[Path, tuple[Code, str]] = {}
        self._doubts: list[Finding] = []
        self._mapping, self._beside = cache(self._read), cache(self._binaries_in)
        self._functions = cache(self._read_functions)

    def mappings_of(
        self, producer: Producer, segments: list[_Segment]
    ) -> Iterator[tuple[Mapping, bool]]:
        """Each with whether build ids agree."""
        lacking = [segment for segment in segments if not segment.mapping_ids]
        folders = dict.fromkeys(Path(segment.path).parent for segment in lacking)
        found = (self._with_build_id(build_id, list(folders)) for build_id in producer.binary_ids)
        verified = list(filter(None, map(self._mapping, filter(None, found))))
        yield from ((mapping, True) for mapping in verified)
        if verified and not producer.is_merged:
            return
        fitting = self._fitting(producer, segments[0].path)
        # Builds that differ only in where their lines are leave the same profile.
        fitting = [mapping for mapping in fitting if self._is_named(mapping.elf)] or fitting
        if producer.is_merged or len({mapping.mapping_id for mapping in fitting}) == 1:
            yield from ((mapping, False) for mapping in fitting)
            return
        known = {id for segment in segments for id in segment.mapping_ids}
        self.used.update(mapping for mapping in fitting if mapping.mapping_id in known)
        if fitting and lacking:
            rivals = listed(str(mapping.elf.path) for mapping in fitting)
            message = f"no build id tells which of these wrote it: {rivals}. Give only that one"
            self._doubts.append(Refusal(lacking[0].path, llvm_codes.WRONG_BINARY.name, message))
            self._finder.claimed.update(mapping.elf.path for mapping in fitting)

    def findings(self, has_profiles: bool) -> list[Finding]:
        """The finder is told which of the files given need no other finding."""
        used, claimed = {mapping.elf.identity for mapping in self.used}, self._finder.claimed
        claimed.update(path for path, elf in self._given.elves.items() if elf.identity in used)
        said = dict(self.problems)
        # A binary without a mapping may be meant for another format's recordings.
        is_only_format = len(self._connection.fetch("SELECT DISTINCT format FROM sources")) == 1
        for path in self._given.named if has_profiles else ():
            elf = self._given.elves.get(path)
            if elf and path not in claimed and (is_only_format or not lack_of(elf)):
                said.setdefault(path, self._why_not(elf))
        claimed.update(said)
        return self._doubts + [
            (Refusal if path in self._given.elves else Finding)(str(path), code.name, message)
            for path, (code, message) in said.items()
        ]

    def _why_not(self, elf: Elf) -> tuple[Code, str]:
        if lack := lack_of(elf):
            return llvm_codes.WRONG_BINARY, f"refused: {lack}"
        taken = (llvm_codes.WRONG_BINARY, "refused: the profiles have other binaries already")
        return self._mismatches.get(elf.path, taken)

    def _with_build_id(self, build_id: str, folders: list[Path]) -> Elf | None:
        """A profile does not name its binary, which may be any file beside it."""

        def candidates() -> Iterator[Elf]:
            yield from (elf for elf in self._given.elves.values() if elf.build_id == build_id)
            for folder in folders:
                yield from self._beside(folder).get(build_id, ())
                nameless = MappedFile("", build_id, recording=Recording(folder))
                if build := self._finder.find(nameless):
                    yield from build.files

        return next((elf for elf in candidates() if not lack_of(elf)), None)

    def _fitting(self, producer: Producer, profile: str) -> list[Mapping]:
        """The files given that names and hashes speak for, where either side has no build id."""
        fitting = []
        for elf in self._given.elves.values():
            if elf.build_id in producer.binary_ids or lack_of(elf) or not elf.segments:
                continue
            if elf.build_id and producer.binary_ids:
                ids = f"{elf.build_id}, but {profile} is from {listed(producer.binary_ids)}"
                message = f"refused: its build id is {ids}"
                self._mismatches.setdefault(elf.path, (codes.WRONG_BUILD_ID, message))
            elif mapping := self._mapping(elf):
                if cause := difference(mapping, producer, self._functions(producer.layout_id)):
                    message = f"refused: it did not write {profile}, as {cause}"
                    self._mismatches.setdefault(elf.path, (llvm_codes.WRONG_BINARY, message))
                else:
                    fitting.append(mapping)
        return fitting

    def _is_named(self, elf: Elf) -> bool:
        return elf.path in self._given.named

    def _read(self, elf: Elf) -> Mapping | None:
        try:
            return Mapping(elf)
        except (BadInput, OSError) as error:
            self.problems[elf.path] = (codes.BAD_BINARY, str(error))
            return None

    def _read_functions(self, layout_id: int) -> Functions:
        query = "SELECT name_ref, func_hash FROM llvm_layout_functions WHERE layout_id = $layout"
        return Functions(*self._connection.sql(query, layout=layout_id).fetchnumpy().values())

    def _binaries_in(self, folder: Path) -> dict[str | None, list[Elf]]:
        names = sorted(n for n in self._finder.names_in(folder) if not n.endswith(PROFILE_SUFFIXES))
        by_build_id = defaultdict(list)
        for elf in read_elves(folder / name for name in names):
            by_build_id[elf.build_id].append(elf)
        return by_build_id
