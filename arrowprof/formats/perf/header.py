"""What describes a recording: its events, build ids and features.

A file has them in sections around its records. A pipe has them as records of their own.
"""

import struct
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from arrowprof.core.errors import BadInput
from arrowprof.formats.perf import simpleperf
from arrowprof.formats.perf.arguments import without_arguments
from arrowprof.formats.perf.events import (
    PERF_ATTR_SIZE_VER0,
    PERF_TYPE_TRACEPOINT,
    WORD,
    Event,
    Field,
)
from arrowprof.formats.perf.features import Feature
from arrowprof.formats.perf.framing import PERF_RECORD_MISC_CPUMODE_MASK, RecordType
from arrowprof.formats.perf.tables import BUILD_IDS, EVENTS, FEATURES, TRACEPOINT_FIELDS
from arrowprof.formats.perf.tracepoints import read_tracing_data
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Bytes
from arrowprof.lake.write.sink import Sink

PIPE_HEADER_BYTES = 16
MOST_EVENTS = 65_536

_FILE_HEADER = struct.Struct("<16x5Q16x32s")
_SECTION = struct.Struct("<QQ")
_FEATURE_NAMES = {feature.value: feature.name.lower() for feature in Feature}
PERF_RECORD_MISC_BUILD_ID_SIZE = 1 << 15
PERF_EVENT_UPDATE__NAME = 2
_GUEST_MODES = (4, 5)  # PERF_RECORD_MISC_GUEST_KERNEL and _GUEST_USER.
_BUILD_ID_PATH_OFFSET = 36
_PADDED_TRACING_HEAD = (16).to_bytes(2, "little")
"""The size of a TRACING_DATA record whose length field is padded. Older ones have 12."""


class Layout(NamedTuple):
    mode: str
    data_start: int
    data_end: int | None
    """None if the records run to the end: in a pipe, or if the recorder was killed."""
    has_all_features: bool = True


