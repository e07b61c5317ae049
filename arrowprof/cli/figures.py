"""What the commands that rank and compare figures have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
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
pool_option = click.option(
    "--pool",
    metavar="KEY",
    multiple=True,
    help="Take runs for repeats of one another, whatever their values of this label.",
)


def history_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those of the commands that follow figures along a label."""
    options = (
        click.option(
            "--along", metavar="KEY", required=True, help="The label to follow, such as commit."
        ),
        click.option(
            "--git",
            metavar="REPO",
            type=click.Path(file_okay=False, path_type=Path),
            help="Order the values as this repository orders those commits, not by time.",
        ),
        click.option("--sort-labels", is_flag=True, help="Sort the values: v1.9 before v1.10."),
        by_option,
        pool_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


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


def telling(rows: DuckDBPyRelation, *columns: str) -> list[str]:
    """Those of the columns that say something in some row, and so are worth their width."""
    tests = (f"bool_or({name}::VARCHAR <> 'false')" for name in columns)
    [said] = rows.aggregate(", ".join(tests)).fetchall()
    return list(compress(columns, said))
