"""Unwinding many stacks together: each step finds the next caller of all that have one.

    pc -> file and offset -> rule -> CFA = register + offset -> saved registers at CFA + offset

Python sees each distinct place in the code once. Its rule becomes a row of a few arrays.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.binaries.unwind.architectures import Architecture
from arrowprof.binaries.unwind.expressions import UNDEFINED, Values, evaluate
from arrowprof.binaries.unwind.rules import Rule
from arrowprof.io.gather import Bytes, Offsets, gather, run_starts

WORD = 8
NO_FILE = -1
_OFFSET_BITS = 40
_NO_RULE = 0

Mask = NDArray[np.bool_]
Locate = Callable[[Offsets, Values], tuple[Offsets, Offsets]]
"""From stacks' numbers and an address of each to files' numbers, or `NO_FILE`, and offsets."""


class Dumps(NamedTuple):
    """Copies of stacks, each from its thread's sp upwards."""

    data: Bytes
    starts: Offsets
    sizes: Offsets


class Stacks(NamedTuple):
    depths: Offsets
    pcs: Values
    """Stack after stack, each leaf first."""
    is_exact: Mask
    """Of each pc: whether it is where the code was interrupted, rather than a return address."""
    outgrows_dump: Mask
    """Of each stack: whether its next return address lies beyond the dump."""
    lacks_rule: Mask
    """Of each stack: whether it ends in code for which there is no rule."""
    last_files: Offsets


class Unwinder:
    def __init__(
        self, architecture: Architecture, rule_at: Callable[[int, int], Rule | None]
    ) -> None:
        """`rule_at` takes a file's number and an offset in it."""
        self._architecture = architecture
        self._table = _RuleTable(architecture, rule_at)

    def unwind(self, registers: Values, dumps: Dumps, locate: Locate) -> Stacks:
        """`registers` has a row per stack and a column per DWARF number, with 0 for the unknown."""
        sp, pc, count = self._architecture.sp, self._architecture.pc, len(registers)
        memory = _Memory(dumps, registers[:, sp])
        depths, last_files = np.zeros(count, np.int64), np.full(count, NO_FILE)
        outgrows_dump, lacks_rule = np.zeros((2, count), np.bool_)
        levels: list[tuple[Offsets, Values, Mask]] = []

        (stacks,) = (registers[:, pc] > 0).nonzero()
        registers = registers[stacks]
        is_exact, lowest_cfa = np.ones(len(stacks), np.bool_), registers[:, sp].copy()
        while len(stacks):
            pcs = registers[:, pc].copy()
            # After a call that never returns, the return address may be in the next function.
            files, offsets = locate(stacks, pcs - ~is_exact)
            rules = self._table.look_up(files, offsets)
            is_signal_frame = rules["is_signal_frame"]
            # No call leads to a signal's trampoline: the kernel makes up its return address.
            levels.append((stacks, pcs, is_exact | is_signal_frame))
            depths[stacks], last_files[stacks] = len(levels), files
            lacks_rule[stacks] = rules["number"] == _NO_RULE
            cfa, outgrows_dump[stacks] = self._step(registers, rules, memory, stacks)

            goes_on = (registers[:, pc] > 0) & (rules["restores_pc"] | (registers[:, pc] != pcs))
            # Stacks grow down, but a signal handler may have one of its own. An interrupted
            # function may have no frame; each of the others takes a word at least.
            goes_on &= is_signal_frame | (cfa >= lowest_cfa + ~is_exact)
            goes_on &= len(levels) <= dumps.sizes[stacks] // WORD + 1
            is_exact, lowest_cfa = is_signal_frame, cfa
            if not goes_on.all():
                stacks, registers = stacks[goes_on], registers[goes_on]
                is_exact, lowest_cfa = is_exact[goes_on], lowest_cfa[goes_on]

        starts = run_starts(depths)
        all_pcs, all_exact = np.empty(depths.sum(), np.int64), np.empty(depths.sum(), np.bool_)
        for depth, (stacks, pcs, is_exact) in enumerate(levels):
            places = starts[stacks] + depth
            all_pcs[places], all_exact[places] = pcs, is_exact
        return Stacks(depths, all_pcs, all_exact, outgrows_dump, lacks_rule, last_files)

    def _step(
        self, registers: Values, rules: NDArray[np.void], memory: "_Memory", stacks: Offsets
    ) -> tuple[Values, Mask]:
        """Turn `registers` into the callers'. Also tell whose return address is beyond the dump."""
        frames = np.arange(len(stacks))
        cfa = registers[frames, rules["cfa_register"]] + rules["cfa_offset"]
        computed = []
        for number in np.unique(rules["number"][rules["has_expressions"]]).tolist():
            rule, (own,) = self._table.rules[number], (rules["number"] == number).nonzero()
            before, read = registers[own], memory.reader(stacks[own])
            if rule.cfa_expression is not None:
                cfa[own] = evaluate(rule.cfa_expression, before, read)
            computed += [
                (own, column, evaluate(expression, before, read, cfa[own]))
                for column, expression in rule.registers
                if not isinstance(expression, int) and column < registers.shape[1]
            ]

        registers[:, self._architecture.sp] = cfa
        rows, columns = rules["is_saved"].nonzero()
        offsets = memory.offsets(stacks[rows], cfa[rows] + rules["offsets"][rows, columns])
        # What an epilogue has popped is below the dump, and is back in its register.
        is_popped = offsets < 0
        rows, columns, offsets = rows[~is_popped], columns[~is_popped], offsets[~is_popped]
        registers[rows, columns], is_beyond = memory.read(stacks[rows], offsets)
        for own, column, values in computed:
            registers[own, column] = values

        return_columns = rules["return_column"]
        returns = registers[frames, return_columns] & self._architecture.address_mask
        registers[:, self._architecture.pc] = returns
        outgrows = np.zeros(len(stacks), np.bool_)
        outgrows[rows[is_beyond & (columns == return_columns[rows])]] = True
        return cfa, outgrows


