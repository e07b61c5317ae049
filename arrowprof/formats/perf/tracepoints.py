"""Tracepoints and probes: their names, and the fields in their samples' raw data.

A recording embeds each one's `format` file from tracefs, in its tracing data:

    magic, version | byte order, size of long, page size | header_page | header_event
    | ftrace's formats | systems, each a name and formats | kallsyms and more, which are not read
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import Bytes, Offsets, decode, gather, gather_bytes
from arrowprof.lake.write.columns import Rows

MOST_FIELDS = 1024
"""Far more than a probe can have, which is 128."""

_MAGIC = b"\x17\x08Dtracing"
_LARGEST_RAW_BYTES = 2**16
_HEAD = re.compile(r"name: (\S+)\nID: (\d{1,19})\n")
_FIELD = re.compile(
    r"^\tfield:(?P<declaration>[^;\n]+);\toffset:(?P<offset>\d{1,5});\tsize:(?P<size>\d{1,5});"
    r"(?:\tsigned:(?P<signed>[01]);)?",
    re.MULTILINE,
)
_DECLARATOR = re.compile(r"(?P<name>\w+)(?P<bounds>\[.*\])?")
_INTEGER_BYTES = (1, 2, 4, 8)
_DATA_LOC, _REL_LOC = "__data_loc", "__rel_loc"
"""Such a field is a u16 offset and a u16 length. The second kind counts from the field's end."""


class TracepointField(NamedTuple):
    """A row of perf_tracepoint_fields."""

    field: str
    type: str
    kind: Literal["string", "number", "array"]
    byte_offset: int
    size_bytes: int
    is_signed: bool
    length: int
    position: int

    @property
    def is_located(self) -> bool:
        return self.type.startswith((_DATA_LOC, _REL_LOC)) and self.size_bytes == 4


class Tracepoint(NamedTuple):
    name: str
    fields: tuple[TracepointField, ...]

    def field_rows(self, event_index: int) -> Rows:
        columns = dict(
            zip(TracepointField._fields, map(list, zip(*self.fields, strict=True)), strict=True)
        )
        return {"event_index": event_index, **columns}

    def value_rows(
        self, record_indexes: Offsets, data: Bytes, starts: Offsets, sizes: Offsets
    ) -> Rows:
        """Decode the raw data at `starts`. What is too short for its format is left out."""
        fits = sizes >= max(field.byte_offset + field.size_bytes for field in self.fields)
        starts, sizes = starts[fits], sizes[fits]
        words, texts = [np.empty((len(starts), 0), np.uint64)], []
        # Fields of varying length share what follows the others, and take no more in all.
        unclaimed = sizes.copy()
        for field in self.fields:
            if field.kind != "string":
                words.append(_words(field, data, starts))
                continue
            offsets = np.full(len(starts), field.byte_offset)
            lengths = np.full(len(starts), field.size_bytes)
            if field.is_located:
                origin = field.byte_offset + 4 if field.type.startswith(_REL_LOC) else 0
                location = gather(data, starts + offsets, "<u4").astype(np.int64)
                offsets = np.minimum(origin + (location & 0xFFFF), sizes)
                lengths = np.minimum(location >> 16, np.minimum(sizes - offsets, unclaimed))
                unclaimed -= lengths
            elif not field.size_bytes:
                lengths = np.minimum(sizes - offsets, unclaimed)
                unclaimed -= lengths
            texts.append(_texts(field, gather_bytes(data, starts + offsets, lengths)))
        return {
            "record_index": record_indexes[fits],
            "words": np.hstack(words),
            "texts": _side_by_side(texts, len(starts)),
        }


def read_tracing_data(data: Cursor) -> Iterator[tuple[int, Tracepoint]]:
    """Each tracepoint, with the ID that its events have as their config."""
    if data.take(len(_MAGIC)) != _MAGIC:
        data.fail("it does not start as tracing data does")
    data.terminated_text()
    data.skip(1 + 1 + 4)
    for _ in ("header_page", "header_event"):
        data.terminated_text()
        data.skip(data.integer(8))
    yield from _read_formats(data, "ftrace")
    for _ in range(data.integer(4)):
        yield from _read_formats(data, data.terminated_text())


