import sys

import click

from arrowprof.api import Lake
from arrowprof.cli.options import lake_option
from arrowprof.core.text import counted


@click.command()
@click.option(
    "--repair",
    is_flag=True,
    help="Drop the sources of damaged files, and name them. Take in again what was committed but "
    "is not in the manifest.",
)
@lake_option
def check(repair: bool, lake: Lake) -> None:
    """Verify every file, and clear what killed commands left.

    The exit status is 1 if the lake is damaged.

    \b
    Example:
      arrowprof check --lake nightly.lake
    """
    checkup = lake.check(repair=repair)
    for note in checkup.repairs:
        click.echo(note, err=True)
    if checkup.dropped:
        dropped = counted(len(checkup.dropped), "source")
        click.echo(f"Dropped {dropped}. To restore the lake, ingest these again:", err=True)
        click.echo("\n".join(checkup.dropped))
    for problem in checkup.problems:
        click.echo(f"error: {problem}", err=True)
    if checkup.leftovers_cleared:
        click.echo(f"Cleared {counted(checkup.leftovers_cleared, 'leftover file')}.", err=True)
    verdict = f"has {counted(len(checkup.problems), 'problem')}" if checkup.problems else "is sound"
    contents = f"{counted(checkup.files, 'file')}, {counted(checkup.rows, 'row')}"
    click.echo(f"{lake.location} {verdict}: {contents}.", err=True)
    if checkup.problems:
        if not repair:
            click.echo("`arrowprof check --repair` mends it.", err=True)
        sys.exit(1)
