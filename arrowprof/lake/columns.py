"""From what readers hand over to Arrow columns."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from arrowprof.schema import Column, Table, Type

Rows: TypeAlias = Mapping[str, Any]
"""Columns by name; one that is left out is NULL. Each is one of:

- a NumPy array, strided or not, whose declared `absent` values become NULL; two dimensions make
  a list per row. It is converted later, so it must not be changed afterwards;
- an Arrow array or a Python list;
- a number or a string, which is repeated. If all are, they make one row.
"""

_ARRAYS = (pa.Array, pa.ChunkedArray)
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
        kind = table.types[name]
        if type(values) is not np.ndarray:
            if values is None:
                continue
            if type(values) is list:
                values = columns[name] = pa.array(values, kind.arrow)
            elif not isinstance(values, _ARRAYS):
                repeated_size += _checked_size(kind, values)
                continue
        lengths.add(len(values))
        size += values.nbytes
    if len(lengths) > 1:
        raise ValueError(f"the columns of {table.name} differ in length: {sorted(lengths)}")
    length = lengths.pop() if lengths else 1
    return Piece(length, size + repeated_size * length, columns)


def _checked_size(kind: Type, value: Any) -> int:
    if isinstance(value, str | bytes):
        return 4 + len(value.encode() if isinstance(value, str) else value)
    return int(np.dtype(kind.alias).type(value).itemsize)


def join_pieces(table: Table, pieces: Sequence[Piece]) -> pa.Table:
    return pa.table([_join(column, pieces) for column in table.columns], schema=table.arrow)


def _join(column: Column, pieces: Sequence[Piece]) -> pa.Array | pa.ChunkedArray:
    chunks = []
    for kind, alike in groupby(pieces, lambda piece: _kind(piece.columns.get(column.name))):
        parts, lengths = zip(
            *((it.columns.get(column.name), it.length) for it in alike), strict=True
        )
        if kind is None:
            chunks.append(_repeated(column, parts, lengths))
        elif isinstance(kind, pa.DataType):
            arrays = [it for part in parts for it in getattr(part, "chunks", [part])]
            chunks += pa.chunked_array(arrays, kind).cast(column.type.arrow).chunks
        else:
            chunks.append(_from_numpy(column, np.concatenate(parts) if parts[1:] else parts[0]))
    joined = pa.chunked_array(chunks, column.type.arrow)
    # The Parquet writer has a high price per chunk.
    return joined.combine_chunks() if len(chunks) * _SMALL_CHUNK_ROWS > len(joined) else joined


def _kind(values: Any) -> object:
    """Equal for what can be joined before it is converted; None for a value to repeat."""
    if isinstance(values, np.ndarray):
        return values.dtype, values.shape[1:]  # NumPy would join uint64 and int64 as float64.
    return values.type if isinstance(values, _ARRAYS) else None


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
    absent = None if column.absent is None else values == column.absent
    mask = absent if absent is not None and absent.any() else None
    return pa.array(values, column.type.arrow, mask=mask)
