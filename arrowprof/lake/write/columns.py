"""From what readers hand over to Arrow columns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from arrowprof.core.schema import Column, Table, Type

Rows: TypeAlias = Mapping[str, Any]
"""Columns by name; one that is left out is NULL. Each is one of:

- a NumPy array, strided or not, whose declared `absent` values become NULL; two dimensions make
  a list per row. It is converted later, so it must not be changed afterwards;
- an Arrow array or a Python list;
- a number or a string, which is repeated. If all are, they make one row.
"""
FIELDS = "*"
"""The key in `Rows` for a structured array, each of whose fields is the column of its name, if the
table has one. For small files that is far cheaper than a column for each field."""

_ARRAYS = (pa.Array, pa.ChunkedArray)
_SMALL_ARRAY_BYTES = 2**15
_SMALL_CHUNK_ROWS = 1000


class Piece(NamedTuple):
    """Rows that wait to be written. Small ones are joined before any work is done per column."""

    length: int
    size_bytes: int
    columns: dict[str, Any]


def make_piece(table: Table, rows: Rows) -> Piece:
    """Runs for every table of every small file, so it leaves to `join_pieces` all that can wait.

    What cannot wait is finding a Python value that its column cannot hold: only now is that
    still one source's failure.
    """
    columns, lengths, size, repeated_size = dict(rows), set(), 0, 0
    for name, values in rows.items():
        if name == FIELDS:
            size += values.nbytes
            lengths.add(len(values))
            continue
        kind = table.types[name]
        if type(values) is not np.ndarray:
            if values is None:
                continue
            if type(values) is list:
                values = columns[name] = pa.array(values, kind.arrow)
            elif not isinstance(values, _ARRAYS):
                repeated_size += _checked_size(kind, values)
                continue
            size += _arrow_size(values)
        else:
            size += values.nbytes
        lengths.add(len(values))
    if len(lengths) > 1:
        raise ValueError(f"the columns of {table.name} differ in length: {sorted(lengths)}")
    length = lengths.pop() if lengths else 1
    return Piece(length, size + repeated_size * length, columns)


def _checked_size(kind: Type, value: Any) -> int:
    if isinstance(value, (str, bytes)):
        return 4 + len(value.encode() if isinstance(value, str) else value)
    return int(np.sctypeDict[kind.alias](value).itemsize)


def _arrow_size(values: pa.Array | pa.ChunkedArray) -> int:
    """Leaving out what a slice does not use takes longer than all else about a small array."""
    whole = values.get_total_buffer_size()
    return int(whole if whole < _SMALL_ARRAY_BYTES else values.nbytes)


def join_pieces(table: Table, pieces: Sequence[Piece]) -> pa.Table:
    runs = [list(run) for _, run in groupby(pieces, _record_type)]
    joined = [(run, _joined_fields(run)) for run in runs]
    columns = []
    for column in table.columns:
        parts: list[Any] = []
        lengths = []
        for run, fields in joined:
            if column.name in fields:
                parts.append(fields[column.name])
                lengths.append(len(fields[column.name]))
            else:
                parts += [piece.columns.get(column.name) for piece in run]
                lengths += [piece.length for piece in run]
        columns.append(_join(column, parts, lengths))
    return pa.table(columns, schema=table.arrow)


def _record_type(piece: Piece) -> tuple[np.dtype[np.void], ...]:
    # In a tuple, as NumPy takes None for float64, and compares even a type to itself by field.
    return (piece.columns[FIELDS].dtype,) if FIELDS in piece.columns else ()


def _joined_fields(run: list[Piece]) -> dict[str, np.ndarray[Any, Any]]:
    if FIELDS not in run[0].columns:
        return {}
    records, *others = (piece.columns[FIELDS] for piece in run)
    if others:  # As bytes, since NumPy would copy them field by field.
        opaque = np.dtype((np.void, records.itemsize))
        whole = np.concatenate([part.view(opaque) for part in (records, *others)])
        records = np.frombuffer(whole, records.dtype)
    return {name: records[name] for name in records.dtype.names}


def _join(column: Column, parts: list[Any], lengths: Sequence[int]) -> pa.Array | pa.ChunkedArray:
    chunks, start = [], 0
    for alike in _alike(parts):
        if isinstance(alike[0], np.ndarray):
            chunks.append(_from_numpy(column, np.concatenate(alike) if alike[1:] else alike[0]))
        elif isinstance(alike[0], _ARRAYS):
            arrays = [chunk for part in alike for chunk in getattr(part, "chunks", [part])]
            chunks += pa.chunked_array(arrays, alike[0].type).cast(column.type.arrow).chunks
        else:
            chunks.append(_repeated(column, alike, lengths[start : start + len(alike)]))
        start += len(alike)
    joined = pa.chunked_array(chunks, column.type.arrow)
    # The Parquet writer has a high price per chunk.
    return joined.combine_chunks() if len(chunks) * _SMALL_CHUNK_ROWS > len(joined) else joined


def _alike(parts: list[Any]) -> Iterator[list[Any]]:
    """Runs of parts that can be joined before they are converted."""
    for kind, run in groupby(parts, type):
        if kind is np.ndarray:  # NumPy would join uint64 and int64 as float64.
            groups = groupby(run, lambda array: (array.dtype, array.shape[1:]))
            yield from (list(arrays) for _, arrays in groups)
        elif issubclass(kind, _ARRAYS):
            yield from (list(arrays) for _, arrays in groupby(run, attrgetter("type")))
        else:
            yield list(run)


def _repeated(column: Column, values: Sequence[Any], lengths: Sequence[int]) -> pa.Array:
    each = pa.array(values, column.type.arrow)
    if each.null_count == len(each):
        return pa.nulls(sum(lengths), each.type)
    if pa.types.is_integer(each.type) and not each.null_count:
        return pa.array(each.to_numpy().repeat(lengths))
    return each.take(np.arange(len(each)).repeat(lengths))


def _from_numpy(column: Column, values: np.ndarray[Any, Any]) -> pa.Array:
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.ndim == 2:
        edges = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
        return pa.ListArray.from_arrays(edges, values.ravel()).cast(column.type.arrow)
    values = np.ascontiguousarray(values)  # One pass over the records, not one for each step.
    absent = None if column.absent is None else values == column.absent
    mask = absent if absent is not None and absent.any() else None
    return pa.array(values, column.type.arrow, mask=mask)
