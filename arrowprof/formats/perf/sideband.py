"""The records that give samples their context: mappings, processes and losses."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowprof.core.schema import Table
from arrowprof.formats.perf.events import WORD, Event, word_layout
from arrowprof.formats.perf.framing import HEADER_BYTES, Records, RecordType
from arrowprof.formats.perf.tables import LOST_RECORDS, MAPPINGS, OTHER_RECORDS, PROCESS_RECORDS
from arrowprof.io.gather import Offsets, decode, gather, gather_bytes, structure
from arrowprof.lake.write.columns import Rows
from arrowprof.lake.write.sink import Sink

PERF_RECORD_MISC_COMM_EXEC = 1 << 13  # In a FORK record, this bit is MISC_FORK_EXEC.
PERF_RECORD_MISC_MMAP_BUILD_ID = 1 << 14  # Linux 5.12.

_BUILD_ID = structure([(40, "length", "u1"), (44, "digits", "V20")], 64)
_FILE_IDENTITY = {40: "major", 44: "minor", 48: "inode", 56: "inode_generation"}


class _Layout(NamedTuple):
    table: Table
    fixed: np.dtype[np.void]
    text: str | None
    """The column of the string that follows the fixed part."""


def _layout(table: Table, size: int, fields: dict[int, str], text: str | None = None) -> _Layout:
    types = {column.name: column.type.alias for column in table.fields}
    placed = [(at, name, types[name]) for at, name in fields.items()]
    return _Layout(table, structure(placed, size), text)


_THREAD = {8: "pid", 12: "tid"}
_MAPPING = _THREAD | {16: "start_address", 24: "size_bytes", 32: "file_offset"}
_TASK = {8: "pid", 12: "parent_pid", 16: "tid", 20: "parent_tid", 24: "time_ns"}
LAYOUTS = {
    RecordType.MMAP: _layout(MAPPINGS, 40, _MAPPING, "path"),
    RecordType.MMAP2: _layout(
        MAPPINGS, 72, _MAPPING | _FILE_IDENTITY | {64: "prot", 68: "flags"}, "path"
    ),
    RecordType.COMM: _layout(PROCESS_RECORDS, 16, _THREAD, "comm"),
    RecordType.FORK: _layout(PROCESS_RECORDS, 32, _TASK),
    RecordType.EXIT: _layout(PROCESS_RECORDS, 32, _TASK),
    RecordType.LOST: _layout(LOST_RECORDS, 24, {8: "id", 16: "lost"}),
    RecordType.LOST_SAMPLES: _layout(LOST_RECORDS, 16, {8: "lost"}),
}


def write_sideband(records: Records, kind: RecordType, event: Event, sink: Sink) -> Rows:
    """Write records of one of the types in `LAYOUTS`, all of one event, and return their fields."""
    (table, layout, text), data = LAYOUTS[kind], records.data
    records.require_size(layout.itemsize + WORD * len(event.trailer), kind.name)
    trailers, misc = records.ends - WORD * len(event.trailer), records.headers["misc"]
    fixed = gather(data, records.starts, layout)
    rows: dict[str, Any] = {name: fixed[name] for name in layout.names or ()}
    if event.trailer:
        trailer = gather(data, trailers, word_layout(event.trailer))
        # The trailer's thread is the one that was running, but its time is the one to sort by.
        for name in trailer.dtype.names or ():
            if name not in rows or name == "time_ns":
                rows[name] = trailer[name]
    if text:
        rows[text] = _terminated_text(records, records.starts + layout.itemsize, trailers)
    if kind == RecordType.MMAP2 and np.count_nonzero(misc & PERF_RECORD_MISC_MMAP_BUILD_ID):
        _take_build_ids(records, rows)
    rows |= {"record_index": records.indexes, "record_type": kind.name}
    rows |= {"misc": misc, "is_exec": misc & PERF_RECORD_MISC_COMM_EXEC > 0}
    sink.write(table, {name: values for name, values in rows.items() if name in table.names})
    return rows


def write_others(records: Records, sink: Sink, withheld: NDArray[np.bool_]) -> None:
    """Write records as bytes, but for those that are `withheld`."""
    starts = records.starts + HEADER_BYTES
    bodies = gather_bytes(records.data, starts, records.ends - starts)
    if withheld.any():
        bodies = pc.if_else(withheld, None, bodies)
    sink.write(
        OTHER_RECORDS,
        {
            "record_index": records.indexes,
            "type": records.headers["type"],
            "misc": records.headers["misc"],
            "body": bodies,
        },
    )


def _terminated_text(records: Records, starts: Offsets, ends: Offsets) -> list[str]:
    view, spans = records.data.data, zip(starts.tolist(), ends.tolist(), strict=True)
    return [decode(view[start:end].tobytes().partition(b"\0")[0]) for start, end in spans]


def _take_build_ids(records: Records, rows: dict[str, Any]) -> None:
    """With --buildid-mmap, the build id stands where the device and inode would."""
    has_id = records.headers["misc"] & PERF_RECORD_MISC_MMAP_BUILD_ID > 0
    ids = gather(records.data, records.starts, _BUILD_ID).tolist()
    digits = [digits[:length].hex() or None for length, digits in ids]
    rows["build_id"] = pa.array(digits, pa.string(), mask=~has_id)
    rows |= {name: pa.array(rows[name], mask=has_id) for name in _FILE_IDENTITY.values()}
