"""Bundles to rows: formats 1.6 (IREE 3.12 on) and 1.7, and the known part of any later 1.x."""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.binary import Bytes, gather, gather_lists, gather_text, require, spread, structure
from arrowprof.errors import BadInput
from arrowprof.formats.iree.framing import Window, read_file_header, windows
from arrowprof.formats.iree.layout import RECORD_INDEX, ROW_INDEX, Content, Field, Items, placed
from arrowprof.formats.iree.payloads import Records, find_records
from arrowprof.formats.iree.tables import CONTENTS, FILE_HEADERS, FILE_RECORD_FIELDS, FILE_RECORDS
from arrowprof.lake.sink import Sink
from arrowprof.schema import TEXT, Column
from arrowprof.wording import counted

SESSION_BEGIN, CHUNK, SESSION_END = 1, 2, 3


def read_bundle(data: Bytes, sink: Sink) -> None:
    header = read_file_header(data)
    sink.write(FILE_HEADERS, {field.name: header[field.name] for field in FILE_HEADERS.fields})
    declared, position = int(header["file_length"][0]), int(header["header_length"][0])
    is_empty, session_ends, session_begins = position == len(data), 0, 0
    decoder = _Decoder(data, sink)
    for window in windows(data[: declared or None], position):
        decoder.decode(window)
        position = window.end
        session_begins += int((window.headers["record_type"] == SESSION_BEGIN).sum())
        session_ends += int((window.headers["record_type"] == SESSION_END).sum())

    kept = (
        f"The {counted(decoder.file_records, 'whole record')} before offset {position:#x} went in."
    )
    if declared > len(data):
        sink.cut_short(f"cut short at {len(data):,} of its {declared:,} bytes. {kept}", position)
    elif declared > position:
        raise BadInput("file record", position, f"it runs past the file_length of {declared}")
    elif (not declared and not is_empty) or session_ends < session_begins:
        sink.cut_short(f"a session never ended (was the run killed?). {kept}", position)
    if 0 < declared < len(data):
        message = f"{counted(len(data) - declared, 'byte')} beyond file_length ignored"
        sink.diagnose("warning", "trailing_bytes", message, declared)


