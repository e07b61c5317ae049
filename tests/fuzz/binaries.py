"""The parsers of arrowprof/binaries/, each giving the rows that the lake would get."""

from arrowprof.binaries.demangle import demangle
from arrowprof.binaries.dwarf.ranges import map_entries
from arrowprof.binaries.dwarf.spans import read_spans
from arrowprof.binaries.dwarf.split import SplitFile
from arrowprof.binaries.dwarf.units import Dwarf
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.jit import JitCode, read_loads
from arrowprof.binaries.kernel import Kallsyms
from arrowprof.binaries.lists import SymbolList
from arrowprof.binaries.tables import ADDRESS_SPANS, SYMBOLS
from tests.binaries.support import hits, read_build
from tests.support import DATA, ROOT

SAMPLES = ROOT / "tests" / "binaries" / "samples"


def elf(file):
    own, units = read_build(file)
    return [own, *units]


def split_dwarf(file):
    binary = Elf(SAMPLES / "orders-split")
    (skeleton,) = Dwarf(binary.section, binary.code_span).units
    territory = map_entries([(skeleton, skeleton.root)], binary.code_span)
    unit = SplitFile(Elf(file).section).unit_of(skeleton)
    spans = unit and read_spans(unit, territory, skeleton)
    return [{ADDRESS_SPANS: {"binary_id": 1, **spans}}] if spans else []


def kallsyms(file):
    symbols = Kallsyms(file)
    sources = (
        SymbolList(file, None, lambda own=own: symbols.listing(*own))
        for own in (("ext4", None), ("", "_text"))
    )
    return _shares(source.read(hits(range(0, 2**24, 2**12))) for source in sources)


def jit(file):
    addresses = [load.address for load in read_loads(file.read_bytes())]
    return _shares([JitCode([file]).read(hits(addresses))])


def name(file):
    return [{SYMBOLS: {"demangled": demangle(file.read_bytes().decode(errors="replace"))}}]


def _shares(readings):
    return [build() for names in readings if names for build in names.shares.values()]


def _read(folder, pattern):
    return lambda: [file.read_bytes() for file in sorted(folder.glob(pattern))]


PARSERS = {
    "elf": (elf, _read(DATA, "perf/bin/*")),
    "split-dwarf": (split_dwarf, _read(SAMPLES, "*.dw?")),
    "kallsyms": (kallsyms, _read(SAMPLES, "kallsyms")),
    "jit": (jit, _read(SAMPLES, "*-20584.*")),
    "mangled-name": (name, lambda: [b"$s3Kit3popyyF", b"_ZN9_$LT$a$C$1f17h0123456789abcdefE@plt"]),
}
"""Each takes a file, and has seeds."""
