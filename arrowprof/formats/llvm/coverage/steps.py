"""Choosing the profiles for a question, and running the steps of sql/formats/llvm/coverage/."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.core.diagnostics import Refusal
from arrowprof.core.errors import QueryError, did_you_mean
from arrowprof.core.text import MOST_LISTED, counted, examples_of
from arrowprof.formats.llvm.merge import keep

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

ALL_RUNS = "SELECT 0 AS group_id, * EXCLUDE (run_id) FROM cov_chosen"
EACH_RUN = "SELECT * RENAME (run_id AS group_id) FROM cov_chosen"
HIT_LINES = "FROM _llvm_hit_lines('cov_line_areas', 'cov_area_counts')"
ALL_LINES = "FROM _llvm_all_lines('cov_scopes', 'cov_line_areas', 'cov_area_counts')"
_GIVE_IT = "Give the binary with --binary FILE"


def choose(
    connection: Connection,
    binary: Sequence[Path],
    allow_incomplete: bool,
    source_ids: Collection[int] | None = None,
) -> None:
    """Make `cov_chosen`: the links of the selected sources, or of those that `binary` wrote."""
    connection.fetch("SET VARIABLE llvm_dedup = NULL")
    wanted = None if source_ids is None else list(source_ids)
    if not connection.fetch("FROM _llvm_front_end_segments LIMIT 1"):
        raise QueryError(
            "no source is a profile of source coverage. Build with clang -fprofile-instr-generate "
            "-fcoverage-mapping, or rustc -C instrument-coverage"
        )
    mappings = _given_mappings(connection, binary) if binary else None
    keep(
        connection,
        "cov_chosen",
        """FROM _llvm_links
           WHERE ($mappings IS NULL OR mapping_id IN (SELECT unnest($mappings::UBIGINT[])))
               AND ($sources IS NULL OR source_id IN (SELECT unnest($sources::UINTEGER[])))""",
        mappings=mappings,
        sources=wanted,
    )
    unexplained = """
        WITH segments AS (
            FROM _llvm_front_end_segments SEMI JOIN counted_sources USING (source_id)
            WHERE num_functions > 0
                AND ($sources IS NULL OR source_id IN (SELECT unnest($sources::UINTEGER[]))))
        SELECT path, count(*) OVER () FROM segments
        LEFT JOIN (SELECT DISTINCT source_id, segment, true AS is_chosen FROM cov_chosen)
            USING (source_id, segment)
        GROUP BY source_id, path
        HAVING count(is_chosen) < count(*) AND (count(is_chosen) = 0) = $wholly
        ORDER BY source_id LIMIT $most"""
    whole, parts = (
        connection.fetch(unexplained, sources=wanted, wholly=wholly, most=MOST_LISTED)
        for wholly in (True, False)
    )
    if whole and not connection.fetch("FROM cov_chosen LIMIT 1"):
        raise QueryError(f"no binary is known for {examples_of(whole, 'profile')}. {_GIVE_IT}.")
    if whole and not (binary or allow_incomplete):
        raise QueryError(
            f"no binary is known for {examples_of(whole, 'profile')}. {_GIVE_IT}, or leave "
            "them out with --select or --allow-incomplete."
        )
    if whole:
        log.warning("left out, as from other binaries: %s", examples_of(whole, "profile"))
    if parts and not binary:
        lacking = examples_of(parts, "profile")
        log.warning("a library's or program's code is left out of %s. %s", lacking, _GIVE_IT)


def _given_mappings(connection: Connection, paths: Sequence[Path]) -> list[int]:
    from arrowprof.binaries.finder import Finder
    from arrowprof.formats.llvm.coverage.attach import attach

    finder = Finder(paths)
    findings, mappings = attach(connection, finder)
    refusals = [str(finding) for finding in findings if isinstance(finding, Refusal)]
    refusals += [f"{path}: {cause}" for path, cause in finder.given.unreadable.items()]
    unused = [path for path in finder.given.named if path not in finder.claimed]
    refusals += [f"{path}: refused: it has no coverage mapping" for path in unused]
    if refusals or not mappings:
        raise QueryError("\n".join(refusals) or "--binary has no binary that wrote these profiles")
    return list(mappings)


def require_one_build(connection: Connection, links: str, hint: str = "--select") -> None:
    """A line's number means nothing across two versions of its file."""
    mixed = connection.fetch(
        f"WITH links AS ({links}) FROM _llvm_moved_functions('links') ORDER BY ALL LIMIT 1"
    )
    if mixed:
        ((name, path, binaries),) = mixed
        raise QueryError(
            f"the profiles are from different versions of {path}: {name} is not on the same lines "
            f"in {' and '.join(binaries)}. Keep to one with {hint}, or add --mixed-builds if the "
            "binaries were built from one source."
        )


