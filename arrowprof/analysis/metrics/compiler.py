"""From a metric's name to a Polars expression over one layout, or to the reason there is none."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from arrowprof.analysis.metrics import hardware, operands
from arrowprof.analysis.metrics.definitions.model import DURATION, Definition
from arrowprof.analysis.metrics.formula import Basis, Formula
from arrowprof.analysis.metrics.hardware import INTEGRATES_PREVIOUS
from arrowprof.analysis.metrics.layouts import Execution
from arrowprof.analysis.metrics.missing import Missing
from arrowprof.analysis.metrics.operands import SCALAR, Fault, Operand, Refusal, Total, Vector
from arrowprof.analysis.metrics.printing import spell
from arrowprof.analysis.metrics.request import GIVEN
from arrowprof.analysis.metrics.scope import INSTANCES_OF, Scope
from arrowprof.analysis.metrics.syntax import ExpressionError, parse
from arrowprof.analysis.metrics.tree import (
    DEEPEST_NESTING,
    Accumulate,
    Binary,
    Dialect,
    Fold,
    Name,
    Node,
    Number,
    Reduce,
    Select,
    names,
)
from arrowprof.core.text import listed


class Compiler:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._metrics: dict[str, Operand | Refusal] = {}
        self._path: list[str] = []
        self._depth = 0

    def formulas(self, metric: str) -> list[Formula]:
        """The ways to a metric, the best first. Each serves the dispatches that are left.

        It is recomputed if that is sound; then comes the recorded value, and then approximations.
        """
        scope, definition = self._scope, self._scope.definition(metric)
        if not (definition and definition.expression) or metric in scope.request.constants:
            return [self._formula(metric, self._name(metric))]
        self._require_one_meaning(metric)
        recorded = []
        if self._is_recorded(definition):
            recorded.append(Formula(metric, scope, scope.recorded(metric), "recorded"))
        try:
            computed = self._formula(metric, _closed(self._defined(definition)))
        except Refusal as refusal:
            if refusal.fault is Fault.INVALID or not recorded:
                raise
            return recorded
        ways = [*recorded, computed] if computed.basis == "approximate" else [computed, *recorded]
        if scope.request.approximate and len(computed.counters) > 1 and not computed.level_pass:
            ways.append(replace(computed, basis="approximate", borrows=True))
        return ways

    def _formula(self, metric: str, operand: Operand) -> Formula:
        scope, tree, shape = self._scope, operand.tree, operand.shape
        if isinstance(shape, Vector) and shape.has_several_picks:
            raise Refusal(Fault.INVALID, "a selection of several indices must be reduced")
        basis: Basis = "total" if isinstance(shape, Total) else "computed"
        if operand.trail.approximate:
            basis = "approximate"
        elif isinstance(tree, Name) and tree.name in scope.readings and basis != "total":
            basis = "recorded"
        formula = Formula(metric, scope, operand, basis)
        if any(counter.startswith(INTEGRATES_PREVIOUS) for counter in formula.counters):
            return replace(formula, level_pass=_level_pass(formula))
        return formula

    def _require_one_meaning(self, name: str) -> None:
        scope = self._scope
        if name in scope.layout.disputed and name not in scope.request.formulas:
            raise Refusal(
                Fault.UNSOUND,
                f"the passes define {name} differently. Take one with --select source_id=N",
            )

    def _is_recorded(self, definition: Definition) -> bool:
        """A user's own formula is never answered with what the vendor recorded under its name."""
        return definition.name in self._scope.readings and definition.origin != GIVEN

    def _defined(self, definition: Definition) -> Operand:
        if definition.preferred:
            with suppress(Missing):
                return self._expanded(definition, definition.preferred)
        try:
            return self._expanded(definition, definition.expression or "")
        except Missing:
            may_fall_back = self._scope.request.approximate or definition.always_falls_back
            with suppress(Missing):
                if definition.fallback and may_fall_back:
                    operand = self._expanded(definition, definition.fallback)
                    return operand.approximated(definition.caveat or "")
                if definition.zero_with:
                    return self._zero_or_unknown(definition, definition.zero_with)
            raise

    def _zero_or_unknown(self, definition: Definition, expression: str) -> Operand:
        sign = self._expanded(definition, expression)
        note = f"{definition.caveat}. Where that may matter, they are NULL without --approximate"
        zero = operands.combine("*", self._compile(Number(0), definition.dialect), sign)
        return replace(zero, values=pl.when(sign.values == 0).then(0.0)).noting(note)

    def _expanded(self, definition: Definition, expression: str) -> Operand:
        name = definition.name
        if name in self._path:
            cycle = " -> ".join((*self._path[self._path.index(name) :], name))
            raise Refusal(Fault.INVALID, f"the definitions form a cycle: {cycle}")
        self._path.append(name)
        try:
            tree = parse(expression, definition.dialect)
            operand = self._compile(tree, definition.dialect)
        except ExpressionError as error:
            raise Refusal(Fault.INVALID, f"{name} in {definition.origin}: {error}") from error
        finally:
            self._path.pop()
        usual = hardware.DEVICE_METRICS.get(name)
        if usual and definition.origin != GIVEN and tree != parse(usual):
            return operand.noting(f"{name} is defined as {spell(tree)}, where the GPU has {usual}")
        return operand

    def _compile(self, node: Node, dialect: Dialect) -> Operand:
        if self._depth >= DEEPEST_NESTING:
            raise operands.too_large()
        self._depth += 1
        try:
            match node:
                case Number(value):
                    return Operand(pl.lit(value, pl.Float64), SCALAR, node)
                case Name(name):
                    operand = self._name(name)
                    if dialect is not Dialect.LEGACY:
                        operand = _closed(operand)
                    return operand if dialect is Dialect.SDK else _as_scalar(operand)
                case Binary():
                    return self._binary(node, dialect)
                case Fold():
                    return self._fold(node)
                case Accumulate():
                    return self._accumulate(node)
                case Reduce(operand=inner):
                    may_approximate = self._scope.request.approximate
                    return self._stand_in(node) or operands.reduce(
                        node, self._compile(inner, dialect), may_approximate
                    )
                case Select(operand=inner):
                    return self._stand_in(node) or operands.select(
                        node, self._compile(inner, dialect)
                    )
        finally:
            self._depth -= 1

    def _binary(self, node: Binary, dialect: Dialect) -> Operand:
        sides, refusals = [], []
        for side in (node.left, node.right):
            try:
                sides.append(self._compile(side, dialect))
            except Refusal as refusal:
                if refusal.fault is Fault.INVALID:
                    raise
                refusals.append(refusal)
        missing = [refusal for refusal in refusals if isinstance(refusal, Missing)]
        if lacking := [name for refusal in missing for name in refusal.lacking]:
            raise Missing(self._scope, lacking)
        if refusals:
            raise refusals[0]
        if dialect is Dialect.TOTALS and node.operator == "/":
            sides[1] = replace(sides[1], values=sides[1].values.replace(0.0, None))
        result = operands.combine(node.operator, *sides)
        if dialect is Dialect.LEGACY and node.operator == "/":
            divisors = (*result.trail.divisors, sides[1].values)
            return replace(result, trail=result.trail._replace(divisors=divisors))
        return result

    def _name(self, name: str) -> Operand:
        scope, definition = self._scope, self._scope.definition(name)
        is_derived = definition and definition.expression
        if name in scope.request.constants or (name in scope.device.constants and not is_derived):
            return Operand(pl.lit(scope.device.constants[name], pl.Float64), SCALAR, Name(name))
        self._require_one_meaning(name)
        if not (definition and is_derived):
            return self._counter(name)
        if name not in self._metrics:
            try:
                self._metrics[name] = self._defined(definition)
            except Refusal as refusal:
                if refusal.fault is Fault.INVALID:
                    raise
                self._metrics[name] = refusal
        result = self._metrics[name]
        is_exact = isinstance(result, Operand) and not result.trail.approximate
        # A recorded X_sum goes before the channels of X, which are often from another pass.
        if self._is_recorded(definition) and (not is_exact or isinstance(definition.tree, Fold)):
            return scope.recorded(name)
        if isinstance(result, Refusal):
            raise result
        return result

    def _counter(self, name: str) -> Operand:
        scope = self._scope
        if name in scope.readings:
            if name in (tree.counter for tree in scope.stand_ins if isinstance(tree, Accumulate)):
                note = (
                    f"{name} was collected with its accumulation, which rocprofv3 may report for it"
                )
                return scope.recorded(name).noting(note)
            return scope.recorded(name)
        if name == DURATION and scope.layout.is_timed:
            return Operand(pl.col(DURATION), SCALAR, Name(name))
        counter, _, index = name.removesuffix("]").partition("[")
        if index and int(index) < self._instances(counter):
            return Operand(pl.col(INSTANCES_OF + counter).list.get(int(index)), SCALAR, Name(name))
        if whole := scope.from_channels(name):
            return whole
        raise Missing(scope, [name])

    def _stand_in(self, node: Node) -> Operand | None:
        """A recorded metric that holds this value, other than the one being recomputed."""
        holders = self._scope.stand_ins.get(node, ())
        is_redefined = not self._scope.request.formulas.keys().isdisjoint(names(node))
        holder = next((name for name in holders if name != self._path[0]), None)
        return self._scope.recorded(holder) if holder and not is_redefined else None

    def _accumulate(self, node: Accumulate) -> Operand:
        scope = self._scope
        if node.resolution != "NONE" and scope.block(node.counter) != "SQ":
            raise Refusal(Fault.INVALID, f"{spell(node)} needs a counter of the SQ block")
        if recorded := self._stand_in(node):
            return recorded
        raise Refusal(
            Fault.UNSOUND if node.counter in scope.readings else Fault.MISSING,
            f"{spell(node)} is integrated by the hardware, and cannot be made from {node.counter}. "
            "Collect a metric that is defined as just that, and pass its file to --definitions",
        )

    def _fold(self, node: Fold) -> Operand:
        scope, counter, count = self._scope, node.counter, node.count
        channels = scope.channels.get(counter, set())
        if channels >= set(range(count)):
            values, present = scope.channel_list(counter, count), len(channels)
        elif (present := self._instances(counter)) >= count:
            values = pl.col(INSTANCES_OF + counter).list.head(count)
        elif recorded := self._stand_in(node):
            return recorded
        else:
            first = present or min(set(range(count)) - channels)
            raise Missing(scope, [f"{counter}[{first}]"])
        result = Operand(operands.fold(values, node.function), SCALAR, node)
        if present > count:
            return result.noting(f"{spell(node)} takes {count} of the {present} instances recorded")
        return result

    def _instances(self, counter: str) -> int:
        copies = self._scope.readings.get(counter)
        return (copies[0].instances or 0) if copies else 0


