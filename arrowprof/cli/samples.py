"""What the commands about sampled call stacks have in common."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arrowprof.cli.figures import print_figures
from arrowprof.cli.output import chosen_format
from arrowprof.core.quoting import identifier

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

inline_option = click.option(
    "--inline/--no-inline",
    default=True,
    help="Whether an inlined function is a frame of its own, as it is by default.",
)
_SAMPLE_OPTIONS = (
    click.option("--thread", metavar="GLOB|TID", help="Keep to the samples of these threads."),
    click.option("--process", metavar="GLOB|PID", help="Keep to the samples of these processes."),
    click.option(
        "--time",
        metavar="START,END",
        help="Keep to the samples in this window. Each end is seconds on the recording's clock, "
        "+SECONDS after its first sample, a percentage, or nothing.",
    ),
)
_SELDOM_FILLED = ("binary", "namesake", "caller_namesake", "callee_namesake", "samples")


def sample_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SAMPLE_OPTIONS):
        command = option(command)
    return command


def print_costs(
    rows: DuckDBPyRelation, row_format: str | None, output: Path | None, is_labelled: bool = False
) -> None:
    if chosen_format(row_format, output) == "table":
        rows = _for_reading(rows)
    print_figures(rows, row_format, output, is_labelled=is_labelled)


def _for_reading(rows: DuckDBPyRelation) -> DuckDBPyRelation:
    """Addresses in hexadecimal, and no empty column."""
    optional = [name for name in rows.columns if name in _SELDOM_FILLED]
    [counts] = rows.aggregate(", ".join(f"count({identifier(n)})" for n in optional)).fetchall()
    empty = {name for name, count in zip(optional, counts, strict=True) if not count}
    shown = (
        "printf('%#x', address) AS address" if name == "address" else identifier(name)
        for name in rows.columns
        if name not in empty
    )
    return rows.project(", ".join(shown))
