"""The codes of findings that any format can have."""

from arrowprof.core.diagnostics import Code, declared_in

DAMAGED = Code(
    "damaged",
    "failure",
    "The content cannot be read. The message has the section, offset and cause.",
)
UNKNOWN_FORMAT = Code("unknown_format", "failure", "A file that was named is of no known format.")
NO_PROFILES = Code(
    "no_profiles", "failure", "The paths lead to no profile at all.", is_stored=False
)
UNREADABLE = Code("unreadable", "failure", "A file or folder could not be opened or listed.")
NOT_FOUND = Code(
    "not_found", "failure", "A path or pattern leads to no file or folder.", is_stored=False
)
READER_FAULT = Code(
    "reader_fault", "failure", "A bug in arrowprof. Please report it, with the file."
)
CUT_SHORT = Code(
    "cut_short",
    "warning",
    "The file ends early or was never finished. Its whole records are in, as a `partial` source.",
    loses_data=True,
)
SAME_CAPTURE = Code(
    "same_capture",
    "info",
    "Another source holds the same measurements, in another file format or merged. "
    "Only that one is counted.",
)
IDENTICAL_RUNS = Code(
    "identical_runs",
    "warning",
    "LLVM profiles with the same bytes were counted as separate runs. See `--skip-identical`.",
    is_stored=False,
)
CHANGED = Code(
    "changed",
    "failure",
    "The file was truncated or replaced while it was being read. Ingest it again.",
)
MAY_REPEAT = Code(
    "may_repeat",
    "failure",
    "The file may hold some of what other sources do, and its content cannot tell. "
    "The message says how to settle it.",
)
LABELS_KEPT = Code(
    "labels_kept",
    "warning",
    "A run that the lake has was given another value for one of its labels, and kept its own.",
    is_stored=False,
)
SEPARATE_PASS = Code(
    "separate_pass",
    "warning",
    "A pass lies beside an earlier run that lacks it, and was recorded too long after to be "
    "part of that.",
    is_stored=False,
)
LAYOUT_MISMATCH = Code(
    "layout_mismatch",
    "warning",
    "Some paths did not match `--layout`, and got no labels from it.",
    is_stored=False,
)

ALL = declared_in(globals())
