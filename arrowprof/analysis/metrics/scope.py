"""What names mean in one layout: their definitions, and what its files recorded under them."""

import logging
import math
import re
from collections import ChainMap, defaultdict
from dataclasses import replace
from functools import cached_property
from itertools import product

import polars as pl

from arrowprof.analysis.metrics import hardware
from arrowprof.analysis.metrics.definitions.built_in import find_gpu
from arrowprof.analysis.metrics.definitions.model import BUILT_IN, Definition
from arrowprof.analysis.metrics.layouts import Layout, spell_sources
from arrowprof.analysis.metrics.operands import POSITION, SCALAR, Operand, Total, Vector, fold
from arrowprof.analysis.metrics.request import Request
from arrowprof.analysis.metrics.syntax import REDUCTIONS, ExpressionError
from arrowprof.analysis.metrics.tree import (
    DEEPEST_NESTING,
    Accumulate,
    Binary,
    Dialect,
    Dimension,
    Fold,
    Name,
    Node,
    Reduce,
    Select,
    children,
)

log = logging.getLogger(__name__)

EMBEDDED = "the capture"
TOTAL_OF, INSTANCES_OF = "total:", "instances:"
"""Before a counter's name, these make the two columns that a formula can read."""

_REDUCED = re.compile(r"(\w+)_(sum|min|max|avr)")
_CHANNEL = re.compile(r"(\w+)\[([0-9]{1,4})\]")
_BUILT_INS = {
    name: Definition(name, BUILT_IN, text) for name, text in hardware.DEVICE_METRICS.items()
}


