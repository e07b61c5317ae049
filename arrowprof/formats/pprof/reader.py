"""A profile's messages as rows. What pprof's own CheckValid refuses is refused here."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.binaries.demangle import demangle
from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Source
from arrowprof.formats.pprof import codes, tables
from arrowprof.formats.pprof.batches import Batch, Numbers, Records
from arrowprof.io.gather import run_places
from arrowprof.lake.write.sink import Sink

# A short index can stand for a long string any number of times, so their sum has a limit.
LARGEST_TEXT_EXPANSION = 100
TEXT_ALLOWANCE_BYTES = 256 * 2**20

_HEADER_NUMBERS = ("time_nanos", "duration_nanos", "period")
_HEADER_TEXTS = ("default_sample_type", "drop_frames", "keep_frames", "doc_url")
_MAPPING_NUMBERS = ("memory_start", "memory_limit", "file_offset")
_MAPPING_FLAGS = ("has_functions", "has_filenames", "has_line_numbers", "has_inline_frames")
_WITHOUT_ARGUMENTS = r"^\.?((?:\(anonymous namespace\)|operator\(\)|[^(])*)(?s:.*)"
"""What pprof's simplifyFunc keeps of a name, for drop_frames and keep_frames to match."""


def read_profile(source: Source, sink: Sink) -> None:
    records = Records(source.data.data)
    if records.first_unknown is not None:
        message = "a field that profile.proto lacks was left out"
        sink.diagnose(codes.UNKNOWN_FIELD, message, records.first_unknown)
    strings = _Strings(records, TEXT_ALLOWANCE_BYTES + LARGEST_TEXT_EXPANSION * len(source.data))
    header = _header(records, strings)
    sink.write(tables.PROFILES, header)
    _write_sample_types(records, strings, sink)
    _write_mappings(records, strings, sink)
    function_ids = _write_functions(records, strings, header, sink)
    location_ids = _write_locations(records, function_ids, sink)
    _write_samples(records, strings, location_ids, sink)
    if len(location_ids) and not len(function_ids):
        sink.diagnose(codes.UNSYMBOLIZED, "it names no function, so its costs go by binary")


class _Strings:
    """The string table. The empty string is NULL."""

    def __init__(self, records: Records, most_bytes: int) -> None:
        chunks = [
            pa.array(
                [text.decode(errors="replace") or None for text in batch.messages], pa.string()
            )
            for batch in records.batches("string_table")
        ]
        if not chunks:
            raise BadInput("string_table", None, "there is none (truncated?)")
        if chunks[0][0].is_valid:
            offset = records.offsets("string_table")[0]
            raise BadInput("string_table", offset, "its first string is not the empty one")
        self._table = pa.concat_arrays(chunks)
        self._lengths = pc.binary_length(self._table).fill_null(0).to_numpy()
        self._most_bytes = most_bytes
        self._used_bytes = 0

    def of(self, batch: Batch, field: str) -> pa.Array:
        return self.at(batch.column(field), batch.section, batch.offsets)

    def at(self, indexes: Numbers, section: str, offsets: Numbers) -> pa.Array:
        if len(bad := np.flatnonzero((indexes < 0) | (indexes >= len(self._table)))):
            cause = f"it names string {indexes[bad[0]]}, of {len(self._table):,} (truncated?)"
            raise BadInput(section, offsets[bad[0]], cause)
        size = int(self._lengths[indexes].sum())
        self._used_bytes += size
        if size > TEXT_ALLOWANCE_BYTES or self._used_bytes > self._most_bytes:
            cause = "written out, its strings are over the limit for a profile of this size"
            raise BadInput(section, offsets[0], cause)
        return self._table.take(indexes)


def _header(records: Records, strings: _Strings) -> dict[str, Any]:
    profile = records.merged(*_HEADER_NUMBERS, *_HEADER_TEXTS, "period_type", "comment")

    def texts(field: str, *indexes: int) -> list[str | None]:
        offsets = records.offsets(field)[:1].repeat(len(indexes))
        return list(strings.at(np.array(indexes, np.int64), field, offsets).to_pylist())

    period_type, period_unit = texts(
        "period_type", profile.period_type.type, profile.period_type.unit
    )
    return {
        **{name: getattr(profile, name) or None for name in _HEADER_NUMBERS},
        **{name: texts(name, getattr(profile, name))[0] for name in _HEADER_TEXTS},
        "period_type": period_type,
        "period_unit": period_unit,
        "comments": [texts("comment", *profile.comment)],
    }


def _numbered(records: Records, name: str) -> Iterator[tuple[Numbers, Batch]]:
    first = 0
    for batch in records.batches(name):
        yield np.arange(first, first := first + len(batch.messages), dtype=np.uint32), batch


def _write_sample_types(records: Records, strings: _Strings, sink: Sink) -> None:
    for indexes, batch in _numbered(records, "sample_type"):
        texts = {name: strings.of(batch, name) for name in ("type", "unit")}
        sink.write(tables.SAMPLE_TYPES, {"type_index": indexes, **texts})


