"""`.ncu-rep` files, in version 7, as Nsight Compute 2020 to 2026 write them.

    file     "NVR\\0", FileHeader, block...
    block    BlockHeader, and a payload: sources, then results of kernels, ranges, lists and graphs

Each message follows its length, a little-endian u32. A metric's name is an index into the string
tables of all blocks, end to end, and a later block may bring it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from google.protobuf.message import DecodeError

from arrowprof.binaries.demangle import demangle
from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Source
from arrowprof.formats.nsight_compute import codes
from arrowprof.formats.nsight_compute.proto import CLASSES
from arrowprof.formats.nsight_compute.recognition import MAGIC
from arrowprof.formats.nsight_compute.tables import LAUNCHES, METRICS, MOST_METRICS, REPORTS
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import decode
from arrowprof.io.typed_columns import typed_columns
from arrowprof.lake.write.sink import Sink

VERSION = 7
LARGEST_MESSAGE_BYTES = 2**28
LONGEST_NAME = 1024
_LENGTH_BYTES = 4
_RESULT_COUNTS = {
    "ProfileResult": "NumResults",
    "RangeResult": "NumRangeResults",
    "CmdlistResult": "NumCmdlistResults",
    "GraphResult": "NumGraphResults",
}
"""The kinds of result, in the order of a payload, each with its field of BlockHeader."""

Message = Any
Value = bytes | int | float | None


def read_report(source: Source, sink: Sink) -> None:
    data = source.data.data
    names, session = _names_and_session(data)
    sink.write(REPORTS, _report(session, source.options["keep_arguments"]))
    process, launches = CLASSES["ProcessInfo"](ProcessID=session.ProcessID), 0
    for header, payload, start in _blocks(data):
        process = header.Process if header.HasField("Process") else process
        for kind, result, offset in _results(header, payload, start):
            if len(metrics := result.MetricResults) > MOST_METRICS:
                raise BadInput(kind, offset, f"more than the limit of {MOST_METRICS:,} metrics")
            name_ids = np.array([metric.NameId for metric in metrics], np.uint32)
            if len(name_ids) and name_ids.max() >= len(names):
                cause = f"a metric has name {name_ids.max():,} of {len(names):,} (truncated file?)"
                raise BadInput(kind, offset, cause)
            numbered = {"launch_index": launches}
            sink.write(LAUNCHES, numbered | {"id": launches} | _launch(kind, result, process))
            if metrics:
                sink.write(METRICS, numbered | {"name": names.take(name_ids)} | _values(metrics))
            launches += 1
    if not launches:
        sink.diagnose(codes.NO_LAUNCHES, "no kernel was profiled")


def _names_and_session(data: memoryview) -> tuple[pa.Array, Message]:
    names: list[str] = []
    session = CLASSES["ReportSessionDetails"]()
    for header, _, start in _blocks(data):
        if any(len(name) > LONGEST_NAME for name in header.StringTable.Strings):
            raise BadInput(
                "StringTable", start, f"a name is over the limit of {LONGEST_NAME:,} bytes"
            )
        names += map(decode, header.StringTable.Strings)
        if not session.CreationTime:
            session.MergeFrom(header.SessionDetails)
    return pa.array(names, pa.string()), session


def _blocks(data: memoryview) -> Iterator[tuple[Message, Cursor, int]]:
    """Each block's header, its payload, and the offset of that."""
    file = Cursor(data, "FileHeader", len(MAGIC))
    if (version := _message(file, "FileHeader").Version) != VERSION:
        cause = (
            f"its version is {version}, and arrowprof reads {VERSION}. Ingest the output of "
            "`ncu --import FILE --csv --page raw --print-units base` instead"
        )
        raise BadInput("FileHeader", len(MAGIC), cause)
    while file.remaining:
        header = _message(file, "BlockHeader")
        file.section, start = "payload", file.position
        yield header, file.part(header.PayloadSize), start


def _results(header: Message, payload: Cursor, start: int) -> Iterator[tuple[str, Message, int]]:
    payload.section = "SourceData"
    for _ in range(header.NumSources):
        payload.skip(payload.integer(_LENGTH_BYTES))
    for kind, count in _RESULT_COUNTS.items():
        for _ in range(getattr(header, count)):
            offset = start + payload.position
            yield kind, _message(payload, kind), offset
    if payload.remaining:
        payload.section = "payload"
        payload.fail(f"{payload.remaining:,} bytes follow the results that its header counts")


def _message(cursor: Cursor, kind: str) -> Message:
    cursor.section = kind
    content = cursor.part(cursor.integer(_LENGTH_BYTES))
    if not 0 < content.remaining <= LARGEST_MESSAGE_BYTES:
        content.fail(f"its size must be 1 to {LARGEST_MESSAGE_BYTES:,}, not {content.remaining:,}")
    try:
        return CLASSES[kind].FromString(content.data)
    except DecodeError:
        content.fail("it is not well-formed protobuf")


def _report(session: Message, keep_arguments: bool) -> dict[str, Any]:
    settings = session.ExecutableSettings
    return {
        "creation_time": session.CreationTime or None,
        "executable_path": decode(settings.ExecutablePath) or None,
        "arguments": decode(settings.CmdlineAgruments) if keep_arguments else None,
    }


def _launch(kind: str, result: Message, process: Message) -> dict[str, Any]:
    launch = {
        "process_id": process.ProcessID,
        "process_name": decode(process.ProcessName) or None,
        "context": result.ContextID,
        "stream": getattr(result, "StreamID", None),
    }
    if kind != "ProfileResult":
        return launch | {"kernel_name": kind.removesuffix("Result").lower()}
    mangled, function = decode(result.KernelMangledName), decode(result.KernelFunctionName)
    sizes = {"block_size": result.BlockSize, "grid_size": result.GridSize}
    return launch | {
        "kernel_name": decode(result.KernelDemangledName) or demangle(mangled) or function,
        "function_name": function,
        "mangled_name": mangled,
        **typed_columns(LAUNCHES, {name: [[s.X, s.Y, s.Z]] for name, s in sizes.items()}),
    }


def _values(metrics: list[Message]) -> dict[str, Any]:
    values = [_value(metric.MetricValue) for metric in metrics]
    ids, numbers, strings = zip(*map(_instances, metrics), strict=True)
    return {
        "value": _numbers(values),
        "integer_value": [value if type(value) is int else None for value in values],
        "string_value": _strings(values),
        "instance_ids": list(ids),
        "instance_values": list(numbers),
        "instance_strings": list(strings),
    }


def _instances(metric: Message) -> tuple[list[Any] | None, ...]:
    """Their ids, and their values: as numbers, or else as text."""
    if not (elements := metric.MetricValueList):
        return None, None, None
    ids = [_value(element.CorrelationId) for element in elements]
    values = [_value(element.ElementValue) for element in elements]
    texts = [decode(id) if type(id) is bytes else id if id is None else str(id) for id in ids]
    if any(type(value) is bytes for value in values):
        return texts, None, _strings(values)
    return texts, _numbers(values), None


def _value(message: Message) -> Value:
    """Whichever of its fields is set."""
    fields = message.ListFields()
    return fields[0][1] if fields else None


def _numbers(values: list[Value]) -> list[float | None]:
    return [float(value) if isinstance(value, int | float) else None for value in values]


def _strings(values: list[Value]) -> list[str | None]:
    return [decode(value) if isinstance(value, bytes) else None for value in values]
