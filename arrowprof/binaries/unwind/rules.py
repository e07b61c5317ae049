"""A row of call frame information, and the instructions that make a function's rows (DWARF 6.4)."""

from bisect import bisect_right
from typing import NamedTuple

from arrowprof.binaries.unwind import expressions
from arrowprof.binaries.unwind.expressions import DEREF, PLUS, UNDEFINED, Expression, wrapped
from arrowprof.io.cursor import Cursor

MOST_REGISTERS = 33
"""Registers with higher numbers hold vectors, which no frame's address depends on."""

RegisterRule = int | Expression
"""The offset from the CFA at which the caller's value is saved, or an expression for that value."""
RegisterRules = tuple[tuple[int, RegisterRule], ...]
_State = tuple[int, int, Expression | None, RegisterRules]
"""The CFA's register, offset and expression, and the other registers."""


class Rule(NamedTuple):
    """How to find the caller's registers. Those that are not named keep their values."""

    cfa_register: int
    cfa_offset: int
    registers: RegisterRules
    return_column: int
    cfa_expression: Expression | None = None
    """If set, it gives the CFA, in place of the register and offset."""
    is_signal_frame: bool = False


class Cfa:
    """DW_CFA_*. The first three keep an operand in their low six bits.

    Not an enum, whose members take several times as long to look up.
    """

    ADVANCE_LOC = 0x40
    OFFSET = 0x80
    RESTORE = 0xC0
    NOP = 0x00
    ADVANCE_LOC1 = 0x02
    ADVANCE_LOC2 = 0x03
    ADVANCE_LOC4 = 0x04
    OFFSET_EXTENDED = 0x05
    RESTORE_EXTENDED = 0x06
    UNDEFINED = 0x07
    SAME_VALUE = 0x08
    REGISTER = 0x09
    REMEMBER_STATE = 0x0A
    RESTORE_STATE = 0x0B
    DEF_CFA = 0x0C
    DEF_CFA_REGISTER = 0x0D
    DEF_CFA_OFFSET = 0x0E
    DEF_CFA_EXPRESSION = 0x0F
    EXPRESSION = 0x10
    OFFSET_EXTENDED_SF = 0x11
    DEF_CFA_SF = 0x12
    DEF_CFA_OFFSET_SF = 0x13
    VAL_OFFSET = 0x14
    VAL_OFFSET_SF = 0x15
    VAL_EXPRESSION = 0x16
    AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2C
    AARCH64_NEGATE_RA_STATE = 0x2D
    GNU_ARGS_SIZE = 0x2E
    GNU_NEGATIVE_OFFSET_EXTENDED = 0x2F


_PRIMARY_OPCODE, _PRIMARY_OPERAND = 0xC0, 0x3F
_ADVANCE_BYTES = {Cfa.ADVANCE_LOC1: 1, Cfa.ADVANCE_LOC2: 2, Cfa.ADVANCE_LOC4: 4}
# Return addresses are stripped of their signatures whether they were signed or not.
_WITHOUT_EFFECT = (Cfa.NOP, Cfa.AARCH64_NEGATE_RA_STATE, Cfa.AARCH64_NEGATE_RA_STATE_WITH_PC)


class Rows(NamedTuple):
    """A function's rows. Few are ever wanted, so a row becomes a `Rule` only when asked for."""

    locations: list[int]
    """The offset in the function from which each holds."""
    states: list[_State]
    initial: Rule

    def rule_at(self, offset: int) -> Rule:
        row = bisect_right(self.locations, offset) - 1
        register, cfa_offset, expression, saved = self.states[row]
        return_column, is_signal_frame = self.initial.return_column, self.initial.is_signal_frame
        return Rule(
            register, wrapped(cfa_offset), saved, return_column, expression, is_signal_frame
        )


