"""Typed records to rows, as their `Content` declares them."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.core.schema import TEXT, Column, Table
from arrowprof.formats.iree.framing import Window
from arrowprof.formats.iree.layout import (
    RECORD_INDEX,
    ROW_INDEX,
    Content,
    Extension,
    Hexadecimal,
    Items,
    placed,
)
from arrowprof.formats.iree.payloads import Records
from arrowprof.io.gather import Bytes, gather, gather_lists, gather_text, require, spread, structure
from arrowprof.lake.write.columns import FIELDS


def decode_records(
    data: Bytes, records: Records, window: Window, first_row: int
) -> dict[Table, dict[str, Any]]:
    """The rows of the content's table, and of any that its tails have."""
    content = records.content
    fixed = gather(data, records.starts, _fixed_part(content))
    rows: dict[str, Any] = {
        FIELDS: fixed,
        RECORD_INDEX.name: window.indices[records.chunks],
        ROW_INDEX.name: np.arange(first_row, first_row + len(fixed), dtype=np.uint64),
    }
    for column in content.from_chunk:
        rows[column.name] = window.headers[column.name][records.chunks]
    for at, field in content.flagged.items():
        if isinstance(field, Hexadecimal):
            rows[field.column.name] = _hexadecimal(fixed, field)
        else:
            rows[field.column.name] = _extension(data, records, fixed, at, field)
    tables = {content.table: rows}
    if content.tails:
        _add_tails(data, records, fixed, tables)
    return tables


def _hexadecimal(fixed: NDArray[Any], field: Hexadecimal) -> pa.Array:
    digits = fixed[f"{field.column.name}_words"].byteswap().tobytes().hex().encode()
    return pa.array(np.frombuffer(digits, "S32"), TEXT.arrow, mask=fixed["flags"] & 1 == 0)


def _extension(
    data: Bytes, records: Records, fixed: NDArray[Any], at: int, field: Extension
) -> pa.Array:
    number = np.dtype(field.column.type.alias).newbyteorder("<")
    present = (fixed["flags"] & field.flag > 0) & (records.lengths >= at + number.itemsize)
    return pa.array(gather(data, (records.starts + at) * present, number), mask=~present)


def _add_tails(
    data: Bytes, records: Records, fixed: NDArray[Any], tables: dict[Table, dict[str, Any]]
) -> None:
    content = records.content
    rows = tables[content.table]
    # A count above the file's size is wrong however large it is; capped, no sum can overflow.
    counts = [
        np.minimum(fixed[f"tail_{index}"], np.uint64(len(data))).astype(np.int64)
        for index in range(len(content.tails))
    ]
    sizes = [count * tail.item_bytes for count, tail in zip(counts, content.tails, strict=True)]
    room = records.lengths - content.fixed_bytes
    require(
        room == sum(sizes),
        content.name,
        records.starts,
        lambda i: f"the lengths in the record do not add up to the {room[i]} bytes of its tail",
    )
    starts = records.starts + content.fixed_bytes
    for tail, count, size in zip(content.tails, counts, sizes, strict=True):
        match tail.into:
            case Column(name, kind) if kind is TEXT:
                rows[name] = gather_text(data, starts, count)
            case Column(name):
                rows[name] = gather_lists(data, starts, count, "<u8")
            case Items(table, fields):
                layout = structure(placed(fields), tail.item_bytes)
                items = gather(data, spread(starts, count, tail.item_bytes), layout)
                parents = rows[ROW_INDEX.name].repeat(count)
                tables[table] = {FIELDS: items, table.fields[0].name: parents}
        starts = starts + size


@cache
def _fixed_part(content: Content) -> np.dtype[np.void]:
    """The counts of its tails are named tail_0, tail_1 and so on."""
    tails = enumerate(content.tails)
    counts = [(tail.count_at, f"tail_{index}", tail.count_type.alias) for index, tail in tails]
    return structure([*placed(content.fields), *counts], content.fixed_bytes)
