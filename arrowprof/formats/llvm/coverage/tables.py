"""A binary's coverage mapping, stored once for all its runs."""

from arrowprof.core.schema import BOOL, DELTA, I64, TEXT, U8, U32, U64, Column, Table
from arrowprof.formats.llvm.tables import COUNTER, NAME_REF, SEGMENT

MAPPING_ID = Column(
    "mapping_id", U64, "A binary's coverage mapping; see llvm_mappings.", encoding="DICTIONARY"
)
FUNCTION = Column("function", U32, "The function's place in its mapping.", encoding=DELTA)
FILE = Column("file", U32, "The source file's place in its mapping.", encoding=DELTA)
EXPRESSION = Column(
    "expression", U32, "As LLVM encodes it: 0 is zero, 4n+1 is counter n, and others have terms."
)

SEGMENT_MAPPINGS = Table(
    "llvm_segment_mappings",
    "One row per segment and binary whose coverage mapping explains its counters.",
    (
        SEGMENT,
        MAPPING_ID,
        Column("is_verified", BOOL, "Whether build ids say so, and not only names and hashes."),
    ),
    key=(SEGMENT.name, MAPPING_ID.name),
)
MAPPINGS = Table(
    "llvm_mappings",
    "One row per coverage mapping that has been read. Builds with the same source share one.",
    (
        Column("binary_path", TEXT, "Where the first binary that had it was."),
        Column("build_id", TEXT, "Its GNU build id, in hexadecimal; NULL if it has none."),
    ),
    owner=MAPPING_ID,
)
FILES = Table(
    "llvm_mapping_files",
    "One row per source file that a mapping names.",
    (FILE, Column("path", TEXT, "Where the compiler found it.", encoding="PLAIN")),
    key=(FILE.name,),
    owner=MAPPING_ID,
    is_storage=True,
)
FUNCTIONS = Table(
    "llvm_mapping_functions",
    "One row per function of a mapping. Each instantiation of a template is one.",
    (
        FUNCTION,
        NAME_REF,
        Column("func_hash", U64, "Hash of its control flow.", encoding="PLAIN"),
        Column("name", TEXT, "As the compiler has it; a local one has its file.", encoding="PLAIN"),
        Column("is_unused", BOOL, "Whether it has no counters, as no code was made of it."),
        FILE,
        Column("line_start", U32, "Where its first region starts."),
        Column("column_start", U32, "The column there, from 1."),
        Column("line_end", U32, "The last line of its regions, macros aside."),
        EXPRESSION.named("expression", "How often it was entered."),
    ),
    key=(FUNCTION.name,),
    owner=MAPPING_ID,
    is_storage=True,
)
REGIONS = Table(
    "llvm_mapping_regions",
    "One row per region of a function.",
    (
        FUNCTION,
        Column("kind", U8, "LLVM's RegionKind."),
        FILE,
        Column("file_id", U32, "0 in the function's own text. Each expansion has another."),
        Column("expanded_file_id", U32, "Of an expansion: its regions' file_id.", absent=0),
        Column("line_start", U32, "Its first line.", encoding=DELTA),
        Column("column_start", U32, "Its first column, from 1."),
        Column("line_end", U32, "Its last line.", encoding=DELTA),
        Column("column_end", U32, "The column after its last."),
        EXPRESSION,
        EXPRESSION.named("false_expression", "Of a branch: how often its condition was false."),
    ),
    owner=MAPPING_ID,
    is_storage=True,
)
TERMS = Table(
    "llvm_mapping_terms",
    "One row per counter in a sum or difference that a region uses, however deeply nested.",
    (FUNCTION, EXPRESSION, COUNTER, Column("factor", I64, "What the counter is multiplied by.")),
    key=(FUNCTION.name, EXPRESSION.name, COUNTER.name),
    owner=MAPPING_ID,
    is_storage=True,
)

TABLES = (SEGMENT_MAPPINGS, MAPPINGS, FILES, FUNCTIONS, REGIONS, TERMS)
