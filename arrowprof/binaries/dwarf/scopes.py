"""The functions and inlined calls of a unit that have code."""

from typing import NamedTuple

from arrowprof.binaries.dwarf.forms import (
    BLOCK,
    BLOCK1,
    INLINED_SUBROUTINE,
    LEB128,
    read_attributes,
    read_value,
)
from arrowprof.binaries.dwarf.units import Entry, Unit

NO_SCOPE = -1
DEEPEST_INLINING = 1000


class Scope(NamedTuple):
    entry: Entry
    caller: int
    """The index of the scope that it is inlined into, or `NO_SCOPE`."""
    depth: int
    function: int
    """The index of the outermost scope around it, which may be its own."""


_LED_BY_A_NUMBER = frozenset((LEB128, BLOCK, BLOCK1))


def read_scopes(unit: Unit) -> list[Scope]:
    """In the order of their entries, so each comes after its caller."""
    cursor = unit.dwarf.cursor(".debug_info", unit.first_entry)
    data, position, end, abbreviations = cursor.data, cursor.position, unit.end, unit.abbreviations
    scopes: list[Scope] = []
    around = [NO_SCOPE]  # The innermost scope at each open level of the tree.
    # This loop sees every entry, so it reads the one-byte numbers itself.
    while position < end:
        code = data[position]
        position += 1
        if code == 0:
            if len(around) > 1:
                around.pop()
            continue
        if code > 0x7F:
            cursor.position = position - 1
            code, position = cursor.leb128(), cursor.position
        abbreviation, scope = abbreviations[code], around[-1]
        if abbreviation.is_scope:
            cursor.position = position
            entry = Entry(read_attributes(cursor, abbreviation), abbreviation.forms)
            position = cursor.position
            caller = scope if abbreviation.tag == INLINED_SUBROUTINE else NO_SCOPE
            depth = 1 if caller == NO_SCOPE else scopes[caller].depth + 1
            if depth > DEEPEST_INLINING:
                cursor.fail(f"calls are inlined over {DEEPEST_INLINING} deep")
            scope = len(scopes)
            function = scope if caller == NO_SCOPE else scopes[caller].function
            scopes.append(Scope(entry, caller, depth, function))
        else:
            for skipped, width in abbreviation.skips:
                position += skipped
                if position < end and data[position] < 0x80 and width in _LED_BY_A_NUMBER:
                    position += 1 if width == LEB128 else 1 + data[position]
                else:
                    cursor.position = position
                    read_value(cursor, width)
                    position = cursor.position
            position += abbreviation.last_skip
        if abbreviation.has_children:
            around.append(scope)
    if position > end:
        cursor.position = end
        cursor.fail("an entry runs past the end of its unit")
    return scopes
