"""The parts of a trace that are read, under the names of their columns. From output_json.cpp.

An operator's keyword arguments lie among `args` under any name, so a field there has no fixed type
until its event's category is known. `Raw` keeps a value's text: a double cannot hold every `ts`.
"""

from typing import Any

from msgspec import Raw, Struct, field

NULL = Raw(b"null")


def _named(key: str, default: Any = None) -> Any:
    return field(name=key, default=default)


class Args(Struct, gc=False, frozen=True):
    external_id: Any = _named("External id")
    sequence_number: Any = _named("Sequence number")
    fwd_thread_id: Any = _named("Fwd thread id")
    input_dims: Raw = _named("Input Dims", NULL)
    input_type: Raw = _named("Input type", NULL)
    input_strides: Raw = _named("Input Strides", NULL)
    concrete_inputs: Raw = _named("Concrete Inputs", NULL)
    python_id: Any = _named("Python id")
    python_parent_id: Any = _named("Python parent id")
    correlation: Any = None
    grid: Raw = NULL
    block: Raw = NULL
    registers_per_thread: Any = _named("registers per thread")
    shared_memory: Any = _named("shared memory")
    graph_id: Any = _named("graph id")
    graph_node_id: Any = _named("graph node id")
    copied_bytes: Any = _named("bytes")
    collective_name: Any = _named("Collective name")
    dtype: Any = None
    in_msg_nelems: Any = _named("In msg nelems")
    out_msg_nelems: Any = _named("Out msg nelems")
    group_size: Any = _named("Group size")
    process_group_name: Any = _named("Process Group Name")
    device_type: Any = _named("Device Type")
    device_id: Any = _named("Device Id")
    addr: Any = _named("Addr")
    bytes: Any = _named("Bytes")
    total_allocated: Any = _named("Total Allocated")
    total_reserved: Any = _named("Total Reserved")
    label: Any = _named("name")


class Event(Struct, gc=False):
    ph: str = ""
    cat: str = ""
    name: str = ""
    pid: int | str | None = None
    tid: int | str | None = None
    ts: Raw = NULL
    dur: Raw = NULL
    args: Args = Args()


class Device(Struct, rename="camel"):
    id: int | None = None
    name: str | None = None
    total_global_mem: int | None = None
    compute_major: int | None = None
    compute_minor: int | None = None
    num_sms: int | None = None
    warp_size: int | None = None


class DistributedInfo(Struct):
    backend: str | None = None
    rank: int | None = None
    world_size: int | None = None


class Trace(Struct):
    """The user's own keys, which may hold the environment, are never decoded."""

    events: list[Event] = field(name="traceEvents")
    schema_version: int | None = _named("schemaVersion")
    trace_id: str | None = None
    base_time_ns: int | None = _named("baseTimeNanoseconds")
    devices: list[Device] | None = _named("deviceProperties")
    distributed_info: DistributedInfo | None = _named("distributedInfo")
    cuda_runtime_version: int | None = None
    hip_runtime_version: int | None = None