def _write_mappings(records: Records, strings: _Strings, sink: Sink) -> None:
    ids = []
    for batch in records.batches("mapping"):
        ids.append(batch.column("id"))
        numbers = {name: batch.column(name) for name in (*_MAPPING_NUMBERS, *_MAPPING_FLAGS)}
        texts = {name: strings.of(batch, name) for name in ("filename", "build_id")}
        sink.write(tables.MAPPINGS, {"mapping_id": ids[-1], **numbers, **texts})
    _distinct_ids(records, "mapping", ids)


def _write_functions(
    records: Records, strings: _Strings, header: dict[str, Any], sink: Sink
) -> Numbers:
    ids = []
    for batch in records.batches("function"):
        ids.append(batch.column("id"))
        texts = {name: strings.of(batch, name) for name in ("name", "system_name", "filename")}
        names = pc.coalesce(texts["name"], texts["system_name"]).to_pylist()
        demangled = pa.array([name and demangle(name) for name in names], pa.string())
        rows = {"function_id": ids[-1], "start_line": batch.column("start_line"), **texts}
        is_dropped = _matches(records, header, "drop_frames", demangled)
        is_dropped &= ~_matches(records, header, "keep_frames", demangled)
        sink.write(tables.FUNCTIONS, {**rows, "demangled": demangled, "is_dropped": is_dropped})
    return _distinct_ids(records, "function", ids)


def _matches(records: Records, header: dict[str, Any], field: str, names: pa.Array) -> Numbers:
    """Arrow's regular expressions are RE2's, as Go's are, so none can take exponential time."""
    if not header[field]:
        return np.zeros(len(names), np.bool_)
    simplified = pc.replace_substring_regex(names.fill_null(""), _WITHOUT_ARGUMENTS, r"\1")
    try:
        matches = pc.match_substring_regex(simplified, f"^({header[field]})$")
    except pa.ArrowInvalid as error:
        raise BadInput(field, records.offsets(field)[-1], str(error)) from None
    return np.array(pc.and_(matches, names.is_valid()))


def _write_locations(records: Records, function_ids: Numbers, sink: Sink) -> Numbers:
    ids = []
    for batch in records.batches("location"):
        ids.append(batch.column("id"))
        numbers = {name: batch.column(name) for name in ("mapping_id", "address", "is_folded")}
        sink.write(tables.LOCATIONS, {"location_id": ids[-1], **numbers})
        counts, lines = batch.children("line")
        numbers = {name: lines.column(name) for name in ("function_id", "line", "column")}
        _require_known(numbers["function_id"], "function", function_ids, lines)
        owners, indexes = run_places(counts)
        places = {"location_id": ids[-1][owners], "line_index": indexes}
        sink.write(tables.LINES, {**places, **numbers})
    return _distinct_ids(records, "location", ids)


def _write_samples(records: Records, strings: _Strings, location_ids: Numbers, sink: Sink) -> None:
    types = len(records.offsets("sample_type"))
    for indexes, batch in _numbered(records, "sample"):
        counts, values = batch.lists("value")
        if len(bad := np.flatnonzero((counts != types) | (types == 0))):
            cause = f"it has {counts[bad[0]]} values, and the profile has {types} sample types"
            raise BadInput("sample", batch.offsets[bad[0]], cause)
        depths, ids = batch.lists("location_id")
        entries = batch._replace(offsets=batch.offsets.repeat(depths))
        _require_known(ids, "location", location_ids, entries)
        stacks = pa.ListArray.from_arrays(np.append(0, depths.cumsum()), ids)
        rows = {"location_ids": stacks, "sample_values": values.reshape(-1, types)}
        sink.write(tables.SAMPLES, {"sample_index": indexes, **rows})

        counts, labels = batch.children("label")
        texts = {name: strings.of(labels, name) for name in ("key", "str", "num_unit")}
        numbers = pa.array(labels.column("num"), mask=np.array(texts["str"].is_valid()))
        sink.write(tables.LABELS, {"sample_index": indexes.repeat(counts), "num": numbers, **texts})


def _distinct_ids(records: Records, section: str, batches: list[Numbers]) -> Numbers:
    """The ids of a section, sorted. None may be 0, or come twice."""
    ids = np.concatenate([np.empty(0, np.uint64), *batches])
    order = np.argsort(ids, kind="stable")
    ids = ids[order]
    if len(bad := np.flatnonzero(np.diff(ids, prepend=np.uint64(0)) == 0)):
        id = ids[bad[0]]
        cause = f"another has its id, {id}" if id else "its id is 0, which is reserved"
        raise BadInput(section, records.offsets(section)[order[bad[0]]], cause)
    return ids


def _require_known(ids: Numbers, what: str, known: Numbers, owners: Batch) -> None:
    """`known` is from `_distinct_ids`, and `owners` has an offset for each of `ids`."""
    if not len(known) or known[-1] == len(known):  # Most writers count from 1.
        is_unknown = (ids == 0) | (ids > len(known))
    else:
        is_unknown = known.take(known.searchsorted(ids), mode="clip") != ids
    if len(bad := np.flatnonzero(is_unknown)):
        cause = f"it names {what} {ids[bad[0]]}, which the profile lacks"
        raise BadInput(owners.section, owners.offsets[bad[0]], cause)
