"""A table for each message of profile.proto, with its strings in place of their indexes."""

from arrowprof.core.schema import (
    BOOL,
    DELTA,
    F64,
    I64,
    TEXT,
    U32,
    U64,
    Column,
    Derived,
    Table,
    list_of,
)

SAMPLE_INDEX = Column(
    "sample_index", U32, "The sample's place in its profile, from 0; its stack_id.", encoding=DELTA
)
MAPPING_ID = Column("mapping_id", U64, "The mapping; see pprof_mappings.", absent=0)
LOCATION_ID = Column("location_id", U64, "The location; see pprof_locations.", encoding=DELTA)
FUNCTION_ID = Column("function_id", U64, "The function; see pprof_functions.", absent=0)

PROFILES = Table(
    "pprof_profiles",
    "One row per profile. What it does not say is NULL.",
    (
        Column("time_nanos", I64, "When it was collected, since 1970 in UTC.", "ns"),
        Column("duration_nanos", I64, "For how long.", "ns"),
        Column("period_type", TEXT, "What passes between two samples."),
        Column("period_unit", TEXT, "What period counts."),
        Column("period", I64, "How much of it."),
        Column("default_sample_type", TEXT, "The sample type that pprof shows first."),
        Column("drop_frames", TEXT, "A regular expression for functions to cut stacks at."),
        Column("keep_frames", TEXT, "One for the exceptions."),
        Column("comments", list_of(TEXT), "Free text."),
        Column("doc_url", TEXT, "Where this kind of profile is documented."),
    ),
)
SAMPLE_TYPES = Table(
    "pprof_sample_types",
    "One row per profile and kind of value.",
    (
        Column("type_index", U32, "Its place in each sample's values, from 0."),
        Column("type", TEXT, "What is measured, such as cpu or inuse_space."),
        Column("unit", TEXT, "What it counts, as the profile spells that."),
    ),
    key=("type_index",),
)
SAMPLES = Table(
    "pprof_samples",
    "One row per sample, which stands for all that had its stack and its labels.",
    (
        SAMPLE_INDEX,
        Column("location_ids", list_of(U64), "The leaf, and then each call site up to the root."),
        Column("sample_values", list_of(I64), "A value for each of pprof_sample_types."),
    ),
    key=("sample_index",),
)
LABELS = Table(
    "pprof_labels",
    "One row per sample and label. A key may have several.",
    (
        SAMPLE_INDEX,
        Column("key", TEXT, "The label's name."),
        Column("str", TEXT, "Its text; NULL if it is a number."),
        Column("num", I64, "Its number; NULL if it is a text."),
        Column("num_unit", TEXT, "What that counts; NULL if not given."),
    ),
)
MAPPINGS = Table(
    "pprof_mappings",
    "One row per range of memory that held a binary's code.",
    (
        MAPPING_ID,
        Column("memory_start", U64, "Its first address."),
        Column("memory_limit", U64, "The address after its last."),
        Column("file_offset", U64, "Where in the binary it starts."),
        Column("filename", TEXT, "The binary."),
        Column("build_id", TEXT, "What identifies its build."),
        Column("has_functions", BOOL, "Whether its locations were given functions."),
        Column("has_filenames", BOOL, "Whether they were given source files."),
        Column("has_line_numbers", BOOL, "Whether they were given lines."),
        Column("has_inline_frames", BOOL, "Whether they were given inlined frames."),
    ),
    key=("mapping_id",),
)
LOCATIONS = Table(
    "pprof_locations",
    "One row per place in the code that a stack may have.",
    (
        LOCATION_ID,
        MAPPING_ID,
        Column("address", U64, "The instruction, in memory; NULL if not known.", absent=0),
        Column("is_folded", BOOL, "Whether the linker put several functions there."),
    ),
    key=("location_id",),
)
LINES = Table(
    "pprof_lines",
    "One row per location and frame there.",
    (
        LOCATION_ID,
        Column("line_index", U32, "0 for the innermost frame; each is inlined into the next."),
        FUNCTION_ID,
        Column("line", I64, "The line; NULL if not known.", absent=0),
        Column("column", I64, "The column; NULL if not known.", absent=0),
    ),
    key=("location_id", "line_index"),
)
FUNCTIONS = Table(
    "pprof_functions",
    "One row per function.",
    (
        FUNCTION_ID,
        Column("name", TEXT, "Its name, which is meant for people."),
        Column("system_name", TEXT, "Its name for the linker."),
        Column("filename", TEXT, "Its source file."),
        Column("start_line", I64, "Where in that it starts; NULL if not known.", absent=0),
        Column("demangled", TEXT, "name, or else system_name, demangled."),
        Column("is_dropped", BOOL, "Whether drop_frames matches it, and keep_frames does not."),
    ),
    key=("function_id",),
)
KINDS = Table(
    "pprof_kinds",
    "One row per profile of Go's whose sample types another kind of profile has too.",
    (
        Column("kind", TEXT, "mutex or block; heap or allocs."),
        Column("program", TEXT, "The file of its first mapping."),
    ),
    is_storage=True,
)
SIGNED_SUMS = Table(
    "pprof_signed_sums",
    "One row per profile and sample type that has a negative value.",
    (
        Column("position", U32, "The type's place in each sample's values, from 1."),
        Column("net", F64, "The sum of its values."),
        Column("total", F64, "What pprof's percentages are of."),
    ),
    is_storage=True,
)

DERIVED = (
    Derived(KINDS, "FROM _pprof_kinds", requires=SAMPLES),
    Derived(SIGNED_SUMS, "FROM _pprof_signed_sums", requires=SAMPLES),
)
TABLES = (PROFILES, SAMPLE_TYPES, SAMPLES, LABELS, MAPPINGS, LOCATIONS, LINES, FUNCTIONS)
