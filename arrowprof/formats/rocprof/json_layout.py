"""The parts of rocprofv3's `*_results.json` that are read. Its writer is serialization.hpp."""

from typing import Annotated

from msgspec import Meta, Raw, Struct, field


class Handle(Struct, gc=False):
    handle: int


class Size(Struct, gc=False):
    x: int
    y: int
    z: int


class Correlation(Struct, gc=False):
    internal: int | None = None
    external: int = 0


class Launch(Struct, gc=False):
    dispatch_id: int
    agent_id: Handle
    queue_id: Handle
    kernel_id: int
    grid_size: Size
    workgroup_size: Size
    group_segment_size: int | None = None
    private_segment_size: int | None = None


class Dispatch(Struct, gc=False):
    dispatch_info: Launch
    correlation_id: Correlation = field(default_factory=Correlation)
    thread_id: int | None = None
    start_timestamp: int = 0
    end_timestamp: int = 0
    stream_id: Handle | None = None


class Region(Struct, gc=False):
    """An API call, a range or a mark. The other traced records have these fields too."""

    kind: int
    operation: int
    start_timestamp: int
    end_timestamp: int
    thread_id: int | None = None
    correlation_id: Correlation = field(default_factory=Correlation)


class MemoryCopy(Region, gc=False):
    src_agent_id: Handle | None = None
    dst_agent_id: Handle | None = None
    stream_id: Handle | None = None
    bytes: int | None = None


class Allocation(Region, gc=False):
    agent_id: Handle | None = None
    queue_id: Handle | None = None
    address: Annotated[str, Meta(pattern="^0x[0-9a-fA-F]+$")] | None = None
    allocation_size: int | None = None
    flags: int | None = None


class Value(Struct, gc=False):
    counter_id: Handle
    value: float


class Collection(Struct, gc=False):
    dispatch_data: Dispatch
    records: list[Value]
    thread_id: int | None = None


class Dimension(Struct):
    name: str
    instance_size: int


class Counter(Struct):
    id: Handle
    name: str
    agent_id: Handle | None = None
    block: str = ""
    expression: str = ""
    description: str = ""
    is_constant: int | bool = False
    dimensions: list[Dimension] | None = None


class Symbol(Struct):
    kernel_id: int
    kernel_name: str
    formatted_kernel_name: str = ""
    group_segment_size: int | None = None
    arch_vgpr_count: int | None = None
    accum_vgpr_count: int | None = None
    sgpr_count: int | None = None


class AgentKey(Struct):
    id: Handle
    type: int
    node_id: Annotated[int, Meta(ge=0)]
    logical_node_id: int | None = None


class Metadata(Struct):
    pid: int | None = None


class Text(Struct):
    key: int
    value: str


class Renames(Struct):
    external: list[Text] = []
    """With --kernel-rename: the ROCTx range that each external correlation id stands for."""


class Kind(Struct):
    kind: str
    operations: list[str] = []


class Strings(Struct):
    buffer_records: list[Kind] = []
    """The names that a record's `kind` and `operation` are indexes of."""
    marker_api: list[Text] = []
    """The text of each range and mark, by its correlation id."""
    pc_sample_instructions: list[str] = []
    pc_sample_comments: list[str] = []
    correlation_id: Renames = field(default_factory=Renames)


class Process(Struct):
    agents: list[Raw]
    metadata: Metadata = field(default_factory=Metadata)
    strings: Strings = field(default_factory=Strings)
    counters: list[Counter] = []
    kernel_symbols: list[Symbol] = []
    callback_records: dict[str, Raw] = {}
    buffer_records: dict[str, Raw] = {}


class Results(Struct):
    processes: list[Process] = field(name="rocprofiler-sdk-tool")
