"""DWARF expressions as call frame information uses them, evaluated for many frames at once.

Compilers write them for PLTs, signal trampolines and realigned stacks, always without jumps.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.io.cursor import Cursor

Values = NDArray[np.int64]
Registers = dict[int, Values]
"""By DWARF number, a value for each frame."""

MOST_OPERATIONS = 64


class Op(IntEnum):
    """DW_OP_*. CONSTS also stands for every other constant, and BREGX for every register."""

    DEREF = 0x06
    CONST1U = 0x08
    CONST8S = 0x0F
    CONSTU = 0x10
    CONSTS = 0x11
    DUP = 0x12
    DROP = 0x13
    SWAP = 0x16
    AND = 0x1A
    MINUS = 0x1C
    MUL = 0x1E
    OR = 0x21
    PLUS = 0x22
    PLUS_UCONST = 0x23
    SHL = 0x24
    SHR = 0x25
    SHRA = 0x26
    XOR = 0x27
    EQ = 0x29
    GE = 0x2A
    GT = 0x2B
    LE = 0x2C
    LT = 0x2D
    NE = 0x2E
    LIT0 = 0x30
    BREG0 = 0x70
    BREGX = 0x92


_NUMBERED = 32
"""How many literals and registers have an opcode each."""
_BINARY: dict[int, Callable[[Values, Values], NDArray[Any]]] = {
    Op.AND: np.bitwise_and,
    Op.MINUS: np.subtract,
    Op.MUL: np.multiply,
    Op.OR: np.bitwise_or,
    Op.PLUS: np.add,
    Op.SHL: np.left_shift,
    Op.SHR: lambda left, right: left.view(np.uint64) >> right.view(np.uint64),
    Op.SHRA: np.right_shift,
    Op.XOR: np.bitwise_xor,
    Op.EQ: np.equal,
    Op.GE: np.greater_equal,
    Op.GT: np.greater,
    Op.LE: np.less_equal,
    Op.LT: np.less,
    Op.NE: np.not_equal,
}


class Operation(NamedTuple):
    code: int
    operand: int = 0


Expression = tuple[Operation, ...]

DEREF, PLUS = Operation(Op.DEREF), Operation(Op.PLUS)


def wrapped(value: int) -> int:
    """As a 64-bit register holds it."""
    return (value + 2**63) % 2**64 - 2**63


def constant(value: int) -> Operation:
    return Operation(Op.CONSTS, wrapped(value))


def register(number: int, offset: int = 0) -> Expression:
    return Operation(Op.BREGX, number), constant(offset), PLUS


UNDEFINED: Expression = (constant(0),)
"""0 is no address of code or of a stack, so whatever depends on such a value ends the stack."""


def parse(block: Cursor) -> Expression:
    """`UNDEFINED` if it has an operation that is not known here, or too many."""
    operations: list[Operation] = []
    while block.remaining:
        if len(operations) >= MOST_OPERATIONS:
            return UNDEFINED
        code = block.integer(1)
        if Op.LIT0 <= code < Op.LIT0 + _NUMBERED:
            operations.append(constant(code - Op.LIT0))
        elif Op.BREG0 <= code < Op.BREG0 + _NUMBERED:
            operations += register(code - Op.BREG0, block.signed_leb128())
        elif code == Op.BREGX:
            operations += register(block.leb128(), block.signed_leb128())
        elif Op.CONST1U <= code <= Op.CONST8S:
            exponent, is_signed = divmod(code - Op.CONST1U, 2)
            value = int.from_bytes(block.take(2**exponent), "little", signed=bool(is_signed))
            operations.append(constant(value))
        elif code == Op.CONSTU:
            operations.append(constant(block.leb128()))
        elif code == Op.CONSTS:
            operations.append(constant(block.signed_leb128()))
        elif code == Op.PLUS_UCONST:
            operations += constant(block.leb128()), PLUS
        elif code in _BINARY or code in (Op.DEREF, Op.DUP, Op.DROP, Op.SWAP):
            operations.append(Operation(code))
        else:
            return UNDEFINED
    return tuple(operations)


def registers_in(expression: Expression) -> list[int]:
    return [operand for code, operand in expression if code == Op.BREGX]


def evaluate(
    expression: Expression,
    registers: Registers,
    read: Callable[[Values], Values],
    cfa: Values | None = None,
) -> Values:
    """The value in each frame, or 0 if an operand or a register is missing.

    The rule for a register starts with the `cfa` on its stack.
    """
    stack, count = [] if cfa is None else [cfa], len(next(iter(registers.values())))
    try:
        for code, operand in expression:
            match code:
                case Op.CONSTS:
                    stack.append(np.full(count, operand))
                case Op.BREGX:
                    stack.append(registers[operand])
                case Op.DEREF:
                    stack.append(read(stack.pop()))
                case Op.DUP:
                    stack.append(stack[-1])
                case Op.DROP:
                    stack.pop()
                case Op.SWAP:
                    stack.append(stack.pop(-2))
                case _:
                    right, left = stack.pop(), stack.pop()
                    stack.append(_BINARY[code](left, right).astype(np.int64))
        return stack[-1]
    except LookupError:
        return np.zeros(count, np.int64)
