from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import metric_option
from arrowprof.cli.files import or_files
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import print_rows
from arrowprof.cli.samples import CALLS, inline_option, sample_options


@or_files()
@click.command()
@click.argument("symbol")
@metric_option
@inline_option
@sample_options
@select_option
@format_option
@output_option
@lake_option
def callees(
    select: tuple[str, ...], row_format: str | None, output: Path | None, lake: Lake, **options: Any
) -> None:
    """Show what a function calls, by the cost within each call.

    SYMBOL is a name, with or without its parameters, a mangled name or a glob. Given paths of
    profiles, it reads those and needs no lake.

    \b
    Example:
      arrowprof callees main --select branch=main
    """
    with lake.session(select) as session:
        print_rows(session.callees(**options), row_format, output, CALLS)
