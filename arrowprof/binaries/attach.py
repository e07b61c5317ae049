"""Giving recordings their names. Each source is read once, and only as far as it was hit."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowprof.binaries.builds import Binary
from arrowprof.binaries.finder import Finder
from arrowprof.binaries.findings import findings
from arrowprof.binaries.lists import Listing, SymbolList
from arrowprof.binaries.matching import Match, Matcher
from arrowprof.binaries.paths import KERNEL
from arrowprof.binaries.sources import (
    NO_TIME,
    Detail,
    Hits,
    MappedFile,
    Names,
    Recording,
    SymbolSource,
)
from arrowprof.binaries.tables import FILE_BINARIES
from arrowprof.core.diagnostics import Finding
from arrowprof.core.errors import BadInput
from arrowprof.core.text import listed
from arrowprof.lake.connection import Connection
from arrowprof.lake.tables import SHARED_SETS
from arrowprof.lake.write.transaction import Transaction

log = logging.getLogger(__name__)


class _Linked(NamedTuple):
    """The binary that a file has so far."""

    binary_id: int
    identity: str
    is_list: bool
    detail: Detail
    has_problem: bool


class _File(NamedTuple):
    """A mapped file that was hit."""

    source_id: int
    file_id: int
    mapped: MappedFile
    samples: int
    recording: Path
    has_own_symbols: bool
    linked: _Linked | None


class _Reading(NamedTuple):
    files: list[tuple[_File, Match]]
    hits: Hits
    names: Names


_FILES = """
    WITH problems AS (
        SELECT DISTINCT source_id, binary_id, true AS has_bad_unit
        FROM shared_sets JOIN perf_units ON share_id = unit_id WHERE problem IS NOT NULL)
    SELECT file.*, samples, sources.path AS recording_path, modified_ns, binary_id, identity,
           list_path IS NOT NULL AS is_list, binary_path IS NOT NULL AS has_code, has_symtab,
           debug_path IS NOT NULL AS has_dwarf,
           dwarf_problem IS NOT NULL OR has_bad_unit IS TRUE AS has_problem
    FROM _mapped_files AS file
        LEFT JOIN (SELECT source_id, file_id, sum(samples)::BIGINT AS samples
                   FROM _wanted_addresses GROUP BY ALL) USING (source_id, file_id)
        JOIN sources USING (source_id)
        LEFT JOIN arrivals USING (source_id)
        LEFT JOIN perf_file_binaries USING (source_id, file_id)
        LEFT JOIN perf_binaries USING (binary_id)
        LEFT JOIN problems USING (source_id, binary_id)
    WHERE samples IS NOT NULL OR is_kernel
    ORDER BY source_id, starts_with(file.path, $kernel) DESC, file_id"""
_HITS = f"""
    SELECT source_id, number, file_offset - base_offset AS offset,
           coalesce(time_ns, {NO_TIME})::UBIGINT AS time_ns
    FROM _wanted_addresses JOIN _links USING (source_id, file_id)
    WHERE file_offset >= base_offset"""


def attach(connection: Connection, finder: Finder) -> list[Finding]:
    """Add what the files at hand can add. If that is nothing, the lake is not written to."""
    files, commit = _files(connection), connection.manifest.commit
    matcher = Matcher(finder, (file.mapped for file in files))
    if readings := _read(connection, matcher, files):
        with connection.amend() as change:
            if connection.manifest.commit != commit:
                readings = _read(connection, matcher, _files(connection))
            _link(change, readings)
            _share(connection, change, readings)
    named = {file for reading in readings for file, _ in reading.files}
    unnamed = [file for file in files if not (file.linked or file in named)]
    _report(files, named, [file for file in unnamed if file.mapped not in finder.replaced])
    identities = {file.linked.identity for file in files if file.linked}
    lacking = {file.mapped: file.samples for file in unnamed}
    return [*findings(matcher, [file.mapped for file in files], lacking, identities)]


def _files(connection: Connection) -> list[_File]:
    files: list[_File] = []
    kernels: dict[int, MappedFile] = {}
    for row in connection.sql(_FILES, kernel=KERNEL).to_arrow_table().to_pylist():
        source_id, recording = row["source_id"], Path(row["recording_path"])
        mapped = MappedFile(
            row["path"],
            row["build_id"],
            row["inode"],
            row["inode_generation"],
            Recording(recording.parent, row["modified_ns"], row["hostname"], row["os_release"]),
            row["lowest_offset"] or 0,
            row["size_bytes"] or 0,
            kernels.get(source_id) if row["is_kernel"] else None,
            tuple(row["pids"] or ()),
            tuple(row["jit_dumps"] or ()),
        )
        if mapped.is_kernel:
            mapped = kernels[source_id] = mapped._replace(kernel=None)
        detail = Detail(row["has_symtab"], row["has_dwarf"], row["has_code"])
        linked = _Linked(
            row["binary_id"], row["identity"], row["is_list"], detail, row["has_problem"]
        )
        if row["samples"] is not None:
            place, own = (source_id, row["file_id"]), linked if linked.identity else None
            files.append(
                _File(*place, mapped, row["samples"], recording, row["has_own_symbols"], own)
            )
    return files


def _read(connection: Connection, matcher: Matcher, files: list[_File]) -> list[_Reading]:
    """The sources that have more to tell than the files have."""
    by_source: dict[SymbolSource, list[tuple[_File, Match]]] = defaultdict(list)
    files = [file for file in files if _may_gain(file, matcher)]
    for file in files:  # What lies beside one recording serves those before it too.
        if file.mapped.build_id:
            matcher.finder.find(file.mapped)
    for file in files:
        if (match := _match(connection, matcher, file)) and _tells_more(match, file, matcher):
            by_source[match.source].append((file, match))
    readings = []
    for (source, own), hits in zip(
        by_source.items(), _hits(connection, [*by_source.values()]), strict=True
    ):
        try:
            names = source.read(hits)
        except (BadInput, OSError) as error:
            matcher.problems[source.path] = str(error)
            continue
        if names and (own := [(f, match) for f, match in own if _gains(f, match, names)]):
            readings.append(_Reading(own, hits, names))
    return readings


def _match(connection: Connection, matcher: Matcher, file: _File) -> Match | None:
    mapped, linked = file.mapped, file.linked
    match = matcher.match(mapped)
    has_elf_symbols = match and isinstance(match.source, Binary) and match.source.detail.has_symtab
    if file.has_own_symbols and not (linked or has_elf_symbols):
        load = partial(_own_symbols, connection, file)
        return Match(SymbolList(file.recording, mapped.build_id, load), False, True)
    return match


def _may_gain(file: _File, matcher: Matcher) -> bool:
    """Files that were given are matched in any case, so that the unused ones are known."""
    finder, linked = matcher.finder, file.linked
    if not linked or finder.given.by_name or finder.debuginfod.urls:
        return True
    return not linked.is_list and (linked.has_problem or not all(linked.detail))


def _own_symbols(connection: Connection, file: _File) -> Listing:
    query = """SELECT file_offset, size_bytes, name FROM _recorded_symbols
               WHERE source_id = $source_id AND file_id = $file_id ORDER BY file_offset"""
    symbols = connection.sql(query, source_id=file.source_id, file_id=file.file_id)
    offsets, sizes, names = symbols.to_arrow_table().to_pydict().values()
    return Listing(0, offsets, sizes, names, are_functions=True)


def _tells_more(match: Match, file: _File, matcher: Matcher) -> bool:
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


def _gains(file: _File, match: Match, names: Names) -> bool:
    if not (linked := file.linked):
        return True
    is_as_bad = linked.detail == match.source.detail and names.lacks_files
    return linked.binary_id != names.binary_id and not is_as_bad


def _register_links(connection: Connection, groups: list[list[tuple[_File, Match]]]) -> None:
    rows = [
        (file.source_id, file.file_id, match.base_offset, number)
        for number, group in enumerate(groups)
        for file, match in group
    ]
    columns = list(np.array(rows, np.uint64).reshape(-1, 4).T)
    names = ["source_id", "file_id", "base_offset", "number"]
    connection.database.register("_links", pa.table(columns, names))


def _hits(connection: Connection, groups: list[list[tuple[_File, Match]]]) -> list[Hits]:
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


def _report(files: list[_File], named: set[_File], unnamed: list[_File]) -> None:
    if named:
        log.info("Read the names in %s.", listed(sorted(_shown(file.mapped) for file in named)))
    samples: Counter[str] = Counter()
    for file in files:
        samples[file.mapped.path] += file.samples
    busiest = max(samples, key=samples.__getitem__, default=None)
    lacking = next((file.mapped for file in unnamed if file.mapped.path == busiest), None)
    if lacking and (wanted := _wanted_file(lacking)):
        log.info(
            "The busiest file, %s, was not found, so its samples have no names. "
            "Give it with `arrowprof ingest --binary FILE`.",
            wanted,
        )


def _shown(file: MappedFile) -> str:
    return "generated code" if file.pids else "the kernel" if file.is_kernel else file.name


def _wanted_file(file: MappedFile) -> str | None:
    if file.pids:
        return file.jit_dumps[-1] or f"perf-{file.pids[-1]}.map"
    if file.is_kernel:
        return "kallsyms or vmlinux"
    return file.path if file.path.startswith("/") else None
