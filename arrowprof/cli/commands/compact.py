import click

from arrowprof.api import Lake
from arrowprof.cli.options import lake_option
from arrowprof.core.text import counted
from arrowprof.lake.store.manifest import RETENTION_HOURS


@click.command()
@click.option(
    "--keep-hours",
    type=click.FloatRange(0),
    metavar="HOURS",
    default=RETENTION_HOURS,
    show_default=True,
    help="Keep files that left the lake this long, for open shells. 0 frees all space now.",
)
@lake_option
def compact(keep_hours: float, lake: Lake) -> None:
    """Merge the small files that many ingests leave.

    \b
    Example:
      arrowprof compact --keep-hours 0
    """
    before, after = lake.compact(keep_hours=keep_hours)
    click.echo(f"{lake.location} had {counted(before, 'file')} and has {after:,}.", err=True)
