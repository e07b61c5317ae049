"""The tables of what AMD's profilers trace besides kernels, and of their statistics files."""

from arrowprof.core.schema import DELTA, F64, I64, TEXT, U64, Column, Derived, Table
from arrowprof.formats.rocprof.tables import AGENT_ID, GUID, ROW_INDEX, STREAM_ID

_CALLER = (
    GUID,
    Column("process_id", U64, "The process; NULL if the file does not say.", encoding=DELTA),
    Column("thread_id", U64, "The thread; NULL if the file does not say.", encoding=DELTA),
    Column("correlation_id", U64, "Ties a call to the work that it caused.", encoding=DELTA),
)
_TIMES = (
    Column("start_timestamp", I64, "When it began.", "ns", encoding=DELTA),
    Column("end_timestamp", I64, "When it ended.", "ns", encoding=DELTA),
)

REGIONS = Table(
    "rocprof_regions",
    "One row per API call, ROCTx range or mark. A range of thread 0 is the whole process's.",
    (
        ROW_INDEX,
        Column("domain", TEXT, "The API, such as HIP_RUNTIME_API or MARKER_CORE_API."),
        Column("function", TEXT, "The function, or the text of a range or mark."),
        *_CALLER,
        *_TIMES,
    ),
    key=("row_index",),
)
MEMORY_COPIES = Table(
    "rocprof_memory_copies",
    "One row per copy that was traced as one. The runtime runs others as kernels.",
    (
        ROW_INDEX,
        Column("direction", TEXT, "Such as MEMORY_COPY_HOST_TO_DEVICE, or rocprof v1's name."),
        STREAM_ID,
        AGENT_ID.named("source_agent_id", "Whose memory it read; see rocprof_agents."),
        AGENT_ID.named("destination_agent_id", "Whose it wrote. In rocprof v1, the GPU."),
        Column("size", U64, "How much it copied; from JSON and rocpd.", "bytes"),
        *_CALLER,
        *_TIMES,
    ),
    key=("row_index",),
)
MEMORY_ALLOCATIONS = Table(
    "rocprof_memory_allocations",
    "One row per allocation or release of memory, scratch memory included.",
    (
        ROW_INDEX,
        Column("operation", TEXT, "Such as MEMORY_ALLOCATION_FREE or SCRATCH_MEMORY_ALLOC."),
        AGENT_ID.named("agent_id", "Whose memory it is. A release may have 0 or NULL."),
        Column("queue_id", U64, "For scratch memory, the queue that has it."),
        Column("allocation_size", U64, "Its size. A release has 0.", "bytes"),
        Column("address", U64, "Where it is, which pairs a release with its allocation."),
        Column("alloc_flags", U64, "For scratch memory, the runtime's flags."),
        *_CALLER,
        *_TIMES,
    ),
    key=("row_index",),
)
STATISTICS = Table(
    "rocprof_statistics",
    "One row per line of a statistics file. rocprof v1 has no extremes or deviation.",
    (
        ROW_INDEX,
        Column("domain", TEXT, "What the file's name says it is of, such as HIP_API or DOMAIN."),
        Column("name", TEXT, "The kernel, function, operation or domain."),
        Column("calls", U64, "How often it ran."),
        Column("total_duration_ns", U64, "Its time over those.", "ns"),
        Column("average_ns", F64, "The mean.", "ns"),
        Column("percentage", F64, "Its part in the file's total, 0 to 100."),
        Column("min_ns", U64, "The shortest.", "ns"),
        Column("max_ns", U64, "The longest.", "ns"),
        Column("std_dev", F64, "The sample standard deviation.", "ns"),
    ),
    key=("row_index",),
)
CONTENTS = Table(
    "rocprof_contents",
    "One row per source, process and category of records that it has.",
    (
        Column("category", TEXT, "As rocprofv3's domain statistics name it."),
        Column("records", U64, "How many."),
        Column("total_ns", F64, "The sum of their durations.", "ns"),
        Column("began_ns", I64, "The first start.", "ns"),
        Column("ended_ns", I64, "The last end.", "ns"),
        Column("digest", TEXT, "Of their timestamps; NULL if they have none."),
    ),
    is_storage=True,
)

TRACE_TABLES = (REGIONS, MEMORY_COPIES, MEMORY_ALLOCATIONS, STATISTICS)
DERIVED_CONTENTS = Derived(CONTENTS, "FROM _rocprof_contents")
