"""Samples and their call stacks, in pprof's shape: sample -> stack -> locations -> frames.

Stacks outnumber locations by far, so a stack is a list of integers, and only locations have names.
Ids are a source's own. They need not be dense, and equal stacks may have different ids.
"""

from arrowprof.core.schema import (
    BOOL,
    F64,
    I64,
    I128,
    TEXT,
    U32,
    U64,
    Column,
    Derived,
    Model,
    Table,
    list_of,
)
from arrowprof.lake.catalog.definitions import Module
from arrowprof.models.costs import BINARY, CALL_TARGETS, HOTSPOTS, NAMESAKE

STACK_ID = Column("stack_id", U64, "The call stack, as its source numbers it; see stack_frames.")
LOCATION_ID = Column("location_id", U64, "The place in the code, as its source numbers it.")
METRIC = Column("metric", TEXT, "The sampled event, or the sample type.")
UNIT = Column("unit", TEXT, "What value counts.")

STACK_SAMPLES = Model(
    "_recorded_samples",
    "The rows of stack_samples, with each metric under its recorded name.",
    (
        STACK_ID,
        Column("time_ns", U64, "When, on its source's clock; NULL if not recorded.", "ns"),
        Column("pid", I64, "The process; NULL if not recorded."),
        Column("tid", I64, "The thread; NULL if not recorded."),
        METRIC,
        Column("value", I128, "The cost that the sample stands for."),
        UNIT,
        Column("samples", U64, "1, or how many the profiler merged into this; NULL if unknown."),
        Column("thread", TEXT, "The thread's name at the time; NULL if not recorded."),
        Column("process", TEXT, "The process's name at the time; NULL if not recorded."),
    ),
)
STACKS = Model(
    "_stacks",
    "One row per source and call stack. A sample without a call chain has a stack of one location.",
    (
        STACK_ID,
        Column("location_ids", list_of(U64), "The leaf, and then each call site up to the root."),
        Column("leaf_id", U64, "The first of them, so that self costs need not read the list."),
    ),
    counts_once=False,
)
LOCATIONS = Model(
    "_locations",
    "One row per source, place in the code and frame there. Every location has at least one.",
    (
        LOCATION_ID,
        Column("inline_depth", U32, "0 for the innermost frame; each is inlined into the next."),
        Column("symbol", TEXT, "The function, demangled; NULL if unknown."),
        Column("mangled_name", TEXT, "The function, as the linker names it; NULL if unknown."),
        NAMESAKE,
        BINARY,
        Column("address", U64, "The instruction, as linked or else as loaded; NULL if unknown."),
        Column("file", TEXT, "The source file that holds the line; NULL if unknown."),
        Column("line", U32, "The line: in a caller, that of the call. 0 or NULL if unknown."),
        Column("is_inlined", BOOL, "Whether the frame was inlined into the next."),
        Column(
            "takes_self_cost",
            BOOL,
            "True of one frame of a location: that which the profiler's own report charges with a "
            "sample there. Some charge the innermost, others the one that is not inlined.",
        ),
    ),
    counts_once=False,
)
METRIC_ALIASES = Model(
    "_metric_aliases",
    "One row per source and metric that another selected source has in a sense that does not add.",
    (METRIC, Column("alias", TEXT, "What the metric is called instead.")),
    counts_once=False,
)
SIGNED_TOTALS = Model(
    "_signed_totals",
    "One row per source and metric that has negative costs, as a profile of differences does.",
    (
        METRIC,
        UNIT,
        Column("net", F64, "The sum of its costs, in which gains and losses cancel."),
        Column("total", F64, "What percentages are of instead."),
    ),
)
LEAF_COSTS = Table(
    "leaf_costs",
    "Samples, added up by their leaf, so that hotspots need not read each one.",
    (
        LOCATION_ID,
        METRIC,
        UNIT,
        Column("value_high", I64, "The sum of their values, without its lowest 64 bits."),
        Column("value_low", U64, "Those bits."),
        Column("samples", U64, "How many samples, up to 2^64-1; NULL if unknown."),
    ),
    is_storage=True,
)

MODULE = Module(
    "stacks",
    needs=("core",),
    derived=(Derived(LEAF_COSTS, "FROM _leaf_costs"),),
    models=(STACK_SAMPLES, STACKS, LOCATIONS, METRIC_ALIASES, SIGNED_TOTALS),
    sql=("models/stacks",),
    feeds={HOTSPOTS: "_stack_hotspots", CALL_TARGETS: "_stack_call_targets"},
)