class _Memory:
    """The dumps, by address."""

    def __init__(self, dumps: Dumps, sps: Values) -> None:
        self._dumps, self._sps = dumps, sps.copy()

    def offsets(self, stacks: Offsets, addresses: Values) -> Offsets:
        return addresses - self._sps[stacks]

    def read(self, stacks: Offsets, offsets: Offsets) -> tuple[Values, Mask]:
        """The word at each offset in a dump, or 0 if that is outside it; and whether it is."""
        data, starts, sizes = self._dumps
        is_outside = (offsets < 0) | (offsets > sizes[stacks] - WORD)
        words = gather(data, np.where(is_outside, 0, starts[stacks] + offsets), "<i8")
        return np.where(is_outside, 0, words), is_outside

    def reader(self, stacks: Offsets) -> Callable[[Values], Values]:
        return lambda addresses: self.read(stacks, self.offsets(stacks, addresses))[0]


class _RuleTable:
    """The rules that have been met, each once, as a structured array."""

    def __init__(
        self, architecture: Architecture, rule_at: Callable[[int, int], Rule | None]
    ) -> None:
        self._rule_at, self._width = rule_at, architecture.pc + 1
        self._layout = np.dtype(
            [
                ("number", np.int64),
                ("cfa_register", np.int64),
                ("cfa_offset", np.int64),
                ("return_column", np.int64),
                ("offsets", np.int32, self._width),
                ("is_saved", np.bool_, self._width),
                ("restores_pc", np.bool_),
                ("has_expressions", np.bool_),
                ("is_signal_frame", np.bool_),
            ],
            align=True,
        )
        self._rows = np.zeros(1, self._layout)
        self.rules: list[Rule] = []
        self._numbers: dict[Rule, int] = {}
        self._number_at: dict[int, int] = {}
        self._number_of(Rule(0, 0, ((architecture.pc, UNDEFINED),), architecture.pc, UNDEFINED))

    def look_up(self, files: Offsets, offsets: Offsets) -> NDArray[np.void]:
        keys = np.where(offsets >> _OFFSET_BITS == 0, files << _OFFSET_BITS | offsets, NO_FILE)
        distinct, inverse = np.unique(keys, return_inverse=True)
        known, places = self._number_at, distinct.tolist()
        for key in places:
            if key not in known:
                rule = None if key < 0 else self._rule_at(*divmod(key, 1 << _OFFSET_BITS))
                known[key] = self._number_of(rule) if rule else _NO_RULE
        return self._rows.take(np.array([known[key] for key in places])[inverse])

    def _number_of(self, rule: Rule) -> int:
        if max(rule.cfa_register, rule.return_column) >= self._width:
            return _NO_RULE
        number = self._numbers.setdefault(rule, len(self.rules))
        if number == len(self.rules):
            self.rules.append(rule)
            if number == len(self._rows):
                self._rows = np.concatenate([self._rows, np.zeros(number, self._layout)])
            self._fill(self._rows[number], number, rule)
        return number

    def _fill(self, row: np.void, number: int, rule: Rule) -> None:
        row["number"], row["return_column"] = number, rule.return_column
        row["cfa_register"], row["cfa_offset"] = rule.cfa_register, rule.cfa_offset
        row["has_expressions"] = rule.cfa_expression is not None
        row["is_signal_frame"] = rule.is_signal_frame
        for column, how in rule.registers:
            row["restores_pc"] |= column == rule.return_column
            if not isinstance(how, int):
                row["has_expressions"] = True
            elif column < self._width:
                row["is_saved"][column] = True
                row["offsets"][column] = min(max(how, -(2**31)), 2**31 - 1)
