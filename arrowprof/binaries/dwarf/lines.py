"""A unit's line table: its files, and its rows in order of address."""

from posixpath import join, normpath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.binaries.dwarf.forms import Attribute, Encoding, read_value
from arrowprof.binaries.dwarf.line_program import Machine, Rows, run_program
from arrowprof.binaries.dwarf.units import Unit, read_length
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Offsets, spread

_PATH, _DIRECTORY_INDEX = 1, 2
NO_FILE = 2**32 - 1
_NO_PLACE = (0, 0, NO_FILE)


class LineTable(NamedTuple):
    addresses: NDArray[np.uint64]
    """Ascending. A row holds up to the next one's address."""
    places: NDArray[np.uint32]
    """Per row: line, discriminator and file number. Between sequences: 0, 0 and `NO_FILE`."""
    files: list[str | None]


def read_lines(unit: Unit) -> LineTable:
    addresses, places = np.zeros(1, np.uint64), np.array([_NO_PLACE], np.uint32)
    if (offset := unit.root.values.get(Attribute.STMT_LIST)) is None:
        return LineTable(addresses, places, [])
    section = unit.dwarf.cursor(".debug_line", offset)
    end, offset_bytes = read_length(section)
    cursor = section.part(end - section.position)
    machine, files = _read_header(cursor, unit, offset_bytes)
    rows = run_program(cursor, machine)
    rows.places[rows.ends_sequence] = _NO_PLACE
    kept = _live_rows(rows, unit.dwarf.code)
    kept = kept[rows.addresses[kept].argsort(kind="stable")]
    return LineTable(
        np.append(addresses, rows.addresses[kept]), np.vstack([places, rows.places[kept]]), files
    )


def _live_rows(rows: Rows, code: range) -> Offsets:
    """The rows of the sequences that start in the code, and overlap no earlier sequence."""
    (lasts,) = rows.ends_sequence.nonzero()
    firsts = np.append(0, lasts + 1)[:-1]
    starts, ends = rows.addresses[firsts].tolist(), rows.addresses[lasts].tolist()
    live, reached = [], code.start
    for number in sorted(range(len(starts)), key=starts.__getitem__):
        if reached <= starts[number] < min(ends[number], code.stop):
            live.append(number)
            reached = ends[number]
    return spread(firsts[live], (lasts - firsts + 1)[live], 1)


def _read_header(cursor: Cursor, unit: Unit, offset_bytes: int) -> tuple[Machine, list[str | None]]:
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
    machine = Machine(instruction_bytes, line_base, line_range, cursor.take(opcode_base - 1))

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
    paths = {
        number: join(root, folder) if number else root or folder
        for number, folder in enumerate(folders)
    }
    cursor.position = program_start
    return machine, [
        normpath(join(paths.get(at, ""), name)) if name else None for name, at in entries
    ]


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
