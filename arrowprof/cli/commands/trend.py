from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import history_options, metric_option
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import Look, print_rows

_LOOK = Look(
    ("label", "median", "change_percent", "stddev", "runs", "with_counters", "iteration_ratio"),
    ("symbol", "workload", "metric", "unit"),
)


@click.command()
@click.argument("symbol")
@history_options
@metric_option
@select_option
@format_option
@output_option
@lake_option
def trend(
    select: tuple[str, ...], row_format: str | None, output: Path | None, lake: Lake, **options: Any
) -> None:
    """Follow a function or kernel along a label. SYMBOL may be a glob, or '(all symbols)'.

    \b
    Example:
      arrowprof trend '*matmul*' --along commit --select branch=main
    """
    with lake.session(select) as session:
        print_rows(session.trend(**options), row_format, output, _LOOK)
