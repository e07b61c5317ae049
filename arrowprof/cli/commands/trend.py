from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import metric_option, print_figures
from arrowprof.cli.options import format_option, lake_option, output_option, select_option


@click.command()
@click.argument("symbol")
@click.option("--along", metavar="KEY", required=True, help="The label to follow, such as commit.")
@metric_option
@click.option(
    "--sort-labels", is_flag=True, help="Order by the label's value, not by when it was ingested."
)
@select_option
@format_option
@output_option
@lake_option
def trend(
    select: tuple[str, ...], row_format: str | None, output: Path | None, lake: Lake, **options: Any
) -> None:
    """Follow a function or kernel along a label. SYMBOL may be a glob.

    \b
    Example:
      arrowprof trend '*matmul*' --along commit --select branch=main
    """
    with lake.session(select) as session:
        print_figures(session.trend(**options), row_format, output)