def _level_pass(formula: Formula) -> Execution:
    """The pass whose level counter is meant: the only one, or the one that the formula names."""
    readings, levels = formula.scope.readings, formula.scope.layout.levels
    integrators = [name for name in formula.counters if name.startswith(INTEGRATES_PREVIOUS)]
    passes = [reading.execution for name in integrators for reading in readings[name]]
    meanings = sorted({counter for execution in passes for counter in levels[execution]})
    meant = set(meanings).intersection(formula.counters) or set(meanings)
    if len(meanings) > 1 and set(meanings).isdisjoint(formula.counters):
        raise Refusal(
            Fault.UNSOUND,
            f"{integrators[0]} may integrate any of {listed(meanings)}, as its pass decides. "
            f"Name the one that you mean, as in 0*{meanings[0]}+{integrators[0]}",
        )
    for execution in formula.common_passes:
        if len(levels[execution]) == 1 and levels[execution] == meant:
            return execution
    raise Refusal(
        Fault.UNSOUND,
        f"{INTEGRATES_PREVIOUS} integrates the counter before it, so it needs one pass with "
        "all the inputs and no other level counter. Ingest that pass's own file",
    )


def _as_scalar(operand: Operand) -> Operand:
    """Outside the SDK dialect, a counter without an index is the sum over its instances."""
    return Operand(operand.total, SCALAR, operand.tree, operand.trail)


def _closed(operand: Operand) -> Operand:
    """Apply the legacy rule for zero divisors, at the edge of a legacy formula."""
    if not operand.trail.divisors:
        return operand
    has_zero = pl.any_horizontal(divisor == 0 for divisor in operand.trail.divisors)
    values = pl.when(has_zero).then(0.0).otherwise(operand.values)
    return replace(operand, values=values, trail=operand.trail._replace(divisors=()))
