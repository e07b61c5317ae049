"""The addresses that entries cover, and which entry has each address."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.binaries.dwarf.forms import ADDRESS_INDEXES, Attribute, Form
from arrowprof.binaries.dwarf.units import Entry, Unit
from arrowprof.io import leb128
from arrowprof.io.gather import gather_leb128

Addresses = NDArray[np.uint64]
NOBODY = -1

_OFFSET_PAIRS = re.compile(rb"(?>(?:\x04%s%s){0,9999})" % (leb128.PATTERN, leb128.PATTERN))


class AddressMap(NamedTuple):
    """Who owns each address: `owners[i]`, from `edges[i]` up to the next edge."""

    edges: Addresses
    owners: NDArray[np.int64]

    def owners_of(self, addresses: Addresses) -> NDArray[np.int64]:
        return self.owners[self.edges.searchsorted(addresses, "right") - 1]

    def only(self, owner: int) -> "AddressMap":
        """The same map for one owner, with no edges but that one's."""
        is_owned = self.owners == owner
        changes = np.append(True, is_owned[1:] != is_owned[:-1])
        return AddressMap(self.edges[changes], np.where(is_owned[changes], owner, NOBODY))


def map_entries(
    entries: Iterable[tuple[Unit, Entry]],
    code: range,
    first_wins: bool = False,
    functions: Sequence[int] = (),
) -> AddressMap:
    """The owners are the entries' numbers. Of two with one address, the later has it, by default.

    Ranges outside `code` are of code that the linker discarded. So are the calls inlined into
    such code, wherever they were left: `functions` has the outermost entry around each.
    """
    ranges = _Ranges()
    for number, (unit, entry) in enumerate(entries):
        ranges.add(unit, entry, number)
    table = ranges.table()
    starts, ends, _ = table.T
    table = table[(code.start <= starts) & (starts < ends) & (ends <= code.stop)]
    if functions:
        table = table[np.isin(np.array(functions, np.uint64)[table[:, 2]], table[:, 2])]
    table = table[table[:, 2].argsort()[:: -1 if first_wins else 1]]

    edges = ascending(table[:, 0], table[:, 1], np.zeros(1, np.uint64))
    owners = np.full(len(edges), NOBODY)
    firsts, lasts = edges.searchsorted(table[:, :2].T).tolist()
    for first, last, owner in zip(firsts, lasts, table[:, 2].tolist(), strict=True):
        owners[first:last] = owner
    return AddressMap(edges, owners)


def ascending(*parts: Addresses) -> Addresses:
    """The distinct addresses. `np.unique` hashes them first, which takes far longer."""
    addresses = np.sort(np.concatenate(parts))
    distinct: Addresses = addresses[np.append(True, addresses[1:] != addresses[:-1])]
    return distinct


class _Ranges:
    """Collects ranges. Most are pairs of offsets from a base, which are decoded together."""

    def __init__(self) -> None:
        self._plain: list[tuple[int, int, int]] = []
        self._pairs: list[bytes] = []
        self._pair_origins: list[tuple[int, int]] = []

    def add(self, unit: Unit, entry: Entry, owner: int) -> None:
        values, forms = entry
        if (offset := values.get(Attribute.RANGES)) is not None:
            if forms[Attribute.RANGES] == Form.RNGLISTX:
                offset = unit.indexed(".debug_rnglists", Attribute.RNGLISTS_BASE, offset)
                offset += unit.bases[Attribute.RNGLISTS_BASE]
            (self._add_list if unit.encoding.version == 5 else self._add_old)(unit, offset, owner)
        elif (end := values.get(Attribute.HIGH_PC)) is not None:
            start, form = unit.address(entry, Attribute.LOW_PC), forms[Attribute.HIGH_PC]
            is_address = form == Form.ADDR or form in ADDRESS_INDEXES
            end = unit.address(entry, Attribute.HIGH_PC) if is_address else start + end
            self._plain.append((start, end, owner))

    def table(self) -> Addresses:
        """A row of start, end and owner for each range."""
        encoded = np.frombuffer(b"".join(self._pairs), np.uint8)
        # The kind of entry reads as a number too, so each pair is three numbers in a row.
        starts = np.append(0, (encoded < 0x80).nonzero()[0] + 1)[:-1]
        pairs = gather_leb128(encoded, starts)[0].reshape(-1, 3)[:, 1:]
        runs = np.cumsum([*map(len, self._pairs)]).searchsorted(starts[::3], "right")
        origins = np.array(self._pair_origins, np.uint64).reshape(-1, 2)[runs]
        pairs += origins[:, :1]
        does_not_wrap = pairs[:, 0] >= origins[:, 0]
        plain = np.array(
            [span for span in self._plain if 0 <= span[0] < span[1] < 2**64], np.uint64
        )
        return np.vstack([plain.reshape(-1, 3), np.hstack([pairs, origins[:, 1:]])[does_not_wrap]])

    def _add_old(self, unit: Unit, offset: int, owner: int) -> None:
        """A list in .debug_ranges, as before DWARF 5."""
        cursor = unit.dwarf.cursor(".debug_ranges", unit.ranges_base + offset)
        base, size = unit.base_address, unit.encoding.address_bytes
        while (pair := (cursor.integer(size), cursor.integer(size))) != (0, 0):
            if pair[0] == 256**size - 1:
                base = pair[1]
            else:
                self._plain.append((base + pair[0], base + pair[1], owner))

    def _add_list(self, unit: Unit, offset: int, owner: int) -> None:
        cursor, size = unit.dwarf.cursor(".debug_rnglists", offset), unit.encoding.address_bytes
        base, number, add = unit.base_address, cursor.leb128, self._plain.append
        while kind := cursor.integer(1):
            match kind:
                case 4:  # DW_RLE_offset_pair
                    pairs = _OFFSET_PAIRS.match(cursor.data, cursor.position - 1)
                    if not (pairs and pairs[0]):
                        cursor.fail("a number does not end")
                    self._pairs.append(pairs[0])
                    self._pair_origins.append((base % 2**64, owner))
                    cursor.position = pairs.end()
                case 5:  # DW_RLE_base_address
                    base = cursor.integer(size)
                case 1:  # DW_RLE_base_addressx
                    base = unit.address_at(number())
                case 2:  # DW_RLE_startx_endx
                    add((unit.address_at(number()), unit.address_at(number()), owner))
                case 3:  # DW_RLE_startx_length
                    add((start := unit.address_at(number()), start + number(), owner))
                case 6:  # DW_RLE_start_end
                    add((cursor.integer(size), cursor.integer(size), owner))
                case 7:  # DW_RLE_start_length
                    add((start := cursor.integer(size), start + number(), owner))
                case _:
                    cursor.fail(f"a range of kind {kind} is not handled")