def _read_formats(data: Cursor, system: str) -> Iterator[tuple[int, Tracepoint]]:
    for _ in range(data.integer(4)):
        text = decode(data.take(data.integer(8)))
        if head := _HEAD.match(text):
            if len(fields := tuple(_fields(text))) > MOST_FIELDS:
                data.fail(f"{system}:{head[1]} has over {MOST_FIELDS:,} fields")
            yield int(head[2]), Tracepoint(f"{system}:{head[1]}", fields)


def _fields(text: str) -> Iterator[TracepointField]:
    """The fields of a format, but for any that has an earlier one's bytes or name.

    Only text may have no size, as ftrace:print's `char buf[]`: it runs to the end of the data.
    """
    end, texts, words, names = 0, 0, 0, set()
    for line in _FIELD.finditer(text):
        offset, size = int(line["offset"]), int(line["size"])
        type, declarator = _split_declaration(line["declaration"].strip())
        has_bytes = size or _is_char(type)
        if not (declarator and has_bytes and end <= offset <= _LARGEST_RAW_BYTES - size):
            continue
        name, bounds = declarator["name"], declarator["bounds"] or ""
        if name in names:
            continue
        names.add(name)
        end, is_signed = offset + size, line["signed"] == "1"
        if type.startswith((_DATA_LOC, _REL_LOC)) or not size or (bounds and _is_char(type)):
            yield TracepointField(name, type + bounds, "string", offset, size, False, 1, texts)
            texts += 1
        elif not bounds and size in _INTEGER_BYTES:
            yield TracepointField(name, type, "number", offset, size, is_signed, 1, words)
            words += 1
        else:
            # An array whose bound is no number, and a struct, are given as bytes.
            bound = int(bounds[1:-1]) if re.fullmatch(r"\[\d{1,5}\]", bounds) else 0
            length = bound if any(bound * width == size for width in _INTEGER_BYTES) else size
            yield TracepointField(
                name, type + bounds, "array", offset, size, is_signed, length, words
            )
            words += length


def _split_declaration(declaration: str) -> tuple[str, re.Match[str] | None]:
    """`char comm[16 + 1]` and `__data_loc char[] name`, as the type and what follows it."""
    head = declaration.partition("[")[0] if declaration.endswith("]") else declaration
    start = max(head.rfind(" "), head.rfind("*")) + 1
    return declaration[:start].strip(), _DECLARATOR.fullmatch(declaration, start)


def _is_char(type: str) -> bool:
    return bool(re.search(r"\bchar\b", type)) and "unsigned" not in type and "*" not in type


def _words(field: TracepointField, data: Bytes, starts: Offsets) -> np.typing.NDArray[np.uint64]:
    item = f"<{'i' if field.is_signed else 'u'}{field.size_bytes // field.length}"
    packed = gather(data, starts + field.byte_offset, f"V{field.size_bytes}")
    return packed.view(item).astype(np.uint64).reshape(-1, field.length)


def _texts(field: TracepointField, values: pa.Array) -> pa.Array:
    """Each distinct value is decoded once."""
    encoded = values.dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    if _is_char(field.type):
        texts = [decode(value.partition(b"\0")[0]) for value in distinct]
    else:
        texts = [value.hex() for value in distinct]
    return pa.array(texts, pa.string()).take(encoded.indices)


def _side_by_side(columns: list[pa.Array], rows: int) -> pa.ListArray:
    """A list per row, with its value of each column."""
    order = np.arange(len(columns) * rows).reshape(len(columns), rows).T.ravel()
    values = pc.take(pa.chunked_array(columns, pa.string()), order).combine_chunks()
    return pa.ListArray.from_arrays(np.arange(rows + 1) * len(columns), values)
