"""The tables that belong to no format."""

from arrowprof.core import codes
from arrowprof.core.schema import I64, TEXT, TIME, U8, U32, U64, Column, Table, list_of
from arrowprof.lake.catalog.definitions import Module

PATH = Column("path", TEXT, "Absolute path of the file when it was ingested.", encoding="PLAIN")
FORMAT = Column("format", TEXT, "The profile's format.")
SEVERITY = Column("severity", TEXT, "info, warning or error.")
CODE = Column("code", TEXT, "A stable name for this kind of finding.")
BYTE_OFFSET = Column("byte_offset", U64, "Where in the file; NULL if nowhere in particular.")
MESSAGE = Column("message", TEXT, "The finding, in words.")
SHARE_ID = Column("share_id", U64, "Content hash that names a set of shared rows.")

DIGEST = Column("digest", TEXT, "XXH3-128 of the file.", encoding="PLAIN")
MODIFIED_NS = Column("modified_ns", I64, "The file's modification time; NULL if unknown.", "ns")

SOURCES = Table(
    "sources",
    "One row per profile file that is in the lake, with its sidecars.",
    (
        Column("run_id", U32, "The run that it is part of; see runs."),
        PATH,
        FORMAT,
        Column("size_bytes", U64, "Size of the profile file."),
        Column("status", TEXT, "complete, or partial if the file was cut short."),
        Column("run_name", TEXT, "The value of --run; NULL if none was given."),
        Column("collection", TEXT, "The path that its run's files share; NULL for a lone file."),
        DIGEST,
    ),
)
ARRIVALS = Table(
    "arrivals",
    "One row per source: what its file was like, for telling later files from it.",
    (
        Column("ingested_at", TIME, "When it went in, in UTC."),
        MODIFIED_NS,
        Column("slot", TEXT, "Its part in its collection, such as a pass."),
        DIGEST.named(
            "head_digest",
            "If it may yet grow: the digest of its first bytes or, if those change, of its inode.",
        ),
        DIGEST.named("body_digest", "If it may yet grow: that of the bytes that will not change."),
    ),
    is_storage=True,
)
REPEATS = Table(
    "repeats",
    "One row per source, and other that counts before it: a merge of it, or one of its inputs.",
    (Column("original_id", U32, "The other source."),),
    key=("original_id",),
    is_storage=True,
)
TWINS = Table(
    "twins",
    "One row per source that holds exactly the captures that another does, or once did.",
    (
        DIGEST.named("capture", "Names those captures."),
        Column("detail", U8, "Of twins, the one with the most is counted, or else the first."),
    ),
    is_storage=True,
)
LABELS = Table(
    "labels",
    "One row per source and label. The sources of a run share their labels.",
    (Column("key", TEXT, "Name of the label."), Column("value", TEXT, "Its value.")),
    key=("key", "value"),
    is_annotation=True,
)
STAMP = Column("stamp", TEXT, "Size and change times, or ETag: what tells an unchanged file.")
INPUTS = Table(
    "inputs",
    "One row per file, and state of that file, that a source stands for.",
    (
        PATH,
        STAMP,
        PATH.named("archive", "The archive or compressed file that held it, if any."),
        DIGEST.named("earlier_digest", "Its digest, if it is an earlier state of the source."),
    ),
    key=("path", "stamp"),
    is_annotation=True,
    is_storage=True,
)
ARCHIVES = Table(
    "archives",
    "One row per archive or compressed file that was unpacked, so that it need not be again.",
    (STAMP, Column("profiles", U32, "Files in it that are profiles, or that failed.")),
    owner=PATH,
    is_storage=True,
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
        MODIFIED_NS,
    ),
    owner=PATH,
)
EXPIRED = Table(
    "expired",
    "One row per file that `forget --before` removed, so that an ingest passes it over.",
    (
        STAMP,
        PATH.named("archive", "The archive or compressed file that held it, if any."),
        DIGEST.named("digest", "XXH3-128 of the file; NULL if it had failed."),
        MODIFIED_NS,
        Column("labels", list_of(TEXT), "The labels that it had, as KEY=VALUE."),
    ),
    owner=PATH,
    is_storage=True,
)
READER_DIAGNOSTICS = Table(
    "reader_diagnostics",
    "One row per finding made while converting a source. All are in diagnostics too.",
    (SEVERITY, CODE, BYTE_OFFSET, MESSAGE),
    is_storage=True,
)
SHARED_SETS = Table(
    "shared_sets",
    "One row per source and set of rows that it shares with others, such as a binary's names.",
    (SHARE_ID,),
    key=("share_id",),
    is_storage=True,
)

MODULE = Module(
    "core",
    tables=(
        SOURCES,
        ARRIVALS,
        REPEATS,
        TWINS,
        LABELS,
        INPUTS,
        ARCHIVES,
        FAILURES,
        EXPIRED,
        READER_DIAGNOSTICS,
        SHARED_SETS,
    ),
    sql=("core/text", "core/shared", "core/sources", "core/sums", "core/kernels"),
    codes=codes.ALL,
)
