"""The tree of an expression, in either dialect. Parentheses leave no node."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, TypeAlias

DEEPEST_NESTING = 200
"""Levels in a tree, with nested metrics substituted. Each operator of a chain is a level."""
MOST_NODES = 20_000

Operator: TypeAlias = Literal["+", "-", "*", "/"]


class Dialect(StrEnum):
    SDK = "sdk"
    """rocprofv3: vectors of hardware instances."""
    LEGACY = "legacy"
    """rocprof v1: scalars. `+` and `-` group right, and any zero divisor makes the result 0."""
    TOTALS = "totals"
    """The built-in metrics: a counter is the sum over its instances, and x / 0 has no value."""


class Dimension(StrEnum):
    NONE = "DIMENSION_NONE"
    XCC = "DIMENSION_XCC"
    AID = "DIMENSION_AID"
    SHADER_ENGINE = "DIMENSION_SHADER_ENGINE"
    AGENT = "DIMENSION_AGENT"
    SHADER_ARRAY = "DIMENSION_SHADER_ARRAY"
    WGP = "DIMENSION_WGP"
    INSTANCE = "DIMENSION_INSTANCE"
    PMC_CHANNEL = "DIMENSION_PMC_CHANNEL"
    CU = "DIMENSION_CU"


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Name:
    """A counter, a metric, a constant or, in the legacy dialect, one channel: X[3]."""

    name: str


@dataclass(frozen=True)
class Binary:
    operator: Operator
    left: Node
    right: Node


@dataclass(frozen=True)
class Reduce:
    operand: Node
    function: str
    """As written. The vendor's parser takes any name here, so it is checked on evaluation."""
    dimensions: tuple[Dimension, ...] = ()


@dataclass(frozen=True)
class Pick:
    dimension: Dimension
    indices: tuple[int | tuple[int, int], ...]
    """A pair is a range."""


@dataclass(frozen=True)
class Select:
    operand: Node
    picks: tuple[Pick, ...]


@dataclass(frozen=True)
class Accumulate:
    counter: str
    resolution: str


@dataclass(frozen=True)
class Fold:
    """The legacy `sum(X,n)`, `avr`, `min` or `max`, over X[0] to X[n-1]."""

    function: str
    counter: str
    count: int


Node: TypeAlias = Number | Name | Binary | Reduce | Select | Accumulate | Fold


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Binary():
            return node.left, node.right
        case Reduce() | Select():
            return (node.operand,)
    return ()


def walk(root: Node) -> Iterator[tuple[Node, int]]:
    """Each node with its depth, from the left. It does not recurse, so any tree is safe."""
    waiting = [(root, 1)]
    while waiting:
        node, depth = waiting.pop()
        yield node, depth
        waiting += ((child, depth + 1) for child in reversed(children(node)))


def names(root: Node) -> list[str]:
    return list(dict.fromkeys(node.name for node, _ in walk(root) if isinstance(node, Name)))
