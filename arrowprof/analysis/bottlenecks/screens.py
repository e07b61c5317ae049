"""The reports as they are read on a screen: the figures, and then the verdicts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.formats.base import Screen

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

LONGEST_NAME = 60
"""A template's name can run to kilobytes."""

_KERNEL = f"if(length(kernel) > {LONGEST_NAME}, kernel[:{LONGEST_NAME - 1}] || '…', kernel)"


def with_file_names(rows: DuckDBPyRelation) -> Screen:
    if "file" not in rows.columns:
        return Screen(rows)
    return Screen(rows.project("* REPLACE (parse_filename(file) AS file)"))


def with_verdicts(rows: DuckDBPyRelation) -> Screen:
    ids = [name for name in ("run_id", "dispatch_id") if name in rows.columns]
    place = ", ".join(f"'{name.removesuffix('_id')} ' || {name}" for name in ids)
    verdicts = rows.project(
        f"format('{{}} ({{}}): {{}}.', {_KERNEL}, concat_ws(', ', {place}), "
        "coalesce(verdict, 'no verdict, for want of what the warnings name'))"
    )
    batches = verdicts.to_arrow_reader(2**16)
    lines = dict.fromkeys(line for batch in batches for line in batch[0].unique().to_pylist())
    return Screen(rows.project("* EXCLUDE (verdict)"), tuple(lines))
