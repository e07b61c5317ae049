"""A unit's line table: its files, and the rows that its line program makes."""

from array import array
from posixpath import join, normpath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.cursor import Cursor
from arrowprof.formats.perf.dwarf.forms import Attribute, Encoding, read_value
from arrowprof.formats.perf.dwarf.units import Unit, read_length

_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = range(5)
_CONST_ADD_PC, _FIXED_ADVANCE_PC = 8, 9
_END_SEQUENCE, _SET_ADDRESS, _SET_DISCRIMINATOR = 1, 2, 4
_PATH, _DIRECTORY_INDEX = 1, 2
NO_FILE = 2**32 - 1


class LineTable(NamedTuple):
    addresses: NDArray[np.uint64]
    """Ascending. A row holds up to the next one's address."""
    places: NDArray[np.uint32]
    """Per row: line, discriminator and file number. Between sequences: 0, 0 and `NO_FILE`."""
    files: list[str | None]


class _Program(NamedTuple):
    instruction_bytes: int
    line_base: int
    line_range: int
    operand_counts: bytes
    """Per standard opcode, from 1."""


def read_lines(unit: Unit) -> LineTable:
    rows = array("Q", (0, 0, 0, NO_FILE))
    files: list[str | None] = []
    if (offset := unit.root.values.get(Attribute.STMT_LIST)) is not None:
        section = unit.dwarf.cursor(".debug_line", offset)
        end, offset_bytes = read_length(section)
        cursor = section.part(end - section.position)
        program, files = _read_header(cursor, unit, offset_bytes)
        try:
            sequences = sorted(_run(cursor, program), key=lambda sequence: sequence[0])
        except (IndexError, OverflowError):
            cursor.fail("the line program runs past its end, or out of range")
        for sequence in sequences:
            if sequence[0] in unit.dwarf.code and sequence[0] >= rows[-4]:
                rows += sequence
    table = np.frombuffer(rows, np.uint64).reshape(-1, 4)
    table = table[np.argsort(table[:, 0], kind="stable")]
    return LineTable(table[:, 0].copy(), table[:, 1:].astype(np.uint32), files)


def _read_header(
    cursor: Cursor, unit: Unit, offset_bytes: int
) -> tuple[_Program, list[str | None]]:
    if not 2 <= (version := cursor.integer(2)) <= 5:
        cursor.fail(f"line table version {version} is not handled")
    cursor.skip(2 if version == 5 else 0)
    program_start = cursor.integer(offset_bytes) + cursor.position
    instruction_bytes = cursor.integer(1)
    cursor.skip(2 if version >= 4 else 1)
    line_base = int.from_bytes(cursor.take(1), signed=True)
    line_range, opcode_base = cursor.take(2)
    if not (line_range and opcode_base):
        cursor.fail("line_range and opcode_base cannot be 0")
    program = _Program(instruction_bytes, line_base, line_range, cursor.take(opcode_base - 1))

    if version == 5:
        encoding = unit.encoding._replace(offset_bytes=offset_bytes)
        folders = [name for name, _ in _read_entries(cursor, unit, encoding)]
        entries = _read_entries(cursor, unit, encoding)
    else:
        folders, entries = ["", *iter(cursor.terminated_text, "")], [("", 0)]
        for name in iter(cursor.terminated_text, ""):
            folder, _time, _size = (cursor.leb128() for _ in range(3))
            entries.append((name, folder))
    root = unit.text(unit.root, Attribute.COMP_DIR) or ""
    # DWARF 5 repeats the compilation folder as folder 0.
    paths = {number: join(root, it) if number else root or it for number, it in enumerate(folders)}
    cursor.position = program_start
    return program, [normpath(join(paths.get(at, ""), it)) if it else None for it, at in entries]


def _read_entries(cursor: Cursor, unit: Unit, encoding: Encoding) -> list[tuple[str, int]]:
    """A DWARF 5 table of folders or files: the name of each, and the number of its folder."""
    fields = [(cursor.leb128(), cursor.leb128()) for _ in range(cursor.integer(1))]
    entries = []
    if (count := cursor.leb128()) > len(cursor.data):
        cursor.fail(f"the table is too short for {count} files")
    for _ in range(count):
        name, folder = "", 0
        for content, form in fields:
            if not (width := encoding.width(form)):
                cursor.fail(f"form {form:#x} is not handled")
            value = read_value(cursor, width)
            if content == _PATH:
                name = unit.string(form, value)
            elif content == _DIRECTORY_INDEX:
                folder = value
        entries.append((name, folder))
    return entries


def _run(cursor: Cursor, program: _Program) -> list["array[int]"]:
    """The sequences, each a flat array of (address, line, discriminator, file)."""
    step, line_base, line_range, operand_counts = program
    opcode_base = len(operand_counts) + 1
    advances = [divmod(opcode - opcode_base, line_range) for opcode in range(256)]
    advances = [(step * address, line_base + line) for address, line in advances]
    data, position, end = cursor.data, cursor.position, len(cursor.data)
    sequences = []
    rows: list[int] = []
    address, line, discriminator, file = 0, 1, 0, 1
    while position < end:
        opcode = data[position]
        position += 1
        if opcode >= opcode_base:
            by_address, by_line = advances[opcode]
            address += by_address
            line += by_line
            rows += (address, line & 0xFFFFFFFF, discriminator, file)
            discriminator = 0
        elif opcode == _COPY:
            rows += (address, line & 0xFFFFFFFF, discriminator, file)
            discriminator = 0
        elif opcode > _FIXED_ADVANCE_PC or _SET_FILE < opcode < _CONST_ADD_PC:
            # Columns and flags. They are half of a program, and of no use here.
            operands = operand_counts[opcode - 1]
            while operands:
                operands -= data[position] < 0x80
                position += 1
        elif opcode == _CONST_ADD_PC:
            address += advances[255][0]
        else:
            cursor.position = position
            if opcode == _ADVANCE_LINE:
                line += cursor.signed_leb128()
            elif opcode == _SET_FILE:
                file = cursor.leb128()
            elif opcode == _ADVANCE_PC:
                address += step * cursor.leb128()
            elif opcode == _FIXED_ADVANCE_PC:
                address += cursor.integer(2)
            else:
                length = cursor.leb128()
                after, extended = cursor.position + length, data[cursor.position]
                cursor.position += 1
                if extended == _SET_DISCRIMINATOR:
                    discriminator = cursor.leb128()
                elif extended == _SET_ADDRESS:
                    address = cursor.integer(length - 1)
                elif extended == _END_SEQUENCE:
                    # Discarded code may have been given the last address of all.
                    if rows and address < 2**64:
                        sequences.append(array("Q", (*rows, address, 0, 0, NO_FILE)))
                    rows, address, line, discriminator, file = [], 0, 1, 0, 1
                cursor.position = after
            position = cursor.position
    return sequences
