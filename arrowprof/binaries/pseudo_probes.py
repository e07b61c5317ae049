"""LLVM's pseudo-probes, which mark a function's blocks and calls. See llvm/MC/MCPseudoProbe.h.

    .pseudo_probe_desc, per function:  u64 guid | u64 checksum | length | name
    .pseudo_probe, per body:           u64 guid | probes | inlinees | probe... | (index | body)...
    probe:                             index | u8 flags | delta, or u64 | [discriminator]

Numbers are LEB128 unless sized. A guid is the start of a name's MD5. Deltas run from the symbol of
the outermost body's guid or, after a sentinel, from that of a part that was split off.
"""

import hashlib
from collections.abc import Iterable

import pyarrow as pa

from arrowprof.io.cursor import Cursor

DESCRIPTORS, PROBES = ".pseudo_probe_desc", ".pseudo_probe"
DEEPEST_INLINING = 512

_TYPE, _SENTINEL, _HAS_DISCRIMINATOR, _ADDRESS_DELTA = 0x0F, 0x20, 0x40, 0x80
_PROBE = pa.struct(
    {
        "node": pa.uint32(),
        "address": pa.uint64(),
        "index": pa.uint32(),
        "discriminator": pa.uint32(),
        "is_call": pa.bool_(),
    }
)
_NODE = pa.struct(
    {
        "node": pa.uint32(),
        "function": pa.string(),
        "call_indexes": pa.list_(pa.uint32()),
        "callees": pa.list_(pa.string()),
        "checksum": pa.uint64(),
    }
)


def read_probes(
    descriptors: bytes, section: bytes, symbols: Iterable[tuple[str, int]]
) -> tuple[pa.Table, pa.Table]:
    """The probes in the code of some symbols, given by name and address, and their nodes.

    A node is a function, or a path of calls inlined into one.
    """
    decoder = _Decoder(Cursor(section, PROBES), _functions(descriptors), symbols)
    while decoder.cursor.remaining:
        decoder.read_function()
    return (
        pa.Table.from_struct_array(pa.array(decoder.probes, _PROBE)),
        pa.Table.from_struct_array(pa.array(decoder.nodes, _NODE)),
    )


def _functions(descriptors: bytes) -> dict[int, tuple[str, int]]:
    """The name and checksum of each guid."""
    cursor, functions = Cursor(descriptors, DESCRIPTORS), {}
    while cursor.remaining:
        guid, checksum = cursor.words(2)
        functions[guid] = cursor.padded_text(cursor.leb128()), checksum
    return functions


def _guid(name: str) -> int:
    return int.from_bytes(hashlib.md5(name.encode(), usedforsecurity=False).digest()[:8], "little")


class _Decoder:
    def __init__(
        self,
        cursor: Cursor,
        functions: dict[int, tuple[str, int]],
        symbols: Iterable[tuple[str, int]],
    ) -> None:
        self.cursor, self._functions = cursor, functions
        self._starts = {_guid(name): address for name, address in symbols}
        self._address: int | None = None
        """That of the last probe; None in a function that is not wanted."""
        self._is_absolute = False
        """Before LLVM 16, a section's first probe had its address, and the others followed on."""
        self.probes: list[tuple[int, int, int, int, bool]] = []
        self.nodes: list[tuple[int, str, list[int], list[str], int]] = []

    def read_function(self) -> None:
        guid = self.cursor.integer(8)
        if not self._is_absolute:
            self._address = self._starts.get(guid)
        function, checksum = self._described(guid)
        indexes: list[int] = []
        callees: list[str] = []
        unread = [self._read_body(function, indexes, callees, checksum)]
        """For each body that is open, how many of its inlinees are yet to come."""
        while unread:
            if not unread[-1]:
                del unread[-1], indexes[-1:], callees[-1:]
                continue
            if len(unread) > DEEPEST_INLINING:
                self.cursor.fail(f"calls are inlined more than {DEEPEST_INLINING} deep")
            unread[-1] -= 1
            indexes.append(self._number())
            callee, checksum = self._described(self.cursor.integer(8))
            callees.append(callee)
            unread.append(self._read_body(function, indexes, callees, checksum))

    def _read_body(
        self, function: str, indexes: list[int], callees: list[str], checksum: int
    ) -> int:
        """Returns its number of inlinees."""
        cursor, node = self.cursor, len(self.nodes)
        count, inlinees = cursor.leb128(), cursor.leb128()
        for _ in range(count):
            index, flags = self._number(), cursor.integer(1)
            if flags & _ADDRESS_DELTA:
                delta = cursor.signed_leb128()
                if self._address is not None:
                    self._address = (self._address + delta) % 2**64
            elif flags & _SENTINEL:
                self._address = self._starts.get(cursor.integer(8))
            else:
                self._address, self._is_absolute = cursor.integer(8), True
            discriminator = self._number() if flags & _HAS_DISCRIMINATOR else 0
            if self._address is not None and not flags & _SENTINEL:
                self.probes.append((node, self._address, index, discriminator, flags & _TYPE > 0))
        if self._address is not None or self._is_absolute or not count:
            self.nodes.append((node, function, [*indexes], [*callees], checksum))
        return inlinees

    def _described(self, guid: int) -> tuple[str, int]:
        if guid not in self._functions:
            self.cursor.fail(f"{DESCRIPTORS} lacks the function with the guid {guid:#x}")
        return self._functions[guid]

    def _number(self) -> int:
        if (number := self.cursor.leb128()) >= 2**32:
            self.cursor.fail(f"{number} is too large for an index or a discriminator")
        return number
