"""The profiles in the binary encodings, which are all ULEB128 numbers:

    function:  head | node
    node:      name | total | n | n x line | m | m x (offset | discriminator | node)
    line:      offset | discriminator | count | n | n x (name | count)

A name is an index into the table of names or, for a function, into that of calling contexts.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.formats.sample_profile import nodes as tree
from arrowprof.formats.sample_profile.nodes import Locations, Numbers
from arrowprof.io import leb128
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Offsets, gather_leb128, spread

BATCH_BYTES = 2**19

Path = tuple[tuple[int, int, int], ...]
"""A function and the calls inlined into it, each as an offset, a discriminator and a name."""
Metadata = dict[Path, tuple[int, int]]
"""The checksum and the attributes of each node."""


class Names(NamedTuple):
    plain: pa.Array
    functions: pa.Array


class _Frame(NamedTuple):
    """Where the parts of whole functions are, among the numbers."""

    end: int
    nodes: Offsets
    depths: Offsets
    lines: Offsets


class _Batch(NamedTuple):
    numbers: Numbers
    places: Offsets
    """The byte at which each starts."""
    frame: _Frame


def read_nodes(cursor: Cursor, names: Names, metadata: Metadata, writer: tree.NodeWriter) -> None:
    for batch in _batches(cursor):
        writer.add(*_columns(batch, cursor, names, metadata))


def _batches(cursor: Cursor) -> Iterator[_Batch]:
    size = BATCH_BYTES
    while cursor.remaining:
        data = np.frombuffer(cursor.data, np.uint8, min(size, cursor.remaining), cursor.position)
        edges = np.append(0, (data < 0x80).nonzero()[0] + 1)
        places = cursor.position + edges
        # Of 64 bits, only one is left for the last byte that a number may have.
        fits = np.diff(edges) < leb128.LONGEST_BYTES + (data[edges[1:] - 1] <= 1)
        _require(cursor, fits, places, "a number does not fit in 64 bits")
        numbers, _ = gather_leb128(data, edges[:-1])
        if (frame := _frame(numbers.data)).end:
            yield _Batch(numbers, places, frame)
            cursor.position, size = int(places[frame.end]), BATCH_BYTES
        elif size >= cursor.remaining:
            cursor.fail("a function does not end")
        else:
            size *= 2


def _frame(numbers: memoryview) -> _Frame:
    nodes, depths, lines = array("q"), array("q"), array("q")
    at = end = whole_nodes = whole_lines = 0
    with suppress(IndexError):
        while True:
            unread = [1]
            """For each node that is open, how many of its inlined calls are yet to come."""
            while unread:
                if not unread[-1]:
                    unread.pop()
                    continue
                unread[-1] -= 1
                depths.append(depth := len(unread) - 1)
                nodes.append(at := at + (2 if depth else 1))
                at += 3
                for _ in range(numbers[at - 1]):
                    targets = numbers[at + 3]
                    lines.append(at)
                    at += 4 + 2 * targets
                unread.append(numbers[at])
                at += 1
            end, whole_nodes, whole_lines = at, len(nodes), len(lines)
    parts = nodes[:whole_nodes], depths[:whole_nodes], lines[:whole_lines]
    return _Frame(end, *(np.frombuffer(part, np.int64) for part in parts))


def _columns(
    batch: _Batch, cursor: Cursor, names: Names, metadata: Metadata
) -> tuple[tree.Nodes, tree.Lines, tree.Targets]:
    numbers, places, (_, nodes, depths, lines) = batch

    def check(is_right: NDArray[np.bool_], at: Offsets, cause: str) -> None:
        _require(cursor, is_right, places[at], cause)

    def named(at: Offsets, table: pa.Array) -> pa.Array:
        check(numbers[at] < len(table), at, f"it refers to a name beyond the {len(table):,} listed")
        return table.take(numbers[at])

    is_call = depths > 0
    check(depths <= tree.DEEPEST_INLINING, nodes, tree.TOO_DEEP)
    sites = Locations(*(np.where(is_call, numbers[nodes - back], 0) for back in (2, 1)))
    locations = Locations(numbers[lines], numbers[lines + 1])
    check(sites.are_in_range, nodes, tree.OUT_OF_RANGE)
    check(locations.are_in_range, lines, tree.OUT_OF_RANGE)
    functions, callees = named(nodes[~is_call], names.functions), named(nodes[is_call], names.plain)
    target_counts = numbers[lines + 3].astype(np.int64)
    targets = spread(lines + 4, target_counts, 2)
    return (
        tree.Nodes(
            depths,
            pa.concat_arrays([functions, callees]).take(is_call.argsort(kind="stable").argsort()),
            sites,
            numbers[nodes + 1],
            np.where(is_call, 0, numbers[nodes - 1]),
            *_described(metadata, depths, sites, numbers[nodes]),
        ),
        tree.Lines(nodes.searchsorted(lines) - 1, locations, numbers[lines + 2]),
        tree.Targets(
            lines.searchsorted(targets) - 1, named(targets, names.plain), numbers[targets + 1]
        ),
    )


def _described(
    metadata: Metadata, depths: Offsets, sites: Locations, names: Numbers
) -> tuple[Numbers, Numbers]:
    """The checksums and the attributes."""
    found = [(0, 0)] * len(depths)
    if metadata:
        path: Path = ()
        calls = zip(*(column.tolist() for column in (*sites, names)), strict=True)
        for node, (depth, call) in enumerate(zip(depths.tolist(), calls, strict=True)):
            found[node] = metadata.get(path := (*path[:depth], call), (0, 0))
    checksums, attributes = np.array(found, np.uint64).T
    return checksums, attributes


def _require(cursor: Cursor, is_right: NDArray[np.bool_], places: Offsets, cause: str) -> None:
    if not is_right.all():
        cursor.position = int(places[is_right.argmin()])
        cursor.fail(cause)
