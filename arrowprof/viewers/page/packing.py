"""Columns of integers in little space, for scripts/unpack.js.

A column is stored as planes: the lowest byte of every value, then the next, for as many bytes as
its largest needs. Like bytes are then neighbours, which is what deflate can use.
"""

import zlib
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa


def pack(rows: pa.RecordBatch, rising: Collection[str] = ()) -> dict[str, Any]:
    """The `rising` columns are stored as the steps from each value to the next."""
    columns, planes = [], []
    for name in rows.schema.names:
        values = rows[name].to_numpy().astype("<i8")
        if name in rising:
            values = np.diff(values, prepend=0)
        zigzag = ((values << 1) ^ (values >> 63)).view("<u8")
        width = (int(zigzag.max(initial=0)).bit_length() + 7) // 8
        columns.append({"name": name, "width": width, "is_rising": name in rising})
        planes.append(zigzag.view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes())
    return {"rows": len(rows), "columns": columns, "planes": zlib.compress(b"".join(planes), 4)}
