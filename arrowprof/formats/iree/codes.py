"""The codes of findings about IREE bundles."""

from arrowprof.core.diagnostics import Code, declared_in

UNUSABLE_SAMPLES = Code(
    "unusable_samples",
    "error",
    "Counter samples do not fit their counter set, and the counter views leave them out.",
    loses_data=True,
)
DROPPED_EVENTS = Code(
    "dropped_events", "warning", "The runtime dropped a known number of records.", loses_data=True
)
TRUNCATED_CHUNK = Code(
    "truncated_chunk", "warning", "It dropped an unknown number.", loses_data=True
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
