"""The rules that stacks have met, each once, as arrays that a step can index."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from arrowprof.binaries.unwind.architectures import Architecture
from arrowprof.binaries.unwind.expressions import UNDEFINED, registers_in
from arrowprof.binaries.unwind.rules import Rule
from arrowprof.io.gather import Offsets

NO_FILE = -1
NO_RULE = 0
"""The number of the rule for code that has none, which ends a stack."""
NOT_SAVED = -(2**63)
_OFFSET_BITS = 40


class RuleTable:
    """Each array has an item per rule. Python sees each distinct place in the code once."""

    def __init__(
        self, architecture: Architecture, rule_at: Callable[[int, int], Rule | None]
    ) -> None:
        """`rule_at` takes a file's number and an offset in it."""
        self._rule_at, self._width = rule_at, architecture.pc + 1
        self._numbers: dict[Rule, int] = {}
        self._number_at: dict[int, int] = {}
        self.rules: list[Rule] = []
        self.needed = {architecture.sp, architecture.pc, architecture.frame_pointer}
        """The registers that any of the rules reads. The others are not worth restoring."""
        self._resize(np.empty((6 + self._width, 0), np.int64), 256)
        self._number_of(architecture.outermost._replace(cfa_expression=UNDEFINED))

    def look_up(self, files: Offsets, offsets: Offsets) -> Offsets:
        """The number of the rule at each place."""
        keys = np.where(offsets >> _OFFSET_BITS == 0, files << _OFFSET_BITS | offsets, NO_FILE)
        encoded = pa.array(keys).dictionary_encode()
        known, places = self._number_at, encoded.dictionary.to_numpy().tolist()
        for key in places:
            if key not in known:
                rule = None if key < 0 else self._rule_at(*divmod(key, 1 << _OFFSET_BITS))
                known[key] = self._number_of(rule) if rule else NO_RULE
        numbers: Offsets = np.array([known[key] for key in places])[encoded.indices.to_numpy()]
        return numbers

    def _number_of(self, rule: Rule) -> int:
        if max(rule.cfa_register, rule.return_column) >= self._width:
            return NO_RULE
        number = self._numbers.setdefault(rule, len(self.rules))
        if number == len(self.rules):
            if number == len(self.cfa_registers):
                self._resize(self._arrays, 2 * number)
            self._add(rule)
        return number

    def _add(self, rule: Rule) -> None:
        expressions = [how for _, how in rule.registers if not isinstance(how, int)]
        if rule.cfa_expression is None:
            self.needed.add(rule.cfa_register)
        else:
            expressions.append(rule.cfa_expression)
        self.needed.add(rule.return_column)
        self.needed.update(n for e in expressions for n in registers_in(e) if n < self._width)
        saved = {column: how for column, how in rule.registers if isinstance(how, int)}
        self._arrays[:, len(self.rules)] = (
            rule.cfa_register,
            rule.cfa_offset,
            rule.return_column,
            rule.return_column in dict(rule.registers),
            rule.is_signal_frame,
            bool(expressions),
            *(saved.get(column, NOT_SAVED) for column in range(self._width)),
        )
        self.rules.append(rule)

    def _resize(self, arrays: Offsets, size: int) -> None:
        self._arrays = np.pad(arrays, ((0, 0), (0, size - arrays.shape[1])))
        (
            self.cfa_registers,
            self.cfa_offsets,
            self.return_columns,
            self.has_return_rule,
            self.is_signal_frame,
            self.has_expressions,
            *self.saved_at,
        ) = self._arrays
