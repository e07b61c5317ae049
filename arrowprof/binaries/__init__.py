"""Names and lines for addresses, and finding the files that hold them.

`attach` gives recordings their names. For each of `hit_files`, `matching` chooses one of `sources`:

    builds       ELF files, read by elf, plt and dwarf/, and found by finder and supplements
    kernel       a kallsyms, as one of lists
    jit          perf maps and jit dumps

Files come from `given`, from this `host` or from `debuginfod`, and `findings` tells of those that
were of no use. `symbols` has perf's rules for aliases and labels.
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
