"""Bundles to rows: formats 1.6 (IREE 3.12 on) and 1.7, and the known part of any later 1.x."""

from collections import defaultdict

import numpy as np

from arrowprof.core.diagnostics import Code
from arrowprof.core.errors import BadInput
from arrowprof.core.text import counted
from arrowprof.formats.iree import codes
from arrowprof.formats.iree.framing import Window, read_file_header, windows
from arrowprof.formats.iree.layout import RECORD_INDEX, Content
from arrowprof.formats.iree.payloads import Records, find_records
from arrowprof.formats.iree.records import decode_records
from arrowprof.formats.iree.tables import FILE_HEADERS, FILE_RECORDS, KINDS
from arrowprof.io.gather import Bytes, Offsets
from arrowprof.lake.write.columns import FIELDS
from arrowprof.lake.write.sink import Sink

SESSION_BEGIN, CHUNK, SESSION_END = 1, 2, 3


def read_bundle(data: Bytes, sink: Sink) -> None:
    header = read_file_header(data)
    sink.write(FILE_HEADERS, {FIELDS: header})
    declared, position = int(header["file_length"][0]), int(header["header_length"][0])
    is_unfinished = not declared and position < len(data)
    decoder = _Decoder(data, sink)
    for window in windows(data[: declared or None], position):
        decoder.decode(window)
        position = window.end

    kept = (
        f"The {counted(decoder.file_records, 'whole record')} before offset {position:#x} went in."
    )
    if declared > len(data):
        sink.cut_short(f"cut short at {len(data):,} of its {declared:,} bytes. {kept}", position)
    elif declared > position:
        raise BadInput("file record", position, f"it runs past the file_length of {declared}")
    elif is_unfinished or decoder.open_sessions > 0:
        sink.cut_short(f"a session never ended (was the run killed?). {kept}", position)
    if 0 < declared < len(data):
        message = f"{counted(len(data) - declared, 'byte')} beyond file_length ignored"
        sink.diagnose(codes.TRAILING_BYTES, message, declared)


class _Decoder:
    """What carries over from one window to the next."""

    def __init__(self, data: Bytes, sink: Sink) -> None:
        self._data, self._sink = data, sink
        self._rows: defaultdict[Content, int] = defaultdict(int)
        self.file_records = self.open_sessions = 0

    def decode(self, window: Window) -> None:
        headers = window.headers
        self.file_records += len(headers)
        self._sink.write(
            FILE_RECORDS,
            {
                RECORD_INDEX.name: window.indices,
                "byte_offset": window.starts,
                "content_type": window.content_types,
                "name": window.names,
                FIELDS: headers,
            },
        )
        types = headers["record_type"]
        counts = np.bincount(types, minlength=SESSION_END + 1).tolist()
        self.open_sessions += counts[SESSION_BEGIN] - counts[SESSION_END]
        if counts[SESSION_BEGIN] + counts[CHUNK] + counts[SESSION_END] < len(types):
            first = np.isin(types, (SESSION_BEGIN, CHUNK, SESSION_END)).argmin()
            self._skip(codes.UNKNOWN_RECORD, "records of an unknown type", window.starts[first])

        for records in find_records(self._data, window, *self._known_chunks(window)):
            self._write(records, window)

    def _write(self, records: Records, window: Window) -> None:
        content = records.content
        tables = decode_records(self._data, records, window, self._rows[content])
        self._rows[content] += len(records.starts)
        for table, rows in tables.items():
            self._sink.write(table, rows)

    def _known_chunks(self, window: Window) -> tuple[Offsets, Offsets]:
        """The chunks that have records to read, and the place in `CONTENTS` of each."""
        (chunks,) = (
            (window.headers["record_type"] == CHUNK) & (window.payload_sizes > 0)
        ).nonzero()
        content_types = window.content_types.dictionary.to_pylist()
        types = window.content_types.indices.to_numpy()[chunks]
        kinds = np.array([KINDS.get(content_type, -1) for content_type in content_types])[types]
        known = kinds >= 0
        if not known.all():
            first = known.argmin()
            what = f"chunks of unknown content, such as {content_types[types[first]]!r},"
            self._skip(codes.UNKNOWN_CHUNK, what, window.starts[chunks[first]])
        return chunks[known], kinds[known]

    def _skip(self, code: Code, what: str, offset: int) -> None:
        self._sink.diagnose(code, f"{what} were skipped; iree_file_records lists them", offset)
