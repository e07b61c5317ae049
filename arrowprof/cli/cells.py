"""Values as the cells of a table. A column's name tells its unit; see docs/development.md."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from arrowprof.core.quantities import SCALED_UNITS, quantity
from arrowprof.core.text import printable

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

NULL = "NULL"

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
_UNIT_SUFFIX = re.compile(r"_(ns|bytes|percent|share)$")
_IN_THE_ROWS_UNIT = re.compile(
    r"value|self|base|head|change|before|after|peak|min|max|sum|avg|mean|median|(.*_)?stddev"
)


def is_numeric(kind: object) -> bool:
    return bool(_NUMERIC.fullmatch(str(kind)))


def fetch(rows: DuckDBPyRelation, is_verbatim: bool) -> list[tuple[Any, ...]]:
    """All but figures and truths are spelled by DuckDB, which knows every type."""

    def fetched(column: str, kind: str) -> str:
        if not is_verbatim:
            if is_numeric(kind) or kind == "BOOLEAN":
                return column
            if kind == "VARCHAR[]":
                return f"array_to_string({column}, ', ')"
            if kind == "TIMESTAMP":
                return f"strftime({column}, '%Y-%m-%d %H:%M:%S')"
        return f"{column}::VARCHAR"

    columns = (fetched(f"#{place}", str(kind)) for place, kind in enumerate(rows.types, 1))
    return rows.project(", ".join(columns)).fetchall()


def verbatim(value: str | None) -> str:
    return NULL if value is None else printable(value, keep="\n")


def readable(name: str, values: Sequence[Any], units: Sequence[str | None]) -> list[str]:
    """Rounded, and with units. What is absent or false is blank."""
    spell = next((spell for names, spell in _SPELLINGS if re.fullmatch(names, name)), None)
    has_unit = _IN_THE_ROWS_UNIT.fullmatch(name)

    def cell(value: Any, unit: str | None) -> str:
        if value is None or value is False or (name == "unit" and value in SCALED_UNITS):
            return ""
        if value is True:
            return "yes"
        if isinstance(value, str):
            return printable(value)
        number = value if isinstance(value, int) else float(value)
        return spell(number) if spell else quantity(number, unit if has_unit else None)

    return list(map(cell, values, units))


def title(name: str, names: Sequence[str]) -> str:
    """The name without the unit that its cells now have, unless that tells it from another."""
    stem = _UNIT_SUFFIX.sub("", name)
    if name.endswith("_percent") and sum(_UNIT_SUFFIX.sub("", n) == stem for n in names) > 1:
        return f"{stem}_%"
    return stem if stem not in names and not name.endswith("_share") else name


def _percent(percent: float) -> str:
    """Only nothing is 0%, and only everything is 100%."""
    if 0 < percent < 0.05:
        return "<0.1%"
    return ">99.9%" if 99.95 <= percent < 100 else f"{percent:,.1f}%"


_SPELLINGS: tuple[tuple[str, Callable[[Any], str]], ...] = (
    (r"(.*_)?(start|end|at)(_host|_time|_host_time)?_ns", lambda ns: f"{ns / 1e9:.6f} s"),
    (r".*_ns", partial(quantity, unit="ns")),
    (r".*_bytes", partial(quantity, unit="bytes")),
    (r"(change|impact).*_percent", "{:+,.1f}%".format),
    (r"(.*_)?percent", _percent),
    (r"(.*_)?share", lambda share: _percent(100 * share)),
    (r"address|offset|ip|.*_affinity", "{:#x}".format),
    (r"(.*_)?(id|ordinal|index|hash|line|pid|tid|rank|step|flags|tick)", str),
)
