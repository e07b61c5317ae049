"""Attribute forms, and the abbreviations that say which ones an entry has."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from arrowprof.core.errors import BadInput
from arrowprof.io import leb128
from arrowprof.io.cursor import Cursor


class Form(IntEnum):
    ADDR = 0x01
    BLOCK2 = 0x03
    BLOCK4 = 0x04
    DATA2 = 0x05
    DATA4 = 0x06
    DATA8 = 0x07
    STRING = 0x08
    BLOCK = 0x09
    BLOCK1 = 0x0A
    DATA1 = 0x0B
    FLAG = 0x0C
    SDATA = 0x0D
    STRP = 0x0E
    UDATA = 0x0F
    REF_ADDR = 0x10
    REF1 = 0x11
    REF2 = 0x12
    REF4 = 0x13
    REF8 = 0x14
    REF_UDATA = 0x15
    SEC_OFFSET = 0x17
    EXPRLOC = 0x18
    FLAG_PRESENT = 0x19
    STRX = 0x1A
    ADDRX = 0x1B
    REF_SUP4 = 0x1C
    STRP_SUP = 0x1D
    DATA16 = 0x1E
    LINE_STRP = 0x1F
    REF_SIG8 = 0x20
    IMPLICIT_CONST = 0x21
    LOCLISTX = 0x22
    RNGLISTX = 0x23
    REF_SUP8 = 0x24
    STRX1 = 0x25
    STRX2 = 0x26
    STRX3 = 0x27
    STRX4 = 0x28
    ADDRX1 = 0x29
    ADDRX2 = 0x2A
    ADDRX3 = 0x2B
    ADDRX4 = 0x2C
    GNU_ADDR_INDEX = 0x1F01
    GNU_STR_INDEX = 0x1F02
    GNU_REF_ALT = 0x1F20
    GNU_STRP_ALT = 0x1F21


class Attribute(IntEnum):
    """DW_AT_*: the attributes that are read. The rest are skipped."""

    NAME = 0x03
    STMT_LIST = 0x10
    LOW_PC = 0x11
    HIGH_PC = 0x12
    COMP_DIR = 0x1B
    ABSTRACT_ORIGIN = 0x31
    DECL_LINE = 0x3B
    SPECIFICATION = 0x47
    RANGES = 0x55
    CALL_FILE = 0x58
    CALL_LINE = 0x59
    LINKAGE_NAME = 0x6E
    STR_OFFSETS_BASE = 0x72
    ADDR_BASE = 0x73
    RNGLISTS_BASE = 0x74
    DWO_NAME = 0x76
    MIPS_LINKAGE_NAME = 0x2007
    GNU_DWO_NAME = 0x2130
    GNU_DWO_ID = 0x2131
    GNU_RANGES_BASE = 0x2132
    GNU_ADDR_BASE = 0x2133
    GNU_DISCRIMINATOR = 0x2136


SUBPROGRAM, INLINED_SUBROUTINE = 0x2E, 0x1D
STRING_INDEXES = frozenset(
    (Form.STRX, Form.STRX1, Form.STRX2, Form.STRX3, Form.STRX4, Form.GNU_STR_INDEX)
)
ADDRESS_INDEXES = frozenset(
    (Form.ADDRX, Form.ADDRX1, Form.ADDRX2, Form.ADDRX3, Form.ADDRX4, Form.GNU_ADDR_INDEX)
)
# Forms that refer to the supplementary file, where dwz puts what several binaries have in common.
SUPPLEMENTARY_STRINGS = frozenset((Form.STRP_SUP, Form.GNU_STRP_ALT))
SUPPLEMENTARY_ENTRIES = frozenset((Form.REF_SUP4, Form.REF_SUP8, Form.GNU_REF_ALT))
_OFFSETS = {Form.STRP, Form.LINE_STRP, Form.SEC_OFFSET, Form.REF_ADDR, Form.GNU_REF_ALT}

# A width is a number of bytes or, for a value that tells its own length, one of these.
LEB128, TEXT, BLOCK, BLOCK1, BLOCK2, BLOCK4 = range(-1, -7, -1)
_LENGTH_BYTES = {BLOCK1: 1, BLOCK2: 2, BLOCK4: 4}
_FORMS_BY_WIDTH = {
    0: (Form.FLAG_PRESENT, Form.IMPLICIT_CONST),
    1: (Form.DATA1, Form.FLAG, Form.REF1, Form.STRX1, Form.ADDRX1),
    2: (Form.DATA2, Form.REF2, Form.STRX2, Form.ADDRX2),
    3: (Form.STRX3, Form.ADDRX3),
    4: (Form.DATA4, Form.REF4, Form.STRX4, Form.ADDRX4, Form.REF_SUP4),
    8: (Form.DATA8, Form.REF8, Form.REF_SIG8, Form.REF_SUP8),
    16: (Form.DATA16,),
    LEB128: (
        Form.SDATA,
        Form.UDATA,
        Form.REF_UDATA,
        Form.STRX,
        Form.ADDRX,
        Form.LOCLISTX,
        Form.RNGLISTX,
        Form.GNU_ADDR_INDEX,
        Form.GNU_STR_INDEX,
    ),
    TEXT: (Form.STRING,),
    BLOCK: (Form.BLOCK, Form.EXPRLOC),
    BLOCK1: (Form.BLOCK1,),
    BLOCK2: (Form.BLOCK2,),
    BLOCK4: (Form.BLOCK4,),
}
_WIDTHS: dict[int, int] = {
    form: width for width, forms in _FORMS_BY_WIDTH.items() for form in forms
}
_READ = frozenset(Attribute)

# A code; then a tag, a children flag, and (attribute, form[, constant]) up to two zeros.
_DECLARATION = re.compile(
    rb"(?!\0)(%s)(%s.(?>(?:(?!\0\0)%s(?:\x21%s|%s)){0,9999})\0\0)" % ((leb128.PATTERN,) * 5),
    re.DOTALL,
)


class Encoding(NamedTuple):
    version: int
    offset_bytes: int
    address_bytes: int

    def width(self, form: int) -> int | None:
        """None for a form that is not handled."""
        if form == Form.ADDR or (form == Form.REF_ADDR and self.version == 2):
            return self.address_bytes
        if form in _OFFSETS or form in SUPPLEMENTARY_STRINGS:
            return self.offset_bytes
        return _WIDTHS.get(form)


class Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    is_scope: bool
    """Whether it is of a function or an inlined call that has code."""
    steps: tuple[tuple[int, int, int], ...]
    """Per value: how many bytes to skip before it, its width, and its attribute; 0 if unread."""
    tail_bytes: int
    """What remains after the last step."""
    constants: dict[int, Any]
    forms: dict[int, int]
    skips: tuple[tuple[int, int], ...]
    """To get past an entry: bytes to skip, then the width of a value that tells its length."""
    last_skip: int


class Abbreviations(dict[int, Abbreviation]):
    """One table, by code. A declaration is decoded when first used."""

    def __init__(self, section: bytes, offset: int, encoding: Encoding) -> None:
        self._section, self._position, self._encoding = section, offset, encoding
        self._declarations: dict[int, bytes] = {}

    def __missing__(self, code: int) -> Abbreviation:
        while code not in self._declarations:
            if not (match := _DECLARATION.match(self._section, self._position)):
                raise BadInput(".debug_abbrev", self._position, f"there is no code {code}")
            self._declarations[_code(match[1])] = match[2]
            self._position = match.end()
        abbreviation = self[code] = _decode(self._declarations[code], self._encoding)
        return abbreviation


def read_value(cursor: Cursor, width: int) -> Any:
    """A number, a string, or the bytes of a block."""
    if width >= 0:
        return cursor.integer(width)
    if width == LEB128:
        return cursor.leb128()
    if width == TEXT:
        return cursor.terminated_text()
    return cursor.take(cursor.leb128() if width == BLOCK else cursor.integer(_LENGTH_BYTES[width]))


def read_attributes(cursor: Cursor, abbreviation: Abbreviation) -> dict[int, Any]:
    """The raw values of an entry's `Attribute`s. The cursor moves past the entry."""
    values, data, position = abbreviation.constants.copy(), cursor.data, cursor.position
    for skipped, width, attribute in abbreviation.steps:
        position += skipped
        if width > 0:
            values[attribute] = int.from_bytes(data[position : position + width], "little")
            position += width
        else:
            cursor.position = position
            values[attribute] = read_value(cursor, width)
            position = cursor.position
    cursor.position = position + abbreviation.tail_bytes
    if cursor.position > len(data):
        cursor.fail("an entry runs past the end")
    return values


