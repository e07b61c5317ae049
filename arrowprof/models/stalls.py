"""Which of a GPU kernel's instructions take its time, and what they wait for."""

from arrowprof.core.schema import I128, TEXT, U64, Column, Model
from arrowprof.lake.catalog.definitions import Module

INSTRUCTION_SAMPLES = Model(
    "instruction_samples",
    "A GPU instruction's samples by stall reason, which instruction_costs adds up. An instruction "
    "and reason may have several rows.",
    (
        Column("kernel", TEXT, "The kernel's name; NULL if it is not known."),
        Column(
            "offset",
            U64,
            "Where the instruction is, as its vendor's disassembly has it: in the kernel for "
            "Intel, and in the code object for AMD. NULL if the file does not say.",
            "bytes",
        ),
        Column("instruction", TEXT, "Its assembly text; NULL if unknown."),
        Column("location", TEXT, "file:line[:column], and then any callers after ' -> '."),
        Column("reason", TEXT, "What it waited for, as its vendor names that; NULL if unknown."),
        Column("samples", I128, "Its cost, stalled or not; NULL if only stalls were recorded."),
        Column("stalled", I128, "The part of that in which it waited; NULL if not recorded."),
        Column("unit", TEXT, "Of those two: samples, or cycles for a trace."),
    ),
)

MODULE = Module("stalls", needs=("core",), models=(INSTRUCTION_SAMPLES,), sql=("models/stalls",))
