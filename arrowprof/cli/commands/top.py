from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import by_option, metric_option, print_figures
from arrowprof.cli.options import (
    default_of,
    format_option,
    lake_option,
    output_option,
    select_option,
)


@click.command()
@by_option
@metric_option
@click.option("--filter", metavar="GLOB", default="*", help="Keep to these symbols.")
@click.option(
    "--limit",
    metavar="N",
    default=default_of(Lake.top, "limit"),
    show_default=True,
    help="Symbols for each metric; 0 for all.",
)
@select_option
@format_option
@output_option
@lake_option
def top(
    select: tuple[str, ...], row_format: str | None, output: Path | None, lake: Lake, **options: Any
) -> None:
    """Rank functions and kernels by cost, each metric apart.

    \b
    Example:
      arrowprof top --by branch --metric device_time
    """
    with lake.session(select) as session:
        rows = session.top(**options)
        print_figures(rows, row_format, output, is_labelled=bool(options["by"]))
