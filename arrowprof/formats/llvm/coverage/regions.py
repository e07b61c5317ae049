"""Decoding the functions' regions. After its header, a record is all LEB128 numbers:

    n, n files | n, n expressions of two operands | for each file: n, n regions
    region:  head | what its kind adds | lines since the last | column | more lines | end column

The head is the counter of a code region. If its tag is 0, the other bits give the kind instead.
A record's files are "virtual": the first is the function's own text, and each other is one
expansion of a macro or an #include.
"""

from array import array
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm.coverage.expressions import TAG_MASK, Expressions
from arrowprof.formats.llvm.coverage.sections import COVFUN
from arrowprof.io.gather import (
    Bytes,
    Offsets,
    gather_bytes,
    gather_leb128,
    require,
    run_places,
    run_starts,
    spread,
)


class Kind(IntEnum):
    """CounterMappingRegion::RegionKind, of CoverageMapping.h."""

    CODE = 0
    EXPANSION = 1
    SKIPPED = 2
    GAP = 3
    BRANCH = 4
    MCDC_DECISION = 5
    MCDC_BRANCH = 6


EXPANSION_BIT = 4
KIND_SHIFT = 3
GAP_BIT = 1 << 31
END_OF_LINE = 2**32 - 1
MOST_NESTED_EXPANSIONS = 1024
PLACE_NUMBERS = 4
ADDED_NUMBERS = {Kind.BRANCH: 2, Kind.MCDC_DECISION: 2, Kind.MCDC_BRANCH: 5}

Columns = dict[str, NDArray[np.int64]]


class Decoded(NamedTuple):
    regions: Columns
    """As in llvm_mapping_regions, but that `file` is an index in the function's unit."""
    expressions: Expressions


class _Frame(NamedTuple):
    """Where the parts are, among the numbers."""

    expressions: Offsets
    """Of each function, at their count."""
    files: Offsets
    """Of each virtual file, at the count of its regions."""
    regions: Offsets


def decode_regions(covfun: Bytes, starts: Offsets, sizes: Offsets) -> Decoded:
    numbers, firsts = _numbers(covfun, starts, sizes)
    lengths = np.full(len(numbers), 1 + PLACE_NUMBERS, np.uint8)
    for kind, added in ADDED_NUMBERS.items():
        lengths[numbers == kind << KIND_SHIFT] += added
    frame = _frame(numbers.data, lengths.data, firsts.tolist(), starts)

    file_counts, region_counts = numbers[firsts[:-1]], numbers[frame.files]
    file_functions, file_ids = run_places(file_counts)
    files = np.arange(len(region_counts)).repeat(region_counts)
    functions, heads = file_functions[files], numbers[frame.regions]
    offsets = starts[functions]

    place = frame.regions + lengths[frame.regions] - PLACE_NUMBERS
    lines_since, column_start, more_lines, column_end = (numbers[place + n] for n in range(4))
    lines = np.concatenate([[0], lines_since.cumsum()])
    line_start = lines[1:] - lines[run_starts(region_counts)][files]
    line_end = line_start + more_lines

    has_counter = heads & TAG_MASK != 0
    is_expansion = ~has_counter & (heads & EXPANSION_BIT != 0)
    kinds = np.select([has_counter, is_expansion], [Kind.CODE, Kind.EXPANSION], heads >> KIND_SHIFT)
    is_known = (kinds <= max(Kind)) & (is_expansion | (kinds != Kind.EXPANSION))
    require(is_known, COVFUN, offsets, lambda region: f"no region is of kind {kinds[region]}")
    is_branch = (kinds == Kind.BRANCH) | (kinds == Kind.MCDC_BRANCH)
    kinds[(column_end & GAP_BIT != 0) & (kinds == Kind.CODE)] = Kind.GAP
    column_end &= GAP_BIT - 1
    are_whole_lines = (column_start == 0) & (column_end == 0)
    column_start[are_whole_lines], column_end[are_whole_lines] = 1, END_OF_LINE
    is_forward = (line_end < 2**31) & ((more_lines > 0) | (column_start <= column_end))
    require(is_forward, COVFUN, offsets, lambda _: "a region ends before it starts")

    regions = {
        "function": functions,
        "kind": kinds,
        "file": numbers[spread(firsts[:-1] + 1, file_counts, 1)][files],
        "file_id": file_ids[files],
        "expanded_file_id": np.where(is_expansion, heads >> KIND_SHIFT, 0),
        "line_start": line_start,
        "column_start": column_start,
        "line_end": line_end,
        "column_end": column_end,
        "expression": np.where(is_branch, numbers[frame.regions + 1], heads * has_counter),
        "false_expression": np.where(is_branch, numbers[frame.regions + 2], 0),
    }
    (expansions,) = is_expansion.nonzero()
    targets = regions["expanded_file_id"][expansions]
    is_there = (targets > 0) & (targets < file_counts[functions[expansions]])
    require(is_there, COVFUN, offsets[expansions], lambda _: "a macro expands to no file")
    targets += run_starts(file_counts)[functions[expansions]]
    _count_expansions(regions["expression"], expansions, files, targets, region_counts)
    counts = numbers[frame.expressions]
    operands = numbers[spread(frame.expressions + 1, 2 * counts, 1)].reshape(-1, 2)
    return Decoded(regions, Expressions(counts, operands, starts))


