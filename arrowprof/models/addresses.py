"""The places in binaries that sources want names for."""

from arrowprof.core.schema import TEXT, U64, Column, Model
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
    ),
    counts_once=False,
)
WANTED_ADDRESSES = Model(
    "_wanted_addresses",
    "The places in mapped files that a source refers to. A place may have several rows.",
    (
        FILE_ID,
        Column("file_offset", U64, "Where in the file."),
        Column("samples", U64, "How many samples fell there."),
    ),
    counts_once=False,
)

MODULE = Module("addresses", needs=("core",), models=(MAPPED_FILES, WANTED_ADDRESSES))