def run_instructions(
    instructions: Cursor, initial: Rule, code_factor: int, data_factor: int
) -> Rows:
    locations, states, remembered = [0], list[_State](), list[_State]()
    cfa_register, cfa_offset, saved, _, cfa_expression, _ = initial
    initial_registers, data = dict(saved), instructions.data
    unsigned, signed = instructions.leb128, instructions.signed_leb128

    def assign(number: int, rule: RegisterRule | None) -> None:
        nonlocal saved
        saved = tuple([pair for pair in saved if pair[0] != number])
        if rule is not None and number < MOST_REGISTERS:
            saved += ((number, wrapped(rule) if isinstance(rule, int) else rule),)

    def block() -> Expression:
        return expressions.parse(instructions.part(unsigned()))

    while instructions.position < len(data):
        byte = data[instructions.position]
        instructions.position += 1
        operand = byte & _PRIMARY_OPERAND
        match byte & _PRIMARY_OPCODE or byte:
            case Cfa.ADVANCE_LOC:
                states.append((cfa_register, cfa_offset, cfa_expression, saved))
                locations.append(locations[-1] + code_factor * operand)
            case Cfa.DEF_CFA_OFFSET:
                cfa_offset = unsigned()
            case Cfa.OFFSET:
                assign(operand, data_factor * unsigned())
            case Cfa.RESTORE:
                assign(operand, initial_registers.get(operand))
            case code if code in _WITHOUT_EFFECT:
                pass
            case code if code in _ADVANCE_BYTES:
                states.append((cfa_register, cfa_offset, cfa_expression, saved))
                delta = instructions.integer(_ADVANCE_BYTES[code])
                locations.append(locations[-1] + code_factor * delta)
            case Cfa.REMEMBER_STATE:
                remembered.append((cfa_register, cfa_offset, cfa_expression, saved))
            case Cfa.RESTORE_STATE if remembered:
                cfa_register, cfa_offset, cfa_expression, saved = remembered.pop()
            case Cfa.DEF_CFA:
                cfa_register, cfa_offset, cfa_expression = unsigned(), unsigned(), None
            case Cfa.DEF_CFA_SF:
                cfa_register, cfa_offset, cfa_expression = unsigned(), data_factor * signed(), None
            case Cfa.DEF_CFA_REGISTER:
                cfa_register, cfa_expression = unsigned(), None
            case Cfa.DEF_CFA_OFFSET_SF:
                cfa_offset = data_factor * signed()
            case Cfa.DEF_CFA_EXPRESSION:
                cfa_expression = block()
            case Cfa.OFFSET_EXTENDED:
                assign(unsigned(), data_factor * unsigned())
            case Cfa.OFFSET_EXTENDED_SF:
                assign(unsigned(), data_factor * signed())
            case Cfa.GNU_NEGATIVE_OFFSET_EXTENDED:
                assign(unsigned(), -data_factor * unsigned())
            case Cfa.RESTORE_EXTENDED:
                assign(number := unsigned(), initial_registers.get(number))
            case Cfa.UNDEFINED:
                assign(unsigned(), UNDEFINED)
            case Cfa.SAME_VALUE:
                assign(unsigned(), None)
            case Cfa.REGISTER:
                assign(unsigned(), expressions.register(unsigned()))
            case Cfa.EXPRESSION:
                assign(unsigned(), (*block(), DEREF))
            case Cfa.VAL_EXPRESSION:
                assign(unsigned(), block())
            case Cfa.VAL_OFFSET:
                assign(unsigned(), (expressions.constant(data_factor * unsigned()), PLUS))
            case Cfa.VAL_OFFSET_SF:
                assign(unsigned(), (expressions.constant(data_factor * signed()), PLUS))
            case Cfa.GNU_ARGS_SIZE:
                unsigned()
            case _:
                instructions.fail(f"instruction {byte:#x} is unknown or out of place")
    return Rows(locations, [*states, (cfa_register, cfa_offset, cfa_expression, saved)], initial)
