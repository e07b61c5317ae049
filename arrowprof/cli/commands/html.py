from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.figures import order_options
from arrowprof.cli.files import or_files
from arrowprof.cli.options import file_option, lake_option, select_option


@or_files()
@click.command()
@file_option(default="profiles.html", show_default=True, help="The page to write.")
@click.option("--base", metavar="KEY=VALUE", multiple=True, help="Add a diff, from these runs.")
@click.option("--head", metavar="KEY=VALUE", multiple=True, help="The runs to compare with them.")
@click.option(
    "--along", metavar="KEY", help="Draw trends along this label. Default: commit, date or version."
)
@order_options
@select_option
@lake_option
def html(output: Path, lake: Lake, **options: Any) -> None:
    """Write one page of tables and charts, which needs no network.

    It states its findings, and shows top symbols, a flame graph, a timeline, memory, a roofline,
    stall reasons, trends and the health of the sources, as far as the lake has them. Given paths
    of profiles, it reads those and needs no lake.

    \b
    Example:
      arrowprof html perf.data
      arrowprof html -o main.html --select branch=main
      arrowprof html -o review.html --base branch=main --head branch=fusion
    """
    lake.html(output, **options)
    click.echo(f"Wrote {output}. Open it in a browser.", err=True)
