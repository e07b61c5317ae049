from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.options import (
    format_option,
    keep_hours_option,
    lake_option,
    output_option,
    select_option,
    source_option,
)
from arrowprof.cli.output import VERBATIM, print_table
from arrowprof.core.text import counted


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@source_option
@select_option
@click.option(
    "--before",
    metavar="DATE",
    help="Keep to runs recorded before this time, in UTC, or older than an age such as 90d. "
    "Later ingests pass their files over, unless given --replace.",
)
@click.option("--dry-run", "-n", is_flag=True, help="Only list what would go.")
@keep_hours_option
@format_option
@output_option
@lake_option
def forget(
    lake: Lake, paths: tuple[str, ...], row_format: str | None, output: Path | None, **options: Any
) -> None:
    """Remove sources and failed inputs from the lake, and list them.

    Each PATH is a file, a folder, an archive or a glob, and need not exist any more. The profiles
    themselves are not touched.

    \b
    Example:
      arrowprof forget --select branch=experiment --dry-run
    """
    forgotten = lake.forget(paths, **options)
    print_table(forgotten, row_format, output, VERBATIM)
    inputs, hours = counted(len(forgotten), "input"), options["keep_hours"]
    if options["dry_run"]:
        click.echo(f"Would forget {inputs}.", err=True)
    elif not len(forgotten):
        click.echo("Nothing is that old.", err=True)
    elif hours:
        gone = datetime.now(UTC) + timedelta(hours=min(hours, 10**6))
        click.echo(
            f"Forgot {inputs}. For open shells, the bytes stay in the lake for {hours:g} hours, "
            f"until its first change after {gone:%Y-%m-%d %H:%M} UTC. To delete them now, run "
            "`arrowprof compact --keep-hours 0`; `forget --keep-hours 0` does so at once.",
            err=True,
        )
    else:
        click.echo(f"Forgot {inputs}, and deleted the bytes.", err=True)