def _numbers(covfun: Bytes, starts: Offsets, sizes: Offsets) -> tuple[Offsets, Offsets]:
    """All the records' numbers, and the index of each record's first, with the end."""
    is_ended = (sizes > 0) & (covfun[starts + sizes - 1] < 0x80)
    require(is_ended, COVFUN, starts, lambda _: "a function's regions are cut short")
    data = np.frombuffer(gather_bytes(covfun, starts, sizes).buffers()[2], np.uint8, sizes.sum())
    edges = np.concatenate([[0], (data < 0x80).nonzero()[0] + 1])
    numbers, ends = gather_leb128(data, edges[:-1])
    if numbers.max() >= 2**32 or ends.max() > len(data):
        raise BadInput(COVFUN, None, "a number has more than 32 bits")
    return numbers.view(np.int64), edges.searchsorted(np.append(run_starts(sizes), len(data)))


def _frame(numbers: memoryview, lengths: memoryview, firsts: list[int], starts: Offsets) -> _Frame:
    """`lengths` has, for each number, that of the region whose head it would be."""
    expressions, files, regions = array("q"), array("q"), array("q")
    for function, at in enumerate(firsts[:-1]):
        try:
            file_count = numbers[at]
            expressions.append(at := at + 1 + file_count)
            at += 1 + 2 * numbers[at]
            for _ in range(file_count):
                files.append(at)
                at += 1
                for _ in range(numbers[at - 1]):
                    regions.append(at)
                    at += lengths[at]
        except IndexError:
            at = -1
        if at != firsts[function + 1]:
            raise BadInput(COVFUN, starts[function], "a function's regions do not fill its size")
    return _Frame(*(np.frombuffer(part, np.int64) for part in (expressions, files, regions)))


def _count_expansions(
    expressions: Offsets, expansions: Offsets, files: Offsets, targets: Offsets, sizes: Offsets
) -> None:
    """An expansion runs as often as the first region of its file, which may be an expansion."""
    if np.bincount(targets).max(initial=0) > 1 or not sizes[targets].all():
        raise BadInput(COVFUN, None, "a macro's regions are missing, or are also another's")
    parents = np.full(len(sizes), -1)
    parents[targets] = files[expansions]
    first_regions, unsettled = run_starts(sizes)[targets], targets
    for _ in range(MOST_NESTED_EXPANSIONS):
        if not len(unsettled):
            return
        expressions[expansions] = expressions[first_regions]
        ancestors = parents[unsettled]
        unsettled = ancestors[ancestors >= 0]
    raise BadInput(COVFUN, None, f"macros are nested over {MOST_NESTED_EXPANSIONS:,} deep")
