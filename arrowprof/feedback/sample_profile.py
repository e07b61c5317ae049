"""LLVM's sample profile: a tree per function, with a child for each call inlined into it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from arrowprof.core.errors import QueryError

T = TypeVar("T", "Line", "Node")

# ContextAttributeMask. The counts of a duplicated call are in its callee's own profile too.
CONTEXT_SHOULD_BE_INLINED, CONTEXT_DUPLICATED_INTO_BASE = 2, 4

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
    checksum: int = 0
    attributes: int = 0

    def walk(self, name: str) -> Iterator[tuple[int, Location | None, str, Node]]:
        """This node and those below, each before its children, with depth, call site and name."""
        pending: list[tuple[int, Location | None, str, Node]] = [(0, None, name, self)]
        while pending:
            yield (item := pending.pop())
            depth, _, _, node = item
            calls = sorted(node.inlined, reverse=True)
            pending += ((depth + 1, *call, node.inlined[call]) for call in calls)


class Kind(NamedTuple):
    """models.feedback.PROFILE_KIND explains the fields."""

    is_probe_based: bool = False
    is_context_sensitive: bool = False
    has_md5_names: bool = False
    is_flow_sensitive: bool | None = None
    is_partial: bool = False
    is_preinlined: bool = False
    has_unique_names: bool = False


@dataclass
class SampleProfile:
    functions: dict[str, Node] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    """Of the functions, of those inlined into them, and of call targets."""
    kind: Kind = field(default_factory=Kind)
    listed_symbols: list[str] = field(default_factory=list)

    def add_rows(self, rows: Iterable[tuple[Any, ...]]) -> None:
        """Hang on the tree the rows of `_fdo_fold`, with head counts, checksums and attributes."""
        for function, path, total, items, head, checksums, attributes in rows:
            if len(checksums) > 1:
                raise QueryError(
                    f"the inputs are of different builds of {path[-1][2] if path else function}, "
                    "whose probes do not correspond. Keep to one with --select."
                )
            node = _entry(self.functions, function, Node)
            for offset, discriminator, callee in path:
                node = _entry(node.inlined, ((offset, discriminator), callee), Node)
            self.names.add(path[-1][2] if path else function)
            node.checksum, node.attributes = max(checksums, default=0), attributes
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

    def histogram(self) -> list[tuple[int, int]]:
        """Each count of a line and how many lines have it, the largest first."""
        counts: Counter[int] = Counter()
        pending = [*self.functions.values()]
        while pending:
            node = pending.pop()
            counts.update(line.count for line in node.lines.values())
            calls = node.inlined.values()
            pending += (own for own in calls if not own.attributes & CONTEXT_DUPLICATED_INTO_BASE)
        return sorted(counts.items(), reverse=True)


def _entry(entries: dict[Any, T], key: object, kind: type[T]) -> T:
    return entries.get(key) or entries.setdefault(key, kind())
