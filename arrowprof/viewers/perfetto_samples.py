"""The sampled call stacks of a Perfetto trace."""

from collections.abc import Iterator

import pyarrow as pa

from arrowprof.io import protobuf
from arrowprof.lake.completeness import warn_of_incomplete_inputs
from arrowprof.lake.connection import Connection
from arrowprof.viewers.perfetto_proto import (
    Callstack,
    Defaults,
    Frame,
    InternedData,
    InternedString,
    Mapping,
    PerfSample,
    Process,
    ProcessTree,
    Thread,
    Trace,
    TracePacket,
)
from arrowprof.viewers.queries import batches, load_frames, run_script


def load_samples(connection: Connection, recorded_times: bool, first_sequence: int) -> bool:
    """Prepare the samples that have a time and a thread, and say whether there are any.

    Their packets take the sequence ids from `first_sequence` on.
    """
    if not connection.fetch("FROM stack_samples WHERE time_ns IS NOT NULL AND tid >= 0 LIMIT 1"):
        return False
    load_frames(connection)
    run_script(connection, "places")
    run_script(
        connection, "perfetto_samples", recorded_times=recorded_times, first_sequence=first_sequence
    )
    formats = "SELECT DISTINCT format FROM sources SEMI JOIN _trace_threads USING (source_id)"
    for (format,) in sorted(connection.fetch(formats)):
        warn_of_incomplete_inputs(connection, format)
    return True


def sample_packets(connection: Connection) -> Iterator[pa.Array]:
    for encode, query in (
        (_sequences, "FROM _trace_sequences ORDER BY sequence"),
        (_threads, "FROM _trace_threads ORDER BY shown_pid, shown_tid"),
        (
            _mappings,
            "SELECT DISTINCT sequence, mapping_iid, mapping FROM _trace_frames ORDER BY ALL",
        ),
        (_frames, "FROM _trace_frames"),
        (_callstacks, "FROM _trace_callstacks"),
        (_samples, "FROM _trace_sample_packets"),
    ):
        yield from map(encode, batches(connection, query))


def _sequences(rows: pa.RecordBatch) -> pa.Array:
    timebase = protobuf.message(Defaults.TIMEBASE, protobuf.text(Defaults.NAME, rows["metric"]))
    defaults = protobuf.message(Defaults.PERF_SAMPLE_DEFAULTS, timebase)
    return _packet(
        rows,
        protobuf.integer(TracePacket.SEQUENCE_FLAGS, TracePacket.INCREMENTAL_STATE_CLEARED),
        protobuf.message(TracePacket.DEFAULTS, defaults),
    )


def _threads(rows: pa.RecordBatch) -> pa.Array:
    process = protobuf.message(
        ProcessTree.PROCESSES,
        protobuf.integer(Process.PID, rows["shown_pid"]),
        protobuf.text(Process.CMDLINE, rows["process_name"]),
        # Perfetto would cut a command line of one word at its first space.
        protobuf.text(Process.CMDLINE, rows["file_name"]),
    )
    thread = protobuf.message(
        ProcessTree.THREADS,
        protobuf.integer(Thread.TID, rows["shown_tid"]),
        protobuf.integer(Thread.TGID, rows["shown_pid"]),
        protobuf.text(Thread.NAME, rows["thread"]),
    )
    tree = protobuf.message(TracePacket.PROCESS_TREE, process, thread)
    return protobuf.message(Trace.PACKET, protobuf.integer(TracePacket.TIMESTAMP, 0), tree)


def _mappings(rows: pa.RecordBatch) -> pa.Array:
    iid = protobuf.integer(InternedData.IID, rows["mapping_iid"])
    path = protobuf.text(InternedString.STR, rows["mapping"])
    path_id = protobuf.integer(Mapping.PATH_STRING_IDS, rows["mapping_iid"])
    return _interned(
        rows,
        protobuf.message(InternedData.MAPPING_PATHS, iid, path),
        protobuf.message(InternedData.MAPPINGS, iid, path_id),
    )


def _frames(rows: pa.RecordBatch) -> pa.Array:
    iid = protobuf.integer(InternedData.IID, rows["site_id"])
    name = protobuf.text(InternedString.STR, rows["symbol"])
    name_id = protobuf.integer(Frame.FUNCTION_NAME_ID, rows["site_id"])
    mapping_id = protobuf.integer(Frame.MAPPING_ID, rows["mapping_iid"])
    return _interned(
        rows,
        protobuf.message(InternedData.FUNCTION_NAMES, iid, name),
        protobuf.message(InternedData.FRAMES, iid, name_id, mapping_id),
    )


def _callstacks(rows: pa.RecordBatch) -> pa.Array:
    iid = protobuf.integer(InternedData.IID, rows["callstack_iid"])
    # The field is not declared packed, and Perfetto's decoder takes only the declared form.
    frame_ids = protobuf.integer(Callstack.FRAME_IDS, rows["site_ids"].values)
    frames = protobuf.repeated(rows["site_ids"], frame_ids)
    return _interned(rows, protobuf.message(InternedData.CALLSTACKS, iid, frames))


def _samples(rows: pa.RecordBatch) -> pa.Array:
    sample = protobuf.message(
        TracePacket.PERF_SAMPLE,
        protobuf.integer(PerfSample.PID, rows["shown_pid"]),
        protobuf.integer(PerfSample.TID, rows["shown_tid"]),
        protobuf.integer(PerfSample.CALLSTACK_IID, rows["callstack_iid"]),
    )
    return _packet(
        rows,
        protobuf.integer(TracePacket.TIMESTAMP, rows["time_ns"]),
        protobuf.integer(TracePacket.SEQUENCE_FLAGS, TracePacket.NEEDS_INCREMENTAL_STATE),
        sample,
    )


def _interned(rows: pa.RecordBatch, *fields: pa.Array) -> pa.Array:
    return _packet(rows, protobuf.message(TracePacket.INTERNED_DATA, *fields))


def _packet(rows: pa.RecordBatch, *fields: pa.Array) -> pa.Array:
    sequence = protobuf.integer(TracePacket.SEQUENCE_ID, rows["sequence"])
    return protobuf.message(Trace.PACKET, sequence, *fields)
