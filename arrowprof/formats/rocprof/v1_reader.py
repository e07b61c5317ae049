"""rocprof v1's traces: NAME.db, and NAME.json, whose events repeat the rows of that database.

    KERN        the rows of NAME.csv                HIP, HSA   API calls
    OPS         kernels, with --hip-trace           rocTX      ranges and marks
    COPY        copies

Their writer is bin/tblextr.py of ROCm/rocprofiler. Index ties a HIP call to its OPS and COPY rows.
HSA's calls and copies count their own, so those are not kept.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw, Struct, field

from arrowprof.core.errors import BadInput
from arrowprof.core.schema import TEXT, Table
from arrowprof.formats.base import Source
from arrowprof.formats.rocprof import codes
from arrowprof.formats.rocprof.capture import Capture, Keys, Readings
from arrowprof.formats.rocprof.csv import header, numbers
from arrowprof.formats.rocprof.json_batches import decode, decode_batches
from arrowprof.formats.rocprof.recognition import V1_TABLES
from arrowprof.formats.rocprof.tables import DISPATCH_RECORDS
from arrowprof.formats.rocprof.trace_tables import MEMORY_COPIES, REGIONS
from arrowprof.io import sqlite
from arrowprof.lake.write.sink import Sink

Cells = Mapping[str, Sequence[object]]

_COMMON = {
    "BeginNs": "start_timestamp",
    "EndNs": "end_timestamp",
    "pid": "process_id",
    "tid": "thread_id",
}
_OF_HIP = _COMMON | {"Index": "correlation_id", "stream-id": "stream_id"}
_DOMAINS = {"HIP": "HIP_API", "HSA": "HSA_API", "rocTX": "MARKER_CORE_API"}
_SECTIONS = {"0": "rocTX", "1": "COPY", "2": "HIP", "3": "HSA"}
"""The table of each `pid` in the JSON file. Those of GPUs follow."""
_BARRIER = "<barrier packet>"


class Event(Struct, gc=False):
    ph: str = ""
    pid: int | str = ""
    args: dict[str, str | int] = {}


class Trace(Struct):
    events: Raw = field(name="traceEvents")


def read_v1_database(source: Source, sink: Sink) -> None:
    writer = _Writer(Capture(source.file, sink))
    with sqlite.open_database(source.file, "rocprof database") as connection:
        present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        for table in filter(present.__contains__, V1_TABLES):
            for cells in sqlite.column_batches(connection.execute(f"SELECT * FROM {table}")):
                writer.add(table, cells)


def read_v1_json(source: Source, sink: Sink) -> None:
    """An event's own times are in microseconds, but its `args` have the row, in nanoseconds."""
    writer = _Writer(Capture(source.file, sink))
    trace = decode(source.data.data, Trace, "JSON")
    for events in decode_batches(trace.events, "traceEvents", list[Event]):
        alike = defaultdict(list)
        for event in events:
            if event.ph == "X" and "BeginNs" in event.args:
                of_gpu = "KERN" if "KernelName" in event.args else "OPS"
                table = _SECTIONS.get(str(event.pid), of_gpu)
                alike[table, tuple(event.args)].append(event.args.values())
        for (table, names), rows in alike.items():
            writer.add(table, dict(zip(names, zip(*rows, strict=True), strict=True)))


class _Writer:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._dispatches = 0
        self._has_kern = False

    def add(self, table: str, cells: Cells) -> None:
        if (name := "KernelName" if table == "KERN" else "Name") not in cells:
            raise BadInput(table, None, f"it has no column {name}")
        try:
            if table in _DOMAINS:
                fields = (_OF_HIP if table == "HIP" else _COMMON) | {"Name": "function"}
                columns = _columns(REGIONS, cells, fields)
                self._capture.add_records(REGIONS, columns | {"domain": _DOMAINS[table]})
            elif table == "COPY":
                fields = _OF_HIP if "dev-id" in cells else _COMMON
                fields = fields | {"Name": "direction", "dev-id": "destination_agent_id"}
                self._capture.add_records(MEMORY_COPIES, _columns(MEMORY_COPIES, cells, fields))
            elif table == "KERN":
                self._add_kernels(cells)
            else:
                self._add_operations(cells)
        except numbers.BadCell as bad:
            raise BadInput(table, None, f"it has a value {bad.cause}") from bad

    def _add_kernels(self, cells: Cells) -> None:
        self._has_kern = True
        # Columns such as __lane place the row in the picture.
        names = tuple(name for name in cells if not name.startswith("__"))
        layout = header.classify(names)
        fields = {names[column]: name for name, column in layout.fields.items()}
        keys = self._add_dispatches(_columns(DISPATCH_RECORDS, cells, fields))
        for column, counter, _ in layout.counters:
            values = numbers.reals(_text(cells[names[column]]), ",")
            kept = np.flatnonzero(values.is_valid())
            counters = pa.repeat(counter, len(kept))
            self._capture.add_totals(Readings(keys.at(kept), counters, values.take(kept)))

    def _add_operations(self, cells: Cells) -> None:
        if self._has_kern:
            message = "not kept: the table OPS, whose kernels are those of KERN"
            self._capture.sink.diagnose(codes.OTHER_RECORDS, message)
            return
        fields = _OF_HIP | {"Name": "kernel_name", "dev-id": "agent_id", "queue-id": "queue_id"}
        columns = _columns(DISPATCH_RECORDS, cells, fields)
        is_kernel = pc.not_equal(columns["kernel_name"], _BARRIER)
        self._add_dispatches({name: values.filter(is_kernel) for name, values in columns.items()})

    def _add_dispatches(self, columns: dict[str, pa.Array]) -> Keys:
        """Rows without an index of their own count from 0, as in NAME.csv."""
        first = self._dispatches
        self._dispatches += len(columns["kernel_name"])
        ids = pa.array(np.arange(first, self._dispatches, dtype=np.uint64))
        return self._capture.add_dispatches({"dispatch_id": ids} | columns)


def _columns(table: Table, cells: Cells, fields: Mapping[str, str]) -> dict[str, pa.Array]:
    """`fields` has our name for each column. A name has its quotes in it, and -1 is no thread."""
    columns = {}
    for name, field_name in fields.items():
        if name in cells and (type := table.types.get(field_name)):
            text = _text(cells[name])
            if type is TEXT:
                columns[field_name] = pc.ascii_trim(text, '" ')
            else:
                known = pc.if_else(pc.equal(text, "-1"), None, text)
                columns[field_name] = numbers.integers(known, type.arrow)
    return columns


def _text(values: Sequence[object]) -> pa.Array:
    """A column may hold numbers in one row and their text in another."""
    return pa.array([None if value is None else str(value) for value in values], pa.string())
