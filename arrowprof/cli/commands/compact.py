import click

from arrowprof.api import Lake
from arrowprof.cli.options import keep_hours_option, lake_option
from arrowprof.core.text import counted


@click.command()
@keep_hours_option
@lake_option
def compact(keep_hours: float, lake: Lake) -> None:
    """Merge the small files that many ingests leave.

    \b
    Example:
      arrowprof compact --keep-hours 0
    """
    before, after = lake.compact(keep_hours=keep_hours)
    click.echo(f"{lake.location} had {counted(before, 'file')} and has {after:,}.", err=True)
