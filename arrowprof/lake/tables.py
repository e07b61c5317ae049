"""The tables that belong to no format."""

from arrowprof.core.schema import TEXT, U32, U64, Column, Table, list_of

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
