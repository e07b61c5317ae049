"""A binary's symbols, segments and DWARF, as the rows that recordings share."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from arrowprof.binaries.demangle import demangle
from arrowprof.binaries.dwarf.ranges import NOBODY, map_entries
from arrowprof.binaries.dwarf.spans import read_spans
from arrowprof.binaries.dwarf.units import Dwarf
from arrowprof.binaries.elf import Elf, Segment, Symbol
from arrowprof.binaries.tables import ADDRESS_SPANS, BINARIES, SEGMENTS, SYMBOLS, UNITS
from arrowprof.core.errors import BadInput
from arrowprof.core.schema import Table

Share = Mapping[Table, Mapping[str, Any]]

_FLOW_SENSITIVE_MARKER = "__llvm_fs_discriminator__"
_UNHANDLED_SECTIONS = {
    ".gnu_debugaltlink": "dwz moved part of its DWARF to another file, which is not read",
    ".debug_sup": "part of its DWARF is in a supplementary file (dwz), which is not read",
    ".zdebug_info": "it has .zdebug sections: use objcopy --decompress-debug-sections",
}
_SPLIT = "it is split DWARF, and .dwo and .dwp files are not read: build without -gsplit-dwarf"


class Build(NamedTuple):
    """The files of one build that are at hand, and which of them has each part, if any."""

    files: tuple[Elf, ...]

    @property
    def identity(self) -> str:
        return self.files[0].identity

    @property
    def code(self) -> Elf | None:
        return next((elf for elf in self.files if elf.has_code), None)

    @property
    def symbols(self) -> Elf | None:
        return next((elf for elf in self.files if elf.has(".symtab")), None)

    @property
    def debug(self) -> Elf | None:
        sections = (".debug_info", ".zdebug_info")
        return next((elf for elf in self.files if any(map(elf.has, sections))), None)

    def segments(self, lowest_mapped_offset: int) -> tuple[Segment, ...]:
        """Where the code is in the binary. A debug file alone needs a recording to tell."""
        if self.code:
            return tuple(self.code.segments)
        if len(self.files[0].segments) != 1:
            cause = "only a debug file is at hand, and it has several segments of code"
            raise BadInput("ELF segments", None, f"{cause}: give the binary too")
        # The segment starts in the first page mapped, and its offset and address are congruent.
        (segment,) = self.files[0].segments
        slack = (segment.address - lowest_mapped_offset) % max(segment.alignment, 1)
        return (segment._replace(file_offset=(lowest_mapped_offset + slack) % 2**64),)


class Binary:
    """A build whose segments are known."""

    def __init__(self, build: Build, segments: tuple[Segment, ...]) -> None:
        self.identity = build.identity
        self._build, self._segments = build, sorted(segment[:3] for segment in segments)
        self._dwarf: Dwarf | None = None
        self._unit_map = map_entries((), range(0))
        self._dwarf_problem = self._open_dwarf(build.debug) if build.debug else None
        dwarf = self._dwarf and [
            self._dwarf.section(name) for name in (".debug_info", ".debug_line")
        ]
        content = [*map(xxhash.xxh3_64_intdigest, dwarf)] if dwarf else self._dwarf_problem
        self.id = _hash(build.identity, self._segments, build.symbols is None, content)
        """The same whether the DWARF is in the binary or in a file of its own."""

    def rows(self) -> Share:
        """Raises `BadInput` if the symbols are damaged."""
        code, symbols, debug = self._build.code, self._build.symbols, self._build.debug
        first = self._build.files[0]
        summary = {
            "build_id": first.build_id,
            "identity": first.identity,
            "binary_path": code and _spelled(code),
            "debug_path": debug and _spelled(debug),
            "has_symtab": symbols is not None,
            "is_flow_sensitive": (symbols or first).has_symbol(_FLOW_SENSITIVE_MARKER),
            "dwarf_problem": self._dwarf_problem,
        }
        segments = {
            column.name: [s[i] for s in self._segments] for i, column in enumerate(SEGMENTS.fields)
        }
        return {BINARIES: summary, SEGMENTS: segments, SYMBOLS: self._symbol_columns()}

    def units_at(self, file_offsets: ArrayLike) -> NDArray[np.int64]:
        """The number of the DWARF unit at each offset, or `NOBODY`."""
        file_offsets = np.asarray(file_offsets, np.uint64)
        starts, addresses, _ = np.array(self._segments, np.uint64).T
        places = np.searchsorted(starts, file_offsets, "right") - 1
        units = self._unit_map.owners_of(file_offsets - starts[places] + addresses[places])
        return np.where(places < 0, NOBODY, units)

    def unit_id(self, number: int) -> int:
        return _hash(self.id, number)

    def unit_rows(self, number: int) -> Share:
        assert self._dwarf
        unit, spans = self._dwarf.units[number], {}
        problem = _SPLIT if unit.is_split else None
        try:
            spans = {} if problem else read_spans(unit, self._unit_map.only(number))
        except BadInput as error:
            problem = str(error)
        rows = {UNITS: {"binary_id": self.id, "unit_offset": unit.offset, "problem": problem}}
        return rows | ({ADDRESS_SPANS: {"binary_id": self.id, **spans}} if spans else {})

    def _open_dwarf(self, debug: Elf) -> str | None:
        """Returns what went wrong. The symbols are still of use then."""
        for name, problem in _UNHANDLED_SECTIONS.items():
            if debug.has(name):
                return problem
        try:
            dwarf = Dwarf(debug.section, debug.code_span)
            dwarf.section(".debug_line")
            # Where the linker has folded the code of several units together, the first has it.
            roots = ((unit, unit.root) for unit in dwarf.units)
            self._dwarf, self._unit_map = dwarf, map_entries(roots, dwarf.code, first_wins=True)
        except BadInput as error:
            return str(error)
        return None

    def _symbol_columns(self) -> dict[str, list[Any]]:
        tables = ((self._build.symbols, ".symtab"), (self._build.code, ".dynsym"))
        found: dict[tuple[int, str], Symbol] = {}
        for symbol in chain.from_iterable(elf.functions(table) for elf, table in tables if elf):
            found.setdefault((symbol.address, symbol.name), symbol)
        symbols = sorted(found.values(), key=lambda symbol: symbol.address)
        addresses = [symbol.address for symbol in symbols]
        return {
            "address": addresses,
            "size_bytes": [symbol.size for symbol in symbols],
            "name": [symbol.name for symbol in symbols],
            "demangled": [demangle(symbol.name) for symbol in symbols],
            "is_alias": [
                i > 0 and addresses[i - 1] == address for i, address in enumerate(addresses)
            ],
        }


def _spelled(elf: Elf) -> str:
    return bytes(elf.path.absolute()).decode(errors="backslashreplace")


def _hash(*parts: object) -> int:
    return xxhash.xxh3_64_intdigest(repr(parts).encode())
