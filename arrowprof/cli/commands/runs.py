from pathlib import Path

import click

from arrowprof.api import Lake
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import Look, print_rows

_LOOK = Look(("run_id", "recorded_at", "formats", "status", "labels", "path"))


@click.command()
@select_option
@format_option
@output_option
@lake_option
def runs(select: tuple[str, ...], row_format: str | None, output: Path | None, lake: Lake) -> None:
    """List the runs in order of time, with their formats, labels and status.

    A run is one measured execution, or one set of passes over it, whatever files hold it.

    \b
    Example:
      arrowprof runs --select branch=main
    """
    with lake.session(select) as session:
        print_rows(session.runs(), row_format, output, _LOOK)
