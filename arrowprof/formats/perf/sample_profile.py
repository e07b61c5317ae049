"""LLVM's sample profile: a tree per function, with a child for each call inlined into it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from arrowprof.lake.definitions import SQL_FOLDER


class Location(NamedTuple):
    line_offset: int
    """From the function's first line, modulo 65536."""
    discriminator: int = 0

    def __str__(self) -> str:
        return f"{self.line_offset}.{self.discriminator}".removesuffix(".0")


@dataclass(slots=True)
class Line:
    count: int = 0
    targets: dict[str, int] = field(default_factory=dict)

    def sorted_targets(self) -> list[tuple[str, int]]:
        return sorted(self.targets.items(), key=lambda it: (-it[1], it[0]))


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
    is_flow_sensitive: bool = False

    def add_rows(self, rows: Iterable[tuple[Any, ...]]) -> None:
        """Hang on the tree the rows of `_perf_fold`, each with its function's head count."""
        for function, path, total, items, head in rows:
            node = _child(self.functions, function)
            for offset, discriminator, callee in path:
                node = _child(node.inlined, (Location(offset, discriminator), callee))
            node.total += total
            node.head += 0 if path else head
            for offset, discriminator, target, count in items:
                line = node.lines.setdefault(Location(offset, discriminator), Line())
                if target is None:
                    line.count += count
                else:
                    line.targets[target] = line.targets.get(target, 0) + count

    def sorted_functions(self) -> list[tuple[str, Node]]:
        return sorted(self.functions.items(), key=lambda it: (-it[1].total, it[0]))


def _child(children: dict[Any, Node], key: object) -> Node:
    return children.get(key) or children.setdefault(key, Node())


class Frame(NamedTuple):
    function: str
    line: int
    start_line: int | None = None
    """Where the function is declared. Without it, `line` is the offset from there."""
    discriminator: int = 0


def fold_counts(
    counts: Mapping[tuple[Any, ...], int] | Iterable[tuple[Sequence[Any], int]],
    discriminators: Literal["decoded", "raw"] = "decoded",
) -> SampleProfile:
    """Fold counts by inline stack into a profile, with the query that the exports use.

    A stack is `Frame`s or like tuples, leaf first. Each count stands for one byte of code: totals
    add them up, and a line has the largest.
    """
    import pyarrow as pa

    from arrowprof.lake.catalog import new_database

    def row(stack: Sequence[Any], count: int) -> dict[str, Any]:
        frames = [Frame(*it) for it in stack]
        return {
            "functions": [it.function for it in frames],
            "start_lines": [1 if it.start_line is None else it.start_line for it in frames],
            "lines": [it.line + (it.start_line is None) for it in frames],
            "discriminators": [it.discriminator for it in frames],
            "count": count,
        }

    profile = SampleProfile()
    if rows := [row(*it) for it in (counts.items() if isinstance(counts, Mapping) else counts)]:
        with new_database() as database:
            database.execute((SQL_FOLDER / "perf" / "fold.sql").read_text("utf-8"))
            database.register("given", pa.Table.from_pylist(rows))
            query = """
                WITH counts AS (
                    SELECT *, functions[-1] AS function, 0 AS part, NULL::VARCHAR AS target,
                           count AS total, 0 AS rank, $1 AS mode
                    FROM given)
                SELECT *, 0 FROM _perf_fold('counts', 'sum')"""
            profile.add_rows(database.execute(query, [discriminators]).fetchall())
    return profile
