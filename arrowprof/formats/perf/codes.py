"""The codes of findings about perf recordings."""

from arrowprof.core.diagnostics import Code, declared_in

LOST_RECORDS = Code(
    "lost_records", "warning", "The kernel dropped records, as its `LOST` records say."
)
LOST_SAMPLES = Code(
    "lost_samples", "warning", "The kernel dropped samples, as `LOST_SAMPLES` records say."
)
HEAVY_LOSSES = Code(
    "heavy_losses",
    "warning",
    "The lost records or samples are over 1% of the samples.",
    loses_data=True,
)
NO_SAMPLES = Code("no_samples", "warning", "The recording has no samples.")
UNKNOWN_RECORD = Code(
    "unknown_record",
    "warning",
    "Records of an unknown type were not decoded. `perf_other_records` has them.",
)
UNKNOWN_EVENT = Code(
    "unknown_event",
    "warning",
    "Samples whose id is no event's were not decoded. `perf_other_records` has them.",
    loses_data=True,
)
UNKNOWN_SAMPLE_FIELDS = Code(
    "unknown_sample_fields",
    "warning",
    "Samples have bytes beyond the known fields, and may be misread.",
)
UNWINDING_NEEDS_BINARY = Code(
    "unwinding_needs_binary",
    "warning",
    "Stacks of `--call-graph dwarf` end in a file that was not found. Ingest the recording again "
    "with `--replace --binary FILE`.",
)
NOT_UNWOUND = Code(
    "not_unwound",
    "warning",
    "Over 1% of the stack dumps end in code without call frame information, or are of another "
    "processor.",
)
STACK_DUMP_TOO_SMALL = Code(
    "stack_dump_too_small",
    "warning",
    "Over 1% of the stacks go on beyond the bytes that perf dumped.",
)
MISSING_DEFERRED_CHAINS = Code(
    "missing_deferred_chains",
    "warning",
    "Samples of `--call-graph fp,defer` have no user stack, as its record is missing.",
)
UNREAD_DWARF = Code(
    "unread_dwarf",
    "warning",
    "Some of a binary's DWARF could not be read, so it gives no lines there.",
)
MATCHED_BY_NAME = Code(
    "matched_by_name", "warning", "Names are unverified: their file was matched without a build id."
)
SAMPLES_WITHOUT_BINARY = Code(
    "samples_without_binary",
    "info",
    "Some samples are in no binary that has been read, and have no names.",
)

ALL = declared_in(globals())
