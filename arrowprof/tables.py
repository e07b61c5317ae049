"""The tables that belong to no format."""

from arrowprof.schema import I128, TEXT, U32, U64, Column, Table, list_of

PATH = Column("path", TEXT, "Absolute path of the file when it was ingested.", encoding="PLAIN")
FORMAT = Column("format", TEXT, "The profile's format.")
SEVERITY = Column("severity", TEXT, "info, warning or error.")
CODE = Column("code", TEXT, "A stable name for this kind of finding.")
BYTE_OFFSET = Column("byte_offset", U64, "Where in the file; NULL if nowhere in particular.")
MESSAGE = Column("message", TEXT, "The finding, in words.")
SHARE_ID = Column("share_id", U64, "Content hash that names a set of shared rows.")

SOURCES = Table(
    "sources",
    "One row per counted input: a profile file with its sidecars.",
    (
        Column("run_id", U32, "Common to the sources of one collection: the first one's id."),
        PATH,
        FORMAT,
        Column("size_bytes", U64, "Size of the profile file."),
        Column("status", TEXT, "complete, or partial if the file was cut short."),
        Column("run_name", TEXT, "The value of --run; NULL if none was given."),
        Column("collection", TEXT, "What ties the files of a run together; NULL for a lone file."),
        Column("digest", TEXT, "XXH3-128 of the file.", encoding="PLAIN"),
        Column("body_digest", TEXT, "If partial: XXH3-128 of the bytes that will not change."),
    ),
)
LABELS = Table(
    "labels",
    "One row per label on a source. A key may have several values.",
    (Column("key", TEXT, "Name of the label."), Column("value", TEXT, "Its value.")),
    key=("key", "value"),
)
STAMP = Column("stamp", TEXT, "Size and change times, or ETag: what tells an unchanged file.")
INPUTS = Table(
    "inputs",
    "One row per file, and state of that file, in which a source's content was found.",
    (PATH, STAMP, PATH.named("archive", "The archive or compressed file that held it, if any.")),
    key=("path", "stamp"),
)
ARCHIVES = Table(
    "archives",
    "One row per archive or compressed file that was unpacked, so that it need not be again.",
    (STAMP, Column("profiles", U32, "Files in it that are profiles, or that failed.")),
    owner=PATH,
)
FAILURES = Table(
    "failures",
    "One row per file that could not be read, until its path goes in or is forgotten.",
    (
        FORMAT.named("format", "The file's format; NULL if it was not recognised."),
        CODE,
        BYTE_OFFSET,
        MESSAGE,
        Column("labels", list_of(TEXT), "The labels it would have had, as KEY=VALUE."),
    ),
    owner=PATH,
)
READER_DIAGNOSTICS = Table(
    "reader_diagnostics",
    "One row per finding made while converting a source. All are in diagnostics too.",
    (SEVERITY, CODE, BYTE_OFFSET, MESSAGE),
)
SHARED_SETS = Table(
    "shared_sets",
    "One row per source and set of rows that it shares with others, such as a binary's names.",
    (SHARE_ID,),
    key=("share_id",),
)

STORED = (SOURCES, LABELS, INPUTS, ARCHIVES, FAILURES, READER_DIAGNOSTICS, SHARED_SETS)

# These are not stored. Each is the union of the views that formats name in `Format.feeds`.

QUERY_DIAGNOSTICS = Table(
    "_query_diagnostics",
    "One row per finding that a query makes in the stored rows. All are in diagnostics too.",
    READER_DIAGNOSTICS.fields,
)
CALL_TARGETS = Table(
    "call_targets",
    "One row per source, call site and target, from instrumented and sampled profiles alike.",
    (
        Column("kind", TEXT, "indirect_call or vtable if instrumented; otherwise sampled."),
        Column("caller", TEXT, "The calling function, as the compiler names it."),
        Column("caller_hash", U64, "Tells apart instrumented functions of one name."),
        Column("site", TEXT, "Where in the caller: a value site's index, or a line offset."),
        Column("target", TEXT, "The function or vtable; NULL if it is outside the profile."),
        Column("count", I128, "Calls that were counted or sampled."),
        Column("caller_demangled", TEXT, "The caller, for people to read."),
        Column("target_demangled", TEXT, "The target, for people to read."),
    ),
)
HOTSPOTS = Table(
    "hotspots",
    "One row per source, function or kernel, and metric. Add up only within one metric.",
    (
        Column("symbol", TEXT, "The function or kernel, demangled."),
        Column("metric", TEXT, "What was measured."),
        Column("unit", TEXT, "What value counts."),
        Column("value", I128, "The cost."),
        Column("samples", I128, "How many samples value rests on; NULL if it was not sampled."),
    ),
)

UNIONS = (QUERY_DIAGNOSTICS, CALL_TARGETS, HOTSPOTS)
