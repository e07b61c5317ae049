"""The fields that several kinds of record have, under IREE's names."""

from dataclasses import replace

from arrowprof.core.schema import DELTA, I64, TEXT, U32, U64, Column, list_of
from arrowprof.formats.iree.layout import Array, Hexadecimal

NONE = 0xFFFF_FFFF


def u32(name: str, meaning: str, unit: str | None = None) -> Column:
    return Column(name, U32, meaning, unit)


def u64(name: str, meaning: str, unit: str | None = None) -> Column:
    return Column(name, U64, meaning, unit)


def ordinal(name: str, meaning: str) -> Column:
    return Column(name, U32, meaning, absent=NONE)


def identifier(name: str, meaning: str) -> Column:
    return Column(name, U64, meaning, absent=0)


def flags(bits: str = "None is defined") -> Column:
    return u32("flags", f"Flag bits. {bits}.")


def enum(name: str, macro: str) -> Column:
    return u32(name, f"A number that {macro}() spells.")


def host_time(name: str, meaning: str, absent: int | None = None) -> Column:
    return Column(name, I64, f"{meaning} On IREE's host clock.", "ns", absent, DELTA)


def tick(name: str, meaning: str) -> Column:
    return Column(name, U64, meaning, "device ticks", encoding=DELTA)


def text(name: str, meaning: str) -> Column:
    return Column(name, TEXT, meaning)


def grouped_by(column: Column) -> Column:
    """A column with few values that a large query groups by, which is quicker with a dictionary."""
    return replace(column, encoding="DICTIONARY")


def array(name: str, length: int, meaning: str) -> Array:
    return Array(Column(name, list_of(U32), meaning), length)


def hash128(name: str) -> Hexadecimal:
    column = text(name, "32 hexadecimal digits; NULL if the driver gave no hash.")
    return Hexadecimal(column, word_bytes=8)


DEVICE = ordinal("physical_device_ordinal", "The device.")
QUEUE = ordinal("queue_ordinal", "The queue on that device.")
STREAM = Column("stream_id", U64, "The queue's event stream; 0 is a real one.")
EVENT = identifier("event_id", "The event's id, which restarts per device or queue.")
DISPATCH_EVENT = identifier("dispatch_event_id", "The dispatch's event_id, on the same queue.")
SUBMISSION = identifier("submission_id", "The queue submission; ids restart per device.")
COMMAND_BUFFER = identifier("command_buffer_id", "The command buffer; NULL for direct work.")
COMMAND = ordinal("command_index", "The operation within the command buffer.")
EXECUTABLE = identifier("executable_id", "The executable.")
FUNCTION = ordinal("function_ordinal", "The function within the executable.")
CODE_OBJECT = identifier("code_object_id", "The code object within the executable.")
ALLOCATION = identifier("allocation_id", "The allocation concerned.")
COUNTER_SET = identifier("counter_set_id", "The set of counters that are sampled together.")
METRIC_SOURCE = identifier("metric_source_id", "The sensor; IREE calls this source_id.")
METRIC = identifier("metric_id", "The metric within its source; a producer's own are from 2^63.")
SAMPLE = replace(identifier("sample_id", "The sample's id."), encoding=DELTA)
QUEUE_OPERATION = enum("type", "iree_queue_operation_name")
OPERATION_COUNT = u32("operation_count", "Operations in the submission.")
PAYLOAD_LENGTH = u64("payload_length", "Size of what is moved or allocated.", "bytes")
BINDING_COUNT = u32("binding_count", "Buffer bindings.")
WORKGROUP_COUNT = array("workgroup_count", 3, "Workgroups in x, y and z.")
WORKGROUP_SIZE = array("workgroup_size", 3, "Size of a workgroup in x, y and z.")
START_TICK = tick("start_tick", "When it began; 0 if that is not known.")
END_TICK = tick("end_tick", "When it ended.")
START_HOST_TIME = host_time("start_host_time_ns", "When it began.")
END_HOST_TIME = host_time("end_host_time_ns", "When it ended.")
HOST_TIME_BEGIN = host_time("host_time_begin_ns", "Just before the reading.")
HOST_TIME_END = host_time("host_time_end_ns", "Just after the reading.")