@lru_cache(maxsize=4096)
def _code(encoded: bytes) -> int:
    return Cursor(encoded, ".debug_abbrev").leb128()


@lru_cache(maxsize=65_536)
def _decode(declaration: bytes, encoding: Encoding) -> Abbreviation:
    """Cached, since the units of a program declare much the same things."""
    cursor = Cursor(declaration, ".debug_abbrev")
    tag, has_children = cursor.leb128(), bool(cursor.integer(1))
    steps, skips, constants, forms = [], [], {}, {}
    unread = fixed = 0
    while (pair := (cursor.leb128(), cursor.leb128())) != (0, 0):
        attribute, form = pair
        constant = cursor.signed_leb128() if form == Form.IMPLICIT_CONST else 1
        if (width := encoding.width(form)) is None:
            raise BadInput(".debug_abbrev", None, f"form {form:#x} is not handled")
        if is_read := attribute in _READ:
            _check_kind(attribute, form, width)
            forms[attribute] = form
        if width == 0:
            constants[attribute] = constant
        elif is_read or width < 0:
            steps.append((unread, width, attribute if is_read else 0))
            unread = 0
        else:
            unread += width
        if width < 0:
            skips.append((fixed, width))
        fixed = fixed + width if width >= 0 else 0
    has_code = Attribute.LOW_PC in forms or Attribute.RANGES in forms
    is_scope = has_code and tag in (SUBPROGRAM, INLINED_SUBROUTINE)
    return Abbreviation(
        tag, has_children, is_scope, (*steps,), unread, constants, forms, (*skips,), fixed
    )


def _check_kind(attribute: int, form: int, width: int) -> None:
    """Refuse a form whose values are not of the attribute's type: a number, or text for a name."""
    is_name = Attribute(attribute).name.endswith(("NAME", "DIR"))
    if width < TEXT or width > 8 or (width == TEXT and not is_name):
        name = Attribute(attribute).name.lower()
        raise BadInput(".debug_abbrev", None, f"DW_AT_{name} cannot have form {form:#x}")
