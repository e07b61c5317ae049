"""LLVM's sample profile: a tree per function, with a child for each call inlined into it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T", "Line", "Node")

Location = tuple[int, int]
"""The line's offset from its function's first, modulo 65536, and a discriminator."""


@dataclass(slots=True)
class Line:
    count: int = 0
    targets: dict[str, int] = field(default_factory=dict)

    def sorted_targets(self) -> list[tuple[str, int]]:
        return sorted(self.targets.items(), key=lambda item: (-item[1], item[0]))


@dataclass(slots=True)
class Node:
    total: int = 0
    head: int = 0
    """How often the function was entered; 0 in an inlined call."""
    lines: dict[Location, Line] = field(default_factory=dict)
    inlined: dict[tuple[Location, str], Node] = field(default_factory=dict)


@dataclass
class SampleProfile:
    functions: dict[str, Node] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    """Of the functions, of those inlined into them, and of call targets."""
    is_flow_sensitive: bool = False

    def add_rows(self, rows: Iterable[tuple[Any, ...]]) -> None:
        """Hang on the tree the rows of `_perf_fold`, each with its function's head count."""
        for function, path, total, items, head in rows:
            node = _entry(self.functions, function, Node)
            for offset, discriminator, callee in path:
                node = _entry(node.inlined, ((offset, discriminator), callee), Node)
            self.names.add(path[-1][2] if path else function)
            node.total += total
            node.head += 0 if path else head
            for offset, discriminator, target, count in items:
                line = _entry(node.lines, (offset, discriminator), Line)
                if target is None:
                    line.count += count
                else:
                    self.names.add(target)
                    line.targets[target] = line.targets.get(target, 0) + count

    def sorted_functions(self) -> list[tuple[str, Node]]:
        return sorted(self.functions.items(), key=lambda item: (-item[1].total, item[0]))


def _entry(entries: dict[Any, T], key: object, kind: type[T]) -> T:
    return entries.get(key) or entries.setdefault(key, kind())
