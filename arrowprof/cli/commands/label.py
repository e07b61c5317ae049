from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.options import lake_option, select_option, source_option
from arrowprof.core.text import counted


@click.command()
@click.argument("labels", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--add", is_flag=True, help="Keep the other values of these keys.")
@click.option("--remove", metavar="KEY[=VALUE]", multiple=True, help="Take this label off.")
@click.option(
    "--path",
    "paths",
    metavar="PATH",
    multiple=True,
    help="Keep to what came from this file, folder, archive or glob.",
)
@source_option
@select_option
@click.option("--all", "everything", is_flag=True, help="Change every source.")
@lake_option
def label(lake: Lake, labels: tuple[str, ...], everything: bool, **options: Any) -> None:
    """Set or remove labels on sources and failed inputs.

    \b
    Example:
      arrowprof label release=1.4 --select commit=4f2a9c1
    """
    if not (labels or options["remove"]):
        raise click.UsageError("Give a KEY=VALUE to set, or --remove.")
    if not (everything or options["paths"] or options["select"] or options["source_ids"]):
        raise click.UsageError("Say which sources: --path, --source, --select or --all.")
    sources, failures = lake.label(labels, **options)
    also = f" and {counted(failures, 'failed input')}" if failures else ""
    click.echo(f"Labelled {counted(sources, 'source')}{also}.", err=True)
