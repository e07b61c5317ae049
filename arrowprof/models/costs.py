"""What functions and kernels cost, and what they call."""

from arrowprof.core.schema import I128, TEXT, U64, Column, Model
from arrowprof.lake.catalog.definitions import Module

BINARY = Column("binary", TEXT, "The base name of the file that holds the code; NULL if unknown.")
NAMESAKE = Column(
    "namesake",
    TEXT,
    "Tells apart a binary's functions of one name, such as two static ones; otherwise NULL.",
)

CALL_TARGETS = Model(
    "call_targets",
    "One row per source, call site and target, from instrumented and sampled profiles alike.",
    (
        Column(
            "kind",
            TEXT,
            "indirect_call or vtable if instrumented, sampled if from branch records, stack if "
            "from call stacks, and sample_profile if from such a profile. "
            "Counts of different kinds do not add up.",
        ),
        Column("caller", TEXT, "The calling function, as the compiler names it."),
        Column("caller_hash", U64, "Tells apart instrumented functions of one name."),
        Column("site", TEXT, "Where in the caller: a value site's index, a line offset or a line."),
        Column("target", TEXT, "The function or vtable; NULL if it is outside the profile."),
        Column("count", I128, "Calls that were counted or sampled; for stack, samples within one."),
        Column("caller_demangled", TEXT, "The caller, for people to read."),
        Column("target_demangled", TEXT, "The target, for people to read."),
    ),
)
HOTSPOTS = Model(
    "hotspots",
    "One row per source, function or kernel, and metric. Add up only within one metric.",
    (
        Column("symbol", TEXT, "The function or kernel, demangled."),
        Column("metric", TEXT, "What was measured."),
        Column("unit", TEXT, "What value counts."),
        Column("value", I128, "The cost."),
        Column("samples", I128, "How many samples value rests on; NULL if it was not sampled."),
        BINARY,
        NAMESAKE,
    ),
)
COVERAGE_UNITS = Model(
    "_coverage_units",
    "The units in hotspots that count code that was reached, of which more is no worse.",
    (Column("unit", TEXT, "The unit."),),
    counts_once=False,
)

MODULE = Module("costs", needs=("core",), models=(HOTSPOTS, CALL_TARGETS, COVERAGE_UNITS))
