"""Protocol Buffers' wire format, written a column at a time.

Each function gives a binary array with one encoding per row, so that millions of messages take no
Python loop. A plain value stands for a column that repeats it, and a NULL field is left out.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.io import leb128

_VARINT, _FIXED_64, _LENGTH_DELIMITED = 0, 1, 2
_BYTES = pa.large_binary()
_NOTHING = pa.scalar(b"", _BYTES)

Column = Any
"""An Arrow array, or a plain value."""


def integer(number: int, values: Column) -> pa.Array:
    """An integer, bool or enum field. A negative value is in two's complement, as of an int64."""
    return _field(number, _VARINT, _varints(_as_array(values)))


def double(number: int, values: Column) -> pa.Array:
    return _field(number, _FIXED_64, _as_array(values).view(pa.binary(8)).cast(_BYTES))


def text(number: int, values: Column) -> pa.Array:
    content = _as_array(values).cast(_BYTES)
    return _field(number, _LENGTH_DELIMITED, _varints(pc.binary_length(content)), content)


def packed(number: int, lists: pa.Array) -> pa.Array:
    """A repeated integer field."""
    return text(number, repeated(lists, _varints(lists.values)))


def repeated(lists: pa.Array, items: pa.Array) -> pa.Array:
    """For each list, its items end to end. `items` has an encoding for each of `lists.values`."""
    return pc.binary_join(pa.LargeListArray.from_arrays(lists.offsets, items), _NOTHING)


def message(number: int, *fields: pa.Array, where: pa.Array | None = None) -> pa.Array:
    """A field that holds other fields, in the rows where `where` is true."""
    content = side_by_side(*fields)
    return text(number, content if where is None else pc.if_else(where, content, None))


def side_by_side(*fields: pa.Array) -> pa.Array:
    parts = (field[0] if len(field) == 1 else field for field in fields)
    return _as_array(pc.binary_join_element_wise(*parts, _NOTHING, null_handling="replace"))


def joined(column: pa.Array) -> bytes:
    """The rows of a text or binary column, end to end."""
    whole = pa.LargeListArray.from_arrays([0, len(column)], column.cast(_BYTES))
    return bytes(pc.binary_join(whole, _NOTHING)[0].as_buffer())


def _as_array(values: Column) -> pa.Array:
    return values if isinstance(values, pa.Array) else pa.repeat(values, 1)


def _field(number: int, wire_type: int, *parts: pa.Array) -> pa.Array:
    tag = pa.scalar(leb128.unsigned(number << 3 | wire_type), _BYTES)
    return pc.binary_join_element_wise(tag, *parts, _NOTHING)


def _varints(values: pa.Array) -> pa.Array:
    numbers = values.cast(pa.uint64(), safe=False).fill_null(0).to_numpy()
    width = len(leb128.unsigned(int(numbers.max(initial=0))))
    lengths = np.ones(len(numbers), np.int64)
    # A row per number and a column per seven bits, of which each row uses its first few.
    septets = np.empty((len(numbers), width), np.uint8)
    for index in range(width):
        continues = numbers > 0x7F
        septets[:, index] = numbers.astype(np.uint8) | continues.view(np.uint8) << 7
        lengths += continues
        numbers = numbers >> 7
    data = septets[np.arange(width) < lengths[:, None]]
    offsets = np.concatenate([[0], lengths.cumsum()])
    buffers = [values.is_valid().buffers()[1], pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(_BYTES, len(values), buffers)
