from pathlib import Path

import click

from arrowprof.api import Lake
from arrowprof.cli.files import or_files
from arrowprof.cli.options import file_option, lake_option, select_option


@or_files()
@click.command()
@file_option(default="profiles.html", show_default=True, help="The page to write.")
@click.option("--base", metavar="KEY=VALUE", multiple=True, help="Add a diff, from these runs.")
@click.option("--head", metavar="KEY=VALUE", multiple=True, help="The runs to compare with them.")
@select_option
@lake_option
def html(
    output: Path, base: tuple[str, ...], head: tuple[str, ...], select: tuple[str, ...], lake: Lake
) -> None:
    """Write one page of tables and charts, which needs no network.

    It shows the sources and their health, top symbols, a dispatch timeline, memory over time,
    stall reasons and a flame graph, as far as the lake has them. Given paths of profiles, it reads
    those and needs no lake.

    \b
    Example:
      arrowprof html perf.data
      arrowprof html -o main.html --select branch=main
      arrowprof html -o review.html --base branch=main --head branch=fusion
    """
    lake.html(output, base=base, head=head, select=select)
    click.echo(f"Wrote {output}. Open it in a browser.", err=True)
