from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import by_option, metric_option
from arrowprof.cli.files import or_files
from arrowprof.cli.options import (
    default_of,
    format_option,
    lake_option,
    output_option,
    select_option,
)
from arrowprof.cli.output import Look, print_rows
from arrowprof.cli.samples import inline_option, sample_options

_KEYS = ("symbol", "file", "line", "address", "tid", "thread", "pid", "process")
_FIGURES = ("value", "percent", "self", "namesake", "binary", "is_inlined", "samples")
_LOOK = Look(("rank", *_KEYS, *_FIGURES, "unit", "runs", "format"), ("label", "metric", "unit"))


@or_files()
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
@click.option(
    "--inclusive", is_flag=True, help="Count the cost of callees too, as perf's Children."
)
@click.option(
    "--rows",
    metavar="KEY,...",
    multiple=True,
    help="What a row is: any of symbol, binary, file, line, address, thread, tid, process and "
    "pid. Default: symbol.",
)
@inline_option
@click.option("--in-binary", metavar="GLOB", help="Keep to the code in binaries of this name.")
@sample_options
@select_option
@format_option
@output_option
@lake_option
def top(
    select: tuple[str, ...], row_format: str | None, output: Path | None, lake: Lake, **options: Any
) -> None:
    """Rank functions and kernels by cost, each metric apart.

    Given paths of profiles, it reads those and needs no lake.

    The options from --inclusive to --time are for CPU and heap profiles, and leave out the rest.

    \b
    Example:
      arrowprof top perf.data
      arrowprof top --by branch --metric device_time
      arrowprof top --inclusive --thread worker --time +1,+2
    """
    with lake.session(select) as session:
        print_rows(session.top(**options), row_format, output, _LOOK)
