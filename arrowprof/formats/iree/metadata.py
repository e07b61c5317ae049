"""Records that say what exists: devices, code, command buffers, counters and sensors."""

from arrowprof.core.schema import I64, U64, Column
from arrowprof.formats.iree import fields as f
from arrowprof.formats.iree.layout import Content, Extension, Hexadecimal, Tail

DEVICES = Content(
    "devices",
    32,
    "One row per device record.",
    {
        4: f.flags("1 UUID valid, 2 timestamp frequency valid"),
        8: f.DEVICE,
        12: f.u32("queue_count", "Queues that it declares."),
        16: Hexadecimal(
            f.text("physical_device_uuid", "32 hexadecimal digits; NULL if the driver gave none."),
            word_bytes=1,
        ),
        # Added by format 1.7, which AMD's fork writes.
        32: Extension(
            f.u64("timestamp_frequency_hz", "Rate of its ticks; NULL before format 1.7.", "Hz"),
            flag=2,
        ),
    },
)
QUEUES = Content("queues", 24, "One row per queue record.", {4: f.DEVICE, 8: f.QUEUE, 16: f.STREAM})
EXECUTABLES = Content(
    "executables",
    40,
    "One row per executable record.",
    {
        4: f.flags("1 hash valid"),
        8: f.EXECUTABLE,
        16: f.u32("function_count", "Functions that it declares."),
        24: f.hash128("code_object_hash"),
    },
)
FUNCTIONS = Content(
    "executable-functions",
    64,
    "One row per function record. iree_functions has each function once.",
    {
        4: f.flags("1 hash valid"),
        8: f.EXECUTABLE,
        16: f.FUNCTION,
        20: f.u32("constant_count", "Push constants or, from AMD's fork, their bytes."),
        24: f.BINDING_COUNT,
        28: f.u32("parameter_count", "Parameters."),
        32: f.WORKGROUP_SIZE,
        48: f.hash128("function_hash"),
    },
    (Tail(44, f.text("name", "The function's name, which may be empty.")),),
)
CODE_OBJECTS = Content(
    "executable-code-objects",
    48,
    "One row per code image. The image itself is not kept.",
    {
        4: f.flags("1 hash valid"),
        8: f.EXECUTABLE,
        16: f.CODE_OBJECT,
        24: f.u64("data_length", "Size of the image.", "bytes"),
        32: f.hash128("code_object_hash"),
    },
    (Tail(24, None, count_type=U64),),
)
CODE_OBJECT_LOADS = Content(
    "executable-code-object-loads",
    40,
    "One row per load of a code image onto a device.",
    {
        4: f.DEVICE,
        8: f.EXECUTABLE,
        16: f.CODE_OBJECT,
        24: Column("load_delta", I64, "Loaded address less the address in the image.", "bytes"),
        32: f.u64("load_size", "Size once loaded.", "bytes"),
    },
)
COMMAND_BUFFERS = Content(
    "command-buffers",
    48,
    "One row per command buffer record.",
    {
        4: f.flags(),
        8: f.COMMAND_BUFFER,
        16: f.u64("mode", "Its HAL mode bits."),
        24: f.u64("command_categories", "Bits for the kinds of command that it may hold."),
        32: f.u64("queue_affinity", "Bits for its queues or, from AMD's fork, perhaps a family."),
        40: f.DEVICE,
    },
)
COMMAND_OPERATIONS = Content(
    "command-operations",
    120,
    "One row per operation recorded in a command buffer.",
    {
        4: f.enum("type", "iree_command_name"),
        8: f.flags(
            "1 barrier, 2 indirect parameters, 4 dynamic bindings, 8 static bindings, "
            "16 prepublished arguments, 32 control flow, 64 block structure"
        ),
        12: f.COMMAND,
        16: f.COMMAND_BUFFER,
        24: f.ordinal("block_ordinal", "Its block, with flag 64."),
        28: f.ordinal("block_command_ordinal", "Its place in that block."),
        32: f.EXECUTABLE,
        40: f.FUNCTION,
        44: f.BINDING_COUNT,
        48: f.WORKGROUP_COUNT,
        60: f.WORKGROUP_SIZE,
        72: f.u64("source_offset", "Where a transfer reads.", "bytes"),
        80: f.u64("target_offset", "Where a transfer writes.", "bytes"),
        88: f.u64("length", "Size of a transfer.", "bytes"),
        96: f.ordinal("source_ordinal", "The binding that a transfer reads."),
        100: f.ordinal("target_ordinal", "The binding that a transfer writes."),
        104: f.ordinal("target_block_ordinal", "Where a branch goes."),
        108: f.ordinal("alternate_block_ordinal", "Where a conditional branch goes otherwise."),
    },
)
COUNTER_SETS = Content(
    "counter-sets",
    32,
    "One row per counter set record.",
    {
        4: f.flags(),
        8: f.COUNTER_SET,
        16: f.DEVICE,
        20: f.u32("counter_count", "Counters that it declares."),
        24: f.u32("sample_value_count", "Values in each of its samples."),
    },
    (Tail(28, f.text("name", "The set's name.")),),
)
COUNTERS = Content(
    "counters",
    48,
    "One row per counter record: a slice of the values in its set's samples.",
    {
        4: f.flags("1 raw"),
        8: f.enum("unit", "iree_counter_unit_name"),
        12: f.DEVICE,
        16: f.COUNTER_SET,
        24: f.ordinal("counter_ordinal", "The counter within its set."),
        28: f.u32("sample_value_offset", "Where its slice starts, from 0."),
        32: f.u32("sample_value_count", "Values in its slice: one per hardware instance."),
    },
    (
        Tail(36, f.text("block", "The hardware block that counts it.")),
        Tail(40, f.text("name", "The counter's name.")),
        Tail(44, f.text("description", "What it counts.")),
    ),
)
METRIC_SOURCES = Content(
    "device-metric-sources",
    40,
    "One row per source of sensor readings.",
    {
        4: f.flags(),
        8: f.METRIC_SOURCE,
        16: f.DEVICE,
        20: f.enum("device_class", "iree_device_class_name"),
        24: f.u32("source_kind", "The producer's number for this kind of source."),
        28: f.u32("source_revision", "The producer's revision of it."),
        32: f.u32("metric_count", "Metrics that it declares."),
    },
    (Tail(36, f.text("name", "The sensor's name.")),),
)
METRIC_DESCRIPTORS = Content(
    "device-metric-descriptors",
    48,
    "One row per metric that a sensor reports.",
    {
        4: f.flags(),
        8: f.METRIC_SOURCE,
        16: f.METRIC,
        24: f.enum("unit", "iree_metric_unit_name"),
        28: f.enum("value_kind", "iree_value_kind_name"),
        32: f.enum("semantic", "iree_semantic_name"),
        36: f.enum("plot_hint", "iree_plot_hint_name"),
    },
    (
        Tail(40, f.text("name", "The metric's name.")),
        Tail(44, f.text("description", "What it measures.")),
    ),
)

METADATA = (
    DEVICES,
    QUEUES,
    EXECUTABLES,
    FUNCTIONS,
    CODE_OBJECTS,
    CODE_OBJECT_LOADS,
    COMMAND_BUFFERS,
    COMMAND_OPERATIONS,
    COUNTER_SETS,
    COUNTERS,
    METRIC_SOURCES,
    METRIC_DESCRIPTORS,
)
