"""The tables of an export that are kept. Columns have NVIDIA's names, with text for its ids."""

from arrowprof.core.schema import DELTA, I32, I64, TEXT, U32, U64, Column, Table, list_of

ROW_INDEX = Column(
    "row_index", U32, "Numbers the events of a source, of all kinds.", encoding=DELTA
)
_EVENT = (
    ROW_INDEX,
    Column("start", I64, "When it began, from the start of the session.", "ns", encoding=DELTA),
    Column("end", I64, "When it ended, likewise.", "ns", encoding=DELTA),
)
_CORRELATION_ID = Column(
    "correlationId", U32, "Ties a call to the work that it caused, in a process.", encoding=DELTA
)
_GLOBAL_TID = Column(
    "globalTid", I64, "The process in bits 24 to 47, and the thread below.", encoding=DELTA
)
_WORK = (
    *_EVENT,
    Column("deviceId", U32, "The GPU, as its process numbers it."),
    Column("contextId", U32, "The CUDA context."),
    Column("streamId", U32, "The CUDA stream."),
    _CORRELATION_ID,
    _GLOBAL_TID.named("globalPid", "The process, in bits 24 to 47."),
)
_NODE_ID = Column("graphNodeId", I64, "Its node, if a CUDA graph launched it.")
_BYTES = Column("bytes", U64, "How much it wrote.", "bytes")

KERNELS = Table(
    "nsight_systems_kernels",
    "One row per kernel run.",
    (
        *_WORK,
        Column("demangledName", TEXT, "The kernel, with its template arguments and parameters."),
        Column("shortName", TEXT, "The function alone."),
        Column("mangledName", TEXT, "Its symbol."),
        *(Column(f"grid{axis}", U32, f"Blocks along {axis}.") for axis in "XYZ"),
        *(Column(f"block{axis}", U32, f"A block's threads along {axis}.") for axis in "XYZ"),
        Column("registersPerThread", U32, "The registers of each thread."),
        Column("staticSharedMemory", U32, "A block's static shared memory.", "bytes"),
        Column("dynamicSharedMemory", U32, "A block's dynamic shared memory.", "bytes"),
        Column("localMemoryPerThread", U32, "Each thread's local memory.", "bytes"),
        _NODE_ID,
    ),
    key=("row_index",),
)
GRAPHS = Table(
    "nsight_systems_graphs",
    "One row per run of a CUDA graph that was traced whole, without its kernels.",
    (
        *_WORK,
        Column("graphId", U32, "The graph."),
        Column("graphExecId", U32, "Its executable instance."),
    ),
    key=("row_index",),
)
MEMCPYS = Table(
    "nsight_systems_memcpys",
    "One row per copy, migrations of unified memory included.",
    (
        *_WORK,
        _BYTES,
        Column("copyKind", I32, "Its direction, as in ENUM_CUDA_MEMCPY_OPER."),
        Column("srcKind", I32, "The kind of memory that it read, as in ENUM_CUDA_MEM_KIND."),
        Column("dstKind", I32, "The kind that it wrote."),
        _NODE_ID,
    ),
    key=("row_index",),
)
MEMSETS = Table(
    "nsight_systems_memsets", "One row per fill.", (*_WORK, _BYTES, _NODE_ID), key=("row_index",)
)
API_CALLS = Table(
    "nsight_systems_api_calls",
    "One row per call of CUDA's runtime or driver.",
    (
        *_EVENT,
        _GLOBAL_TID,
        _CORRELATION_ID,
        Column("name", TEXT, "The function, with its version, as in cudaMalloc_v3020."),
        Column("returnValue", I64, "Its status, of which 0 is success."),
    ),
    key=("row_index",),
)
NVTX_EVENTS = Table(
    "nsight_systems_nvtx_events",
    "One row per NVTX range, mark or naming. A range that was never closed has no end.",
    (
        *_EVENT,
        Column("eventType", I32, "As in ENUM_NSYS_EVENT_TYPE: 59 is a push and its pop."),
        Column("text", TEXT, "Its message, registered or not."),
        Column("domainId", I64, "Its domain, in a process; 0 is the default."),
        Column("category", I64, "The number that the program gave as its category."),
        _GLOBAL_TID,
        _GLOBAL_TID.named("endGlobalTid", "The thread that ended it, if that is another."),
    ),
    key=("row_index",),
)
GPUS = Table(
    "nsight_systems_gpus",
    "One row per GPU of the machine.",
    (
        Column("id", U32, "Its number on the machine."),
        Column("name", TEXT, "The product."),
        Column("computeMajor", U32, "Its compute capability, before the point."),
        Column("computeMinor", U32, "After the point."),
        Column("smCount", U32, "Its multiprocessors."),
    ),
    key=("id",),
)
CUDA_DEVICES = Table(
    "nsight_systems_cuda_devices",
    "One row per process and GPU that it could see.",
    (
        Column("pid", U32, "The process."),
        Column("cudaId", U32, "Its deviceId for the GPU, which CUDA_VISIBLE_DEVICES changes."),
        Column("gpuId", U32, "The GPU; see nsight_systems_gpus."),
    ),
)
SESSIONS = Table(
    "nsight_systems_sessions",
    "One row per source.",
    (
        Column("utcEpochNs", I64, "The Unix time from which its events are timed.", "ns"),
        Column("exporter_version", TEXT, "The version of Nsight Systems that exported it."),
        Column("command", TEXT, "The program that was launched."),
        Column("arguments", list_of(TEXT), "Its arguments; NULL without --keep-arguments."),
    ),
)

TABLES = (KERNELS, GRAPHS, MEMCPYS, MEMSETS, API_CALLS, NVTX_EVENTS, GPUS, CUDA_DEVICES, SESSIONS)
