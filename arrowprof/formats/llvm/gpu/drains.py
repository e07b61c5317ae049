"""What is known of a raw segment that the ROCm runtime drained from a GPU."""

from typing import Any

import numpy as np
import xxhash

from arrowprof.formats.base import Source
from arrowprof.formats.llvm import codes
from arrowprof.formats.llvm.gpu.drain_log import AmbiguousLog, find_drain
from arrowprof.formats.llvm.gpu.files import list_folder, parse_name
from arrowprof.formats.llvm.raw_sections import Segment
from arrowprof.formats.llvm.tables import BOUNDS
from arrowprof.lake.write.sink import Sink

HOST_ADDRESSES = ("bitmap_delta", "names_delta")
MOST_ALIGNMENT_BYTES = 64


def describe_device(source: Source, segment: Segment) -> dict[str, Any]:
    """The device columns of `llvm_segments`."""
    if not _was_drained(segment):
        return {"is_device": False}
    header = {name: word for name, word in segment.header.items() if name not in HOST_ADDRESSES}
    digest = xxhash.xxh3_64(repr((int(segment.flags), header, segment.binary_ids)).encode())
    for section in (
        segment.record_bytes,
        segment.counters,
        segment.uniform_counters,
        segment.names,
    ):
        digest.update(section.data.data)
    columns = {"is_device": True, "drain_digest": digest.intdigest()}
    if not (file := parse_name(source.file)):
        return columns
    return columns | {
        "device_arch": file.arch,
        "drain_number": file.number,
        "is_sweep": file.is_sweep,
    }


def _was_drained(segment: Segment) -> bool:
    """A drain copies records, counters and names, in that order, into one buffer on the host.

    With no bitmap section, `bitmap_delta` is minus that buffer's address.
    """
    header, records_size = segment.header, len(segment.record_bytes.data)
    if len(segment.uniform_counters.data):
        return True
    names_place = (header["names_delta"] + header.get("bitmap_delta", 0)) % 2**64
    counters_place = header["counters_delta"]
    follows_records = 0 < records_size <= counters_place < records_size + MOST_ALIGNMENT_BYTES
    return follows_records and names_place == counters_place + len(segment.counters.data)


def write_logged_bounds(source: Source, segment: Segment, sink: Sink) -> None:
    if not (source.sidecars and (file := parse_name(source.file))):
        return
    sections = (segment.counters, segment.record_bytes, segment.names)
    try:
        drain = find_drain(file, list_folder(source.file.parent), source.sidecars)
        if drain.sizes != tuple(len(section.data) for section in sections):
            raise AmbiguousLog("the drain in this file's place has sections of other sizes")
    except AmbiguousLog as doubt:
        logs = ", ".join(log.name for log in source.sidecars)
        sink.diagnose(codes.BOUNDS_UNKNOWN, f"{logs} gives no bounds for this file: {doubt}")
        return
    counters, data, names = np.array(drain.bounds, np.uint64)
    place = {"segment": 0, "module_load": drain.module_load, "drain_order": drain.order}
    sink.write(
        BOUNDS, {**place, "data_begin": data, "counters_begin": counters, "names_begin": names}
    )
