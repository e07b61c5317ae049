"""Split DWARF. The binary has a skeleton of each unit, with its addresses and line table, and the
functions are in a .dwo file. A .dwp file packs many of those, with an index of where each is.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from arrowprof.binaries.dwarf.forms import Attribute
from arrowprof.binaries.dwarf.units import Dwarf, Unit
from arrowprof.io.cursor import Cursor

_IN_THE_BINARY = (".debug_addr", ".debug_ranges")
_DW_SECT = {1: ".debug_info", 3: ".debug_abbrev", 6: ".debug_str_offsets", 8: ".debug_rnglists"}
"""In GNU's version 2 of the index, 8 is another section, and no unit reads .debug_rnglists."""
_HEADER_BYTES = {
    # By the width of an offset. A split unit's tables start right after their section's header.
    Attribute.STR_OFFSETS_BASE: {4: 8, 8: 16},
    Attribute.RNGLISTS_BASE: {4: 12, 8: 20},
}


class SplitFile:
    """A .dwo or .dwp file."""

    def __init__(self, section: Callable[[str], bytes]) -> None:
        self._section = cache(section)
        index = section(".debug_cu_index")
        self._parts = _read_index(index) if index else None

    def has(self, skeleton: Unit) -> bool:
        """False only if it is certain without reading the units."""
        return self._parts is None or skeleton.dwo_id in self._parts

    def unit_of(self, skeleton: Unit) -> Unit | None:
        """None if this file is of another build."""
        parts = (self._parts or {}).get(skeleton.dwo_id or 0, {})

        def section(name: str) -> bytes:
            if name in _IN_THE_BINARY:
                return skeleton.dwarf.section(name)
            return self._section(f"{name}.dwo")[parts.get(name, slice(None))]

        units = Dwarf(section, skeleton.dwarf.code).units if self.has(skeleton) else []
        for unit in units:
            version, offset_bytes, _ = unit.encoding
            unit.bases = {
                Attribute.ADDR_BASE: skeleton.bases.get(Attribute.ADDR_BASE, 0),
                **{
                    a: sizes[offset_bytes] if version == 5 else 0
                    for a, sizes in _HEADER_BYTES.items()
                },
            }
            unit.base_address = skeleton.base_address
            unit.ranges_base = skeleton.bases.get(Attribute.GNU_RANGES_BASE, 0)
        return next((unit for unit in units if unit.dwo_id == skeleton.dwo_id), None)


def _read_index(content: bytes) -> dict[int, dict[str, slice]]:
    """Each unit's part of each section, by the unit's id."""
    cursor = Cursor(content, ".debug_cu_index")
    _version, columns, units, slots = (cursor.integer(4) for _ in range(4))
    if not columns:
        return {}
    ids = cursor.words(slots)
    rows, kinds = (np.frombuffer(cursor.take(4 * n), "<u4").tolist() for n in (slots, columns))
    table = np.frombuffer(cursor.take(2 * 4 * units * columns), "<u4")
    starts, sizes = table.reshape(2, units, columns).tolist()
    wanted = {_DW_SECT[kind]: column for column, kind in enumerate(kinds) if kind in _DW_SECT}
    return {
        dwo_id: {
            name: slice(starts[row - 1][column], starts[row - 1][column] + sizes[row - 1][column])
            for name, column in wanted.items()
        }
        for dwo_id, row in zip(ids, rows, strict=True)
        if 0 < row <= units
    }
