"""Arithmetic, reduce and select on Polars expressions, by the shapes of their operands.

A frame has a row per dispatch. A scalar is a float column, and a vector a list column whose
coordinates are known here, when compiling. A total is a float column too, but stands for a vector
of which only the sum was kept: the rules for it refuse whatever a sum does not determine.
"""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

import polars as pl

from arrowprof.analysis.metrics.printing import spell
from arrowprof.analysis.metrics.syntax import REDUCTIONS
from arrowprof.analysis.metrics.tree import (
    DEEPEST_NESTING,
    MOST_NODES,
    Binary,
    Dimension,
    Name,
    Node,
    Operator,
    Reduce,
    Select,
)
from arrowprof.core.errors import did_you_mean

HIGHEST_INDEX = 63
POSITION = "position"
"""The one dimension of a vector whose file gives no coordinates."""

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_KEEP_INSTANCES = "Collect with `rocprofv3 --output-format json` or `rocpd`, which keep instances"
_LONGEST_QUOTE = 120


class Fault(Enum):
    MISSING = auto()
    """An input was not recorded, or is not known."""
    UNSOUND = auto()
    """The inputs are there, in a form that does not determine the result."""
    INVALID = auto()
    """The formula is wrong."""


class Refusal(Exception):
    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault


@dataclass(frozen=True)
class Scalar:
    pass


@dataclass(frozen=True)
class Total:
    xccs: int | None = None
    """The number of instances, if there is known to be one per XCC."""


@dataclass(frozen=True)
class Vector:
    dimensions: tuple[str, ...]
    coordinates: tuple[tuple[int, ...], ...]
    block: str | None = None
    """Without coordinates, only the instances of one block are known to line up."""
    has_several_picks: bool = False


Shape = Scalar | Total | Vector
SCALAR = Scalar()


class Trail(NamedTuple):
    """What an operand has gathered from those it was made of."""

    nodes: int = 1
    depth: int = 1
    approximate: bool = False
    notes: frozenset[str] = frozenset()
    divisors: tuple[pl.Expr, ...] = ()
    """The divisors of a legacy formula: a zero in any makes the whole metric 0."""


@dataclass(frozen=True, eq=False)
class Operand:
    values: pl.Expr
    shape: Shape
    tree: Node
    """What is evaluated, in recorded counters and constants."""
    trail: Trail = field(default_factory=Trail)
    stored_sum: pl.Expr | None = None
    """A vector's sum, if that can be had without reading its instances."""

    @property
    def total(self) -> pl.Expr:
        if self.stored_sum is not None:
            return self.stored_sum
        return self.values.list.sum() if isinstance(self.shape, Vector) else self.values

    def noting(self, note: str) -> Operand:
        return replace(self, trail=self.trail._replace(notes=self.trail.notes | {note}))

    def approximated(self, note: str) -> Operand:
        return replace(self, trail=self.trail._replace(approximate=True)).noting(note)


def combine(symbol: Operator, left: Operand, right: Operand) -> Operand:
    node = Binary(symbol, left.tree, right.tree)
    trail = _joined(left, right)
    shape = _combined_shape(node, left.shape, right.shape)
    first, second = (
        side.total if isinstance(shape, Total) else side.values for side in (left, right)
    )
    if symbol == "/":  # x / 0 is 0, as is x / infinity.
        is_list = isinstance(right.shape, Vector)
        second = second.list.eval(_never_zero(pl.element())) if is_list else _never_zero(second)
    return Operand(_ARITHMETIC[symbol](first, second), shape, node, trail)


def reduce(node: Reduce, operand: Operand, may_approximate: bool) -> Operand:
    node, shape, trail = replace(node, operand=operand.tree), operand.shape, _joined(operand)
    if node.function not in REDUCTIONS:
        hint = did_you_mean(node.function, REDUCTIONS)
        cause = f"reduce takes {', '.join(REDUCTIONS)}, and not {node.function}.{hint}"
        raise Refusal(Fault.INVALID, cause)
    match shape:
        case Scalar():
            return Operand(operand.values, SCALAR, node, trail)
        case Total() if node.function == "sum":
            return Operand(operand.values, Total() if node.dimensions else SCALAR, node, trail)
        case Total(xccs) if xccs and (not node.dimensions or Dimension.XCC in node.dimensions):
            if not may_approximate:
                remedy = f", or pass --approximate for the mean over the {xccs} XCCs"
                raise _needs_instances(node, operand, remedy)
            mean = Binary("/", Reduce(operand.tree, "sum"), Name("num_xcc"))
            result = Operand(operand.values / xccs, SCALAR, mean, trail)
            note = f"{_quote(node)} is approximated by the mean over {xccs} XCCs"
            return result.approximated(note)
        case Total():
            raise _needs_instances(node, operand)
    _require_elements(node, shape)
    if not node.dimensions:
        whole = operand.total if node.function == "sum" else fold(operand.values, node.function)
        return Operand(whole, SCALAR, node, trail)
    _require_coordinates(node, shape)
    kept = [axis for axis, name in enumerate(shape.dimensions) if name not in node.dimensions]
    groups = defaultdict(list)
    for index, coordinates in enumerate(shape.coordinates):
        groups[tuple(coordinates[axis] for axis in kept)].append(index)
    parts = [fold(operand.values.list.gather(group), node.function) for group in groups.values()]
    shape = replace(shape, dimensions=_pick(shape.dimensions, kept), coordinates=tuple(groups))
    return vector(pl.concat_list(parts), shape, node, _joined(*[operand] * len(parts)))


