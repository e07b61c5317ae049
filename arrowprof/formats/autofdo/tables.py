"""A table for each of the file's three lists, and one for the binaries that they are of."""

from arrowprof.core.schema import TEXT, U64, Column, Table

FILE_ID = Column("file_id", U64, "The binary, by its place in the file; see autofdo_binaries.")
COUNT = Column("count", U64, "How often it was seen.")

BINARIES = Table(
    "autofdo_binaries",
    "One row per binary that a file has counts for.",
    (
        FILE_ID.named(FILE_ID.name, "Its place in the file, from 0."),
        Column("path", TEXT, "As the file's comment has it or, without one, as --binary did."),
        Column("build_id", TEXT, "Its GNU build id, in hexadecimal; NULL if unknown."),
    ),
    key=(FILE_ID.name,),
)
RANGES = Table(
    "autofdo_ranges",
    "One row per stretch of code that ran straight through.",
    (
        FILE_ID,
        Column("begin_offset", U64, "Where in the binary its first instruction is."),
        Column("end_offset", U64, "Where its last is."),
        COUNT,
    ),
)
ADDRESSES = Table(
    "autofdo_addresses",
    "One row per instruction at which samples fell.",
    (FILE_ID, Column("file_offset", U64, "Where in the binary it is."), COUNT),
)
BRANCHES = Table(
    "autofdo_branches",
    "One row per taken branch.",
    (
        FILE_ID,
        Column("from_offset", U64, "Where in the binary it is."),
        Column("to_offset", U64, "Where its target is; NULL if in another binary.", absent=0),
        COUNT,
    ),
)

TABLES = (BINARIES, RANGES, ADDRESSES, BRANCHES)
