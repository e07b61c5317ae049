""".eh_frame and .debug_frame: finding the rule for an address.

Both are a series of entries, each a length and an id. The id tells a CIE, which has what many
functions share, from an FDE, which covers one function and points to its CIE. A large library has
100,000 FDEs and a recording hits few, so only their ranges are read beforehand.
"""

import struct
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from arrowprof.binaries.unwind.expressions import UNDEFINED
from arrowprof.binaries.unwind.rules import Rows, Rule, run_instructions
from arrowprof.core.errors import BadInput
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Offsets, gather, require

EH_FRAME, DEBUG_FRAME = ".eh_frame", ".debug_frame"

_LENGTH = struct.Struct("<I")
_DWARF64 = 0xFFFF_FFFF
"""As a length: the true one follows, in 64 bits."""

# DW_EH_PE_*: the low half of an encoding is a number's type, and the high half what it counts from.
DW_EH_PE_absptr, DW_EH_PE_pcrel = 0x00, 0x10
_TYPE_BITS = 0x0F
_TYPES = {
    code: np.dtype(f"<{kind}")
    for code, kind in {0: "u8", 2: "u2", 3: "u4", 4: "u8", 10: "i2", 11: "i4", 12: "i8"}.items()
}


class _Cie(NamedTuple):
    encoding: int
    """How its FDEs encode their addresses: a DW_EH_PE_* value."""
    has_augmentation_data: bool
    code_factor: int
    data_factor: int
    initial: Rule


class FrameSection:
    """A section of a 64-bit binary. If it is damaged, opening it or `rule_at` raises `BadInput`."""

    def __init__(self, name: str, content: bytes, address: int) -> None:
        self._name, self._content = name, content
        self._data = np.frombuffer(content, np.uint8)
        self._rows: dict[int, Rows] = {}
        entries = self._entries()
        offsets, id_starts, bodies, ends = entries
        ids = gather(self._data, id_starts, "<u4").astype(np.int64)
        is_cie = ids == (0 if name == EH_FRAME else 0xFFFF_FFFF)
        pointers = (id_starts - ids if name == EH_FRAME else ids)[~is_cie]
        _, _, self._bodies, self._ends = fdes = entries[:, ~is_cie]
        require(np.isin(pointers, offsets[is_cie]), name, fdes[0], lambda _: "an FDE has no CIE")
        wanted, self._cie_of = np.unique(pointers, return_inverse=True)
        places = np.searchsorted(offsets, wanted)
        self._cies = [_read_cie(self._cursor(bodies[i], ends[i])) for i in places]
        self._starts, self._sizes = self._ranges(address)
        # A linker leaves the FDE of a function that it has discarded, with an address of 0 or -1.
        (live,) = ((self._starts > 0) & (self._sizes > 0)).nonzero()
        self._order = live[np.argsort(self._starts[live], kind="stable")]
        self._sorted_starts = self._starts[self._order].data

    def rule_at(self, address: int) -> Rule | None:
        place = bisect_right(self._sorted_starts, address) - 1
        if place < 0:
            return None
        fde = self._order.item(place)
        offset = address - self._starts.item(fde)
        if offset >= self._sizes.item(fde):
            return None
        if fde not in self._rows:
            self._rows[fde] = self._read_rows(fde)
        return self._rows[fde].rule_at(offset)

    def _entries(self) -> Offsets:
        """Four rows: where each entry starts, its id does, what follows that does, and it ends."""
        content, position, starts = self._content, 0, []
        while position + _LENGTH.size <= len(content):
            (length,) = _LENGTH.unpack_from(content, position)
            if length == _DWARF64:
                length = 8 + Cursor(content, self._name, position + _LENGTH.size).integer(8)
            starts.append(position)
            position += _LENGTH.size + length
        if position > len(content):
            raise BadInput(self._name, starts[-1], "an entry runs past the end")
        edges = np.array([*starts, position], np.int64)
        lengths = gather(self._data, edges[:-1], "<u4")
        is_long = lengths == _DWARF64
        id_starts = edges[:-1] + np.where(is_long, 12, 4)
        bodies = id_starts + np.where(is_long & (self._name == DEBUG_FRAME), 8, 4)
        entries = np.stack([edges[:-1], id_starts, bodies, edges[1:]])[:, lengths > 0]
        require(entries[2] <= entries[3], self._name, entries[0], lambda _: "an entry has no id")
        return entries

    def _ranges(self, address: int) -> tuple[Offsets, Offsets]:
        """The first address of each FDE's function, and its size."""
        starts, sizes = np.zeros((2, len(self._bodies)), np.int64)
        encodings = np.array([cie.encoding for cie in self._cies], np.uint8)[self._cie_of]
        for encoding in np.unique(encodings).tolist():
            (own,) = (encodings == encoding).nonzero()
            kind, at = _TYPES[encoding & _TYPE_BITS], self._bodies[own]
            fits = at + 2 * kind.itemsize <= self._ends[own]
            require(fits, self._name, at, lambda _: "an FDE is too short for its range")
            starts[own] = gather(self._data, at, kind)
            sizes[own] = gather(self._data, at + kind.itemsize, kind)
            if encoding & DW_EH_PE_pcrel:
                starts[own] += at + address % 2**63
        return starts, sizes

    def _read_rows(self, fde: int) -> Rows:
        cie, body = self._cies[self._cie_of[fde]], self._cursor(self._bodies[fde], self._ends[fde])
        body.skip(2 * _size_of(cie.encoding, body))
        if cie.has_augmentation_data:
            body.skip(body.leb128())
        return run_instructions(body, cie.initial, cie.code_factor, cie.data_factor)

    def _cursor(self, start: int, end: int) -> Cursor:
        return Cursor(self._content[start:end], self._name, base=int(start))


def _read_cie(body: Cursor) -> _Cie:
    version, augmentation = body.integer(1), body.terminated_text()
    if version >= 4:
        body.skip(2)  # The sizes of an address and of a segment selector.
    code_factor, data_factor = body.leb128(), body.signed_leb128()
    return_column = body.integer(1) if version == 1 else body.leb128()
    encoding, has_data = DW_EH_PE_absptr, augmentation.startswith("z")
    if has_data:
        data = body.part(body.leb128())
        for letter in augmentation:
            match letter:
                case "R":
                    encoding = data.integer(1)
                case "P":  # The personality routine, for exceptions.
                    data.skip(_size_of(data.integer(1), data))
                case "L":
                    data.skip(1)
    if encoding & ~DW_EH_PE_pcrel not in _TYPES:
        body.fail(f"addresses have the unknown encoding {encoding:#x}")
    blank = Rule(0, 0, (), return_column, UNDEFINED, is_signal_frame="S" in augmentation)
    rows = run_instructions(body, blank, code_factor, data_factor)
    return _Cie(encoding, has_data, code_factor, data_factor, rows.rule_at(rows.locations[-1]))


def _size_of(encoding: int, place: Cursor) -> int:
    if encoding & _TYPE_BITS not in _TYPES:
        place.fail(f"a pointer has the unknown encoding {encoding:#x}")
    return _TYPES[encoding & _TYPE_BITS].itemsize
