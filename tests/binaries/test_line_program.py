"""Line programs that no compiler at hand writes, against the standard's machine, step by step."""

import random

import pytest

from arrowprof.binaries.dwarf.line_program import Machine, run_program
from arrowprof.core.errors import BadInput
from arrowprof.io.cursor import Cursor
from arrowprof.io.leb128 import unsigned

# Opcode 13 is a vendor's, with two operands.
MACHINE = Machine(4, -5, 14, bytes([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 2]))
FIRST_SPECIAL = 14
START = {"address": 0, "line": 1, "discriminator": 0, "file": 1}


def signed(value):
    if -64 <= value < 64:
        return bytes([value & 0x7F])
    return bytes([value & 0x7F | 0x80]) + signed(value >> 7)


def extended(opcode, operand=b""):
    return b"\0" + unsigned(1 + len(operand)) + bytes([opcode]) + operand


def random_program(rng):
    code, rows, state = b"", [], dict(START)

    def add_row(ends_sequence=False):
        rows.append((*(state | {"line": state["line"] % 2**32}).values(), ends_sequence))
        state.update(START if ends_sequence else {"discriminator": 0})

    for _ in range(rng.randrange(200)):
        number = rng.getrandbits(rng.choice([3, 7, 16]))
        match rng.randrange(12):
            case 0:
                code += b"\1"
                add_row()
            case 1:
                code += b"\2" + unsigned(number)
                state["address"] += 4 * number
            case 2:
                code += b"\3" + signed(change := rng.choice([number, -number]))
                state["line"] += change
            case 3:
                code += b"\4" + unsigned(number)
                state["file"] = number
            case 4:
                code += b"\x08"
                state["address"] += 4 * ((255 - FIRST_SPECIAL) // 14)
            case 5:
                code += b"\x09" + number.to_bytes(2, "little")
                state["address"] += number
            case 6:
                code += extended(1)
                add_row(ends_sequence=True)
            case 7:
                state["address"] = rng.getrandbits(32)
                code += extended(2, state["address"].to_bytes(rng.choice([4, 8]), "little"))
            case 8:
                code += extended(4, unsigned(number))
                state["discriminator"] = number
            case 9:
                unknown = extended(0x80, rng.randbytes(200))
                code += rng.choice([b"\6", b"\0\0", b"\x0d" + 2 * unsigned(number), unknown])
            case _:
                code += bytes([opcode := rng.randrange(FIRST_SPECIAL, 256)])
                steps, lines = divmod(opcode - FIRST_SPECIAL, 14)
                state["address"] += 4 * steps
                state["line"] += lines - 5
                add_row()
    return code, rows


def test_rows_are_those_of_one_instruction_after_another():
    for seed in range(200):
        code, expected = random_program(random.Random(seed))
        addresses, places, ends = (
            column.tolist() for column in run_program(Cursor(code, ""), MACHINE)
        )
        rows = [(at, *place, end) for at, place, end in zip(addresses, places, ends, strict=True)]
        assert rows == expected


@pytest.mark.parametrize("last", [b"\2", b"\2\x80", b"\2" + b"\x80" * 20, b"\x09\1", b"\0\5\2"])
def test_an_instruction_that_does_not_end_is_reported_with_its_place(last):
    with pytest.raises(BadInput, match=r"\.debug_line at offset 0x2: an instruction runs past"):
        run_program(Cursor(b"\1\1" + last, ".debug_line"), MACHINE)
