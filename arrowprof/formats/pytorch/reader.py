"""From a trace's events to the rows of the table for their category."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import asdict, fields

from arrowprof.core.errors import BadInput
from arrowprof.core.schema import TEXT, Column, Table
from arrowprof.formats.pytorch import codes, framing, tables
from arrowprof.formats.pytorch.layout import NULL, Args, DistributedInfo, Event, Trace
from arrowprof.io.gather import Bytes
from arrowprof.io.typed_columns import typed_columns
from arrowprof.lake.write.sink import Sink

# From libkineto's ActivityType.cpp. The capitalised names are from before PyTorch 1.13.
_SPAN_CATEGORIES = {
    tables.OPERATORS: ("cpu_op", "Operator"),
    tables.ANNOTATIONS: ("user_annotation",),
    tables.PYTHON_FUNCTIONS: ("python_function",),
    tables.API_CALLS: (
        "cuda_runtime", "cuda_driver", "xpu_runtime", "xpu_driver", "mtia_runtime",
        "privateuse1_runtime", "privateuse1_driver", "Runtime",
    ),
    tables.KERNELS: ("kernel", "Kernel"),
    tables.COPIES: ("gpu_memcpy", "gpu_memset", "Memcpy", "Memset"),
}  # fmt: skip
_SPAN_TABLES = {cat: table for table, cats in _SPAN_CATEGORIES.items() for cat in cats}
_MEMORY_NAMES = ("[memory]", "[OutOfMemory]")
_FLOW_PHASES = ("s", "f")
"""Flows repeat what `correlation` and `Sequence number` say."""
_TIMES = {"ts_ns": "ts", "dur_ns": "dur"}
_JSON_FIELDS = {field.name for field in fields(Args) if field.default is NULL}
_SEPARATOR = b"\0"
"""Joins raw JSON values, in which this byte cannot occur."""
_LONGEST_TIME = len("1695835542514261.000")
_NUMBER_AS_TEXT = re.compile(r"(?:stream )?(-?\d{1,18})")
_LAUNCH = re.compile(r"LaunchKernel|GraphLaunch")
MOST_EVENTS = 2**32 - 1


def read_trace(data: Bytes, sink: Sink) -> None:
    header: dict[str, Any] = {}
    count, rows, has_launches = 0, Counter[Table](), False
    for offset, part in framing.parts(data.data, sink):
        if count + len(part.events) > MOST_EVENTS:
            raise BadInput("traceEvents", offset, f"there are over {MOST_EVENTS:,} events")
        for table, indexes in _by_table(part.events).items():
            events = [part.events[index] for index in indexes]
            columns = _columns(table, events, offset, sink)
            sink.write(table, {"row_index": np.array(indexes, np.uint32) + count, **columns})
            rows[table] += len(events)
            if table is tables.API_CALLS and not has_launches:
                has_launches = any(_LAUNCH.search(event.name) for event in events)
        count += len(part.events)
        header |= {key: value for key, value in asdict(part).items() if value is not None}
    work = rows[tables.KERNELS] + rows[tables.COPIES]
    counts = {"events": count, "operators": rows[tables.OPERATORS], "device_events": work}
    _write_header(Trace(**header), counts, sink)
    if has_launches and not work:
        sink.diagnose(codes.NO_DEVICE_WORK, "kernels were launched, but the trace has none")


def _by_table(events: Sequence[Event]) -> dict[Table, list[int]]:
    indexes = defaultdict(list)
    for index, event in enumerate(events):
        if event.ph == "X":
            indexes[_SPAN_TABLES.get(event.cat, tables.OTHER_EVENTS)].append(index)
        elif event.ph not in _FLOW_PHASES:
            is_memory = event.name in _MEMORY_NAMES
            indexes[tables.MEMORY_EVENTS if is_memory else tables.OTHER_EVENTS].append(index)
    return indexes


def _columns(table: Table, events: list[Event], offset: int, sink: Sink) -> dict[str, pa.Array]:
    args = [event.args for event in events]
    columns = {}
    for column in table.fields[1:]:
        name = column.name
        field = (
            "copied_bytes" if (table, name) == (tables.COPIES, "bytes") else _TIMES.get(name, name)
        )
        values = list(map(attrgetter(field), events if field in Event.__struct_fields__ else args))
        try:
            if name in _TIMES:
                columns[name] = _nanoseconds(values, is_needed=table in _SPAN_CATEGORIES)
            elif name in _JSON_FIELDS:
                columns[name] = _on_one_line(values)
            else:
                columns[name] = _typed(values, column, table, sink)
        except (ValueError, RecursionError) as error:
            cause = f"an event from here on has a bad {field}: {error}"
            raise BadInput("traceEvents", offset, cause) from error
    return columns


def _texts(joined: bytes) -> pa.Array:
    return pc.split_pattern(pa.array([joined], pa.binary()), _SEPARATOR).flatten()


def _nanoseconds(microseconds: list[msgspec.Raw], is_needed: bool) -> pa.Array:
    """Converted as decimals, since a double cannot hold today's time to the nanosecond."""
    joined = _SEPARATOR.join(microseconds)
    texts = _texts(joined)
    is_plain = not joined.translate(None, b"0123456789." + _SEPARATOR)
    if is_plain and pc.max(pc.binary_length(texts)).as_py() <= _LONGEST_TIME:
        with suppress(pa.ArrowInvalid):
            thousandths = texts.view(pa.string()).cast(pa.decimal128(19, 3))
            return thousandths.view(pa.decimal128(19, 0)).cast(pa.int64())
    return pa.array([_rounded(text, is_needed) for text in texts.to_pylist()], pa.int64())


