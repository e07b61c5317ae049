"""Names and lines for addresses, and finding the files that hold them.

attach       gives recordings their names, in one commit
matching     chooses a `SymbolSource` for each mapped file
sources      that interface, and what a recording knows of a file
given        the files of --binary
finder       ELF files and their debug files; supplements: .dwo, .dwp and dwz files
builds       ELF as a source, from elf, plt and dwarf/
kernel, jit  kallsyms, perf maps and jit dumps as sources
symbols      aliases, extents and namesakes, as perf treats them
"""

from pathlib import Path

import click

BINARY_OPTION = click.Option(
    ["--binary"],
    type=click.Path(exists=True, path_type=Path),
    metavar="ELF",
    multiple=True,
    help="Names for perf recordings: a binary, debug file, kallsyms, perf map or jit dump, or a "
    "folder or archive of them. Also the binary of LLVM coverage profiles. Without a PATH, it is "
    "for those already in the lake.",
)
DEBUGINFOD_OPTION = click.Option(
    ["--debuginfod"],
    metavar="URL",
    multiple=True,
    help="A debuginfod server to ask for the binaries and debug files that are not at hand. "
    "It learns their build ids.",
)
OPTIONS = (BINARY_OPTION, DEBUGINFOD_OPTION)