class _Decoder:
    def __init__(self, data: Bytes, sink: Sink) -> None:
        self._data, self._sink = data, sink
        self._rows: Counter[Content] = Counter()
        self._unknown: set[object] = set()
        self.file_records = 0

    def decode(self, window: Window) -> None:
        headers = window.headers
        self.file_records += len(headers)
        self._sink.write(
            FILE_RECORDS,
            {
                RECORD_INDEX.name: np.arange(window.first_index, self.file_records),
                "byte_offset": window.starts,
                "content_type": window.content_types,
                "name": window.names,
                **{column.name: headers[column.name] for column in FILE_RECORD_FIELDS.values()},
            },
        )
        types = headers["record_type"]
        if len(unknown := np.flatnonzero((types < SESSION_BEGIN) | (types > SESSION_END))):
            self._skip("unknown_record", "records of an unknown type", window.starts[unknown[0]])

        content_types = window.content_types.dictionary.to_pylist()
        contents = [CONTENTS.get(content_type) for content_type in content_types]
        # Numbering by the first name of each content puts its aliases, and all unknowns, together.
        firsts = {content: index for index, content in reversed(list(enumerate(contents)))}
        codes = window.content_types.indices.to_numpy()
        kinds = np.array([firsts[content] for content in contents])[codes]
        kinds[(types != CHUNK) | (headers["payload_length"] == 0)] = -1
        for content, kind in firsts.items():
            chunks = np.flatnonzero(kinds == kind)
            if len(chunks) and content:
                self._decode_chunks(content, window, chunks)
            elif len(chunks):
                what = f"chunks of unknown content, such as {content_types[codes[chunks[0]]]!r},"
                self._skip("unknown_chunk", what, window.starts[chunks[0]])

    def _skip(self, code: str, what: str, offset: int) -> None:
        if code not in self._unknown:
            self._unknown.add(code)
            message = f"{what} were skipped; iree_file_records lists them"
            self._sink.diagnose("warning", code, message, int(offset))

    def _decode_chunks(self, content: Content, window: Window, chunks: NDArray[np.intp]) -> None:
        sizes = window.headers["payload_length"][chunks].astype(np.int64)
        for records in find_records(self._data, content, window.payload_starts[chunks], sizes):
            holders, first_row = chunks[records.chunks], self._rows[content]
            self._rows[content] += len(holders)
            fixed = gather(self._data, records.starts, _dtype(content))
            rows = {
                RECORD_INDEX.name: window.first_index + holders,
                ROW_INDEX.name: np.arange(first_row, self._rows[content], dtype=np.uint64),
                **{it.name: window.headers[it.name][holders] for it in content.from_chunk},
            }
            for at, field in content.plain_fields.items():
                name = field.column.name
                optional = field.valid_if_flag
                rows[name] = self._optional(field, at, records, fixed) if optional else fixed[name]
            if content.tails:
                self._add_tails(content, records, fixed, rows)
            self._sink.write(content.table, rows)

    def _optional(self, field: Field, at: int, records: Records, fixed: NDArray[Any]) -> pa.Array:
        word = np.dtype(f"<u{field.hex_word_bytes or 8}")
        size = field.items * word.itemsize
        valid = (fixed["flags"] & field.valid_if_flag > 0) & (records.lengths >= at + size)
        words = gather(self._data, records.starts + at * valid, f"V{size}").view(word)
        if field.hex_word_bytes:
            words = np.frombuffer(words.byteswap().tobytes().hex().encode(), f"S{2 * size}")
        return pa.array(words, field.column.type.arrow, mask=~valid)

    def _add_tails(
        self, content: Content, records: Records, fixed: NDArray[Any], rows: dict[str, Any]
    ) -> None:
        # A count above the file's size is wrong however large it is; capped, no sum can overflow.
        counts = [
            np.minimum(fixed[f"tail_{index}"].astype(np.uint64), len(self._data)).astype(np.int64)
            for index in range(len(content.tails))
        ]
        sizes = [count * tail.item_bytes for count, tail in zip(counts, content.tails, strict=True)]
        room = records.lengths - content.fixed_bytes
        require(
            room == sum(sizes),
            content.name,
            records.starts,
            lambda i: f"the lengths in the record do not add up to the {room[i]} bytes of its tail",
        )
        starts = records.starts + content.fixed_bytes
        for tail, count, size in zip(content.tails, counts, sizes, strict=True):
            match tail.into:
                case Column(name, kind) if kind is TEXT:
                    rows[name] = gather_text(self._data, starts, count)
                case Column(name):
                    rows[name] = gather_lists(self._data, starts, count, "<u8")
                case Items(table, fields):
                    layout = structure(placed(fields), tail.item_bytes)
                    items = gather(self._data, spread(starts, count, tail.item_bytes), layout)
                    parents = {table.fields[0].name: np.repeat(rows[ROW_INDEX.name], count)}
                    self._sink.write(
                        table, parents | {it.name: items[it.name] for it in fields.values()}
                    )
            starts = starts + size


@cache
def _dtype(content: Content) -> np.dtype[np.void]:
    """The fixed part of a record. The counts of its tails are named tail_0, tail_1 and so on."""
    fields = [
        (
            at,
            column.name,
            (column.type.item.alias, count) if column.type.item else column.type.alias,
        )
        for at, (column, count, _, optional) in content.plain_fields.items()
        if not optional
    ]
    fields += [
        (it.count_at, f"tail_{i}", it.count_type.alias) for i, it in enumerate(content.tails)
    ]
    return structure(fields, content.fixed_bytes)
