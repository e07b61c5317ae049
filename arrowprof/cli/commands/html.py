from pathlib import Path

import click

from arrowprof.api import Lake
from arrowprof.cli.options import lake_option, select_option


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    required=True,
    help="The page to write.",
)
@select_option
@lake_option
def html(output: Path, select: tuple[str, ...], lake: Lake) -> None:
    """Write one page of tables and charts, which needs no network.

    It shows the sources and their health, top symbols, a dispatch timeline, memory over time,
    stall reasons and a flame graph, as far as the lake has them.

    \b
    Example:
      arrowprof html -o profiles.html --select branch=main
    """
    lake.html(output, select=select)
