"""Perfetto's own format: a `Trace` of track events.

Chrome's JSON would be simpler, but its times are microseconds in doubles, and slices that overlap
on one of its threads must nest.
"""

import logging
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.core.errors import QueryError
from arrowprof.core.text import counted
from arrowprof.io import protobuf
from arrowprof.lake.completeness import warn_of_incomplete_inputs
from arrowprof.lake.connection import Connection
from arrowprof.viewers.perfetto_proto import (
    CounterDescriptor,
    DebugAnnotation,
    EventName,
    InternedData,
    Trace,
    TracePacket,
    TrackDescriptor,
    TrackEvent,
)
from arrowprof.viewers.perfetto_samples import load_samples, sample_packets
from arrowprof.viewers.queries import batches, load_timed, run_script, stored_batches

log = logging.getLogger(__name__)

_THE_SEQUENCE = 1
_fixed64 = protobuf.double  # Both are a value's eight bytes.


def trace(connection: Connection, counters: str, recorded_times: bool) -> Iterator[bytes]:
    load_timed(connection)
    has_samples = load_samples(connection, recorded_times, _THE_SEQUENCE + 1)
    _check_what_is_timed(connection, recorded_times, has_samples)
    run_script(connection, "perfetto", counters=counters, recorded_times=recorded_times)
    if counters not in ("", "*") and not connection.fetch("FROM _trace_counter_spans LIMIT 1"):
        log.warning("no counter's whole name matches --counters %r", counters)
    samples = sample_packets(connection) if has_samples else ()
    return map(protobuf.joined, chain(_packets(connection), samples))


def _check_what_is_timed(connection: Connection, recorded_times: bool, has_samples: bool) -> None:
    [(untimed,)] = connection.compute(
        "SELECT count(*) FROM dispatches WHERE start_ns IS NULL AND first_source_id = source_id"
    ).fetchall()
    [(earliest_ns,)] = connection.fetch("SELECT min(origin_ns) FROM _viewer_runs")
    without_times = f"{counted(untimed, 'dispatch', 'dispatches')} with no time on the host's clock"
    if earliest_ns is None and not has_samples:
        found = f"only {without_times}" if untimed else "none"
        raise QueryError(
            f"nothing to export: a trace shows spans and memory events, and there are {found}"
        )
    if recorded_times and (earliest_ns or 0) < 0:
        raise QueryError("a trace cannot hold times before 0: leave out --recorded-times")
    if untimed:
        log.warning("the trace leaves out %s", without_times)
    formats = "SELECT DISTINCT format FROM sources SEMI JOIN _viewer_runs USING (run_id)"
    for (format,) in sorted(connection.fetch(formats)):
        warn_of_incomplete_inputs(connection, format)


def _packets(connection: Connection) -> Iterator[pa.Array]:
    yield _packet(
        protobuf.integer(TracePacket.SEQUENCE_FLAGS, TracePacket.INCREMENTAL_STATE_CLEARED)
    )
    yield from map(_tracks, batches(connection, "FROM _trace_tracks ORDER BY uuid"))
    yield from map(_names, batches(connection, "FROM _trace_names ORDER BY iid"))
    yield from map(_slices, stored_batches(connection, "FROM _trace_slices"))
    yield from map(_counters, stored_batches(connection, "FROM _trace_counter_spans"))
    for rows in stored_batches(connection, "FROM _trace_memory"):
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
        protobuf.text(EventName.NAME, rows["name"]),
    )
    name = protobuf.message(InternedData.EVENT_NAMES, *fields)
    return _packet(protobuf.message(TracePacket.INTERNED_DATA, name))


def _slices(rows: pa.RecordBatch) -> pa.Array:
    arrows = rows["arrows_out"]
    fields = (
        protobuf.integer(TrackEvent.NAME_IID, rows["iid"]),
        _annotation(rows, "dispatch_id"),
        _annotation(rows, "size_bytes"),
        protobuf.repeated(arrows, _fixed64(TrackEvent.FLOW_IDS, arrows.values)),
        _fixed64(TrackEvent.TERMINATING_FLOW_IDS, rows["arrow_in"]),
    )
    begins = _event(TrackEvent.SLICE_BEGIN, rows["uuid"], rows["start_ns"], *fields)
    ends = _event(TrackEvent.SLICE_END, rows["uuid"], rows["end_ns"])
    # Events of one instant keep their order in the file, so a slice ends before the next begins.
    return protobuf.side_by_side(begins, ends)


def _annotation(rows: pa.RecordBatch, column: str) -> pa.Array:
    return protobuf.message(
        TrackEvent.DEBUG_ANNOTATIONS,
        protobuf.text(DebugAnnotation.NAME, column),
        protobuf.integer(DebugAnnotation.UINT_VALUE, rows[column]),
        where=rows[column].is_valid(),
    )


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