def count_regions(
    connection: Connection, links: str, globs: Sequence[str], every_group: bool = True
) -> None:
    """Make the tables that all questions need. `cov_wanted` has the files that the globs match."""
    keep(connection, "cov_members", f"WITH links AS ({links}) FROM _llvm_members('links')")
    keep(connection, "cov_files", "FROM _llvm_source_files('cov_members')")
    functions = "FROM _llvm_source_functions('cov_members', 'cov_files')"
    keep(
        connection, "cov_wanted", "FROM _llvm_wanted_files('cov_files', $globs)", globs=list(globs)
    )
    if globs:
        _require_files(connection, globs)
        functions += """ WHERE function_key IN (
            SELECT function_key FROM llvm_mapping_regions JOIN cov_wanted USING (mapping_id, file)
            JOIN _llvm_source_functions('cov_members', 'cov_files') USING (mapping_id, function))"""
    keep(connection, "cov_functions", functions)
    counts = "FROM _llvm_expression_counts('cov_members', 'cov_functions')"
    if not every_group:
        counts = f"WITH counts AS ({counts}) FROM _llvm_first_and_last_groups('counts')"
    keep(connection, "cov_counts", counts)
    keep(connection, "cov_regions", "FROM _llvm_source_regions('cov_files', 'cov_functions')")


def _require_files(connection: Connection, globs: Sequence[str]) -> None:
    for glob in globs:
        if not connection.fetch("FROM _llvm_wanted_files('cov_files', [$glob]) LIMIT 1", glob=glob):
            names = connection.fetch("SELECT DISTINCT parse_filename(path) FROM cov_files")
            hint = did_you_mean(Path(glob).name, [name for (name,) in names])
            raise QueryError(f"no source file of these binaries matches {glob!r}.{hint}")


def lay_out_files(connection: Connection, regions: str = "cov_regions") -> None:
    """Make what `HIT_LINES` and `ALL_LINES` need, for the wanted files. Those are `cov_scopes`."""
    scoped = f"SELECT *, file_key AS scope FROM {regions} SEMI JOIN cov_wanted USING (file_key)"
    _lay_out(connection, "FROM _llvm_group_files('cov_members', 'cov_wanted')", scoped)


def summarize(connection: Connection) -> None:
    """Make `cov_branches`, `cov_function_summaries` and `cov_file_summaries`, of one group."""
    scopes = "SELECT 0 AS group_id, function_key AS scope FROM cov_functions WHERE is_first"
    _lay_out(
        connection, scopes, "SELECT *, function_key AS scope FROM cov_regions WHERE file_id = 0"
    )
    keep(connection, "cov_function_lines", ALL_LINES)
    branches = "_llvm_branch_counts('cov_members', 'cov_functions', 'cov_regions', 'cov_counts')"
    keep(connection, "cov_branches", f"FROM {branches}")
    functions = """FROM _llvm_function_summaries(
        'cov_functions', 'cov_regions', 'cov_counts', 'cov_function_lines', 'cov_branches')"""
    keep(connection, "cov_function_summaries", functions)
    files = "FROM _llvm_file_summaries('cov_wanted', 'cov_regions', 'cov_function_summaries')"
    keep(connection, "cov_file_summaries", files)


def count_file_lines(connection: Connection) -> None:
    """Make `cov_lines`, after `summarize` has done most of the work."""
    keep(connection, "cov_solitary", "FROM _llvm_solitary_functions('cov_regions')")
    lay_out_files(
        connection,
        """(FROM cov_regions ANTI JOIN (SELECT function_key, 0 AS file_id FROM cov_solitary)
                USING (function_key, file_id))""",
    )
    known = """SELECT group_id, file_key, line, count
               FROM cov_function_lines JOIN cov_solitary ON scope = function_key"""
    keep(connection, "cov_lines", f"{ALL_LINES} UNION ALL {known}")


def _lay_out(connection: Connection, scopes: str, scoped: str) -> None:
    keep(connection, "cov_scopes", scopes)
    connection.fetch(f"CREATE OR REPLACE TEMP VIEW cov_scoped AS {scoped}")
    keep(connection, "cov_areas", "FROM _llvm_areas('cov_scoped')")
    keep(connection, "cov_line_areas", "FROM _llvm_line_areas('cov_areas')")
    area_counts = "FROM _llvm_area_counts('cov_scoped', 'cov_areas', 'cov_counts')"
    keep(connection, "cov_area_counts", area_counts)


def describe(connection: Connection) -> str:
    ((runs, binaries),) = connection.fetch(
        "SELECT count(DISTINCT run_id), count(DISTINCT mapping_id) FROM cov_chosen"
    )
    return f"{counted(runs, 'run')} of {counted(binaries, 'binary', 'binaries')}"
