"""The rows of `annotate` as a listing, since a table would fold the code."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import fill
from typing import TYPE_CHECKING

from arrowprof.cli.cells import readable
from arrowprof.core.quantities import SCALED_UNITS

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_HEADING = "symbol, coalesce(file, 'an unknown file'), metric, unit, \"binary\", namesake"
_TITLES = ("percent", "value", "self", "line")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
"""Names and code are anyone's text, and must not steer the terminal."""


def listing(rows: DuckDBPyRelation, width: int) -> Iterator[bytes]:
    lines = rows.project(f"({_HEADING}), ({', '.join(_TITLES)}), code").fetchall()
    for (symbol, file, metric, unit, _, _), own in groupby(lines, lambda line: line[0]):
        table = [(list(_TITLES), ""), *((_cells(row, unit), code or "") for _, row, code in own)]
        widths = [max(map(len, column)) for column in zip(*(c for c, _ in table), strict=True)]
        texts = [f"{symbol} in {file}: {metric}" + ("" if unit in SCALED_UNITS else f" ({unit})")]
        texts += ["  ".join([*map(str.rjust, cells, widths), code]) for cells, code in table]
        margin = " " * min(sum(widths) + 2 * len(widths), width // 2)
        folded = (
            fill(_CONTROL.sub(" ", text), width, subsequent_indent=margin if number else "")
            for number, text in enumerate(texts)
        )
        yield "\n".join([*folded, "\n"]).encode()


def _cells(row: Sequence[float | None], unit: str) -> list[str]:
    return [readable(name, [value], [unit])[0] for name, value in zip(_TITLES, row, strict=True)]
