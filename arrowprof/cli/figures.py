"""What the commands that rank and compare figures have in common."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arrowprof.cli.output import chosen_format, print_rows
from arrowprof.core.quoting import identifier

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

metric_option = click.option(
    "--metric", "metrics", metavar="GLOB", multiple=True, help="Keep to these metrics."
)
by_option = click.option("--by", metavar="KEY", help="Take each value of this label apart.")


def print_figures(
    rows: DuckDBPyRelation,
    row_format: str | None,
    output: Path | None,
    brief: Sequence[str] = (),
    is_labelled: bool = True,
) -> None:
    """`print_rows`. A table has its fractions rounded for reading, and no empty label column."""
    if chosen_format(row_format, output) == "table":
        kinds = zip(map(identifier, rows.columns), map(str, rows.types), strict=True)
        rounded = (
            f"round({name}, if(abs({name}) < 1, 4, 1)) AS {name}" if kind == "DOUBLE" else name
            for name, kind in kinds
            if is_labelled or name != identifier("label")
        )
        rows = rows.project(", ".join(rounded))
    print_rows(rows, row_format, output, brief)
