"""Perfetto's own format: a `Trace` of track events. The numbers are perfetto_trace.proto's.

Chrome's JSON would be simpler, but its times are microseconds in doubles, and slices that overlap
on one of its threads must nest.
"""

import logging
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.core.errors import QueryError
from arrowprof.core.text import counted
from arrowprof.io import protobuf
from arrowprof.lake.completeness import warn_of_incomplete_inputs
from arrowprof.lake.connection import Connection
from arrowprof.viewers.queries import batches, load_timed, run_script

log = logging.getLogger(__name__)


class Trace:
    PACKET = 1


class TracePacket:
    TIMESTAMP, SEQUENCE_ID, TRACK_EVENT, INTERNED_DATA, SEQUENCE_FLAGS = 8, 10, 11, 12, 13
    TRACK_DESCRIPTOR = 60
    INCREMENTAL_STATE_CLEARED, NEEDS_INCREMENTAL_STATE = 1, 2


class TrackDescriptor:
    UUID, NAME, PARENT_UUID, COUNTER, CHILD_ORDERING, SIBLING_ORDER_RANK = 1, 2, 5, 8, 11, 12
    EXPLICIT = 3


class CounterDescriptor:
    UNIT = 3
    UNIT_SIZE_BYTES = 3


class InternedData:
    EVENT_NAMES = 2


class EventName:
    IID, NAME = 1, 2


class TrackEvent:
    DEBUG_ANNOTATIONS, TYPE, NAME_IID, TRACK_UUID, DOUBLE_COUNTER_VALUE = 4, 9, 10, 11, 44
    SLICE_BEGIN, SLICE_END, COUNTER = 1, 2, 4


class DebugAnnotation:
    UINT_VALUE, NAME = 3, 10


_THE_SEQUENCE = 1


def trace(connection: Connection, counters: str, recorded_times: bool) -> Iterator[bytes]:
    load_timed(connection)
    _check_what_is_timed(connection, recorded_times)
    run_script(connection, "perfetto", counters=counters, recorded_times=recorded_times)
    if counters not in ("", "*") and not connection.fetch("FROM _trace_counters LIMIT 1"):
        log.warning("no counter's whole name matches --counters %r", counters)
    return map(protobuf.joined, _packets(connection))


def _check_what_is_timed(connection: Connection, recorded_times: bool) -> None:
    [(untimed,)] = connection.fetch("SELECT count(*) FROM _viewer_dispatches WHERE NOT is_timed")
    [(earliest_ns,)] = connection.fetch("SELECT min(origin_ns) FROM _viewer_time_spans")
    without_times = f"{counted(untimed, 'dispatch', 'dispatches')} with no time on the host's clock"
    if earliest_ns is None:
        found = f"only {without_times}" if untimed else "none"
        raise QueryError(
            f"nothing to export: a trace shows dispatches and memory events, and there are {found}"
        )
    if recorded_times and earliest_ns < 0:
        raise QueryError("a trace cannot hold times before 0: leave out --recorded-times")
    if untimed:
        log.warning("the trace leaves out %s", without_times)
    formats = "SELECT DISTINCT format FROM sources SEMI JOIN _viewer_time_spans USING (source_id)"
    for (format,) in sorted(connection.fetch(formats)):
        warn_of_incomplete_inputs(connection, format)


def _packets(connection: Connection) -> Iterator[pa.Array]:
    yield _packet(
        protobuf.integer(TracePacket.SEQUENCE_FLAGS, TracePacket.INCREMENTAL_STATE_CLEARED)
    )
    yield from map(_tracks, batches(connection, "FROM _trace_tracks ORDER BY uuid"))
    yield from map(_names, batches(connection, "FROM _trace_names ORDER BY iid"))
    yield from map(_slices, batches(connection, "FROM _trace_slices"))
    yield from map(_counters, batches(connection, "FROM _trace_counter_spans"))
    for rows in batches(connection, "FROM _trace_balances"):
        yield _reading(rows["uuid"], rows["time_ns"], rows["bytes"])


def _tracks(rows: pa.RecordBatch) -> pa.Array:
    unit = pc.if_else(rows["is_bytes"], CounterDescriptor.UNIT_SIZE_BYTES, None)
    return _packet(
        protobuf.message(
            TracePacket.TRACK_DESCRIPTOR,
            protobuf.integer(TrackDescriptor.UUID, rows["uuid"]),
            protobuf.integer(TrackDescriptor.PARENT_UUID, rows["parent_uuid"]),
            protobuf.text(TrackDescriptor.NAME, rows["name"]),
            protobuf.integer(TrackDescriptor.CHILD_ORDERING, TrackDescriptor.EXPLICIT),
            protobuf.integer(TrackDescriptor.SIBLING_ORDER_RANK, rows["rank"]),
            protobuf.message(
                TrackDescriptor.COUNTER,
                protobuf.integer(CounterDescriptor.UNIT, unit),
                where=rows["is_counter"],
            ),
        )
    )


def _names(rows: pa.RecordBatch) -> pa.Array:
    fields = (
        protobuf.integer(EventName.IID, rows["iid"]),
        protobuf.text(EventName.NAME, rows["kernel"]),
    )
    name = protobuf.message(InternedData.EVENT_NAMES, *fields)
    return _packet(protobuf.message(TracePacket.INTERNED_DATA, name))


def _slices(rows: pa.RecordBatch) -> pa.Array:
    dispatch_id = protobuf.message(
        TrackEvent.DEBUG_ANNOTATIONS,
        protobuf.text(DebugAnnotation.NAME, "dispatch_id"),
        protobuf.integer(DebugAnnotation.UINT_VALUE, rows["dispatch_id"]),
    )
    name = protobuf.integer(TrackEvent.NAME_IID, rows["iid"])
    begins = _event(TrackEvent.SLICE_BEGIN, rows["uuid"], rows["start_ns"], name, dispatch_id)
    ends = _event(TrackEvent.SLICE_END, rows["uuid"], rows["end_ns"])
    # Events of one instant keep their order in the file, so a slice ends before the next begins.
    return protobuf.side_by_side(begins, ends)


def _counters(rows: pa.RecordBatch) -> pa.Array:
    rises = _reading(rows["uuid"], rows["start_ns"], rows["value"])
    drops = _reading(rows["uuid"], rows["drop_ns"], 0.0)
    return protobuf.side_by_side(rises, pc.if_else(rows["drop_ns"].is_valid(), drops, None))


def _reading(track: pa.Array, time_ns: pa.Array, value: protobuf.Column) -> pa.Array:
    field = protobuf.double(TrackEvent.DOUBLE_COUNTER_VALUE, value)
    return _event(TrackEvent.COUNTER, track, time_ns, field)


def _event(kind: int, track: pa.Array, time_ns: pa.Array, *fields: pa.Array) -> pa.Array:
    return _packet(
        protobuf.integer(TracePacket.TIMESTAMP, time_ns),
        protobuf.integer(TracePacket.SEQUENCE_FLAGS, TracePacket.NEEDS_INCREMENTAL_STATE),
        protobuf.message(
            TracePacket.TRACK_EVENT,
            protobuf.integer(TrackEvent.TYPE, kind),
            protobuf.integer(TrackEvent.TRACK_UUID, track),
            *fields,
        ),
    )


def _packet(*fields: pa.Array) -> pa.Array:
    return protobuf.message(
        Trace.PACKET, protobuf.integer(TracePacket.SEQUENCE_ID, _THE_SEQUENCE), *fields
    )
