"""`annotate`: a function's source, with the cost of each line."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from arrowprof.analysis.stacks.choice import (
    SAMPLE_ARGUMENTS,
    Samples,
    explain_no_rows,
    keep_metrics,
)
from arrowprof.core.errors import UsageError, cause_of
from arrowprof.core.options import Paths, Texts, path_list
from arrowprof.core.text import listed

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyRelation

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

CONTEXT_LINES = 3
LARGEST_SOURCE_BYTES = 64 * 2**20

_NO_LINES = "the profile has no lines for it. Was it built with -g, and its binary ingested?"

_WITH_SOURCE = """
    WITH shown AS (
        SELECT DISTINCT metric, unit, symbol, file, "binary", namesake,
               unnest(generate_series(line::BIGINT - $context, line::BIGINT + $context)) AS line
        FROM {costs} WHERE line > 0
    ),
    lines AS (
        FROM {costs}
        UNION ALL BY NAME
        FROM shown SEMI JOIN _source_lines USING (file, line)
    )
    SELECT metric, unit, symbol, file, line::UINTEGER AS line, max(self) AS self,
           max(value) AS value, max(percent) AS percent, max(samples) AS samples, code,
           "binary", namesake
    FROM lines LEFT JOIN _source_lines USING (file, line)
    GROUP BY ALL
    ORDER BY metric, unit, symbol, "binary", namesake, file, line"""


def annotate(
    connection: Connection,
    symbol: str,
    *,
    source_dirs: Paths = (),
    metrics: Texts = (),
    thread: str | int | None = None,
    process: str | int | None = None,
    time: str | None = None,
) -> DuckDBPyRelation:
    """A function's sampled lines and those around them, with their `code`.

    A source file is looked for in `source_dirs`, at its recorded path, and in the working folder.
    """
    folders = [Path(folder) for folder in path_list(source_dirs)]
    if strays := [str(folder) for folder in folders if not folder.is_dir()]:
        raise UsageError(f"--source-dir takes a folder, and {strays[0]} is none")
    samples = Samples.of(thread, process, time)
    costs = connection.compute(
        f"FROM annotate($symbol, {SAMPLE_ARGUMENTS})", symbol=symbol, **samples._asdict()
    )
    costs = keep_metrics(connection, costs, metrics)
    files = connection.fetch(
        f"""SELECT file, max(line) FROM {costs.alias}
            WHERE line > 0 AND file IS NOT NULL GROUP BY file ORDER BY file"""
    )
    if not len(costs):
        explain_no_rows(connection, samples, symbol, f"{symbol!r} is in none of these samples")
    elif not files:
        log.warning("%r cannot be annotated: %s", symbol, _NO_LINES)
    connection.database.register("_source_lines", _source_lines(dict(files), folders))
    try:
        return connection.compute(_WITH_SOURCE.format(costs=costs.alias), context=CONTEXT_LINES)
    finally:
        connection.database.unregister("_source_lines")


def _source_lines(last_lines: dict[str, int], folders: Sequence[Path]) -> pa.Table:
    import pyarrow as pa

    schema = pa.schema({"file": pa.string(), "line": pa.int64(), "code": pa.string()})
    tables, problems = [schema.empty_table()], []
    for file, last_line in last_lines.items():
        try:
            lines = _read_lines(file, last_line, folders)
        except OSError as error:
            problems.append(f"{file} ({cause_of(error)})")
        else:
            tables.append(
                pa.table([[file] * len(lines), range(1, len(lines) + 1), lines], schema=schema)
            )
    if problems:
        log.warning("no code is shown of %s. --source-dir says where it is", listed(problems))
    return pa.concat_tables(tables)


def _read_lines(file: str, last_line: int, folders: Sequence[Path]) -> list[str]:
    found = next((place for place in _places(file, folders) if place.is_file()), None)
    if not found:
        raise OSError("not found")
    if found.stat().st_size > LARGEST_SOURCE_BYTES:
        raise OSError(f"{found} is over the limit of {LARGEST_SOURCE_BYTES:,} bytes")
    # Not splitlines, which also breaks at form feeds, as no compiler does.
    lines = found.read_text("utf-8-sig", "replace").removesuffix("\n").split("\n")
    if len(lines) < last_line:
        raise OSError(f"{found} has no line {last_line}, so it is not what was built")
    return [line.expandtabs() for line in lines[: last_line + CONTEXT_LINES]]


def _places(file: str, folders: Sequence[Path]) -> Iterator[Path]:
    """Within a folder, the longest ending of the recorded path comes first."""
    names = [name for name in PurePosixPath(file.replace("\\", "/")).parts if name != "/"]
    endings = [Path(*names[start:]) for start in range(len(names))]
    yield from (folder / ending for folder in folders for ending in endings)
    yield Path(file)
    yield from endings[:-1]  # A bare name, such as main.go, may well be another file's.
