"""A compiled metric."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

from arrowprof.analysis.metrics.layouts import Execution
from arrowprof.analysis.metrics.operands import Operand
from arrowprof.analysis.metrics.scope import Scope
from arrowprof.analysis.metrics.tree import names

Basis = Literal["computed", "total", "recorded", "approximate"]


@dataclass(frozen=True, eq=False)
class Formula:
    """One way to a metric's values in one layout."""

    metric: str
    scope: Scope
    operand: Operand
    basis: Basis

    @cached_property
    def columns(self) -> dict[str, str]:
        """The counter behind each column that it reads."""
        return {it: it.partition(":")[2] for it in self.operand.values.meta.root_names()}

    @cached_property
    def counters(self) -> list[str]:
        return list(dict.fromkeys(self.columns.values()))

    @cached_property
    def common_pass(self) -> Execution | None:
        """The first pass that has all of its counters."""
        passes = [[it.execution for it in self.scope.readings[name]] for name in self.counters]
        return next((it for it in chain(*passes) if all(it in each for each in passes)), None)

    @property
    def constants(self) -> dict[str, float]:
        known = self.scope.device.constants
        return {name: known[name] for name in names(self.operand.tree) if name in known}
