import sys

import click

from arrowprof.api import Lake
from arrowprof.cli.options import lake_option
from arrowprof.core.text import counted


@click.command()
@lake_option
def check(lake: Lake) -> None:
    """Verify every file, and clear what killed commands left.

    The exit status is 1 if the lake is damaged.

    \b
    Example:
      arrowprof check --lake nightly.lake
    """
    checkup = lake.check()
    for problem in checkup.problems:
        click.echo(f"error: {problem}", err=True)
    if checkup.leftovers_cleared:
        click.echo(f"Cleared {counted(checkup.leftovers_cleared, 'leftover file')}.", err=True)
    verdict = f"has {counted(len(checkup.problems), 'problem')}" if checkup.problems else "is sound"
    contents = f"{counted(checkup.files, 'file')}, {counted(checkup.rows, 'row')}"
    click.echo(f"{lake.location} {verdict}: {contents}.", err=True)
    if checkup.problems:
        sys.exit(1)
