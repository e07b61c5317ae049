from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import metric_option
from arrowprof.cli.files import or_files
from arrowprof.cli.listing import listing
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import Look, chosen_format, print_rows, screen_width, write
from arrowprof.cli.samples import sample_options


@or_files()
@click.command()
@click.argument("symbol")
@metric_option
@click.option(
    "--source-dir",
    "source_dirs",
    metavar="FOLDER",
    multiple=True,
    help="Look here for source files, before their recorded paths and the working folder.",
)
@sample_options
@select_option
@format_option
@output_option
@lake_option
def annotate(
    select: tuple[str, ...], row_format: str | None, output: Path | None, lake: Lake, **options: Any
) -> None:
    """Show a function's source, with the cost of each line.

    SYMBOL is a name, with or without its parameters, a mangled name or a glob. Given paths of
    profiles, it reads those and needs no lake.

    \b
    Example:
      arrowprof annotate book::fee --source-dir src
    """
    with lake.session(select) as session:
        rows = session.annotate(**options)
        if chosen_format(row_format, output) == "table":
            write(listing(rows, screen_width()), output)
        else:
            print_rows(rows, row_format, output, Look())
