"""The codes of findings about PyTorch's traces."""

from arrowprof.core.diagnostics import Code, declared_in

INVALID_JSON = Code(
    "invalid_json",
    "info",
    "The trace has a flaw that some versions of the profiler write, such as `inf` or a bare quote "
    "in a name. It was read all the same.",
)
ODD_VALUES = Code(
    "odd_values", "warning", "A field of some events has an unexpected type, and is NULL in those."
)
NO_DEVICE_WORK = Code(
    "no_device_work",
    "warning",
    "The trace has calls that launch kernels, but no kernel: the profiler could not trace the GPU.",
    loses_data=True,
)

ALL = declared_in(globals())
