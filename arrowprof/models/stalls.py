"""Why kernels wait."""

from arrowprof.core.schema import I128, TEXT, Column, Model
from arrowprof.lake.catalog.definitions import Module

STALL_REASONS = Model(
    "_stall_reasons",
    "The samples in which a kernel was stalled. A kernel and reason may have several rows.",
    (
        Column("kernel", TEXT, "The kernel's name; NULL for the samples that are in no kernel."),
        Column("reason", TEXT, "What it waited for, as its vendor names that."),
        Column("stalled_samples", I128, "How many samples."),
    ),
)

MODULE = Module("stalls", needs=("core",), models=(STALL_REASONS,))
