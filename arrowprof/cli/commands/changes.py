from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import history_options
from arrowprof.cli.options import (
    default_of,
    format_option,
    lake_option,
    output_option,
    select_option,
)
from arrowprof.cli.output import Look, print_rows

_LOOK = Look(
    ("label", "symbol", "before", "after", "change_percent", "previous_label"),
    ("workload", "metric", "unit"),
)


@click.command()
@history_options
@click.option(
    "--metric",
    "metrics",
    metavar="GLOB",
    multiple=True,
    help="Look at these metrics, such as counters. Default: all costs.",
)
@click.option("--filter", metavar="GLOB", default="*", help="Keep to these symbols.")
@click.option(
    "--min-change",
    metavar="PERCENT",
    default=default_of(Lake.changes, "min_change"),
    show_default=True,
    help="Leave out smaller steps.",
)
@select_option
@format_option
@output_option
@lake_option
def changes(
    select: tuple[str, ...], row_format: str | None, output: Path | None, lake: Lake, **options: Any
) -> None:
    """Find where functions and kernels got slower or faster, and stayed so.

    Each step is named by the first value after it.

    \b
    Example:
      arrowprof changes --along commit --select branch=main
    """
    with lake.session(select) as session:
        print_rows(session.changes(**options), row_format, output, _LOOK)
