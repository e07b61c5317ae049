"""ELF files as a source of names: their symbols, segments and DWARF."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from arrowprof.binaries.dwarf.ranges import NOBODY, AddressMap, map_entries
from arrowprof.binaries.dwarf.spans import read_spans
from arrowprof.binaries.dwarf.units import Dwarf, Unit
from arrowprof.binaries.elf import NOT_LINKED, Elf, Segment
from arrowprof.binaries.paths import VDSO
from arrowprof.binaries.plt import stub_symbols
from arrowprof.binaries.sources import Addresses, Detail, Hits, Names, Share, share_id
from arrowprof.binaries.symbols import Symbol, symbol_columns
from arrowprof.binaries.tables import ADDRESS_SPANS, BINARIES, SEGMENTS, SYMBOLS, UNITS
from arrowprof.core.errors import BadInput
from arrowprof.io.paths import path_text

if TYPE_CHECKING:
    from arrowprof.binaries.supplements import Supplements

_FLOW_SENSITIVE_MARKER = "__llvm_fs_discriminator__"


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
        """A module's DWARF is of no use before it is relocated."""
        return next((e for e in self.files if e.has(".debug_info") and not e.is_module), None)

    @property
    def detail(self) -> Detail:
        return Detail(bool(self.symbols), bool(self.debug), bool(self.code))

    def joined(self, elf: Elf) -> Build:
        """This build with `elf` added, if that has a part which the other files lack."""
        both = Build((*self.files, elf))
        return both if not self.files or both.detail != self.detail else self

    def bias(self, elf: Elf) -> int:
        """How far prelink moved a file after its debug file was made, whose addresses count."""
        starts = [
            file.section_address(".text") for file in (elf, self.debug or self.symbols or elf)
        ]
        return starts[0] - starts[1] if all(starts) else 0

    def segments(self, lowest_mapped_offset: int) -> tuple[Segment, ...]:
        """Where the code is in the binary. A debug file alone needs a recording to tell."""
        if code := self.code:
            bias = self.bias(code)
            return tuple(
                own._replace(address=(own.address - bias) % 2**64) for own in code.segments
            )
        if not self.files[0].segments:
            raise BadInput("ELF segments", None, NOT_LINKED)
        if len(self.files[0].segments) != 1:
            cause = "only a debug file is at hand, and it has several segments of code"
            raise BadInput("ELF segments", None, f"{cause}: give the binary too")
        # The segment starts in the first page mapped, and its offset and address are congruent.
        (segment,) = self.files[0].segments
        slack = (segment.address - lowest_mapped_offset) % max(segment.alignment, 1)
        return (segment._replace(file_offset=(lowest_mapped_offset + slack) % 2**64),)


