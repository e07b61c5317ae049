"""The codes of findings about IREE bundles."""

from arrowprof.core.diagnostics import Code, declared_in

UNUSABLE_SAMPLES = Code(
    "unusable_samples",
    "error",
    "Counter samples do not fit their counter set, and the counter views leave them out.",
    loses_data=True,
)
DROPPED_EVENTS = Code("dropped_events", "warning", "The runtime dropped a known number of records.")
TRUNCATED_CHUNK = Code("truncated_chunk", "warning", "It dropped an unknown number.")
INCOMPLETE_COSTS = Code(
    "incomplete_costs",
    "warning",
    "What it dropped includes dispatches, host executions or counter samples.",
    loses_data=True,
)
UNKNOWN_DEVICE = Code(
    "unknown_device",
    "warning",
    "Several devices number things alike, and nothing tells which wrote some chunks. Those have no "
    "device and no nanoseconds, and only the names on which all devices agree.",
    loses_data=True,
)
CONFLICTING_NAMES = Code(
    "conflicting_names",
    "warning",
    "One device gives a function several names. As in `iree-profile`, the first is used.",
)
RENUMBERED_DEVICE = Code(
    "renumbered_device", "info", "Two GPUs have one ordinal, so the views give the later another."
)
DANGLING_REFERENCE = Code(
    "dangling_reference",
    "warning",
    "Records refer to one that is missing. Info if that is a command buffer, and the capture "
    "has none.",
)
TRAILING_BYTES = Code(
    "trailing_bytes", "warning", "Bytes beyond the header's `file_length` were ignored."
)
UNKNOWN_RECORD = Code(
    "unknown_record",
    "warning",
    "Records of an unknown type were skipped. `iree_file_records` lists them.",
)
UNKNOWN_CHUNK = Code("unknown_chunk", "warning", "The same for chunks of an unknown content type.")

ALL = declared_in(globals())
