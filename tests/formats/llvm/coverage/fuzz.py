"""The parser of coverage mappings, on a file that holds its three sections."""

from arrowprof.formats.llvm.coverage.mapping import Mapping
from tests.formats.llvm.coverage.writer import (
    BRANCH,
    GAP,
    SKIPPED,
    Function,
    Region,
    Sections,
    counter,
    difference,
    expansion,
    sections,
    total,
)

SEPARATOR = b"<section>"
OWN_TEXT = [
    Region([counter(0)], 1, 12, 9, 2),
    Region([BRANCH, counter(1), difference(0)], 2, 7, 2, 12),
    Region([total(1)], 2, 13, 3, 3 | GAP),
    Region([expansion(1)], 3, 3, 3, 8),
    Region([SKIPPED], 5, 0, 6, 0),
]
FUNCTIONS = [
    Function("unused", [(2, [Region([0], 1, 1, 3, 2)])], func_hash=0),
    Function(
        "main",
        [(1, OWN_TEXT), (2, [Region([difference(0)], 7, 18, 7, 40)])],
        [(counter(0), counter(1)), (difference(0), counter(2))],
    ),
]
SECTIONS = sections(["/src", "main.c", "/include/checks.h"], FUNCTIONS)


def mapping(file):
    contents = zip(SECTIONS, file.read_bytes().split(SEPARATOR), strict=False)
    return [Mapping(Sections(dict(contents))).tables()]


def seeds():
    return [SEPARATOR.join(SECTIONS.values())]
