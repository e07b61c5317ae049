"""The units of .debug_info, and what their entries' attributes stand for."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

from arrowprof.binaries.dwarf.forms import (
    ADDRESS_INDEXES,
    STRING_INDEXES,
    SUPPLEMENTARY_ENTRIES,
    SUPPLEMENTARY_STRINGS,
    Abbreviations,
    Attribute,
    Encoding,
    Form,
    read_attributes,
)
from arrowprof.core.errors import BadInput
from arrowprof.io.cursor import Cursor

LONGEST_ORIGIN_CHAIN = 32

_TYPE_UNITS, _SPLIT_UNITS = (2, 6), (4, 5)
_NAMES = (Attribute.LINKAGE_NAME, Attribute.MIPS_LINKAGE_NAME)
_OWN_DESCRIPTION = frozenset((*_NAMES, Attribute.NAME, Attribute.DECL_LINE))
_ORIGINS = (Attribute.ABSTRACT_ORIGIN, Attribute.SPECIFICATION)


class Entry(NamedTuple):
    values: dict[int, Any]
    forms: dict[int, int]


class Function(NamedTuple):
    name: str | None
    start_line: int
    is_linkage_name: bool

    def completed(self, origin: Function) -> Function:
        """With what it lacks taken from its origin. A linkage name beats a plain one."""
        named = self if self.name and self.is_linkage_name >= origin.is_linkage_name else origin
        return Function(named.name, self.start_line or origin.start_line, named.is_linkage_name)


_UNKNOWN = Function(None, 0, False)


class Dwarf:
    """The DWARF of one file. `code` is where its code lies: linkers park discarded code outside."""

    def __init__(
        self,
        section: Callable[[str], bytes],
        code: range = range(0),
        supplementary: Dwarf | None = None,
    ) -> None:
        self.section, self.code, self._supplementary = cache(section), code, supplementary
        self.abbreviations = cache(self._abbreviations)
        self._origin = cache(self._function_at)
        self.units: list[Unit] = []
        cursor = self.cursor(".debug_info", 0)
        while cursor.remaining:
            self.units.append(Unit(self, cursor))
        self._offsets = [unit.offset for unit in self.units]

    @property
    def supplementary(self) -> Dwarf:
        if not self._supplementary:
            raise BadInput(".debug_info", None, "it refers to a supplementary file, but names none")
        return self._supplementary

    def cursor(self, section: str, position: int) -> Cursor:
        return Cursor(self.section(section), section, position)

    def function(self, unit: Unit, entry: Entry, depth: int = 0) -> Function:
        """What an entry is called and where that is declared, which its origins may tell."""
        values, forms = entry
        found = _UNKNOWN
        if not _OWN_DESCRIPTION.isdisjoint(forms):
            linkage_name = unit.text(entry, _NAMES[0]) or unit.text(entry, _NAMES[1])
            name = linkage_name or unit.text(entry, Attribute.NAME)
            found = Function(name, values.get(Attribute.DECL_LINE, 0), bool(linkage_name))
        for attribute in _ORIGINS:
            if (form := forms.get(attribute)) and form != Form.REF_SIG8:
                dwarf = self.supplementary if form in SUPPLEMENTARY_ENTRIES else self
                base = unit.offset if dwarf is self and form != Form.REF_ADDR else 0
                origin = dwarf._origin(base + values[attribute], depth + 1)
                found = origin if found is _UNKNOWN else found.completed(origin)
        return found

    def _function_at(self, offset: int, depth: int) -> Function:
        index = bisect_right(self._offsets, offset) - 1
        if index < 0 or not (unit := self.units[index]).first_entry <= offset < unit.end:
            raise BadInput(".debug_info", abs(offset), "a function's origin is not an entry")
        if depth > LONGEST_ORIGIN_CHAIN:
            raise BadInput(".debug_info", offset, "a function's origins go round in a circle")
        return self.function(unit, unit.entry_at(offset), depth)

    def _abbreviations(self, offset: int, encoding: Encoding) -> Abbreviations:
        return Abbreviations(self.section(".debug_abbrev"), offset, encoding)


def read_length(cursor: Cursor) -> tuple[int, int]:
    """Where the unit or table that starts here ends, and how wide its offsets are."""
    length, offset_bytes = cursor.integer(4), 4
    if length == 0xFFFFFFFF:
        length, offset_bytes = cursor.integer(8), 8
    if length > cursor.remaining:
        cursor.fail(f"a length of {length} runs past the end of the section")
    return cursor.position + length, offset_bytes


class Unit:
    def __init__(self, dwarf: Dwarf, cursor: Cursor) -> None:
        """Read the header, and move to the next unit's."""
        self.dwarf, self.offset = dwarf, cursor.position
        self.end, offset_bytes = read_length(cursor)
        if not 2 <= (version := cursor.integer(2)) <= 5:
            cursor.fail(f"DWARF version {version} is not handled")
        self._header_id: int | None = None
        if version == 5:
            kind, address_bytes = cursor.integer(1), cursor.integer(1)
            table = cursor.integer(offset_bytes)
            if kind in _TYPE_UNITS:
                cursor.skip(8 + offset_bytes)
            elif kind in _SPLIT_UNITS:
                self._header_id = cursor.integer(8)
        else:
            table, address_bytes = cursor.integer(offset_bytes), cursor.integer(1)
        if address_bytes not in (4, 8):
            cursor.fail(f"addresses of {address_bytes} bytes are not handled")
        self.encoding = Encoding(version, offset_bytes, address_bytes)
        self.abbreviations = dwarf.abbreviations(table, self.encoding)
        self.first_entry, cursor.position = cursor.position, self.end
        self.ranges_base = 0
        """What its offsets in .debug_ranges count from."""

    @cached_property
    def root(self) -> Entry:
        return self.entry_at(self.first_entry)

    @property
    def dwo_name(self) -> str | None:
        """The file that has the rest of a skeleton unit; None for any other unit."""
        root = self.root
        return self.text(root, Attribute.DWO_NAME) or self.text(root, Attribute.GNU_DWO_NAME)

    @property
    def dwo_id(self) -> int | None:
        """What the two halves of a split unit have in common."""
        return self._header_id or self.root.values.get(Attribute.GNU_DWO_ID)

    @cached_property
    def bases(self) -> dict[int, int]:
        """Where its part of each section of indexed values starts, by attribute."""
        values = self.root.values
        if Attribute.GNU_ADDR_BASE in values:
            return {Attribute.ADDR_BASE: values[Attribute.GNU_ADDR_BASE], **values}
        return values

    def entry_at(self, offset: int) -> Entry:
        cursor = self.dwarf.cursor(".debug_info", offset)
        abbreviation = self.abbreviations[cursor.leb128()]
        return Entry(read_attributes(cursor, abbreviation), abbreviation.forms)

    def text(self, entry: Entry, attribute: int) -> str | None:
        if attribute not in entry.forms:
            return None
        return self.string(entry.forms[attribute], entry.values[attribute])

    def string(self, form: int, value: Any) -> str:
        if isinstance(value, str):
            return value
        if form in SUPPLEMENTARY_STRINGS:
            return self.dwarf.supplementary.cursor(".debug_str", value).terminated_text()
        if form in STRING_INDEXES:
            value = self.indexed(".debug_str_offsets", Attribute.STR_OFFSETS_BASE, value)
        elif form not in (Form.STRP, Form.LINE_STRP):
            raise BadInput(".debug_info", self.offset, f"a name cannot have form {form:#x}")
        section = ".debug_line_str" if form == Form.LINE_STRP else ".debug_str"
        return self.dwarf.cursor(section, value).terminated_text()

    @cached_property
    def base_address(self) -> int:
        return self.address(self.root, Attribute.LOW_PC)

    def address(self, entry: Entry, attribute: int) -> int:
        value: int = entry.values.get(attribute, 0)
        return self.address_at(value) if entry.forms.get(attribute) in ADDRESS_INDEXES else value

    def address_at(self, index: int) -> int:
        return self.indexed(".debug_addr", Attribute.ADDR_BASE, index)

    def indexed(self, section: str, base: Attribute, index: int) -> int:
        if base not in self.bases:
            raise BadInput(".debug_info", self.offset, f"the unit lacks DW_AT_{base.name.lower()}")
        _, offset_bytes, address_bytes = self.encoding
        size = address_bytes if base == Attribute.ADDR_BASE else offset_bytes
        return self.dwarf.cursor(section, self.bases[base] + index * size).integer(size)