def select(node: Select, operand: Operand) -> Operand:
    node, shape, values = replace(node, operand=operand.tree), operand.shape, operand.values
    picks = {str(pick.dimension): pick.indices for pick in node.picks}
    if any(
        not isinstance(index, int) or index > HIGHEST_INDEX
        for each in picks.values()
        for index in each
    ):
        cause = f"{_quote(node)}: as in rocprofv3, list each index, from 0 to {HIGHEST_INDEX}"
        raise Refusal(Fault.INVALID, cause)
    if isinstance(shape, Total):
        raise _needs_instances(node, operand)
    if isinstance(shape, Scalar):
        shape, values = Vector((), ((),)), pl.concat_list(values)
    _require_coordinates(node, shape)
    places = [dict(zip(shape.dimensions, place, strict=True)) for place in shape.coordinates]
    # A dimension that the operand lacks counts as coordinate 0.
    chosen = [
        index
        for index, place in enumerate(places)
        if all(place.get(name, 0) in indices for name, indices in picks.items())
    ]
    several = {name for name, indices in picks.items() if len(set(indices)) > 1}
    kept = [at for at, name in enumerate(shape.dimensions) if name in several or name not in picks]
    shape = Vector(
        _pick(shape.dimensions, kept),
        tuple(tuple(shape.coordinates[index][axis] for axis in kept) for index in chosen),
        has_several_picks=shape.has_several_picks or bool(several),
    )
    values = values.list.gather(chosen) if chosen else values.list.head(0)
    return vector(values, shape, node, _joined(operand))


def vector(values: pl.Expr, shape: Vector, tree: Node, trail: Trail) -> Operand:
    """A list of one is a scalar."""
    if len(shape.coordinates) == 1:
        return Operand(values.list.first(), SCALAR, tree, trail)
    return Operand(values, shape, tree, trail)


def fold(values: pl.Expr, function: str) -> pl.Expr:
    each = values.list
    return {"sum": each.sum, "min": each.min, "max": each.max, "avr": each.mean}[function]()


def _combined_shape(node: Binary, left: Shape, right: Shape) -> Shape:
    for shape in (left, right):
        _require_elements(node, shape)
    match left, node.operator, right:
        case Scalar(), _, Scalar() | Vector():
            return right
        case (Vector(), _, Scalar()) | (Total(), "*" | "/", Scalar()):
            return left
        case Scalar(), "*", Total():
            return right
        case Vector(), _, Vector():
            if left != right:
                sides = f"{_spell_shape(left)} and {_spell_shape(right)}"
                cause = f"{_quote(node)} combines unlike shapes, {sides}. Reduce one of them"
                raise Refusal(Fault.INVALID, cause)
            return left
        case Total() | Vector(), "+" | "-", Total() | Vector():
            return left if left == right else Total()
    raise Refusal(
        Fault.UNSOUND,
        f"{_quote(node)} works per instance, and the file has only sums over the instances. "
        f"If the sum of X is meant, write reduce(X,sum). Otherwise: {_KEEP_INSTANCES}",
    )


def _joined(*operands: Operand) -> Trail:
    trails = [operand.trail for operand in operands]
    nodes = 1 + sum(trail.nodes for trail in trails)
    depth = 1 + max(trail.depth for trail in trails)
    if nodes > MOST_NODES or depth > DEEPEST_NESTING:
        raise too_large()
    return Trail(
        nodes,
        depth,
        any(trail.approximate for trail in trails),
        frozenset().union(*(trail.notes for trail in trails)),
        tuple({id(divisor): divisor for trail in trails for divisor in trail.divisors}.values()),
    )


def too_large() -> Refusal:
    limits = f"{DEEPEST_NESTING} levels or {MOST_NODES:,} nodes"
    return Refusal(Fault.INVALID, f"with its nested metrics, it has more than {limits}")


def _needs_instances(node: Node, operand: Operand, remedy: str = "") -> Refusal:
    return Refusal(
        Fault.UNSOUND,
        f"{_quote(node)} needs each instance of {_quote(operand.tree)}, and the file has only "
        f"their sum. {_KEEP_INSTANCES}{remedy}",
    )


def _require_elements(node: Node, shape: Shape) -> None:
    if isinstance(shape, Vector) and not shape.coordinates:
        raise Refusal(Fault.INVALID, f"{_quote(node)} works on a selection that matches nothing")


def _require_coordinates(node: Node, shape: Vector) -> None:
    if POSITION in shape.dimensions:
        raise Refusal(
            Fault.UNSOUND,
            f"{_quote(node)} needs the coordinates of instances, which the file does not give. "
            "Collect with `rocprofv3 --output-format json`",
        )


def _never_zero(values: pl.Expr) -> pl.Expr:
    return values.replace(0.0, math.inf)


def _pick(dimensions: tuple[str, ...], axes: list[int]) -> tuple[str, ...]:
    return tuple(dimensions[axis] for axis in axes)


def _spell_shape(shape: Vector) -> str:
    return f"{len(shape.coordinates)} instances over {shape.block or ' x '.join(shape.dimensions)}"


def _quote(node: Node) -> str:
    text = spell(node)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
