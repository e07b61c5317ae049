"""Unwinding many stacks together: each step finds the next caller of all that have one.

pc -> file and offset -> rule -> CFA = register + offset -> saved registers at CFA + offset
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.binaries.unwind.architectures import Architecture
from arrowprof.binaries.unwind.expressions import Registers, Values, evaluate
from arrowprof.binaries.unwind.rule_table import NO_FILE, NO_RULE, NOT_SAVED, RuleTable
from arrowprof.binaries.unwind.rules import Rule
from arrowprof.io.gather import Bytes, Offsets, gather, run_starts

WORD = 8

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
    """Per pc: whether it is where the code was interrupted, rather than a return address."""
    outgrows_dump: Mask
    """Per stack: whether its next return address lies beyond the dump."""
    lacks_rule: Mask
    """Per stack: whether it ends in code for which there is no rule."""
    last_files: Offsets


@dataclass
class _Frames:
    """The frame that each of some stacks has reached."""

    stacks: Offsets
    registers: Registers
    is_exact: Mask
    dumps: Dumps
    dump_addresses: Values

    def take(self, chosen: Offsets) -> "_Frames":
        data, starts, sizes = self.dumps
        return _Frames(
            self.stacks[chosen],
            {number: values[chosen] for number, values in self.registers.items()},
            self.is_exact[chosen],
            Dumps(data, starts[chosen], sizes[chosen]),
            self.dump_addresses[chosen],
        )

    def read(self, addresses: Values) -> Values:
        """The word at an address of each stack, or 0 if that is outside its dump."""
        offsets = addresses - self.dump_addresses
        is_inside = (offsets >= 0) & (offsets <= self.dumps.sizes - WORD)
        words: Values = gather(self.dumps.data, (self.dumps.starts + offsets) * is_inside, "<i8")
        return words * is_inside

    def register(self, numbers: Offsets) -> Values:
        """The value of register `numbers[i]` in each frame i."""
        values = np.zeros(len(numbers), np.int64)
        for number, own in self.registers.items():
            np.copyto(values, own, where=numbers == number)
        return values


class Unwinder:
    def __init__(
        self, architecture: Architecture, rule_at: Callable[[int, int], Rule | None]
    ) -> None:
        """`rule_at` takes a file's number and an offset in it."""
        self._architecture, self._table = architecture, RuleTable(architecture, rule_at)

    def unwind(self, registers: Values, dumps: Dumps, locate: Locate) -> Stacks:
        """`registers` has a row per stack and a column per DWARF number, with 0 for the unknown."""
        count, sps = len(registers), registers[:, self._architecture.sp]
        while True:  # Start again whenever a rule turns up that reads a register not yet restored.
            needed = {number: registers[:, number] for number in self._table.needed}
            leaves = _Frames(np.arange(count), needed, np.ones(count, np.bool_), dumps, sps)
            if stacks := self._walk(leaves, locate):
                return stacks

    def _walk(self, frames: _Frames, locate: Locate) -> Stacks | None:
        table, pc, count = self._table, self._architecture.pc, len(frames.stacks)
        depths, last_files = np.zeros(count, np.int64), np.full(count, NO_FILE)
        outgrows_dump, lacks_rule = np.zeros((2, count), np.bool_)
        levels: list[tuple[Offsets, Values, Mask]] = []
        frames = frames.take(np.flatnonzero(frames.registers[pc] > 0))
        while len(frames.stacks):
            pcs = frames.registers[pc]
            # After a call that never returns, the return address may be in the next function.
            files, offsets = locate(frames.stacks, pcs - ~frames.is_exact)
            rules = table.look_up(files, offsets)
            if len(table.needed) > len(frames.registers):
                return None
            callers, cfa = self._step(frames, rules)
            # No call leads to a signal's trampoline: the kernel makes up its return address.
            levels.append((frames.stacks, pcs, frames.is_exact | callers.is_exact))

            has_caller = self._is_sound(frames, callers, cfa)
            has_caller &= (table.has_return_rule[rules] > 0) | (callers.registers[pc] != pcs)
            has_caller &= len(levels) <= frames.dumps.sizes // WORD + 1
            if not has_caller.all():
                ends = ~has_caller
                ended = frames.stacks[ends]
                depths[ended], last_files[ended] = len(levels), files[ends]
                lacks_rule[ended] = rules[ends] == NO_RULE
                outgrows_dump[ended] = (cfa - frames.dump_addresses > frames.dumps.sizes)[ends]
                outgrows_dump[ended] &= table.has_expressions[rules[ends]] == 0
                callers = callers.take(np.flatnonzero(has_caller))
            frames = callers
        return Stacks(depths, *_by_stack(levels, depths), outgrows_dump, lacks_rule, last_files)

    def _step(self, frames: _Frames, rules: Offsets) -> tuple[_Frames, Values]:
        """The callers' frames, and the CFA of the given ones."""
        table, architecture = self._table, self._architecture
        cfa = frames.register(table.cfa_registers[rules]) + table.cfa_offsets[rules]
        computed = self._evaluate(frames, rules, cfa)
        registers = {}
        for number, values in (frames.registers | {architecture.sp: cfa}).items():
            saved_at = table.saved_at[number][rules]
            # What an epilogue has popped is below the dump, and is back in its register.
            is_saved = (saved_at != NOT_SAVED) & (cfa + saved_at >= frames.dump_addresses)
            saved = frames.read(cfa + saved_at) if is_saved.any() else 0
            registers[number] = np.where(is_saved, saved, values)
        for number, own, values in computed:
            registers[number][own] = values
        is_interrupted = table.is_signal_frame[rules] > 0
        callers = _Frames(
            frames.stacks, registers, is_interrupted, frames.dumps, frames.dump_addresses
        )
        returns = callers.register(table.return_columns[rules])
        registers[architecture.pc] = returns & architecture.address_mask
        return callers, cfa

    def _evaluate(
        self, frames: _Frames, rules: Offsets, cfa: Values
    ) -> list[tuple[int, Offsets, Values]]:
        """Put into `cfa` what expressions give, and return what they give for registers."""
        computed = []
        for number in set(rules[self._table.has_expressions[rules] > 0].tolist()):
            rule, (own,) = self._table.rules[number], (rules == number).nonzero()
            part = frames.take(own)
            if rule.cfa_expression is not None:
                cfa[own] = evaluate(rule.cfa_expression, part.registers, part.read)
            computed += [
                (column, own, evaluate(how, part.registers, part.read, cfa[own]))
                for column, how in rule.registers
                if column in frames.registers and not isinstance(how, int)
            ]
        return computed

    def _is_sound(self, frames: _Frames, callers: _Frames, cfa: Values) -> Mask:
        """Stacks grow down, though a signal handler may have one of its own.

        An interrupted function may have no frame. Each of the others takes a word at least.
        """
        sp, pc = self._architecture.sp, self._architecture.pc
        has_moved = cfa >= frames.registers[sp] + ~frames.is_exact
        is_sound: Mask = (callers.registers[pc] > 0) & (has_moved | callers.is_exact)
        return is_sound


def _by_stack(levels: list[tuple[Offsets, Values, Mask]], depths: Offsets) -> tuple[Values, Mask]:
    starts = run_starts(depths)
    all_pcs, all_exact = np.empty(depths.sum(), np.int64), np.empty(depths.sum(), np.bool_)
    for depth, (stacks, pcs, is_exact) in enumerate(levels):
        places = starts[stacks] + depth
        all_pcs[places], all_exact[places] = pcs, is_exact
    return all_pcs, all_exact
