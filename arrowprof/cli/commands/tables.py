from pathlib import Path

import click

from arrowprof.api import Lake
from arrowprof.cli.options import format_option, lake_option, output_option, select_option
from arrowprof.cli.output import print_rows


@click.command()
@click.argument("name", required=False)
@click.option("--all", "everything", is_flag=True, help="List what is empty too.")
@select_option
@format_option
@output_option
@lake_option
def tables(
    name: str | None,
    everything: bool,
    select: tuple[str, ...],
    row_format: str | None,
    output: Path | None,
    lake: Lake,
) -> None:
    """List the tables, or explain one's columns.

    Stored tables have a row count. Views and macros are computed when they are queried.

    \b
    Example:
      arrowprof tables iree_dispatch_groups
    """
    from arrowprof.lake.contents import describe

    with lake.connect(select) as connection:
        print_rows(describe(connection, name, everything), row_format, output)
