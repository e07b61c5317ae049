"""A compiled metric."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from arrowprof.analysis.metrics.definitions.model import DURATION
from arrowprof.analysis.metrics.layouts import Execution, Reading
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
    level_pass: Execution | None = None
    """The pass that gives its meaning to a counter that integrates another."""
    borrows: bool = False
    """Whether a dispatch takes the counters that it lacks from other launches of its kernel."""

    @cached_property
    def columns(self) -> dict[str, str]:
        """The counter behind each column that it reads."""
        columns = self.operand.values.meta.root_names()
        return {name: name.partition(":")[2] for name in columns if name != DURATION}

    @property
    def is_timed(self) -> bool:
        return DURATION in self.operand.values.meta.root_names()

    @cached_property
    def counters(self) -> list[str]:
        return list(dict.fromkeys(self.columns.values()))

    @cached_property
    def common_passes(self) -> list[Execution]:
        """The passes that have all of its counters."""
        copies = [self.scope.readings[counter] for counter in self.counters]
        passes = [[reading.execution for reading in readings] for readings in copies]
        return [one for one in next(iter(passes), []) if all(one in others for others in passes)]

    def copies(self, counter: str) -> list[Reading]:
        """The readings of a counter that the formula may use, the best first."""
        readings = self.scope.readings[counter]
        if self.level_pass:
            return [reading for reading in readings if reading.execution == self.level_pass]
        if (definition := self.scope.definition(self.metric)) and not definition.prefers_one_pass:
            return sorted(readings, key=lambda reading: reading.part)
        return sorted(readings, key=lambda reading: [reading.execution] != self.common_passes[:1])

    @property
    def constants(self) -> dict[str, float]:
        known = self.scope.device.constants
        return {name: known[name] for name in names(self.operand.tree) if name in known}
