"""IREE's tables: one per content type, and two for the framing around them."""

from arrowprof.core.schema import DELTA, U16, U64, Column, Table
from arrowprof.formats.iree import fields as f
from arrowprof.formats.iree.events import EVENTS, METRIC_VALUES
from arrowprof.formats.iree.layout import CONTENT_TYPE_PREFIX, RECORD_INDEX
from arrowprof.formats.iree.metadata import FUNCTIONS, METADATA

FILE_HEADER_FIELDS = {
    4: Column("version_major", U16, "The format's major version."),
    6: Column("version_minor", U16, "Its minor version."),
    8: f.u32("header_length", "Where the first record starts.", "bytes"),
    12: f.flags(),
    16: Column("file_length", U64, "NULL if no session ended.", "bytes", absent=0),
}
FILE_HEADERS = Table("iree_file_headers", "One row per bundle.", (*FILE_HEADER_FIELDS.values(),))

FILE_RECORD_FIELDS = {
    0: f.u64("record_length", "Size of header, strings and payload.", "bytes"),
    8: f.u64("payload_length", "Size of the payload.", "bytes"),
    16: f.identifier("session_id", "The profiling session; several devices may use one id."),
    24: f.STREAM,
    32: f.EVENT,
    40: f.EXECUTABLE,
    48: f.COMMAND_BUFFER,
    56: f.u32("header_length", "Size of the header.", "bytes"),
    68: f.DEVICE,
    72: f.QUEUE,
    80: f.u64("chunk_flags", "Flag bits. 1 truncated: the producer lost events."),
    88: f.u64("dropped_record_count", "Events lost; 0 with the truncated flag means unknown."),
    96: f.u32("session_status_code", "How a session ended, in gRPC's numbers: 0 is OK."),
    100: Column("record_type", U16, "1 session begin, 2 chunk, 3 session end."),
}
FILE_RECORDS = Table(
    "iree_file_records",
    "One row per file record: a session marker, or a chunk of typed records.",
    (
        RECORD_INDEX.named(RECORD_INDEX.name, "Its place in the file, from 0."),
        Column("byte_offset", U64, "Where in the file it starts.", "bytes", encoding=DELTA),
        f.text("content_type", "What the payload holds."),
        f.text("name", "The producer's free label."),
        *FILE_RECORD_FIELDS.values(),
    ),
    key=(RECORD_INDEX.name,),
)

CONTENTS = (*METADATA, *EVENTS)
TABLES = (FILE_HEADERS, FILE_RECORDS, *(content.table for content in CONTENTS), METRIC_VALUES)
KINDS = {CONTENT_TYPE_PREFIX + content.name: kind for kind, content in enumerate(CONTENTS)}
"""The place in `CONTENTS` of each content type."""
# Builds from 21 April to 19 May 2026 wrote the same records under this name.
KINDS[CONTENT_TYPE_PREFIX + "executable-exports"] = CONTENTS.index(FUNCTIONS)
