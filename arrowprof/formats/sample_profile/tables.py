"""A profile is stored as a row per node of its tree, of which views give the lines and targets."""

from arrowprof.core.diagnostics import Code
from arrowprof.core.schema import TEXT, U64, Column, Table, list_of
from arrowprof.models.feedback import PROFILE_KIND, PROFILE_NODES

LIST_ID = Column("list_id", U64, "Its list of the binary's functions; NULL if it has none.")

HEADERS = Table(
    "sample_profile_headers",
    "One row per sample profile.",
    (Column("encoding", TEXT, "text, extbinary or binary."), *PROFILE_KIND, LIST_ID),
)
NODES = Table("sample_profile_nodes", PROFILE_NODES.meaning, PROFILE_NODES.fields, is_storage=True)
NAMES = Table(
    "sample_profile_names",
    "One row per profile and name of a function, an inlined function or a call target.",
    (
        Column("name", TEXT, "As the compiler has it.", encoding="PLAIN"),
        Column("demangled", TEXT, "The same, for people to read.", encoding="PLAIN"),
    ),
    key=("name",),
)
SYMBOL_LISTS = Table(
    "sample_profile_symbol_lists",
    "One row per list of all the functions in a binary, which tells the cold ones from the new.",
    (Column("names", list_of(TEXT), "Their names.", encoding="PLAIN"),),
    owner=LIST_ID.named(LIST_ID.name, "The list; see sample_profile_headers."),
)

TABLES = (HEADERS, NODES, NAMES, SYMBOL_LISTS)

UNKNOWN_SECTION = Code("unknown_section", "info", "A section of an unknown type was left out.")
CODES = (UNKNOWN_SECTION,)
