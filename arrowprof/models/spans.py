"""What happened when, on hosts and GPUs: the models that traces feed.

A format gives its spans as they were recorded, and says which call launched which. Ids, nesting
and what counts as communication are worked out in sql/models/spans.sql, alike for all formats.
"""

from arrowprof.core.schema import BOOL, F64, I64, I128, TEXT, U32, U64, Column, Model
from arrowprof.lake.catalog.definitions import Module

SPAN_INDEX = Column("span_index", U64, "Unique in its source, and below 2^32.")
KIND = Column("kind", TEXT, "kernel, copy, api, operator or range.")
CATEGORY = Column("category", TEXT, "The profiler's own class for it, such as HIP_API.")
NAME = Column("name", TEXT, "The kernel, function or operator, or the text of a range.")
RANK = Column("rank", U32, "The member of a distributed job, in a run that holds several.")
DEVICE = Column("device", U32, "The device that it ran on; NULL for a span on the host.")

SPAN_RECORDS = Model(
    "_span_records",
    "One row per span. Those of a run are of one execution, and those of a rank on one clock.",
    (
        SPAN_INDEX,
        KIND,
        CATEGORY,
        NAME,
        Column("start_ns", I64, "When it began; NULL if only its length is known.", "ns"),
        Column("duration_ns", I64, "How long it took. A mark has 0.", "ns"),
        RANK,
        Column("pid", U64, "On the host, its process, if known."),
        Column("tid", U64, "On the host, its thread; NULL for a span of the whole process."),
        DEVICE,
        Column("queue", U64, "On a device, its queue or stream, if known."),
        Column("executor", TEXT, "For a span on a queue: device, or host if the CPU ran it."),
        Column("dispatch_id", U64, "For a kernel, its row in dispatches."),
        Column("size_bytes", U64, "For a copy, its size, if known.", "bytes"),
        Column("is_fill", BOOL, "For a copy, whether it only sets memory to a value."),
        Column("input_shapes", TEXT, "For an operator, the shapes of its inputs, if known."),
        Column("step", U64, "For a range that is one step of the program's loop, its number."),
    ),
    key=("span_index",),
)
LAUNCH_RECORDS = Model(
    "_launch_records",
    "One row per span on a device whose origin on the host is known.",
    (
        SPAN_INDEX,
        Column("origin_source_id", U32, "The source of the origin, which is of the same run."),
        SPAN_INDEX.named("origin_index", "The call that launched it, or else a range around that."),
        Column("is_call", BOOL, "Whether the origin is the call."),
    ),
    key=("span_index",),
)
SPAN_SUMMARIES = Model(
    "_span_summaries",
    "Statistics of what has no rows in spans: allocations, and spans whose trace was not kept.",
    (
        KIND.named("kind", "That of the spans, or allocation."),
        CATEGORY,
        NAME.named("name", "Their name; NULL for all of the category."),
        Column("calls", U64, "How many they were."),
        Column("total_ns", I128, "Their time.", "ns"),
        Column("median_ns", F64, "The median, if known.", "ns"),
        Column("min_ns", I64, "The shortest, if known.", "ns"),
        Column("max_ns", I64, "The longest, if known.", "ns"),
        Column("stddev_ns", F64, "The sample standard deviation, if known.", "ns"),
    ),
)
MEMORY_USAGE = Model(
    "memory_usage",
    "One row per change in the memory in use. Pools may overlap, so they are not to be added up.",
    (
        RANK,
        DEVICE.named("device", "Whose memory it is; NULL for the host's, or if that is not known."),
        Column("pool", TEXT, "What is counted, in the producer's terms."),
        Column("time_ns", I64, "When it changed, on the clock of the spans.", "ns"),
        Column("sequence", U64, "Orders the changes of a pool."),
        Column("used_bytes", I128, "What is in use after the change.", "bytes"),
    ),
)

MODULE = Module(
    "spans",
    needs=("core",),
    models=(SPAN_RECORDS, LAUNCH_RECORDS, SPAN_SUMMARIES, MEMORY_USAGE),
    sql=("models/spans",),
)