def _rounded(microseconds: bytes, is_needed: bool) -> int | None:
    """A time that is not in Kineto's spelling, as in a trace that a tool has saved again."""
    if microseconds == b"null" and not is_needed:
        return None
    with suppress(ArithmeticError):
        if abs(nanoseconds := Decimal(microseconds.decode().strip('"')).scaleb(3)) < 2**63 - 1:
            return round(nanoseconds)
    raise ValueError(f"{microseconds[:40].decode(errors='replace')} is no time")


def _on_one_line(values: list[msgspec.Raw]) -> pa.Array:
    """Reformat JSON values, so that equal ones are equal texts however the file is indented."""
    encoded = _texts(_SEPARATOR.join(values)).dictionary_encode()
    distinct = [
        None if text == b"null" else msgspec.json.format(text, indent=0).decode(errors="replace")
        for text in encoded.dictionary.to_pylist()
    ]
    return pa.array(distinct, pa.string()).take(encoded.indices)


def _typed(values: list[Any], column: Column, table: Table, sink: Sink) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(values, column.type.arrow)
    if column.type is TEXT:
        return pa.array([None if value is None else str(value) for value in values], pa.string())
    limits = np.iinfo(column.type.alias)
    numbers = [_integer(value, limits.min, limits.max) for value in values]
    if numbers.count(None) > values.count(None):
        if column.name == "pid":
            raise ValueError("it is no number. If ranks were merged, ingest each one's own trace")
        sink.diagnose(
            codes.ODD_VALUES, f"some {column.name} of {table.name} is no {column.type.sql}"
        )
    return pa.array(numbers, column.type.arrow)


def _integer(value: object, least: int, most: int) -> int | None:
    """Old versions put ids in quotes, and tools that save a trace again may add a `.0`."""
    if isinstance(value, str) and (found := _NUMBER_AS_TEXT.fullmatch(value)):
        value = int(found[1])
    if isinstance(value, int | float) and least <= value <= most and value == int(value):
        return int(value)
    return None


def _write_header(trace: Trace, counts: dict[str, int], sink: Sink) -> None:
    info = trace.distributed_info or DistributedInfo()
    known = asdict(trace) | asdict(info) | counts
    columns = {column.name: [known[column.name]] for column in tables.TRACES.fields}
    sink.write(tables.TRACES, typed_columns(tables.TRACES, columns))
    columns = {
        column.name: [getattr(device, column.name) for device in trace.devices or ()]
        for column in tables.DEVICES.fields
    }
    sink.write(tables.DEVICES, typed_columns(tables.DEVICES, columns))
