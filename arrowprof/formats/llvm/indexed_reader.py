"""Reading an indexed profile (`.profdata`), of versions 1 to 14."""

from typing import NamedTuple

import numpy as np

from arrowprof.core.errors import BadInput
from arrowprof.formats.llvm import codes, values
from arrowprof.formats.llvm import indexed_sections as sections
from arrowprof.formats.llvm.binary_ids import read_binary_ids
from arrowprof.formats.llvm.merged import Trace
from arrowprof.formats.llvm.merged_input import MergedInput
from arrowprof.formats.llvm.names import name_refs, read_names
from arrowprof.formats.llvm.signatures import NEWEST_INDEXED_VERSION, Variant, padded, split_version
from arrowprof.formats.llvm.tables import UNIFORMITY
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Bytes, Offsets, gather, require, run_places, spread
from arrowprof.lake.write.sink import Sink

RECORDS = "function records"
CUTOFF_WORDS = 3


class Record(NamedTuple):
    """Where the parts of a record are. In an array of them, each field is a column."""

    start: int
    counters_at: int
    num_counters: int
    bitmap_at: int
    num_bitmap_bytes: int
    uniformity_at: int
    num_uniformity_bytes: int
    values_at: int


def read_indexed(data: Bytes, sink: Sink) -> None:
    cursor = Cursor(data.data, "header")
    header, version, flags = _read_header(cursor)
    if version >= sections.SUMMARY_FROM:
        cursor.section = "summary"
        for _ in range(2 if Variant.CONTEXT_SENSITIVE in flags else 1):
            fields, cutoffs = cursor.words(2)
            cursor.skip(8 * (fields + CUTOFF_WORDS * cutoffs))
    table = Cursor(data.data, "hash table", header["table"])
    buckets, items = table.words(2)
    table.skip(8 * buckets)
    records = Cursor(data.data[: header["table"]], RECORDS, cursor.position)
    names, found = _walk_buckets(records, items, version)
    columns = np.array(found, np.int64).reshape(-1, len(Record._fields)).T
    at = dict(zip(Record._fields, columns, strict=True))

    site_counts, entries = np.zeros((len(names), len(values.KINDS)), np.int64), values.NO_ENTRIES
    if version >= sections.VALUES_FROM:
        site_counts, entries = values.read_blocks(data, "<", at["values_at"], np.arange(len(names)))
    traces, traces_seen = _read_traces(data, header.get("traces", 0), flags)
    about = {"encoding": "indexed", "version": version, "flags": int(flags)}
    MergedInput(
        header={**about, "binary_ids": [_read_binary_ids(data, header)]},
        names=names,
        func_hashes=gather(data, at["start"], "<u8"),
        num_counters=at["num_counters"],
        counts=gather(data, spread(at["counters_at"], at["num_counters"], 8), "<u8"),
        num_bitmap_bytes=at["num_bitmap_bytes"],
        bitmap=data[spread(at["bitmap_at"], at["num_bitmap_bytes"], 8)],  # Each byte has a word.
        site_counts=site_counts,
        entries=entries,
        traces=traces,
        traces_seen=traces_seen,
        vtable_names=_read_vtable_names(data, header),
    ).write(sink)
    _write_uniformity(data, at, sink)
    if Variant.MEMPROF in flags:
        message = "its memory profile is not read, and will not be in an export"
        sink.diagnose(codes.MEMPROF_SKIPPED, message, header.get("memprof"))


def _read_header(cursor: Cursor) -> tuple[dict[str, int], int, Variant]:
    _, version_word = Cursor(cursor.data, "header").words(2)
    version, flags = split_version(version_word, 8)
    if not 1 <= version <= NEWEST_INDEXED_VERSION:
        cause = f"indexed version {version} is not read, only 1 to {NEWEST_INDEXED_VERSION}"
        raise BadInput("header", 8, cause)
    fields = sections.header_fields(version)
    header = dict(zip(fields, cursor.words(len(fields)), strict=True))
    if header["hash_type"]:
        raise BadInput("header", 24, f"its names have hash type {header['hash_type']}, not MD5")
    return header, version, flags


def _walk_buckets(cursor: Cursor, items: int, version: int) -> tuple[list[bytes], list[Record]]:
    """Every record and its name. The buckets are back to back, so their offsets are not needed."""
    names: list[bytes] = []
    records: list[Record] = []
    stored_refs: list[int] = []
    while items > 0:
        in_bucket = cursor.integer(2)
        if not 0 < in_bucket <= items:
            raise BadInput(RECORDS, cursor.position - 2, f"a bucket claims {in_bucket} names")
        items -= in_bucket
        for _ in range(in_bucket):
            name_ref, name_size, data_size = cursor.words(3)
            name = cursor.take(name_size)
            start = cursor.skip(data_size)
            item = Cursor(cursor.data[: cursor.position], RECORDS, start)
            while item.remaining:
                records.append(_walk_record(item, version))
                names.append(name)
                stored_refs.append(name_ref)
    if cursor.remaining >= 8:
        raise BadInput(RECORDS, cursor.position, "there are more names than the hash table says")
    agree = name_refs(names) == np.array(stored_refs, np.uint64)
    starts = np.array([record.start for record in records], np.int64)
    require(agree, RECORDS, starts, lambda _: "a name does not match its hash")
    return names, records


def _walk_record(item: Cursor, version: int) -> Record:
    def part(since: int, item_bytes: int) -> tuple[int, int]:
        count = item.integer(8) if version >= since else 0
        return item.skip(padded(count * item_bytes)), count

    start = item.skip(8)
    count = item.integer(8) if version >= sections.COUNTER_COUNTS_FROM else item.remaining // 8
    if count == 0:
        raise BadInput(RECORDS, start, "a record has no counters")
    counters_at = item.skip(8 * count)
    bitmap, uniformity = part(sections.BITMAPS_FROM, 8), part(sections.UNIFORMITY_FROM, 1)
    values_at = item.position
    if version >= sections.VALUES_FROM:
        values.skip_block(item)
    return Record(start, counters_at, count, *bitmap, *uniformity, values_at)


def _write_uniformity(data: Bytes, at: dict[str, Offsets], sink: Sink) -> None:
    record, counter = run_places(np.minimum(at["num_counters"], 8 * at["num_uniformity_bytes"]))
    bits = data[at["uniformity_at"][record] + counter // 8] >> counter % 8 & 1
    rows = {"record": record, "counter": counter, "is_uniform": bits == 1}
    sink.write(UNIFORMITY, {"segment": 0, **rows})


def _read_binary_ids(data: Bytes, header: dict[str, int]) -> list[str]:
    if not header.get("binary_ids"):
        return []
    cursor = Cursor(data.data, "binary ids", header["binary_ids"])
    return read_binary_ids(cursor, cursor.integer(8))


def _read_vtable_names(data: Bytes, header: dict[str, int]) -> list[bytes]:
    if not header.get("vtable_names"):
        return []
    cursor = Cursor(data.data, "vtable names", header["vtable_names"])
    start = cursor.skip(cursor.integer(8))
    return read_names(data[start : cursor.position], start, cursor.section).names


def _read_traces(data: Bytes, offset: int, flags: Variant) -> tuple[list[Trace], int]:
    if not (offset and Variant.TEMPORAL in flags):
        return [], 0
    cursor, traces = Cursor(data.data, "temporal traces", offset), []
    count, seen = cursor.words(2)
    for _ in range(count):
        weight, length = cursor.words(2)
        traces.append(Trace(weight, np.frombuffer(cursor.take(8 * length), "<u8")))
    return traces, seen
