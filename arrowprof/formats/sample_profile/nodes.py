"""The rows that both encodings come to."""

from __future__ import annotations

from dataclasses import dataclass, field

from arrowprof.binaries.demangle import demangle
from arrowprof.formats.sample_profile.tables import NAMES, NODES
from arrowprof.lake.write.sink import Sink

DEEPEST_INLINING = 256
LARGEST_LINE_OFFSET = 0xFFFF
BATCH_ITEMS = 2**17

Path = tuple[tuple[int, int, str], ...]
"""Inlined calls, outermost first, each as a line offset, a discriminator and a callee."""


@dataclass(slots=True)
class Node:
    function: str
    path: Path
    total: int
    head: int = 0
    checksum: int = 0
    attributes: int = 0
    items: list[tuple[int, int, str | None, int]] = field(default_factory=list)
    """A line offset, a discriminator, a call target or None, and a count."""


def location_problem(offset: int, discriminator: int, depth: int) -> str | None:
    if offset > LARGEST_LINE_OFFSET or discriminator >= 2**32:
        return f"the location {offset}.{discriminator} is out of range"
    if depth > DEEPEST_INLINING:
        return f"calls are inlined more than {DEEPEST_INLINING} deep"
    return None


class NodeWriter:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._nodes: list[Node] = []
        self._size = 0
        self.names: set[str] = set()

    def add(self, node: Node) -> None:
        """One that is complete."""
        self._nodes.append(node)
        self._size += 1 + len(node.items) + len(node.path)
        if self._size > BATCH_ITEMS:
            self._flush()

    def close(self) -> None:
        self._flush()
        names = sorted(self.names)
        self._sink.write(NAMES, {"name": names, "demangled": [*map(demangle, names)]})

    def _flush(self) -> None:
        nodes, self._nodes, self._size = self._nodes, [], 0
        self.names.update(node.path[-1][2] if node.path else node.function for node in nodes)
        self.names.update(item[2] for node in nodes for item in node.items if item[2] is not None)
        columns: dict[str, list[object]] = {
            "function": [node.function for node in nodes],
            "total_samples": [node.total for node in nodes],
            "head_samples": [node.head for node in nodes],
            "checksum": [node.checksum or None for node in nodes],
            "attributes": [node.attributes for node in nodes],
        }
        for index, name in enumerate(("call_offsets", "call_discriminators", "callees")):
            columns[name] = [[call[index] for call in node.path] for node in nodes]
        for index, name in enumerate(("line_offsets", "discriminators", "targets", "counts")):
            columns[name] = [[item[index] for item in node.items] for node in nodes]
        self._sink.write(NODES, columns)
