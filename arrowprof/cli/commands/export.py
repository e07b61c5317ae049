from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.options import lake_option, required_output_option, select_option
from arrowprof.formats.base import Export
from arrowprof.registry import EXPORTS


def _command(export: Export) -> click.Command:
    @click.command(export.name, help=export.run.__doc__, params=list(export.options))
    @required_output_option(help="The file to write.")
    @select_option
    @lake_option
    def command(output: Path, select: tuple[str, ...], lake: Lake, **options: Any) -> None:
        lake.export(export.name, output, select=select, **options)

    return command


@click.group(commands=[_command(export) for export in EXPORTS.values()], subcommand_metavar="KIND")
def export() -> None:
    """Write a file for a compiler or a viewer.

    \b
    Example:
      arrowprof export profdata -o merged.profdata --select branch=main
    """
