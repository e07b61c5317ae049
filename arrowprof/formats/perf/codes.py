"""The codes of findings about perf recordings."""

from arrowprof.core.diagnostics import Code, declared_in

LOST_RECORDS = Code(
    "lost_records", "warning", "The kernel dropped records, as its `LOST` records say."
)
LOST_SAMPLES = Code(
    "lost_samples", "warning", "It dropped samples, as its `LOST_SAMPLES` records say."
)
HEAVY_LOSSES = Code(
    "heavy_losses", "warning", "Either loss is over 1% of the samples.", loses_data=True
)
NO_SAMPLES = Code("no_samples", "warning", "The recording has none.")
UNKNOWN_RECORD = Code(
    "unknown_record",
    "warning",
    "Records of an unknown type were not decoded. `perf_other_records` has them.",
)
UNKNOWN_EVENT = Code(
    "unknown_event", "warning", "The same for samples whose id is no event's.", loses_data=True
)
UNKNOWN_SAMPLE_FIELDS = Code(
    "unknown_sample_fields",
    "warning",
    "Samples have bytes beyond the known fields, and may be misread.",
)
UNREAD_DWARF = Code(
    "unread_dwarf",
    "warning",
    "Some of a binary's DWARF could not be read, so it gives no lines there.",
)
MATCHED_BY_NAME = Code(
    "matched_by_name", "info", "A binary was matched by its name alone, for want of a build id."
)
SAMPLES_WITHOUT_BINARY = Code(
    "samples_without_binary",
    "info",
    "Some samples are in no binary that has been read, and have no names.",
)

ALL = declared_in(globals())
