"""`export lcov`, and the reports on coverage."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arrowprof.core.errors import QueryError, UsageError
from arrowprof.formats.base import Export, Report
from arrowprof.formats.llvm.coverage import choice, steps
from arrowprof.formats.llvm.merge import keep
from arrowprof.formats.llvm.sides import ALLOW_INCOMPLETE, SIDES, side_sources
from arrowprof.lake.completeness import require_complete_inputs

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

_FILE_AND_LINE = re.compile(r"(.+?):(\d{1,9})(?:-(\d{1,9}))?")
_RECORDS_AT_ONCE = 2**16
_MEASURES = ("lines", "functions", "regions", "branches", "instantiations")
_HITS = f"FROM ({steps.HIT_LINES}) JOIN cov_scopes USING (group_id, scope)"
_RUNS = "(SELECT run_id AS group_id, path AS profile, labels FROM runs)"


def _choose(
    connection: Connection, binary: Sequence[Path], mixed_builds: bool, allow_incomplete: bool
) -> None:
    require_complete_inputs(connection, "llvm", allow_incomplete)
    choice.choose(connection, binary, allow_incomplete)
    if not mixed_builds:
        choice.require_one_build(connection, choice.ALL_RUNS)


def lcov(connection: Connection, filter: Sequence[str], **options: Any) -> Iterator[bytes]:
    """Source coverage of the selected runs together, as llvm-cov export -format=lcov gives it.

    \b
    Example:
      arrowprof export lcov -o coverage.info --select commit=4f2a91c
    """
    _choose(connection, **options)
    steps.count_regions(connection, choice.ALL_RUNS, filter)
    steps.summarize(connection)
    steps.count_file_lines(connection)
    log.info("Added up %s.", choice.describe(connection))
    records = connection.sql(
        """SELECT text FROM _llvm_lcov(
               'cov_file_summaries', 'cov_function_summaries', 'cov_lines', 'cov_branches')
           ORDER BY file_key, part, place"""
    )
    return (_joined(batch["text"]) for batch in records.to_arrow_reader(_RECORDS_AT_ONCE))


def _joined(texts: pa.Array) -> bytes:
    import pyarrow as pa
    import pyarrow.compute as pc

    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "")
    return bytes(whole[0].as_buffer())


def coverage(connection: Connection, filter: Sequence[str], **options: Any) -> DuckDBPyRelation:
    """Source coverage by file and in total, as llvm-cov report counts it.

    \b
    Example:
      arrowprof report coverage --filter 'src/*'
    """
    _choose(connection, **options)
    steps.count_regions(connection, choice.ALL_RUNS, filter)
    steps.summarize(connection)
    figures = ", ".join(
        f"""coalesce(sum({measure}), 0)::BIGINT AS {measure},
            coalesce(sum(covered_{measure}), 0)::BIGINT AS covered_{measure},
            round(_llvm_percent(sum(covered_{measure}), sum({measure})), 2) AS {measure}_percent"""
        for measure in _MEASURES
    )
    return connection.compute(
        f"""SELECT coalesce(path, 'TOTAL') AS file, {figures}, path IS NULL AS is_total
            FROM cov_file_summaries GROUP BY ROLLUP (path) ORDER BY path NULLS LAST"""
    )


def covering_runs(connection: Connection, line: str, **options: Any) -> DuckDBPyRelation:
    """The runs that cover a line of source.

    \b
    Example:
      arrowprof report covering-runs --line parser.c:120
    """
    if not (match := _FILE_AND_LINE.fullmatch(line.strip())):
        raise UsageError(f"a line is FILE:LINE or FILE:FIRST-LAST, and {line!r} is not")
    file, first, last = match[1], int(match[2]), int(match[3] or match[2])
    _choose(connection, **options)
    steps.count_regions_by_run(connection, [file], every_run=True)
    steps.lay_out_files(connection)
    connection.fetch(f"DELETE FROM cov_line_areas WHERE line NOT BETWEEN {first} AND {last}")
    if not connection.fetch("FROM cov_line_areas LIMIT 1"):
        raise QueryError(f"there is no code at {line}: it is a comment, a declaration or skipped")
    rows = connection.compute(
        f"""SELECT path AS file, line, group_id AS run_id, count, profile, labels
            FROM ({_HITS}) JOIN {_RUNS} USING (group_id)
            ORDER BY file, line, count DESC, run_id"""
    )
    if not len(rows):
        log.info("Of %s, none covers it.", choice.describe(connection))
    return rows


def unique_coverage(
    connection: Connection, of: Sequence[str], filter: Sequence[str], **options: Any
) -> DuckDBPyRelation:
    """The lines that only one run covers, or with --of, that only those runs together cover.

    \b
    Example:
      arrowprof report unique-coverage --of suite=fuzzing
    """
    _choose(connection, **options)
    if of:
        ids = side_sources(connection, "of", of, options["allow_incomplete"])
        keep(connection, "cov_of", "SELECT unnest($ids::UINTEGER[]) AS source_id", ids=ids)
        # Those runs are group 1, and the others group 0.
        links = """SELECT (source_id IN (FROM cov_of))::UINTEGER AS group_id, * EXCLUDE (run_id)
                   FROM cov_chosen"""
        steps.count_regions(connection, links, filter)
        query = "SELECT file, line, count FROM alone WHERE group_id = 1"
    else:
        steps.count_regions_by_run(connection, filter, every_run=False)
        query = f"""SELECT file, line, group_id AS run_id, count, profile, labels
                    FROM alone JOIN {_RUNS} USING (group_id)"""
    steps.lay_out_files(connection)
    rows = connection.compute(
        f"""WITH alone AS (
                SELECT path AS file, line, min(group_id) AS group_id, min(count) AS count
                FROM ({_HITS}) GROUP BY ALL HAVING count(*) = 1)
            {query} ORDER BY group_id, file, line"""
    )
    if not len(rows):
        log.info("Among %s, other runs cover all of these lines too.", choice.describe(connection))
    return rows


def lost_coverage(
    connection: Connection,
    base: Sequence[str],
    head: Sequence[str],
    filter: Sequence[str],
    binary: Sequence[Path],
    mixed_builds: bool,
    allow_incomplete: bool,
) -> DuckDBPyRelation:
    """The lines that the base's runs covered and the head's do not, though lines have moved.

    \b
    Example:
      arrowprof report lost-coverage --base branch=main --head branch=fix
    """
    for name, wanted in (("base", base), ("head", head)):
        sources = side_sources(connection, name, wanted, allow_incomplete)
        choice.choose(connection, binary, allow_incomplete, sources)
        links = f"SELECT _llvm_{name}_group() AS group_id, * EXCLUDE (run_id) FROM cov_chosen"
        if not mixed_builds:
            choice.require_one_build(connection, links, f"--{name}")
        keep(connection, f"cov_{name}", links)
    links = (
        "WITH sides AS (FROM cov_base UNION ALL FROM cov_head) FROM _llvm_compared_links('sides')"
    )
    steps.count_regions(connection, links, filter)
    steps.lay_out_files(connection)
    keep(connection, "cov_lines", steps.ALL_LINES)
    rows = connection.compute(
        """FROM _llvm_lost_lines('cov_members', 'cov_wanted', 'cov_functions', 'cov_lines')
           ORDER BY file, line"""
    )
    if not len(rows):
        log.info("The head covers every line of its own that the base covered.")
    return rows


FILTER = click.Option(
    ["--filter"],
    metavar="GLOB",
    multiple=True,
    help="Keep to source files whose path matches, or ends in a match after a /.",
)
CHOICE = (
    click.Option(
        ["--binary"],
        type=click.Path(exists=True, path_type=Path),
        metavar="ELF",
        multiple=True,
        help="Keep to what this program or library wrote, or those in this folder. Its coverage "
        "mapping is added to the lake. Default: the binaries that ingest was given or found.",
    ),
    click.Option(
        ["--mixed-builds"],
        is_flag=True,
        help="Go on though binaries have one function on different lines, as #if can cause.",
    ),
    ALLOW_INCOMPLETE,
)
LINE = click.Option(
    ["--line"], metavar="FILE:LINE", required=True, help="The line, or a range, as FILE:10-20."
)
OF = click.Option(
    ["--of"],
    metavar="KEY=VALUE",
    multiple=True,
    help="The runs to ask about, as --select takes them.",
)

EXPORTS = (Export("lcov", lcov, (FILTER, *CHOICE)),)
REPORTS = (
    Report(
        "coverage",
        coverage,
        (FILTER, *CHOICE),
        brief=("file", "lines", *(f"{measure}_percent" for measure in _MEASURES)),
    ),
    Report("covering-runs", covering_runs, (LINE, *CHOICE)),
    Report("unique-coverage", unique_coverage, (OF, FILTER, *CHOICE)),
    Report("lost-coverage", lost_coverage, (*SIDES, FILTER, *CHOICE)),
)
