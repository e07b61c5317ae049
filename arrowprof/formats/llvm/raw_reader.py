"""Reading a raw profile (`.profraw`): one or more segments, each of its own version and width."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.core.diagnostics import Code
from arrowprof.core.errors import BadInput
from arrowprof.core.text import counted
from arrowprof.formats.base import Source
from arrowprof.formats.llvm import codes, tables, values
from arrowprof.formats.llvm.gpu.drains import describe_device, write_logged_bounds
from arrowprof.formats.llvm.raw_layout import RawLayout, layout_of
from arrowprof.formats.llvm.raw_sections import Segment, read_segment
from arrowprof.formats.llvm.raw_targets import name_targets
from arrowprof.formats.llvm.signatures import RAW_MAGICS, Variant
from arrowprof.io.gather import Bytes, Offsets, gather, require
from arrowprof.lake.write.columns import FIELDS, Rows
from arrowprof.lake.write.sink import Sink

LARGEST_COUNT = 2**56
"""LLVM takes a raw counter above this for corruption."""
NEVER_CALLED = (0, 2**64 - 1)
"""The timestamps that 8-byte and 1-byte counters start with."""
PAGE_BYTES = 4096


class Framed(NamedTuple):
    """A segment, with where each of its blocks of value data starts."""

    segment: Segment
    layout: RawLayout
    value_blocks: Offsets


def read_raw(source: Source, sink: Sink) -> None:
    if not len(source.data):
        raise BadInput("header", 0, "the file is empty: its process died before writing a profile")
    modules: set[tuple[int, int]] = set()
    for index, (segment, layout, blocks) in enumerate(_segments(source.data)):
        device = describe_device(source, segment)
        header = {"segment": index, **_header_row(segment, layout), **device}
        bitmap = layout.bitmap_ranges.read(segment.bitmap.data)
        layout.write_segment(sink, header, _nonzero_counters(segment, layout), bitmap)
        _write_uniform_counts(sink, index, segment, layout)
        _write_timestamps(sink, index, segment, layout)
        if len(blocks):
            entries = _value_entries(source.data, segment, layout, blocks)
            sink.write(tables.VALUE_ENTRIES, {"segment": index, **entries})
        if device["is_device"] and index == 0:
            write_logged_bounds(source, segment, sink)

        module = (layout.layout_id, segment.header["names_delta"])
        for code, message in _suspicions(segment, layout, len(blocks) > 0, module in modules):
            sink.diagnose(code, message, segment.start)
        modules.add(module)


def _segments(data: Bytes) -> Iterator[Framed]:
    start = 0
    while start < len(data):
        segment, end = read_segment(data, start)
        layout = layout_of(segment)
        blocks, count = np.empty(0, np.int64), len(layout.records_with_sites)
        if count and not _ends_here(data, end):
            blocks, end = values.skip_blocks(data, end, count, segment.order)
        yield Framed(segment, layout, blocks)
        start = _after_zeros(data, end)


def _after_zeros(data: Bytes, position: int) -> int:
    while position < len(data) and not data[position]:
        page = data[position : position + PAGE_BYTES].tobytes()
        position += len(page) - len(page.lstrip(b"\0"))
    return position


def _ends_here(data: Bytes, position: int) -> bool:
    """Continuous mode has no flag, and writes no value data even for records that have sites."""
    following = _after_zeros(data, position)
    if following == len(data):
        return (following - position) % 8 == 0  # Or a big-endian size was cut short.
    return data[following : following + 8].tobytes() in RAW_MAGICS


def _header_row(segment: Segment, layout: RawLayout) -> dict[str, Any]:
    return {
        "byte_offset": segment.start,
        "encoding": "raw",
        "version": segment.version,
        "flags": int(segment.flags),
        "binary_ids": [segment.binary_ids],
        "pointer_bits": 8 * segment.pointer_bytes,
        "is_big_endian": segment.order == ">",
        "name_chunks": layout.name_chunks,
        **{field.name: segment.header.get(field.name) for field in tables.RAW_HEADER_FIELDS},
    }


def _nonzero_counters(segment: Segment, layout: RawLayout) -> Rows:
    counts = layout.counter_ranges.read(segment.counters.data)
    if Variant.BYTE_COVERAGE in segment.flags:
        counts = (counts == 0).view(np.uint8)  # The program clears the byte.
    rows = layout.counters.nonzero(counts)
    if rows["count"].max(initial=0) > LARGEST_COUNT:
        item = int(counts.argmax())
        cause = f"a count of {counts[item]:,} is above 2^56, so the process corrupted its counters"
        raise BadInput(
            "counters", segment.counters.start + layout.counter_ranges.offset(item), cause
        )
    return rows


def _write_uniform_counts(sink: Sink, index: int, segment: Segment, layout: RawLayout) -> None:
    if layout.uniform_ranges:
        counts = layout.uniform_ranges.read(segment.uniform_counters.data).astype(np.uint64)
        rows = {FIELDS: layout.counters.places, "uniform_count": counts}
        sink.write(tables.UNIFORMITY, {"segment": index, **rows})


def _write_timestamps(sink: Sink, index: int, segment: Segment, layout: RawLayout) -> None:
    if layout.timestamp_offsets is not None:
        stamps = gather(segment.counters.data, layout.timestamp_offsets, f"{segment.order}u8")
        called = ~np.isin(stamps, np.array(NEVER_CALLED, np.uint64))
        rows = {"timestamp": stamps[called], "name_ref": layout.functions["name_ref"][called]}
        sink.write(tables.TRACE_ENTRIES, {"segment": index, "trace": 0, **rows})


def _value_entries(
    data: Bytes, segment: Segment, layout: RawLayout, starts: Offsets
) -> dict[str, NDArray[Any]]:
    """The entries, with names for addresses, which mean nothing outside their run."""
    records = layout.records_with_sites
    site_counts, entries = values.read_blocks(data, segment.order, starts, records)
    require(
        (site_counts == layout.site_counts).all(axis=1),
        values.SECTION,
        starts,
        lambda block: f"a block's sites are not those that record {records[block]} declares",
    )
    resolved = name_targets(entries, segment)
    addresses = np.where(resolved == 0, entries.value, np.uint64(0))
    return {**entries.columns(), "value": resolved, "address": addresses}


def _suspicions(
    segment: Segment, layout: RawLayout, has_values: bool, wrote_before: bool
) -> Iterator[tuple[Code, str]]:
    if len(layout.records_with_sites) and not has_values:
        yield (
            codes.NO_VALUE_DATA,
            "its functions have value sites but the file has no value data, as continuous mode "
            "(%c) leaves it. The counters are whole; call targets and sizes are missing",
        )
    if aliases := len(layout.aliased_records):
        yield (
            codes.ALIASED_RECORDS,
            f"it has {counted(aliases, 'function record')} with the counters of another, as weak "
            "functions leave. Those count once; --dedup none counts them again, as LLVM does",
        )
    if wrote_before and len(segment.records):
        yield (
            codes.REPEATED_SEGMENT,
            "a module wrote to this file more than once. All writes are added up, as LLVM does, "
            "which counts too much if the process forked or did not reset its counters",
        )
