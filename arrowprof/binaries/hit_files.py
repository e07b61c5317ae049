"""The mapped files that a lake's recordings want names for, and the names that they have so far."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from arrowprof.binaries.lists import Listing
from arrowprof.binaries.paths import KERNEL
from arrowprof.binaries.sources import Detail, MappedFile, Recording
from arrowprof.lake.connection import Connection


class Linked(NamedTuple):
    """The binary that a file has so far."""

    binary_id: int
    identity: str
    is_list: bool
    detail: Detail
    has_problem: bool


class HitFile(NamedTuple):
    source_id: int
    file_id: int
    mapped: MappedFile
    samples: int
    recording: Path
    has_own_symbols: bool
    linked: Linked | None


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


def hit_files(connection: Connection) -> list[HitFile]:
    files: list[HitFile] = []
    kernels: dict[int, MappedFile] = {}
    # The kernel comes before its modules, which need it even if it was not hit itself.
    for row in connection.sql(_FILES, kernel=KERNEL).to_arrow_table().to_pylist():
        source_id, recording = row["source_id"], Path(row["recording_path"])
        mapped = _mapped(row, recording)
        if mapped.is_kernel:
            kernels[source_id] = mapped
        elif row["is_kernel"]:
            mapped = mapped._replace(kernel=kernels.get(source_id))
        if (samples := row["samples"]) is not None:
            place, has_own_symbols = (source_id, row["file_id"]), row["has_own_symbols"]
            files.append(HitFile(*place, mapped, samples, recording, has_own_symbols, _linked(row)))
    return files


def recorded_symbols(
    connection: Connection, files: list[HitFile]
) -> dict[tuple[int, int], Listing]:
    """The symbols that the files' recordings hold, by source_id and file_id."""
    if not (source_ids := {file.source_id for file in files if file.has_own_symbols}):
        return {}
    query = """SELECT source_id, file_id, list((file_offset, size_bytes, name) ORDER BY file_offset)
               FROM _recorded_symbols GROUP BY ALL"""
    with connection.narrowed(source_ids):
        rows = connection.fetch(query)
    listings = {}
    for source_id, file_id, symbols in rows:
        offsets, sizes, names = zip(*symbols, strict=True)
        listings[source_id, file_id] = Listing(0, offsets, sizes, names, are_functions=True)
    return listings


def _mapped(row: dict[str, Any], recording: Path) -> MappedFile:
    return MappedFile(
        row["path"],
        row["build_id"],
        row["inode"],
        row["inode_generation"],
        Recording(recording.parent, row["modified_ns"], row["hostname"], row["os_release"]),
        row["lowest_offset"] or 0,
        row["size_bytes"] or 0,
        pids=tuple(row["pids"] or ()),
        jit_dumps=tuple(row["jit_dumps"] or ()),
    )


def _linked(row: dict[str, Any]) -> Linked | None:
    if row["identity"] is None:
        return None
    detail = Detail(row["has_symtab"], row["has_dwarf"], row["has_code"])
    return Linked(row["binary_id"], row["identity"], row["is_list"], detail, row["has_problem"])
