"""The numbers of the fields and enums of perfetto_trace.proto that are written."""


class Trace:
    PACKET = 1


class TracePacket:
    PROCESS_TREE, TIMESTAMP, SEQUENCE_ID, INTERNED_DATA, SEQUENCE_FLAGS = 2, 8, 10, 12, 13
    TRACK_EVENT, DEFAULTS, TRACK_DESCRIPTOR, PERF_SAMPLE = 11, 59, 60, 66
    INCREMENTAL_STATE_CLEARED, NEEDS_INCREMENTAL_STATE = 1, 2


class Defaults:
    """The path from a TracePacketDefaults to the name of the sampled event."""

    PERF_SAMPLE_DEFAULTS, TIMEBASE, NAME = 12, 1, 10


class ProcessTree:
    PROCESSES, THREADS = 1, 2


class Process:
    PID, CMDLINE = 1, 3


class Thread:
    TID, NAME, TGID = 1, 2, 3


class InternedData:
    EVENT_NAMES, FUNCTION_NAMES, FRAMES, CALLSTACKS, MAPPING_PATHS, MAPPINGS = 2, 5, 6, 7, 17, 19
    IID = 1
    """The first field of each of those."""


class InternedString:
    STR = 2


class Mapping:
    PATH_STRING_IDS = 7


class Frame:
    FUNCTION_NAME_ID, MAPPING_ID = 2, 3


class Callstack:
    FRAME_IDS = 2


class PerfSample:
    PID, TID, CALLSTACK_IID = 2, 3, 4


class TrackDescriptor:
    UUID, NAME, PARENT_UUID, COUNTER, CHILD_ORDERING, SIBLING_ORDER_RANK = 1, 2, 5, 8, 11, 12
    EXPLICIT = 3


class CounterDescriptor:
    UNIT = 3
    UNIT_SIZE_BYTES = 3


class EventName:
    IID, NAME = 1, 2


class TrackEvent:
    DEBUG_ANNOTATIONS, TYPE, NAME_IID, TRACK_UUID, DOUBLE_COUNTER_VALUE = 4, 9, 10, 11, 44
    FLOW_IDS, TERMINATING_FLOW_IDS = 47, 48
    SLICE_BEGIN, SLICE_END, COUNTER = 1, 2, 4


class DebugAnnotation:
    UINT_VALUE, NAME = 3, 10
