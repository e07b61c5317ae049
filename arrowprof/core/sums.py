"""DuckDB's sums are 128-bit integers, which Arrow, Polars and pandas would get as decimals.

Decimals without a fraction divide to whole numbers, so a column becomes int64 if all of it fits.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from uuid import uuid4

from arrowprof.core.quoting import identifier

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_WIDE = re.compile(r"""("[^"]*"|'[^']*')|\bU?HUGEINT\b(?! )""")
"""In a type, however nested. What is quoted is a field's name or an enum's value."""


def narrowed(rows: DuckDBPyRelation) -> DuckDBPyRelation:
    """Each column of sums as BIGINT, if all of them fit. To learn that, the rows are read once."""
    kinds, narrow = list(map(str, rows.types)), _with_sums_as(rows, "BIGINT")
    if kinds == narrow:
        return rows
    tests = (
        f"bool_and(TRY_CAST(#{at} AS {new}) IS NOT DISTINCT FROM #{at})" if new != old else "true"
        for at, (old, new) in enumerate(zip(kinds, narrow, strict=True), 1)
    )
    [fit] = rows.aggregate(", ".join(tests)).fetchall()
    choices = zip(kinds, narrow, fit, strict=True)
    return _cast(rows, [old if fits is False else new for old, new, fits in choices])


def held(rows: DuckDBPyRelation) -> DuckDBPyRelation:
    """Rows with sums are put in a temporary table, so that `narrowed` runs no query twice."""
    kinds = list(map(str, rows.types))
    if kinds == _with_sums_as(rows, "BIGINT"):
        return rows
    name = f"_held_{uuid4().hex}"
    rows.query(f"{name}_query", f"CREATE TEMP TABLE {name} AS FROM {name}_query")
    stored = rows.query(f"{name}_query", f"FROM {name}")
    assert stored is not None
    return _cast(stored, kinds, rows.columns)


def for_parquet(rows: DuckDBPyRelation) -> DuckDBPyRelation:
    """`narrowed`, with decimals for the rest, which DuckDB would write as doubles."""
    rows = narrowed(rows)
    return _cast(rows, _with_sums_as(rows, "DECIMAL(38, 0)"))


def _with_sums_as(rows: DuckDBPyRelation, kind: str) -> list[str]:
    return [_WIDE.sub(lambda match: match[1] or kind, str(old)) for old in rows.types]


def _cast(
    rows: DuckDBPyRelation, kinds: Sequence[str], names: Sequence[str] = ()
) -> DuckDBPyRelation:
    columns = zip(map(str, rows.types), kinds, names or rows.columns, strict=True)
    return rows.project(
        ", ".join(
            f"#{at}{'' if new == old else f'::{new}'} AS {identifier(name)}"
            for at, (old, new, name) in enumerate(columns, 1)
        )
    )
