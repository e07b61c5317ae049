"""Names and lines for addresses: ELF, DWARF, and finding the files that hold them."""

from pathlib import Path

import click

BINARY_OPTION = click.Option(
    ["--binary"],
    type=click.Path(exists=True, path_type=Path),
    metavar="ELF",
    multiple=True,
    help="A binary, a debug file or a folder of them, for perf recordings. "
    "Without a PATH, it is for those already in the lake.",
)
