"""A table for each class of event. Columns have Kineto's names, in snake case."""

from arrowprof.core.schema import DELTA, I32, I64, TEXT, U32, U64, Column, Table

_ROW_INDEX = Column("row_index", U32, "Its place in traceEvents.", encoding=DELTA)
_NAME = Column("name", TEXT, "Its name.")
_START = Column("ts_ns", I64, "When it began, from the trace's base_time_ns.", "ns", encoding=DELTA)
_EVENT = (
    _ROW_INDEX,
    _NAME,
    Column("pid", I64, "The process or, on a GPU, the device.", encoding=DELTA),
    Column("tid", I64, "The thread or, on a GPU, the stream.", encoding=DELTA),
    _START,
)
_DURATION = Column("dur_ns", I64, "How long it took.", "ns")
_CATEGORY = Column("cat", TEXT, "Its category.")
_EXTERNAL_ID = Column(
    "external_id",
    I64,
    "The operator or range that it is, or was launched in. Old traces repeat correlation here.",
    encoding=DELTA,
)
_CORRELATION = Column("correlation", I64, "Ties a call to the work that it caused.", encoding=DELTA)

OPERATORS = Table(
    "pytorch_operators",
    "One row per call of an operator. Inputs are there with record_shapes, as JSON.",
    (
        *_EVENT,
        _DURATION,
        _EXTERNAL_ID,
        Column("sequence_number", I64, "Ties a backward operator to its forward one."),
        Column("fwd_thread_id", I64, "For a backward operator, the thread of the forward one."),
        Column("input_dims", TEXT, "The shape of each input."),
        Column("input_type", TEXT, "The type of each."),
        Column("input_strides", TEXT, "The strides of each."),
        Column("concrete_inputs", TEXT, "The value of each that is a scalar or a list of them."),
    ),
    key=("row_index",),
)
ANNOTATIONS = Table(
    "pytorch_annotations",
    "One row per range of record_function, and per step of the profiler.",
    (*_EVENT, _DURATION, _EXTERNAL_ID),
    key=("row_index",),
)
PYTHON_FUNCTIONS = Table(
    "pytorch_python_functions",
    "One row per call of a Python function or a module, with with_stack.",
    (
        *_EVENT,
        _DURATION,
        Column("python_id", I64, "The call's id.", encoding=DELTA),
        Column("python_parent_id", I64, "That of its caller.", encoding=DELTA),
    ),
    key=("row_index",),
)
API_CALLS = Table(
    "pytorch_api_calls",
    "One row per call of a GPU's runtime or driver. HIP's have CUDA's categories.",
    (*_EVENT, _DURATION, _CATEGORY, _EXTERNAL_ID, _CORRELATION),
    key=("row_index",),
)
KERNELS = Table(
    "pytorch_kernels",
    "One row per kernel run.",
    (
        *_EVENT,
        _DURATION,
        _EXTERNAL_ID,
        _CORRELATION,
        Column("grid", TEXT, "Blocks along each axis, as JSON; work-items for some HIP calls."),
        Column("block", TEXT, "A block's threads along each axis, as JSON."),
        Column("registers_per_thread", U32, "The registers of each thread."),
        Column("shared_memory", U32, "A block's shared memory.", "bytes"),
        Column("graph_id", U64, "The graph that it is a node of, if the trace says."),
        Column("graph_node_id", U64, "That node."),
        Column("collective_name", TEXT, "For a collective, which it is, such as allreduce."),
        Column("dtype", TEXT, "The type of the collective's elements."),
        Column("in_msg_nelems", I64, "How many the collective takes."),
        Column("out_msg_nelems", I64, "How many the collective gives."),
        Column("group_size", I64, "How many ranks take part in the collective."),
        Column("process_group_name", TEXT, "The group of those ranks."),
    ),
    key=("row_index",),
)
COPIES = Table(
    "pytorch_copies",
    "One row per copy or fill on a GPU.",
    (
        *_EVENT,
        _DURATION,
        _CATEGORY,
        _EXTERNAL_ID,
        _CORRELATION,
        Column("bytes", U64, "How much it wrote.", "bytes"),
    ),
    key=("row_index",),
)
MEMORY_EVENTS = Table(
    "pytorch_memory_events",
    "One row per allocation, release or failure to allocate, with profile_memory.",
    (
        *_EVENT,
        Column("device_type", I32, "As in c10::DeviceType: 0 is the CPU, 1 CUDA and 6 HIP."),
        Column("device_id", I32, "The device's index, or -1."),
        Column("addr", I64, "The block's address."),
        Column("bytes", I64, "Its size, which is negative for a release.", "bytes"),
        Column("total_allocated", I64, "What tensors take afterwards.", "bytes"),
        Column("total_reserved", I64, "What the caching allocator holds afterwards.", "bytes"),
    ),
    key=("row_index",),
)
OTHER_EVENTS = Table(
    "pytorch_other_events",
    "One row per event of any other kind but flows, such as a thread's name or a stream's wait.",
    (
        _ROW_INDEX,
        _NAME,
        Column("pid", TEXT, "Its process or device, which may be a word."),
        Column("tid", TEXT, "Its thread or stream, likewise."),
        _START,
        _DURATION,
        _CATEGORY,
        Column("ph", TEXT, "Its phase: X for a span, i for an instant and M for metadata."),
        _CORRELATION,
        Column("label", TEXT, "For metadata, the name that it gives a process or thread."),
    ),
    key=("row_index",),
)
DEVICES = Table(
    "pytorch_devices",
    "One row per GPU that the process could see.",
    (
        Column("id", U32, "Its index."),
        Column("name", TEXT, "The product."),
        Column("total_global_mem", U64, "Its memory.", "bytes"),
        Column("compute_major", U32, "Its compute capability, before the point."),
        Column("compute_minor", U32, "After the point."),
        Column("num_sms", U32, "Its multiprocessors or compute units."),
        Column("warp_size", U32, "The threads of a warp or wave."),
    ),
)
TRACES = Table(
    "pytorch_traces",
    "One row per source.",
    (
        Column("schema_version", I32, "That of the format."),
        Column("trace_id", TEXT, "The profiler's id for it."),
        Column("base_time_ns", I64, "The Unix time from which its events are timed.", "ns"),
        Column("backend", TEXT, "In a distributed job, its backend, such as nccl."),
        Column("rank", U32, "The process's rank in that job."),
        Column("world_size", U32, "How many ranks the job has."),
        Column("cuda_runtime_version", I64, "The version of CUDA, such as 12040."),
        Column("hip_runtime_version", I64, "The version of HIP."),
        Column("events", U32, "The length of traceEvents."),
        Column("operators", U32, "How many of those are operators."),
        Column("device_events", U32, "How many are kernels, copies and fills."),
    ),
)

TABLES = (
    OPERATORS, ANNOTATIONS, PYTHON_FUNCTIONS, API_CALLS, KERNELS, COPIES, MEMORY_EVENTS,
    OTHER_EVENTS, DEVICES, TRACES,
)  # fmt: skip
