"""The names and lines of binaries, stored once for all the sources that use them."""

from arrowprof.binaries import codes
from arrowprof.core.schema import BOOL, DELTA, TEXT, U32, U64, Column, Table, list_of
from arrowprof.lake.catalog.definitions import Module

BUILD_ID = Column("build_id", TEXT, "The file's GNU build id, in hexadecimal; NULL if unknown.")
FILE_ID = Column("file_id", U64, "The mapped file; see perf_files. NULL if there was none.")
FILE_OFFSET = Column("file_offset", U64, "Where in that file; NULL if there was none.")
BINARY_ID = Column("binary_id", U64, "One build, as it was read; see perf_binaries.")
UNIT_ID = Column("unit_id", U64, "The DWARF unit; see perf_units.")

FILE_BINARIES = Table(
    "perf_file_binaries",
    "One row per mapped file whose binary has been read.",
    (
        FILE_ID.named(FILE_ID.name, "The mapped file; see perf_files."),
        BINARY_ID,
        Column("was_given", BOOL, "Whether it came from --binary, rather than being found."),
        Column("is_verified", BOOL, "Whether more than its name says that it is that file."),
        Column("base_offset", U64, "The file_offset that its segments count from. KASLR moves it."),
    ),
    key=(FILE_ID.name,),
)
BINARIES = Table(
    "perf_binaries",
    "One row per binary that has been read, together with its debug file.",
    (
        BUILD_ID,
        Column("identity", TEXT, "The build id or, without one, a hash of the file."),
        Column("binary_path", TEXT, "Where the binary was; NULL if there was only a debug file."),
        Column("debug_path", TEXT, "Where its DWARF was; NULL if there was none."),
        Column("has_symtab", BOOL, "Whether it names all functions, or only the exported ones."),
        Column("is_flow_sensitive", BOOL, "Whether it has flow-sensitive discriminators."),
        Column("has_pseudo_probes", BOOL, "Whether it has pseudo-probes; NULL if unknown."),
        Column("dwarf_problem", TEXT, "Why its DWARF could not be read; NULL if it could."),
        Column(
            "list_path",
            TEXT,
            "Where its symbols were, if not in ELF: a kallsyms, perf map, jit dump or recording. "
            "Of those, only the symbols that were hit are kept.",
        ),
    ),
    owner=BINARY_ID,
)
SEGMENTS = Table(
    "perf_segments",
    "One row per executable segment of a binary.",
    (
        FILE_OFFSET.named(FILE_OFFSET.name, "Where in the file it starts."),
        Column("address", U64, "Its link-time address."),
        Column("size_bytes", U64, "Its size in memory.", "bytes"),
    ),
    owner=BINARY_ID,
)
SYMBOLS = Table(
    "perf_symbols",
    "One row per symbol in a binary's code: a function, a label or a PLT stub.",
    (
        Column("address", U64, "Its link-time address.", encoding=DELTA),
        Column("size_bytes", U64, "Its size or, if it has none, up to the next symbol.", "bytes"),
        Column("name", TEXT, "Its name, as the linker has it.", encoding="PLAIN"),
        Column("demangled", TEXT, "Its name, for people to read.", encoding="PLAIN"),
        Column("is_alias", BOOL, "Whether an earlier symbol has the same address."),
        Column("is_function", BOOL, "Whether it has a size of its own, and is no label or stub."),
        Column("is_preferred", BOOL, "Whether it is the one at its address that perf would show."),
        Column(
            "namesake",
            TEXT,
            "Its source file or number, if other functions have its name. For generated code, a "
            "remark if other code had its addresses too, and no times tell them apart.",
        ),
    ),
    owner=BINARY_ID,
)
CODE_LOADS = Table(
    "perf_code_loads",
    "For generated code, what perf_segments is for a file: one row per address that was hit, and "
    "function that was there.",
    (
        FILE_OFFSET.named(FILE_OFFSET.name, "The address in the process."),
        Column("loaded_ns", U64, "When the function was put there; 0 if unknown.", "ns"),
        Column("address", U64, "Its address in perf_symbols, where the functions lie end to end."),
    ),
    owner=BINARY_ID,
    is_storage=True,
)
UNITS = Table(
    "perf_units",
    "One row per DWARF unit in which a recording had an address.",
    (
        BINARY_ID,
        Column("unit_offset", U64, "Where in .debug_info it starts."),
        Column("problem", TEXT, "Why it could not be read; NULL if it could."),
    ),
    owner=UNIT_ID,
    is_storage=True,
)
ADDRESS_SPANS = Table(
    "perf_address_spans",
    "One row per span of addresses with one inline stack. The lists have an item per frame, leaf "
    "first; perf_frames has a row for each.",
    (
        BINARY_ID,
        Column("start_address", U64, "The first link-time address.", encoding=DELTA),
        Column("end_address", U64, "The address after the last.", encoding=DELTA),
        Column("functions", list_of(TEXT), "Linkage names or, failing those, plain ones."),
        Column("demangled_functions", list_of(TEXT), "The same, for people to read."),
        Column("start_lines", list_of(U32), "Where each function is declared; 0 if unknown."),
        Column("lines", list_of(U32), "The line in each; 0 if unknown."),
        Column("discriminators", list_of(U32), "Those lines' discriminators, as stored."),
        Column("source_files", list_of(TEXT), "The files that hold those lines."),
    ),
    owner=UNIT_ID,
    is_storage=True,
)

MODULE = Module(
    "binaries",
    needs=("core",),
    tables=(FILE_BINARIES, BINARIES, SEGMENTS, SYMBOLS, CODE_LOADS, UNITS, ADDRESS_SPANS),
    sql=("binaries/symbols",),
    codes=codes.ALL,
)
