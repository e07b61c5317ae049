"""Running a line program, all of its instructions at once.

An instruction sets or advances a register, or makes a row of the registers. So a register's value
in a row is what it was last set to, plus the advances since: a search and a running sum.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Bytes, Offsets, gather, gather_leb128

_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = range(5)
_CONST_ADD_PC, _FIXED_ADVANCE_PC = 8, 9
# Extended opcodes are numbered on from the others.
_END_SEQUENCE, _SET_ADDRESS, _SET_DISCRIMINATOR = 256 + 1, 256 + 2, 256 + 4
_RESET = bytes((_EXTENDED, 1, _END_SEQUENCE - 256))
"""The end of a sequence, which gives every register its first value."""
_PADDING = bytes(8)
"""Lets an address of any width be read as a word."""
_STRIDE = 16


class Machine(NamedTuple):
    """What a line table's header says of its instructions."""

    instruction_bytes: int
    line_base: int
    line_range: int
    operand_counts: bytes
    """Per standard opcode, from 1."""


class Rows(NamedTuple):
    addresses: NDArray[np.uint64]
    places: NDArray[np.uint32]
    """Per row: line, discriminator and file number."""
    ends_sequence: NDArray[np.bool_]


def run_program(cursor: Cursor, machine: Machine) -> Rows:
    """The rows of the instructions that remain."""
    start = cursor.position
    code = np.frombuffer(_RESET + cursor.take(cursor.remaining) + _PADDING, np.uint8)
    starts, end = _find_instructions(code[: -len(_PADDING)], machine)
    if end > len(code) - len(_PADDING):
        cursor.position = start + int(starts[-1]) - len(_RESET)
        cursor.fail("an instruction runs past the end of the line program")

    opcodes, operands_at = code[starts].astype(np.int64), starts + 1
    (extended,) = (opcodes == _EXTENDED).nonzero()
    lengths, after_length = gather_leb128(code, operands_at[extended])
    opcodes[extended] = 256 + code[after_length].astype(np.int64) * (lengths > 0)
    operands_at[extended] = after_length + 1
    return _Program(code, opcodes, operands_at, np.append(starts[1:], end), machine).rows()


def _find_instructions(code: Bytes, machine: Machine) -> tuple[Offsets, int]:
    """Work out for every byte where an instruction that began there would end, then follow that."""
    counts = np.zeros(256, np.uint8)
    counts[1 : 1 + len(machine.operand_counts)] = list(machine.operand_counts)
    is_fixed = (code == _FIXED_ADVANCE_PC) & (len(machine.operand_counts) >= _FIXED_ADVANCE_PC)
    counts[_FIXED_ADVANCE_PC] = 0
    ends, operands = np.arange(1, len(code) + 1) + 2 * is_fixed, counts.take(code)
    for done in range(operands.max()):
        (more,) = (operands > done).nonzero()
        _, ends[more] = gather_leb128(code, ends[more])
    (extended,) = (code == _EXTENDED).nonzero()
    lengths, after_length = gather_leb128(code, ends[extended])
    ends[extended] = after_length + np.minimum(lengths, len(code)).astype(np.int64)

    # Python takes only every `_STRIDE`th step. One that leaves the program stays where it lands.
    size = len(code)
    leaps = steps = np.append(np.minimum(ends, size + 1), [size, size + 1])
    for _ in range(_STRIDE.bit_length() - 1):
        leaps = leaps[leaps]
    landings, position = [], 0
    while position < size:
        landings.append(position)
        position = leaps.item(position)
    between = accumulate(range(_STRIDE - 1), lambda at, _: steps[at], initial=np.array(landings))
    starts = np.stack([*between], axis=1).ravel()
    return starts[starts < size], position


class _Program(NamedTuple):
    code: Bytes
    opcodes: Offsets
    operands_at: Offsets
    ends: Offsets
    machine: Machine

    def rows(self) -> Rows:
        step, line_base, line_range, operand_counts = self.machine
        opcodes, opcode_base = self.opcodes, len(operand_counts) + 1
        is_special = (opcodes >= opcode_base) & (opcodes < 256)
        steps, line_steps = np.divmod(np.arange(256) - opcode_base, line_range)
        advance_of = np.stack([step * steps, line_base + line_steps])
        advances = (advance_of.take(opcodes, axis=1, mode="clip") * is_special).view(np.uint64)
        opcodes[is_special] = _COPY

        advances[0, opcodes == _CONST_ADD_PC] = advance_of[0, 255]
        at = opcodes == _FIXED_ADVANCE_PC
        advances[0, at] = gather(self.code, self.operands_at[at], "<u2")
        advances[0] += self._operands(_ADVANCE_PC) * np.uint64(step)
        advances[1] += self._operands(_ADVANCE_LINE, signed=True)

        is_end = opcodes == _END_SEQUENCE
        is_row = is_end | (opcodes == _COPY)
        rows = is_row.nonzero()[0][1:]

        def last_of(is_set: NDArray[np.bool_]) -> Offsets:
            """For each row, the latest such instruction before it."""
            latest: Offsets = is_set.nonzero()[0][is_set.cumsum()[rows - 1] - 1]
            return latest

        address_totals, line_totals = advances.cumsum(axis=1)
        since = last_of(is_end | (opcodes == _SET_ADDRESS))
        addresses = self._addresses()[since] + address_totals[rows] - address_totals[since]
        lines = 1 + line_totals[rows] - line_totals[last_of(is_end)]
        since = last_of(is_row | (opcodes == _SET_DISCRIMINATOR))
        discriminators = self._operands(_SET_DISCRIMINATOR)[since]
        files = (self._operands(_SET_FILE) + is_end)[last_of(is_end | (opcodes == _SET_FILE))]
        places = np.stack([lines, discriminators, files], axis=1).astype(np.uint32)
        return Rows(addresses, places, is_end[rows])

    def _operands(self, opcode: int, signed: bool = False) -> NDArray[Any]:
        """The number that each instruction of this kind has, and 0 for the others."""
        values, (at,) = np.zeros(len(self.opcodes), np.uint64), (self.opcodes == opcode).nonzero()
        values[at], _ = gather_leb128(self.code, self.operands_at[at], signed)
        return values

    def _addresses(self) -> NDArray[np.uint64]:
        """The operand of each DW_LNE_set_address, which fills the rest of it; 0 for the others."""
        values, at = np.zeros(len(self.opcodes), np.uint64), self.opcodes == _SET_ADDRESS
        bits = 8 * (self.ends[at] - self.operands_at[at]).astype(np.uint64)
        values[at] = gather(self.code, self.operands_at[at], "<u8") & (np.uint64(1) << bits) - 1
        return values