class Scope:
    def __init__(self, layout: Layout, request: Request) -> None:
        self.layout, self.request = layout, request
        self.readings = layout.integrals | layout.readings
        arch, product = layout.device.arch or request.arch, request.product
        assumed = product.has if product and product.arch == arch else {}
        constants = {**assumed, **layout.device.constants, **request.constants}
        self.gpu = find_gpu(arch, constants, layout.readings)
        constants = (self.gpu.defaults if self.gpu else {}) | constants
        self.device = replace(layout.device, arch=arch, constants=constants)
        if xccs := self.device.xccs:
            constants.setdefault("num_xcc", xccs)
        self.arch = _definitions_arch(layout, request)
        embedded = {
            name: Definition(name, EMBEDDED, row.expression, row.block, row.description)
            for name, row in layout.described.items()
        }
        filed = request.library.of(self.arch)
        # The capture's own formulas yield to files that the user named, but not to an installation.
        first, second = (filed, embedded) if request.files else (embedded, filed)
        built_in = self.gpu.definitions if self.gpu else {}
        self.definitions = ChainMap(request.formulas, first, second, _BUILT_INS, built_in)
        self._as_recorded = ChainMap(embedded, filed)
        self._scalars: dict[str, bool] = {}

    @cached_property
    def channels(self) -> dict[str, set[int]]:
        """The i of each X[i] that was recorded, by X."""
        channels = defaultdict(set)
        for match in filter(None, map(_CHANNEL.fullmatch, self.readings)):
            channels[match[1]].add(int(match[2]))
        return dict(channels)

    @cached_property
    def stand_ins(self) -> dict[Node, list[str]]:
        """The recorded metrics that hold the value of a subtree, as X_sum does reduce(X,sum)."""
        stand_ins: dict[Node, list[str]] = defaultdict(list)
        for name in self.readings:
            tree = self._recorded_tree(name)
            if isinstance(tree, Reduce | Select | Accumulate | Fold):
                stand_ins[tree].append(name)
        return dict(stand_ins)

    def definition(self, name: str) -> Definition | None:
        """X_sum and its like need no definition where X is known."""
        if name not in self.definitions and (reduced := _REDUCED.fullmatch(name)):
            counter = reduced[1]
            if any(counter in known for known in (self.definitions, self.readings, self.channels)):
                return Definition(name, BUILT_IN, f"reduce({counter},{reduced[2]})")
        return self.definitions.get(name)

    def block(self, counter: str) -> str:
        definition = self._as_recorded.get(counter)
        return (definition and definition.block) or hardware.block_by_name(counter)

    def recorded(self, name: str) -> Operand:
        total, count = pl.col(TOTAL_OF + name), self.readings[name][0].instances
        if count is None and not self._is_scalar(Name(name)):
            is_per_xcc = self.block(name) in hardware.PER_XCC_BLOCKS
            return Operand(total, Total(self.device.xccs if is_per_xcc else None), Name(name))
        if count is None or count == 1:
            return Operand(total, SCALAR, Name(name))
        values, tree = pl.col(INSTANCES_OF + name), self._recorded_tree(name)
        if isinstance(tree, Reduce) and not tree.dimensions and tree.function in REDUCTIONS:
            # Such as X_sum in a file with a row per XCC: each has reduced only its own part.
            return Operand(fold(values, tree.function), SCALAR, Name(name))
        shape = self._stated_shape(name, count) or Vector(
            (POSITION,), tuple((index,) for index in range(count)), self.block(name)
        )
        return Operand(values, shape, Name(name), stored_sum=total)

    def from_channels(self, counter: str) -> Operand | None:
        """The counter, if its X[i] are all of the L2's channels."""
        device = self.device
        xccs, per_xcc = 1 if device.channels_span_xccs else device.xccs, device.l2_channels_per_xcc
        if self.block(counter) != "TCC" or not xccs or not per_xcc:
            return None
        if self.channels.get(counter) != set(range(xccs * per_xcc)):
            return None
        values = self.channel_list(counter, xccs * per_xcc)
        if xccs != device.xccs:
            return Operand(values.list.sum(), Total(), Name(counter))
        sizes = {Dimension.XCC: xccs, Dimension.INSTANCE: per_xcc}
        return Operand(values, _grid(sizes), Name(counter))

    def channel_list(self, counter: str, count: int) -> pl.Expr:
        return pl.concat_list(f"{TOTAL_OF}{counter}[{index}]" for index in range(count))

    def _stated_shape(self, name: str, count: int) -> Vector | None:
        if not (described := self.layout.described.get(name)):
            return None
        stated = dict(
            zip(described.dimensions or (), described.dimension_sizes or (), strict=False)
        )
        sizes = {axis: stated.get(axis, 1) for axis in hardware.HARDWARE_ORDER}
        # INSTANCE and WGP take the same place in the order, so with both it is not known.
        is_ordered = 1 in (sizes[Dimension.INSTANCE], sizes[Dimension.WGP])
        return _grid(sizes) if is_ordered and math.prod(sizes.values()) == count else None

    def _recorded_tree(self, name: str) -> Node | None:
        """The formula by which the vendor's tool made what it recorded under this name."""
        if name in self._as_recorded:
            try:
                return self._as_recorded[name].tree
            except ExpressionError:
                return None
        reduced = _REDUCED.fullmatch(name)
        return Reduce(Name(reduced[1]), reduced[2]) if reduced else None

    def _is_scalar(self, node: Node, depth: int = 0) -> bool:
        """Whether a value has one instance, so that its total is the value. In doubt, no."""
        match node:
            case _ if depth > DEEPEST_NESTING:
                return False
            case Name(name):
                if name not in self._scalars:
                    self._scalars[name] = False  # Ends a cycle.
                    self._scalars[name] = self._names_scalar(name, depth)
                return self._scalars[name]
            case Binary() | Select() | Reduce(dimensions=(_, *_)):
                return all(self._is_scalar(child, depth + 1) for child in children(node))
        return not isinstance(node, Accumulate)

    def _names_scalar(self, name: str, depth: int) -> bool:
        constants = (self.device.constants, hardware.COMMON_CONSTANTS, _BUILT_INS)
        if any(name in known for known in constants) or _CHANNEL.fullmatch(name):
            return True
        if tree := self._recorded_tree(name):
            is_legacy = (
                name in self._as_recorded and self._as_recorded[name].dialect is Dialect.LEGACY
            )
            return is_legacy or self._is_scalar(tree, depth + 1)
        return self.block(name) in hardware.PER_XCC_BLOCKS and self.device.xccs == 1


def _grid(sizes: dict[Dimension, int]) -> Vector:
    longer = {str(name): size for name, size in sizes.items() if size > 1}
    return Vector(tuple(longer), tuple(product(*map(range, longer.values()))))


def _definitions_arch(layout: Layout, request: Request) -> str | None:
    """A source's own architecture; --arch if it names none, or the files know only --arch."""
    own, given = layout.device.arch, request.arch
    if not own or not given or own == given:
        return own or given
    archs, sources = request.library.archs, spell_sources([layout])
    if given in archs and own not in archs:
        log.warning("%s: %s has no definitions, so %s's are used", sources, own, given)
        return given
    log.info("--arch does not apply to %s, whose GPU is a %s.", sources, own)
    return own
