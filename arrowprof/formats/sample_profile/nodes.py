"""The columns that both encodings come to, and the rows that are made of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.binaries.demangle import demangle
from arrowprof.formats.sample_profile.tables import NAMES, NODES
from arrowprof.io.gather import Offsets, run_places
from arrowprof.lake.write.sink import Sink

DEEPEST_INLINING = 256
TOO_DEEP = f"calls are inlined more than {DEEPEST_INLINING} deep"
OUT_OF_RANGE = "a line offset or a discriminator is out of range"
BATCH_ITEMS = 2**17

Numbers = NDArray[np.uint64]


class Locations(NamedTuple):
    offsets: Numbers
    discriminators: Numbers

    @property
    def are_in_range(self) -> NDArray[np.bool_]:
        return (self.offsets < 2**16) & (self.discriminators < 2**32)


class Nodes(NamedTuple):
    """Whole functions, each followed by the calls that are inlined into it, depth first."""

    depths: Offsets
    names: pa.Array
    call_sites: Locations
    totals: Numbers
    heads: Numbers
    checksums: Numbers
    attributes: Numbers


class Lines(NamedTuple):
    nodes: Offsets
    locations: Locations
    counts: Numbers


class Targets(NamedTuple):
    lines: Offsets
    names: pa.Array
    counts: Numbers


class Outline:
    """Finds ancestors: a node's is the last node of that depth, up to the node itself."""

    def __init__(self, depths: Offsets) -> None:
        self._by_depth = depths.argsort(kind="stable")
        self._keys = depths[self._by_depth] << 32 | self._by_depth

    def ancestors(self, nodes: Offsets, depths: Offsets | int) -> Offsets:
        return self._by_depth[self._keys.searchsorted(depths << 32 | nodes, "right") - 1]


class NodeWriter:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.names: set[str] = set()

    def add(self, nodes: Nodes, lines: Lines, targets: Targets) -> None:
        self.names.update(pa.concat_arrays([nodes.names, targets.names]).unique().to_pylist())
        items, outline = _items(len(nodes.depths), lines, targets), Outline(nodes.depths)
        # Each row spells out its whole path, so rows may be much larger than the file.
        (edges,) = np.diff((1 + nodes.depths).cumsum() // BATCH_ITEMS).nonzero()
        for batch in np.split(np.arange(len(nodes.depths)), edges + 1):
            depths, checksums = nodes.depths[batch], nodes.checksums[batch]
            callers, levels = run_places(depths)
            calls = outline.ancestors(batch[callers], levels + 1)
            rows = {
                "function": nodes.names.take(outline.ancestors(batch, 0)),
                "call_offsets": _lists(depths, _u32(nodes.call_sites.offsets[calls])),
                "call_discriminators": _lists(depths, _u32(nodes.call_sites.discriminators[calls])),
                "callees": _lists(depths, nodes.names.take(calls)),
                "total_samples": nodes.totals[batch],
                "head_samples": nodes.heads[batch],
                "checksum": pa.array(checksums, mask=checksums == 0),
                "attributes": _u32(nodes.attributes[batch]),
                **{name: lists.take(batch) for name, lists in items.items()},
            }
            self._sink.write(NODES, rows)

    def close(self) -> None:
        names = sorted(self.names)
        self._sink.write(NAMES, {"name": names, "demangled": [*map(demangle, names)]})


def _items(node_count: int, lines: Lines, targets: Targets) -> dict[str, pa.ListArray]:
    """For each node: its lines, each followed by its call targets."""
    of_line = np.concatenate([np.arange(len(lines.nodes)), targets.lines])
    order = np.lexsort((of_line, lines.nodes[of_line]))
    of_line = of_line[order]
    names = pa.concat_arrays([pa.nulls(len(lines.nodes), pa.string()), targets.names])
    sizes = np.bincount(lines.nodes[of_line], minlength=node_count)
    return {
        "line_offsets": _lists(sizes, _u32(lines.locations.offsets[of_line])),
        "discriminators": _lists(sizes, _u32(lines.locations.discriminators[of_line])),
        "targets": _lists(sizes, names.take(order)),
        "counts": _lists(sizes, pa.array(np.concatenate([lines.counts, targets.counts])[order])),
    }


def _lists(sizes: Offsets, values: pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.append(0, sizes.cumsum()), values)


def _u32(numbers: Numbers) -> pa.Array:
    return pa.array(numbers.astype(np.uint32))
