"""Giving recordings their names. Each source is read once, and only as far as it was hit."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowprof.binaries.builds import Binary
from arrowprof.binaries.finder import Finder
from arrowprof.binaries.findings import findings, report
from arrowprof.binaries.hit_files import HitFile, hit_files, recorded_symbols
from arrowprof.binaries.lists import Listing, SymbolList
from arrowprof.binaries.matching import Match, Matcher
from arrowprof.binaries.sources import (
    NO_TIME,
    Hits,
    Names,
    SymbolSource,
)
from arrowprof.binaries.spreading import Spread, read_on_workers
from arrowprof.binaries.tables import FILE_BINARIES
from arrowprof.core.diagnostics import Finding
from arrowprof.core.errors import BadInput
from arrowprof.lake.connection import Connection
from arrowprof.lake.tables import SHARED_SETS
from arrowprof.lake.write.transaction import Transaction


class _Reading(NamedTuple):
    files: list[tuple[HitFile, Match]]
    hits: Hits
    names: Names


_HITS = f"""
    SELECT source_id, number, file_offset - base_offset AS offset,
           coalesce(time_ns, {NO_TIME})::UBIGINT AS time_ns
    FROM _wanted_addresses JOIN _links USING (source_id, file_id)
    WHERE file_offset >= base_offset"""


def attach(connection: Connection, finder: Finder, spread: Spread | None = None) -> list[Finding]:
    """Add what the files at hand can add. If that is nothing, the lake is not written to."""
    files, commit = hit_files(connection), connection.manifest.commit
    matcher = Matcher(finder, (file.mapped for file in files))
    if readings := _read(connection, matcher, files, spread):
        with connection.amend() as change:
            if connection.manifest.commit != commit:
                readings = _read(connection, matcher, hit_files(connection), spread)
            _link(change, readings)
            _share(connection, change, readings)
    named = {file for reading in readings for file, _ in reading.files}
    report(matcher, files, named)
    return findings(matcher, files, named)


def _read(
    connection: Connection, matcher: Matcher, files: list[HitFile], spread: Spread | None
) -> list[_Reading]:
    """The sources that have more to tell than the files have."""
    by_source: dict[SymbolSource, list[tuple[HitFile, Match]]] = defaultdict(list)
    files = [file for file in files if _may_gain(file, matcher)]
    for file in files:  # What lies beside one recording serves those before it too.
        if file.mapped.build_id:
            matcher.finder.find(file.mapped)
    own_symbols = recorded_symbols(connection, [file for file in files if not file.linked])
    for file in files:
        match = _match(matcher, file, own_symbols.get((file.source_id, file.file_id)))
        if match and _tells_more(match, file, matcher):
            by_source[match.source].append((file, match))
    all_hits = dict(zip(by_source, _hits(connection, [*by_source.values()]), strict=True))
    read_already = read_on_workers(all_hits, spread) if spread else {}
    readings = []
    for source, hits in all_hits.items():
        own = by_source[source]
        try:
            names = read_already.get(source) or source.read(hits)
        except (BadInput, OSError) as error:
            matcher.problems[source.path] = str(error)
            continue
        if names and (own := [(f, match) for f, match in own if _gains(f, match, names)]):
            readings.append(_Reading(own, hits, names))
    return readings


def _match(matcher: Matcher, file: HitFile, own_symbols: Listing | None) -> Match | None:
    """A recording's own symbols go before all but a binary's, which may have lines too."""
    match = matcher.match(file.mapped)
    has_elf_symbols = match and isinstance(match.source, Binary) and match.source.detail.has_symtab
    if own_symbols and not has_elf_symbols:
        source = SymbolList(file.recording, file.mapped.build_id, lambda: own_symbols)
        return Match(source, was_given=False, is_verified=True)
    return match


def _may_gain(file: HitFile, matcher: Matcher) -> bool:
    """Files that were given are matched in any case, so that the unused ones are known."""
    finder, linked = matcher.finder, file.linked
    if not linked or finder.given.by_name or finder.debuginfod.urls:
        return True
    return not linked.is_list and (linked.has_problem or not all(linked.detail))


def _tells_more(match: Match, file: HitFile, matcher: Matcher) -> bool:
    """A binary gives way only to more of its build, and a list to a binary or a named list."""
    linked, source = file.linked, match.source
    if not linked:
        return True
    if not isinstance(source, Binary):
        return linked.is_list and source.path in matcher.finder.given.named
    if linked.is_list:
        return source.detail.has_symtab
    is_same_build = source.build.identity == linked.identity
    is_more = source.detail != linked.detail or linked.has_problem
    return is_same_build and is_more and source.detail.is_no_worse_than(linked.detail)


def _gains(file: HitFile, match: Match, names: Names) -> bool:
    if not (linked := file.linked):
        return True
    is_as_bad = linked.detail == match.source.detail and names.lacks_files
    return linked.binary_id != names.binary_id and not is_as_bad


def _register_links(connection: Connection, groups: list[list[tuple[HitFile, Match]]]) -> None:
    rows = [
        (file.source_id, file.file_id, match.base_offset, number)
        for number, group in enumerate(groups)
        for file, match in group
    ]
    columns = list(np.array(rows, np.uint64).reshape(-1, 4).T)
    names = ["source_id", "file_id", "base_offset", "number"]
    connection.database.register("_links", pa.table(columns, names))


def _hits(connection: Connection, groups: list[list[tuple[HitFile, Match]]]) -> list[Hits]:
    """The distinct places in each group of files."""
    if not groups:
        return []
    _register_links(connection, groups)
    query = f"""SELECT DISTINCT number, "offset", time_ns FROM ({_HITS}) ORDER BY ALL"""
    numbers, offsets, times = connection.sql(query).fetchnumpy().values()
    bounds = np.searchsorted(numbers, np.arange(1, len(groups), dtype=np.uint64))
    return [*map(Hits, np.split(offsets, bounds), np.split(times, bounds))]


def _link(change: Transaction, readings: list[_Reading]) -> None:
    links = {
        file[:2]: (names.binary_id, match.was_given, match.is_verified, match.base_offset)
        for files, _, names in readings
        for file, match in files
    }
    changed = {file.source_id for reading in readings for file, _ in reading.files if file.linked}
    earlier = {row[:2]: row[2:] for row in change.read(FILE_BINARIES, source_id=changed)}
    change.delete(FILE_BINARIES, source_id=changed)
    change.insert(FILE_BINARIES, sorted((*k, *v) for k, v in (earlier | links).items()))


def _share(connection: Connection, change: Transaction, readings: list[_Reading]) -> None:
    """Have each recording use its binaries' rows, and those of the parts that it hit."""
    if not readings:
        return
    _register_links(connection, [reading.files for reading in readings])
    parts = [
        pa.table(
            {
                "number": np.full_like(hits.offsets, number),
                "offset": hits.offsets,
                "binary_id": np.full_like(hits.offsets, names.binary_id),
                "part_id": names.share_ids,
            }
        )
        for number, (_, hits, names) in enumerate(readings)
    ]
    connection.database.register("_parts", pa.concat_tables(parts).combine_chunks())
    users = connection.fetch(
        f"""SELECT share_id, list(source_id ORDER BY source_id) FROM (
                SELECT source_id, unnest([binary_id, part_id]) AS share_id
                FROM ({_HITS}) JOIN (SELECT DISTINCT * FROM _parts) USING (number, "offset")
                EXCEPT FROM shared_sets)
            GROUP BY ALL"""
    )
    builders = {id: build for reading in readings for id, build in reading.names.shares.items()}
    for share_id, (first, *others) in users:
        change.sink(first).share(share_id, builders[share_id])
        change.writer.write(SHARED_SETS, {"source_id": others, "share_id": share_id})
