"""Kernel runs and their counters: the models that GPU formats feed, and `derive` reads."""

from arrowprof.core.schema import (
    BOOL,
    DELTA,
    F64,
    I64,
    I128,
    TEXT,
    U32,
    U64,
    Column,
    Model,
    Table,
    list_of,
)
from arrowprof.lake.catalog.definitions import Module

DISPATCH_ID = Column("dispatch_id", U64, "The kernel run; see dispatches.", encoding=DELTA)
DEVICE = Column("device", U32, "The device, by a number that is unique in its source.")
PASS = Column(
    "pass",
    U32,
    "Tells apart executions of one dispatch, from 1; NULL if the file merged them without a trace.",
    encoding=DELTA,
)
COUNTER = Column("counter", TEXT, "The counter, recorded metric or channel (X[i]).")
TOTAL = Column("value", F64, "The sum over the hardware instances.")
INSTANCES = Column("instances", U32, "Length of values; NULL if the file has only the sum.")
VALUES = Column("values", list_of(F64), "The value on each instance, in hardware order.")
ARCH = Column("arch", TEXT, "The architecture, such as gfx942; NULL if the source does not say.")

DISPATCHES = Model(
    "dispatches",
    "One row per kernel run, from every GPU format.",
    (
        DISPATCH_ID.named("dispatch_id", "Unique in its source, as recorded_id need not be."),
        Column("recorded_id", U64, "The id in the file, which may repeat: for IREE, event_id."),
        Column("kernel", TEXT, "The kernel's name."),
        Column("executor", TEXT, "device, or host for a kernel that IREE ran on the CPU."),
        DEVICE,
        Column("queue", U64, "The queue, as its source numbers it."),
        Column("start_ns", I64, "When it began, on the host's clock; NULL if unknown.", "ns"),
        Column("end_ns", I64, "When it ended, likewise.", "ns"),
        Column("duration_ns", I64, "How long it ran; NULL if unknown.", "ns"),
        Column(
            "first_source_id",
            U32,
            "The source of its run in which it counts: the first that has it, or the one that has "
            "the run's times. Where this is not source_id, the row is another pass over it.",
        ),
        Column("grid_size", U64, "Work-items in all, or workgroups if their size is unknown."),
        Column("workgroup_size", U64, "Work-items in a workgroup."),
        Column("vector_registers", U64, "Per work-item, accumulation registers included."),
        Column("scalar_registers", U64, "Per wave."),
        Column("shared_memory_bytes", U64, "Local data share per workgroup.", "bytes"),
        Column("scratch_bytes", U64, "Scratch memory per work-item.", "bytes"),
        Column("has_counters", BOOL, "Whether its source collected counters."),
    ),
    key=("dispatch_id",),
)
KERNEL_SUMS = Model(
    "_kernel_sums",
    "One row per source and kernel, over the dispatches that count in it; see _sum_kernels.",
    (
        Column("kernel", TEXT, "The kernel's name."),
        Column("dispatches", I64, "How often it ran."),
        Column("timed", I64, "How many of those have a duration."),
        Column("total_ns", I128, "The sum of their durations.", "ns"),
        Column("first_ns", I64, "The first start.", "ns"),
        Column("last_ns", I64, "The last end.", "ns"),
        Column("has_counters", BOOL, "Whether its source collected counters."),
    ),
)
COUNTER_VALUES = Model(
    "counter_values",
    "One row per dispatch, pass and counter, from every GPU format.",
    (DISPATCH_ID, PASS, COUNTER, TOTAL, INSTANCES, VALUES),
)
DISPATCH_DEVICES = Model(
    "dispatch_devices",
    "One row per device that ran a dispatch, in sources that describe their devices.",
    (
        DEVICE,
        ARCH,
        Column("product", TEXT, "The product's name."),
        Column("constants", TEXT, "The properties that formulas can name, as a JSON object."),
        Column("channels_span_xccs", BOOL, "Whether each X[i] is a sum over the XCCs."),
    ),
    key=("device",),
)
COUNTER_DEFINITIONS = Model(
    "counter_definitions",
    "One row per counter or metric that a source describes.",
    (
        DEVICE.named("device", "The device that it is described for; NULL for any."),
        COUNTER.named("counter", "Its name."),
        Column("block", TEXT, "The hardware block that counts it."),
        Column("expression", TEXT, "Its formula; NULL for a hardware counter."),
        Column("description", TEXT, "What it measures."),
        Column("dimensions", list_of(TEXT), "What its instances vary in; NULL if not stated."),
        Column("dimension_sizes", list_of(U32), "The length of each of those dimensions."),
    ),
)

MODULE = Module(
    "counters",
    needs=("core",),
    models=(DISPATCHES, KERNEL_SUMS, COUNTER_VALUES, DISPATCH_DEVICES, COUNTER_DEFINITIONS),
)


def kernel_times_table(format: str) -> Table:
    """A derived table for a format's part of `KERNEL_SUMS`, which `_kernel_times` fills."""
    kernel, dispatches, timed, _, first_ns, last_ns, _ = KERNEL_SUMS.fields
    high = Column("total_high", I64, "The sum of their durations, without its lowest 64 bits.")
    low = Column("total_low", U64, "Those bits.")
    return Table(
        f"{format}_kernel_times",
        "One row per source and kernel, so that questions about many runs need no dispatches.",
        (kernel, dispatches, timed, high, low, first_ns, last_ns),
        is_storage=True,
    )
