"""Choosing the profiles and binaries that a question about coverage is asked of."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.core.diagnostics import Refusal
from arrowprof.core.errors import QueryError
from arrowprof.core.text import MOST_LISTED, counted, examples_of
from arrowprof.formats.llvm.merge import keep

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

ALL_RUNS = "SELECT 0 AS group_id, * EXCLUDE (run_id) FROM cov_chosen"
_NO_PROFILES = (
    "none of these sources is a profile of source coverage. Build with clang "
    "-fprofile-instr-generate -fcoverage-mapping, or rustc -C instrument-coverage"
)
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
    if not connection.fetch("FROM cov_chosen LIMIT 1"):
        if whole:
            raise QueryError(f"no binary is known for {examples_of(whole, 'profile')}. {_GIVE_IT}.")
        raise QueryError(_NO_PROFILES)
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

    if not connection.fetch("FROM _llvm_front_end_segments LIMIT 1"):
        raise QueryError(_NO_PROFILES)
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


def describe(connection: Connection) -> str:
    ((runs, binaries),) = connection.fetch(
        "SELECT count(DISTINCT run_id), count(DISTINCT mapping_id) FROM cov_chosen"
    )
    return f"{counted(runs, 'run')} of {counted(binaries, 'binary', 'binaries')}"
