from pathlib import Path
from typing import Any

import click

from arrowprof.api import Lake
from arrowprof.cli.options import file_option, lake_option, select_option
from arrowprof.formats.base import Export, FolderExport
from arrowprof.registry import EXPORTS


def _command(export: Export | FolderExport) -> click.Command:
    target: dict[str, Any] = {"help": "The file to write."}
    if isinstance(export, FolderExport):
        target = {
            "help": "The folder to write.",
            "type": click.Path(file_okay=False, path_type=Path),
        }

    @click.command(export.name, help=export.run.__doc__, params=list(export.options))
    @file_option(required=True, **target)
    @select_option
    @lake_option
    def command(output: Path, select: tuple[str, ...], lake: Lake, **options: Any) -> None:
        lake.export(export.name, output, select=select, **options)

    return command


@click.group(commands=[_command(export) for export in EXPORTS.values()], subcommand_metavar="KIND")
def export() -> None:
    """Write a file for a compiler, a viewer or another engine.

    \b
    Example:
      arrowprof export profdata -o merged.profdata --select branch=main
    """
