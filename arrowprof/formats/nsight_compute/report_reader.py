"""`.ncu-rep` files, in version 7, as Nsight Compute 2020 to 2026 write them.

    file     "NVR\\0", FileHeader, block...
    block    BlockHeader, and a payload: sources, then results of kernels, ranges, lists and graphs

Each message follows its length, a little-endian u32. A metric's name is an index into the string
tables of all blocks, end to end, and a later block may bring it.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from arrowprof.binaries.demangle import demangle
from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Source
from arrowprof.formats.nsight_compute import codes
from arrowprof.formats.nsight_compute.metric_values import value_columns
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
BATCH_BYTES = 2**20
_LENGTH_BYTES = 4
_RESULT_COUNTS = {
    "ProfileResult": "NumResults",
    "RangeResult": "NumRangeResults",
    "CmdlistResult": "NumCmdlistResults",
    "GraphResult": "NumGraphResults",
}
"""The kinds of result, in the order of a payload, each with its field of BlockHeader."""

Message = Any


class _Result(NamedTuple):
    kind: str
    message: Message
    process: Message
    offset: int

    def error(self, cause: str) -> BadInput:
        return BadInput(self.kind, self.offset, cause)


def read_report(source: Source, sink: Sink) -> None:
    data = source.data.data
    names, session = _names_and_session(data)
    sink.write(REPORTS, _report(session, source.options["keep_arguments"]))
    launches = 0
    for _, group in groupby(_results(data, session), lambda result: result.offset // BATCH_BYTES):
        results = list(group)
        indexes = np.arange(launches, launches + len(results))
        sink.write(LAUNCHES, {"launch_index": indexes, "id": indexes, **_launches(results)})
        sink.write(METRICS, _metrics(results, indexes, names))
        launches += len(results)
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
    """Each block's header, its payload, and the payload's offset."""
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


def _results(data: memoryview, session: Message) -> Iterator[_Result]:
    process = CLASSES["ProcessInfo"](ProcessID=session.ProcessID)
    for header, payload, start in _blocks(data):
        process = header.Process if header.HasField("Process") else process
        payload.section = "SourceData"
        for _ in range(header.NumSources):
            payload.skip(payload.integer(_LENGTH_BYTES))
        for kind, count in _RESULT_COUNTS.items():
            for _ in range(getattr(header, count)):
                offset = start + payload.position
                yield _Result(kind, _message(payload, kind), process, offset)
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


def _launches(results: list[_Result]) -> dict[str, pa.Array]:
    launches = list(map(_launch, results))
    names = set().union(*launches)
    return typed_columns(LAUNCHES, {name: [each.get(name) for each in launches] for name in names})


def _launch(result: _Result) -> dict[str, Any]:
    kind, message, process, _ = result
    launch = {
        "process_id": process.ProcessID,
        "process_name": decode(process.ProcessName) or None,
        "context": message.ContextID,
        "stream": getattr(message, "StreamID", None),
    }
    if kind != "ProfileResult":
        return launch | {"kernel_name": kind.removesuffix("Result").lower()}
    mangled, function = decode(message.KernelMangledName), decode(message.KernelFunctionName)
    block, grid = message.BlockSize, message.GridSize
    return launch | {
        "kernel_name": decode(message.KernelDemangledName) or demangle(mangled) or function,
        "function_name": function,
        "mangled_name": mangled,
        "block_size": [block.X, block.Y, block.Z],
        "grid_size": [grid.X, grid.Y, grid.Z],
    }


def _metrics(results: list[_Result], indexes: NDArray[Any], names: pa.Array) -> dict[str, Any]:
    counts = [len(result.message.MetricResults) for result in results]
    if max(counts) > MOST_METRICS:
        raise results[np.argmax(counts)].error(f"more than the limit of {MOST_METRICS:,} metrics")
    metrics = [metric for result in results for metric in result.message.MetricResults]
    owners, name_ids = indexes.repeat(counts), np.array([m.NameId for m in metrics], np.uint32)
    if metrics and name_ids.max() >= len(names):
        cause = f"a metric has name {name_ids.max():,} of {len(names):,} (truncated file?)"
        raise results[owners[name_ids.argmax()] - indexes[0]].error(cause)
    try:
        return {"launch_index": owners, "name": names.take(name_ids), **value_columns(metrics)}
    except DecodeError:
        raise results[0].error("a metric's value, here or soon after, is not well-formed") from None