class Binary:
    """A build whose segments are known, as a `SymbolSource`."""

    def __init__(
        self, build: Build, segments: tuple[Segment, ...], supplements: Supplements
    ) -> None:
        self.build, self.supplements, self.detail = build, supplements, build.detail
        self.segments = segments
        self._places = sorted(segment[:3] for segment in segments)

    @property
    def path(self) -> Path:
        return (self.build.symbols or self.build.files[0]).path

    def read(self, hits: Hits) -> Names:
        """Only the DWARF units that were hit are read, and only if the lake lacks them."""
        debug = self._read_debug()
        parts = (self.detail.has_code, self.detail.has_symtab)
        # The id is the same whether the DWARF is in the binary or in a file of its own.
        binary_id = share_id(self.build.identity, self._places, parts, debug.digest)
        rows = self._rows(debug.problem)
        shares: dict[int, Callable[[], Share]] = {binary_id: lambda: rows}
        numbers, inverse = np.unique(self._units_at(hits.offsets, debug), return_inverse=True)
        ids = [binary_id if n == NOBODY else share_id(binary_id, n) for n in numbers.tolist()]
        for unit_id, number in zip(ids, numbers.tolist(), strict=True):
            shares.setdefault(unit_id, partial(self._unit_rows, binary_id, debug, number))
        lacks_files = bool(debug.problem) or not debug.incomplete.isdisjoint(numbers.tolist())
        return Names(binary_id, shares, np.array(ids, np.uint64)[inverse], lacks_files)

    def _rows(self, dwarf_problem: str | None) -> Share:
        code, symbols, debug = self.build.code, self.build.symbols, self.build.debug
        first = self.build.files[0]
        summary = {
            "build_id": first.build_id,
            "identity": first.identity,
            "binary_path": code and _spelled(code),
            "debug_path": debug and _spelled(debug),
            "has_symtab": symbols is not None,
            "is_flow_sensitive": (symbols or first).address_of(_FLOW_SENSITIVE_MARKER) is not None,
            "has_pseudo_probes": any(elf.has(".pseudo_probe_desc") for elf in self.build.files),
            "dwarf_problem": dwarf_problem,
        }
        segments = {
            column.name: [place[i] for place in self._places]
            for i, column in enumerate(SEGMENTS.fields)
        }
        return {BINARIES: summary, SEGMENTS: segments, SYMBOLS: symbol_columns(self._symbols())}

    def _symbols(self) -> list[Symbol]:
        code, symbols = self.build.code, self.build.symbols
        found: dict[tuple[int, str], Symbol] = {}
        symbols = symbols or (code and code.mini_debug_info())
        for elf, table in ((symbols, ".symtab"), (code, ".dynsym")):
            for symbol in self._unbiased(elf, elf.symbols(table)) if elf else ():
                found.setdefault((symbol.address, symbol.name), symbol)
        if not code:
            return [*found.values()]
        bias = self.build.bias(code)
        names = {symbol.address + bias: symbol.name for symbol in found.values()}
        return [*found.values(), *self._unbiased(code, stub_symbols(code, names))]

    def _unbiased(self, elf: Elf, symbols: Iterator[Symbol]) -> Iterator[Symbol]:
        if not (bias := self.build.bias(elf)):
            return symbols
        moved = (s._replace(address=s.address - bias, limit=s.limit - bias) for s in symbols)
        return (s for s in moved if 0 <= s.address <= max(s.address + s.size, s.limit) < 2**64)

    def _read_debug(self) -> _Debug:
        """Damaged DWARF becomes a `problem` and no error, as the symbols are still of use."""
        if not (file := self.build.debug):
            return _Debug()
        try:
            other = self.supplements.supplementary_file(file)
            dwarf = Dwarf(file.section, file.code_span, Dwarf(other.section) if other else None)
            # Where the linker has folded the code of several units together, the first has it.
            roots = ((unit, unit.root) for unit in dwarf.units)
            unit_map = map_entries(roots, dwarf.code, first_wins=True)
            split = {
                number: [path.stat().st_size for path in self.supplements.split_files(unit)]
                for number, unit in enumerate(dwarf.units)
                if unit.dwo_name
            }
            sections = map(dwarf.section, (".debug_info", ".debug_line"))
            digest = share_id(*map(xxhash.xxh3_64_intdigest, sections), split)
        except BadInput as error:
            return _Debug(digest=share_id(str(error)), problem=str(error))
        incomplete = frozenset(number for number, sizes in split.items() if not sizes)
        return _Debug(dwarf.units, unit_map, incomplete, digest)

    def _units_at(self, file_offsets: Addresses, debug: _Debug) -> NDArray[np.int64]:
        """The number of the DWARF unit at each offset, or `NOBODY`."""
        starts, addresses, _ = np.array(self._places, np.uint64).T
        places = np.searchsorted(starts, file_offsets, "right") - 1
        units = debug.unit_map.owners_of(file_offsets - starts[places] + addresses[places])
        return np.where(places < 0, NOBODY, units)

    def _unit_rows(self, binary_id: int, debug: _Debug, number: int) -> Share:
        unit, territory = debug.units[number], debug.unit_map.only(number)
        spans, problem = {}, None
        try:
            if not unit.dwo_name:
                spans = read_spans(unit, territory)
            elif split := self.supplements.split_unit(unit):
                spans = read_spans(split, territory, skeleton=unit)
            else:
                problem = (
                    f"it is split DWARF, and no {unit.dwo_name} or .dwp of this build was found"
                )
        except (BadInput, OSError) as error:
            problem = str(error)
        rows = {UNITS: {"binary_id": binary_id, "unit_offset": unit.offset, "problem": problem}}
        return rows | ({ADDRESS_SPANS: {"binary_id": binary_id, **spans}} if spans else {})


class _Debug(NamedTuple):
    units: Sequence[Unit] = ()
    unit_map: AddressMap = map_entries((), range(0))
    incomplete: frozenset[int] = frozenset()
    """The numbers of the split units whose file was not found."""
    digest: int = 0
    problem: str | None = None


def _spelled(elf: Elf) -> str:
    return VDSO if elf.path == Path(VDSO) else path_text(elf.path.absolute())
