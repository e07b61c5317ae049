"""The places in binaries that sources want names for."""

from arrowprof.core.schema import BOOL, I32, TEXT, U64, Column, Model, list_of
from arrowprof.lake.catalog.definitions import Module

FILE_ID = Column("file_id", U64, "The mapped file, as its source numbers it.")

MAPPED_FILES = Model(
    "_mapped_files",
    "One row per source and file whose code it had in memory.",
    (
        FILE_ID,
        Column("path", TEXT, "The file, as named on the recorded machine."),
        Column("build_id", TEXT, "Its GNU build id, in hexadecimal; NULL if unknown."),
        Column("lowest_offset", U64, "Where in it the first mapping of code starts."),
        Column("size_bytes", U64, "The size of its largest mapping.", "bytes"),
        Column("inode", U64, "Its inode on the recorded machine; NULL or 0 if unknown."),
        Column("inode_generation", U64, "The inode's generation; NULL or 0 if unknown."),
        Column("hostname", TEXT, "The recorded machine; NULL if unknown."),
        Column("os_release", TEXT, "Its kernel's release; NULL if unknown."),
        Column("is_kernel", BOOL, "Whether it is the kernel or a module."),
        Column("pids", list_of(I32), "If it is generated code: the process, after its ancestors."),
        Column("jit_dumps", list_of(TEXT), "The path of each one's jit dump, or NULL."),
        Column("has_own_symbols", BOOL, "Whether _recorded_symbols has any for it."),
    ),
    counts_once=False,
)
WANTED_ADDRESSES = Model(
    "_wanted_addresses",
    "The places in mapped files that a source refers to. A place may have several rows.",
    (
        FILE_ID,
        Column("file_offset", U64, "Where in the file."),
        Column("time_ns", U64, "When, if other code may have been there at another time.", "ns"),
        Column("samples", U64, "How many samples fell there."),
    ),
    counts_once=False,
)
RECORDED_SYMBOLS = Model(
    "_recorded_symbols",
    "One row per symbol that a source holds itself.",
    (
        FILE_ID,
        Column("file_offset", U64, "Where in the file it starts."),
        Column("size_bytes", U64, "Its size.", "bytes"),
        Column("name", TEXT, "Its name, which may be mangled."),
    ),
    counts_once=False,
)

MODULE = Module(
    "addresses", needs=("core",), models=(MAPPED_FILES, WANTED_ADDRESSES, RECORDED_SYMBOLS)
)
