"""From what readers hand over to Arrow columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from arrowprof.schema import Column, Table

Rows: TypeAlias = Mapping[str, Any]
"""Columns by name; one that is left out is NULL. Each is one of:

- a NumPy array, strided or not, whose declared `absent` values become NULL; two dimensions make
  a list per row. It is converted later, so it must not be changed afterwards;
- an Arrow array or a Python list;
- a number or a string, which is repeated. If all are, they make one row.
"""


class Piece(NamedTuple):
    """Rows that wait to be written. Small ones are joined before any work is done per column."""

    length: int
    size_bytes: int
    columns: dict[str, Any]


def make_piece(table: Table, rows: Rows) -> Piece:
    if not table.names.issuperset(rows):
        raise ValueError(f"{table.name} has no column {sorted(set(rows) - table.names)}")
    arrays = (np.ndarray, pa.Array, pa.ChunkedArray, list)
    lengths = {len(values) for values in rows.values() if isinstance(values, arrays)} or {1}
    if len(lengths) > 1:
        raise ValueError(f"the columns of {table.name} differ in length: {sorted(lengths)}")
    (length,) = lengths
    columns: dict[str, Any] = {}
    for column in table.columns:
        values = rows.get(column.name)
        if isinstance(values, arrays):
            is_list = isinstance(values, list)
            columns[column.name] = pa.array(values, column.type.arrow) if is_list else values
        elif isinstance(values, str | bytes):
            columns[column.name] = pa.repeat(pa.scalar(values, column.type.arrow), length)
        elif values is not None:
            columns[column.name] = np.full(length, values, column.type.alias)
    return Piece(length, sum(values.nbytes for values in columns.values()), columns)


def join_pieces(table: Table, pieces: Sequence[Piece]) -> pa.Table:
    return pa.table([_join(column, pieces) for column in table.columns], schema=table.arrow)


def _join(column: Column, pieces: Sequence[Piece]) -> pa.ChunkedArray:
    parts: list[Any] = [piece.columns.get(column.name) for piece in pieces]
    # NumPy would join uint64 and int64 as float64, so only like arrays are joined by it.
    kinds = {(p.dtype, p.shape[1:]) if isinstance(p, np.ndarray) else None for p in parts}
    if len(kinds) == 1 and None not in kinds and len(parts) > 1:
        return pa.chunked_array([_from_numpy(column, np.concatenate(parts))])
    chunks = []
    for piece, part in zip(pieces, parts, strict=True):
        if part is None:
            chunks.append(pa.nulls(piece.length, column.type.arrow))
        elif isinstance(part, np.ndarray):
            chunks.append(_from_numpy(column, part))
        else:
            part = part if part.type == column.type.arrow else part.cast(column.type.arrow)
            chunks += part.chunks if isinstance(part, pa.ChunkedArray) else [part]
    return pa.chunked_array(chunks, column.type.arrow)


def _from_numpy(column: Column, values: np.ndarray[Any, Any]) -> pa.Array:
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.ndim == 2:
        edges = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
        return pa.ListArray.from_arrays(edges, values.ravel()).cast(column.type.arrow)
    absent = None if column.absent is None else values == column.absent
    mask = absent if absent is not None and absent.any() else None
    return pa.array(values, column.type.arrow, mask=mask)
