"""Running the steps of sql/formats/llvm/coverage/, each once, into temporary tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from arrowprof.core.errors import QueryError, did_you_mean
from arrowprof.formats.llvm.merge import keep
from arrowprof.lake.engine import frugally

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

P = ParamSpec("P")

BATCH_COUNTERS = 2**20
HIT_LINES = "FROM _llvm_hit_lines('cov_line_areas', 'cov_area_counts')"
ALL_LINES = "FROM _llvm_all_lines('cov_scopes', 'cov_line_areas', 'cov_area_counts')"


def _frugal(
    step: Callable[Concatenate[Connection, P], None],
) -> Callable[Concatenate[Connection, P], None]:
    """The tables grow with the program. Setting the limit empties the allocator, so do it once."""

    @wraps(step)
    def run(connection: Connection, /, *arguments: P.args, **options: P.kwargs) -> None:
        frugally(connection.database, lambda: step(connection, *arguments, **options))

    return run


@_frugal
def count_regions(connection: Connection, links: str, globs: Sequence[str]) -> None:
    """Make the tables that all questions need. `cov_wanted` has the files that the globs match."""
    _find_regions(connection, links, globs)
    keep(connection, "cov_counts", "FROM _llvm_expression_counts('cov_members', 'cov_functions')")


@_frugal
def count_regions_by_run(connection: Connection, globs: Sequence[str], every_run: bool) -> None:
    """The same with a group for each run, a batch of runs at a time.

    Without `every_run`, an expression is not evaluated again once two runs have reached it.
    """
    _find_regions(connection, "SELECT * RENAME (run_id AS group_id) FROM cov_chosen", globs)
    keep(connection, "cov_terms", "FROM _llvm_function_terms('cov_functions')")
    counts = """WITH batch AS (FROM cov_members SEMI JOIN sources USING (source_id))
                FROM _llvm_evaluate('batch', 'cov_functions', 'cov_terms')"""
    keep(connection, "cov_counts", f"{counts} LIMIT 0")
    for (ids,) in connection.fetch(f"FROM _llvm_source_batches('cov_members', {BATCH_COUNTERS})"):
        with connection.narrowed(ids):
            connection.fetch(f"INSERT INTO cov_counts {counts}")
        if not every_run:
            keep(connection, "cov_counts", "FROM _llvm_first_and_last_groups('cov_counts')")
            connection.fetch(
                """DELETE FROM cov_terms WHERE (function_key, expression) IN (
                       SELECT function_key, expression FROM cov_counts
                       GROUP BY ALL HAVING count(*) > 1)"""
            )


def _find_regions(connection: Connection, links: str, globs: Sequence[str]) -> None:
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
    keep(connection, "cov_regions", "FROM _llvm_source_regions('cov_files', 'cov_functions')")


def _require_files(connection: Connection, globs: Sequence[str]) -> None:
    for glob in globs:
        if not connection.fetch("FROM _llvm_wanted_files('cov_files', [$glob]) LIMIT 1", glob=glob):
            names = connection.fetch("SELECT DISTINCT parse_filename(path) FROM cov_files")
            hint = did_you_mean(Path(glob).name, [name for (name,) in names])
            raise QueryError(f"no source file of these binaries matches {glob!r}.{hint}")


@_frugal
def lay_out_files(connection: Connection, regions: str = "cov_regions") -> None:
    """Make what `HIT_LINES` and `ALL_LINES` need, for the wanted files. Those are `cov_scopes`."""
    scoped = f"SELECT *, file_key AS scope FROM {regions} SEMI JOIN cov_wanted USING (file_key)"
    _lay_out(connection, "FROM _llvm_group_files('cov_members', 'cov_wanted')", scoped)


@_frugal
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


@_frugal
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