class Description:
    """Collects what describes a recording, in whichever way it comes."""

    def __init__(self, keeps_arguments: bool) -> None:
        self.keeps_arguments = keeps_arguments
        self.events: list[Event] = []
        self._features: list[tuple[int, str | None, str | None, bytes | None]] = []
        self._build_ids: list[tuple[int, int, str, str]] = []
        self._host_build_ids: dict[str, set[str]] = defaultdict(set)
        self._embedded_files: list[simpleperf.EmbeddedFile] = []
        self._split_record = bytearray()

    @property
    def is_timed(self) -> bool:
        return all(Field.TIME in event.trailer for event in self.events)

    @property
    def has_stack_dumps(self) -> bool:
        return any(event.dumps_stacks for event in self.events)

    def feature_text(self, name: str) -> str | None:
        return next((value for _, own, value, _ in self._features if own == name), None)

    def build_id_of(self, path: str) -> str | None:
        """None if unknown, or if the file was replaced during the recording, and so has several."""
        ids = self._host_build_ids[path]
        return min(ids) if len(ids) == 1 else None

    def read_header(self, data: Bytes) -> Layout:
        size = Cursor(data.data, "header", 8).integer(8)
        if size == PIPE_HEADER_BYTES:
            return Layout("pipe", size, None)
        if size < _FILE_HEADER.size:
            raise BadInput("header", 8, f"its size is {size}; a file's is 104, a pipe's 16")
        header = _FILE_HEADER.unpack(Cursor(data.data, "header").take(_FILE_HEADER.size))
        entry_size, table_start, table_size, data_start, data_size, features = header
        if entry_size < PERF_ATTR_SIZE_VER0 + _SECTION.size:
            raise BadInput("header", 16, f"{entry_size} bytes are too few for an attribute")
        if not _FILE_HEADER.size <= data_start <= len(data):
            raise BadInput("header", 40, f"the records cannot start at {data_start:#x}")
        self._read_attributes(data, table_start, table_size, entry_size)
        if data_size == 0:
            return Layout("file", data_start, None)
        data_end = data_start + data_size
        is_whole = self._read_features(data, data_end, int.from_bytes(features, "little"))
        return Layout("file", data_start, data_end, is_whole)

    def read_record(self, kind: int, record: Cursor) -> None:
        """Take in one of `DESCRIBING_TYPES`."""
        if kind == RecordType.BUILD_ID:
            self._read_build_id(record)
            return
        record.skip(WORD)
        match kind:
            case RecordType.FEATURE:
                self._read_feature(record.integer(WORD), record)
            case RecordType.ATTR:
                size = int.from_bytes(record.data[12:16], "little") or PERF_ATTR_SIZE_VER0
                attr = record.take(max(size, PERF_ATTR_SIZE_VER0))
                self._add_event(record, attr, record.take(record.remaining))
            case RecordType.EVENT_UPDATE if record.integer(WORD) == PERF_EVENT_UPDATE__NAME:
                event_id = record.integer(WORD)
                self._name_event(event_id, record.padded_text(record.remaining))
            case RecordType.TRACING_DATA | RecordType.SIMPLE_PERF_RECORD_TRACING_DATA:
                size = record.integer(4)
                if kind == RecordType.TRACING_DATA and record.data[6:8] == _PADDED_TRACING_HEAD:
                    record.skip(4)
                if size:
                    self._read_tracing_data(record.part(size))
            case RecordType.SIMPLE_PERF_RECORD_EVENT_ID:
                self._read_event_ids(record)
            case RecordType.SIMPLE_PERF_RECORD_SPLIT:
                self._split_record += record.take(record.remaining)
            case RecordType.SIMPLE_PERF_RECORD_SPLIT_END:
                # The pieces make up a record that was too long for its header's size field.
                whole, self._split_record = bytes(self._split_record), bytearray()
                kind = int.from_bytes(whole[:4], "little")
                if kind == RecordType.SIMPLE_PERF_RECORD_TRACING_DATA:
                    self.read_record(kind, Cursor(whole, "split tracing data"))

    def write(self, sink: Sink) -> None:
        for event in self.events:
            named = {"event_index": event.index, "event": event.name, "attr": event.attr}
            sink.write(EVENTS, {**named, **event.values, "ids": event.ids[np.newaxis]})
            if event.tracepoint and event.tracepoint.fields:
                sink.write(TRACEPOINT_FIELDS, event.tracepoint.field_rows(event.index))
        simpleperf.write_embedded(self._embedded_files, sink)
        for table, rows in ((FEATURES, self._features), (BUILD_IDS, self._build_ids)):
            if rows:
                columns = zip(table.fields, zip(*rows, strict=True), strict=True)
                sink.write(table, {column.name: list(values) for column, values in columns})

    def _read_attributes(self, data: Bytes, start: int, size: int, entry_size: int) -> None:
        table, ids_bytes = Cursor(data.data, "attribute table", start).part(size), 0
        while table.remaining:
            attr = table.take(entry_size - _SECTION.size)
            ids_start, ids_size = table.words(2)
            ids = Cursor(data.data, "event ids", ids_start).take(ids_size)
            if (ids_bytes := ids_bytes + len(ids)) > len(data):
                table.fail("the events have more ids than the file could hold")
            self._add_event(table, attr, ids)

    def _add_event(self, place: Cursor, attr: bytes, ids: bytes) -> None:
        if len(self.events) == MOST_EVENTS:
            place.fail(f"there are over {MOST_EVENTS:,} events")
        id_array = np.frombuffer(ids, "<u8", len(ids) // WORD)
        self.events.append(Event(len(self.events), attr, id_array))

    def _read_event_ids(self, record: Cursor) -> None:
        """Add the ids of threads and processors that simpleperf began to watch while recording."""
        pairs = np.frombuffer(record.take(2 * WORD * record.integer(WORD)), "<u8").reshape(-1, 2)
        for index in np.unique(pairs[:, 0]).tolist():
            if index >= len(self.events):
                record.fail(f"there is no event {index}")
            event = self.events[index]
            event.ids = np.append(event.ids, pairs[pairs[:, 0] == index, 1])

    def _read_tracing_data(self, data: Cursor) -> None:
        tracepoints = dict(read_tracing_data(data))
        for event in self.events:
            if event.values["type"] == PERF_TYPE_TRACEPOINT:
                event.tracepoint = tracepoints.get(event.values["config"], event.tracepoint)

    def _name_event(self, event_id: int, name: str) -> None:
        for event in self.events:
            if event_id in event.ids:
                event.given_name = name

    def _read_features(self, data: Bytes, table_start: int, bitmap: int) -> bool:
        """Read the features that the file holds, and tell whether it holds them all."""
        numbers = [bit for bit in range(bitmap.bit_length()) if bitmap >> bit & 1]
        table_end, total = table_start + _SECTION.size * len(numbers), 0
        if table_end > len(data):
            return False
        view = data.data
        sections = _SECTION.iter_unpack(view[table_start:table_end])
        for number, (start, size) in zip(numbers, sections, strict=True):
            if start + size > len(data):
                return False
            if (total := total + size) > len(data):
                raise BadInput("feature table", table_start, "its sections overlap")
            feature = Cursor(view[start : start + size], f"feature {number}", base=start)
            self._read_feature(number, feature)
        return True

    def _read_feature(self, number: int, feature: Cursor) -> None:
        name, value = _FEATURE_NAMES.get(number), None
        content: bytes | None = bytes(feature.data[feature.position :])
        match name if content else None:
            case "hostname" | "osrelease" | "version" | "arch" | "cpudesc" | "cpuid":
                value = _string(feature)
            case "cmdline":
                words = [_string(feature) for _ in range(feature.integer(4))]
                value = " ".join(words if self.keeps_arguments else without_arguments(words))
                content = content if self.keeps_arguments else None
            case "build_id":
                while feature.remaining:
                    self._read_build_id(feature)
            case "event_desc":
                self._read_event_names(feature)
            case "tracing_data":
                self._read_tracing_data(feature)
            case "file":
                self._embedded_files += simpleperf.read_file_feature(feature)
            case "file2":
                self._embedded_files += simpleperf.read_file2_feature(feature)
            case "meta_info":
                names = simpleperf.event_names(feature.take(feature.remaining))
                for event in self.events:
                    event.type_name = names.get((event.values["type"], event.values["config"]))
        self._features.append((number, name, value, content))

    def _read_event_names(self, feature: Cursor) -> None:
        count, attr_size = feature.integer(4), feature.integer(4)
        for event in self.events[:count]:
            feature.skip(attr_size)
            id_count, event.given_name = feature.integer(4), _string(feature)
            feature.skip(WORD * id_count)

    def _read_build_id(self, entry: Cursor) -> None:
        _, misc, size, pid, digits, length = struct.unpack(
            "<IHHi20sB3x", entry.take(_BUILD_ID_PATH_OFFSET)
        )
        path = entry.padded_text(size - _BUILD_ID_PATH_OFFSET)
        build_id = digits[:length] if misc & PERF_RECORD_MISC_BUILD_ID_SIZE else digits
        self._build_ids.append((misc, pid, path, build_id.hex()))
        if any(build_id) and misc & PERF_RECORD_MISC_CPUMODE_MASK not in _GUEST_MODES:
            self._host_build_ids[path].add(build_id.hex())


DESCRIBING_TYPES = frozenset(
    (
        RecordType.ATTR,
        RecordType.TRACING_DATA,
        RecordType.BUILD_ID,
        RecordType.EVENT_UPDATE,
        RecordType.FEATURE,
        RecordType.SIMPLE_PERF_RECORD_SPLIT,
        RecordType.SIMPLE_PERF_RECORD_SPLIT_END,
        RecordType.SIMPLE_PERF_RECORD_EVENT_ID,
        RecordType.SIMPLE_PERF_RECORD_TRACING_DATA,
    )
)


def _string(cursor: Cursor) -> str:
    return cursor.padded_text(cursor.integer(4))
