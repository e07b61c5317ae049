"""AMD's tables. Every kind of file fills the same ones, under rocprofv3's names for things."""

from arrowprof.core.schema import BOOL, DELTA, I64, TEXT, U32, U64, Column, Derived, Table, list_of
from arrowprof.models.counters import (
    COUNTER,
    DEVICE,
    INSTANCES,
    PASS,
    TOTAL,
    VALUES,
    kernel_times_table,
)

ROW_INDEX = Column(
    "row_index",
    U64,
    "The record's place among those of its source, from 0.",
    encoding=DELTA,
    required=True,
)
AGENT_ID = Column("agent_id", U32, "The GPU; see rocprof_agents.")
DISPATCH_ID = Column(
    "dispatch_id",
    U64,
    "The id in the file. Each process counts its own.",
    encoding=DELTA,
    required=True,
)
STREAM_ID = Column("stream_id", U64, "The HIP stream, if the file says.", encoding=DELTA)
KERNEL_ID = Column("kernel_id", U64, "The kernel's id in its process.")
KERNEL_NAME = Column("kernel_name", TEXT, "The kernel's name, as the profiler printed it.")
REGISTERS = (
    Column("vgpr_count", U32, "Vector registers."),
    Column("accum_vgpr_count", U32, "Accumulation registers."),
    Column("sgpr_count", U32, "Scalar registers."),
)
EXTENTS = tuple(
    Column(f"{kind}_size_{axis}", U32, f"Work-items in the {kind} along {axis}, if the file says.")
    for kind in ("grid", "workgroup")
    for axis in "xyz"
)
FROM_SYMBOL = ["static_lds_size"] + [column.name for column in REGISTERS]
"""What a CSV would have on each line, and JSON and rocpd have once for each kernel."""
GUID = Column("guid", TEXT, "Tells apart the processes of a merged file.")

AGENTS = Table(
    "rocprof_agents",
    "One row per CPU and GPU that a source describes, for each process that describes it.",
    (
        AGENT_ID.named("agent_id", "What dispatches call it; NULL if they have no name for it."),
        GUID.named("guid", "The process that calls it that; NULL for any."),
        Column("type", TEXT, "CPU or GPU."),
        Column("name", TEXT, "For a GPU, its architecture."),
        Column("product_name", TEXT, "The product's name, which may be generic."),
        Column(
            "properties",
            TEXT,
            "Its fields, named in lower case, as a JSON object. A workload's command is among "
            "them only with --keep-arguments.",
        ),
    ),
)
KERNEL_SYMBOLS = Table(
    "rocprof_kernel_symbols",
    "One row per kernel that a process loaded, run or not. CSV files have none.",
    (GUID, KERNEL_ID, KERNEL_NAME, Column("mangled_name", TEXT, "Its symbol."), *REGISTERS),
)
COUNTERS = Table(
    "rocprof_counters",
    "One row per counter or metric that a JSON or rocpd file describes.",
    (
        AGENT_ID.named("agent_id", "The GPU that it is described for; NULL for any."),
        GUID.named("guid", "The process that describes it; NULL for any."),
        COUNTER.named("counter", "Its name."),
        Column("block", TEXT, "The hardware block that counts it."),
        Column("expression", TEXT, "Its formula, if it is derived."),
        Column("description", TEXT, "What it measures."),
        Column("is_constant", BOOL, "Whether it is a property of the agent."),
        Column("dimensions", list_of(TEXT), "What its instances vary in; from JSON."),
        Column("dimension_sizes", list_of(U32), "The length of each of those dimensions."),
    ),
)
DISPATCH_RECORDS = Table(
    "rocprof_dispatch_records",
    "One row per record of a dispatch. Equal lines that follow each other in a CSV are one record.",
    (
        ROW_INDEX,
        DISPATCH_ID,
        Column("correlation_id", U64, "Ties it to the API call that launched it.", encoding=DELTA),
        AGENT_ID,
        Column("queue_id", U64, "The queue."),
        STREAM_ID,
        Column("queue_index", U64, "Its place in the queue; from rocprof v1."),
        GUID,
        Column("process_id", U64, "The process."),
        Column("thread_id", U64, "The thread that launched it."),
        KERNEL_ID,
        KERNEL_NAME,
        Column("kernel_object", TEXT, "The kernel's address; from rocprof v1."),
        Column("grid_size", U64, "Work-items in the grid: x * y * z."),
        Column("workgroup_size", U64, "Work-items in a workgroup: x * y * z."),
        *EXTENTS,
        Column("lds_block_size", U64, "Local data share per workgroup; from a CSV.", "bytes"),
        Column("group_segment_size", U64, "LDS that the launch asked for, if known.", "bytes"),
        Column("static_lds_size", U64, "LDS that the kernel declares; not from a CSV.", "bytes"),
        Column("scratch_size", U64, "Scratch memory per work-item.", "bytes"),
        *REGISTERS,
        Column("wave_size", U32, "Work-items in a wavefront; from rocprof v1 and v2."),
        Column("dispatch_timestamp", I64, "When it was queued; from rocprof v1.", "ns"),
        Column("start_timestamp", I64, "When it began.", "ns", encoding=DELTA),
        Column("end_timestamp", I64, "When it ended.", "ns", encoding=DELTA),
        Column("complete_timestamp", I64, "When the host saw it end; from rocprof v1.", "ns"),
    ),
    key=("row_index",),
    is_storage=True,
    former_name="rocprof_dispatches",
)
VALUE_RECORDS = Table(
    "rocprof_value_records",
    "One row per dispatch record and counter. Its pass is what its folder or its column says.",
    (ROW_INDEX, DISPATCH_ID, PASS, COUNTER, TOTAL, INSTANCES, VALUES),
    is_storage=True,
    former_name="rocprof_readings",
)
IDENTITIES = Table(
    "rocprof_identities",
    "One row per dispatch record whose own ids do not say which dispatch, execution and GPU it is.",
    (
        ROW_INDEX,
        Column("reuse", U32, "How many other dispatches had its id before."),
        Column("is_reused_in_process", BOOL, "Whether one of those was of its own process."),
        Column("execution", U32, "Counts a dispatch's executions in this file, from 1."),
        Column("is_repeat", BOOL, "Whether another record stands for the same execution."),
        Column("is_later_pass", BOOL, "Whether its process is a further pass over another."),
        GUID,
        AGENT_ID,
        DEVICE,
    ),
    key=("row_index",),
    is_storage=True,
)

# A source counts as one record, as its repeated ids cannot be found a range at a time.
_TO_IDENTIFY = "SELECT source_id, 1 FROM _rocprof_sources_to_identify"

TABLES = (AGENTS, KERNEL_SYMBOLS, COUNTERS, DISPATCH_RECORDS, VALUE_RECORDS)
DERIVED = (
    Derived(IDENTITIES, "FROM _rocprof_identities", sizes=_TO_IDENTIFY),
    Derived(
        kernel_times_table("rocprof"),
        "FROM _kernel_times('_rocprof_own_dispatches')",
        requires=DISPATCH_RECORDS,
    ),
)
