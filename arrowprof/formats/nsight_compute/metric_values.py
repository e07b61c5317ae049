"""The values of a report's metrics, a column at a time.

A ProfileMetricValue has one field, for its type. Many of them end to end are one message with a
list for each type, and the first byte of each tells which list has its value:

    encoded   [3: 1.5] [5: 7] [] [3: 2.5]
    lists     3: [1.5, 2.5]   5: [7]
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.message import DecodeError

from arrowprof.formats.nsight_compute.proto import CLASSES
from arrowprof.io.gather import decode

_WIRE_TYPE_BITS = 3


class _Values(NamedTuple):
    numbers: pa.Array
    integers: pa.Array
    strings: pa.Array


def value_columns(metrics: Sequence[Any]) -> dict[str, pa.Array]:
    """May raise `DecodeError`."""
    own = _decoded([metric.MetricValue for metric in metrics])
    lists = [metric.MetricValueList for metric in metrics]
    lengths = np.fromiter(map(len, lists), np.int32, len(lists))
    elements = [element for place in np.flatnonzero(lengths) for element in lists[place]]
    ids = _decoded([element.CorrelationId for element in elements])
    values = _decoded([element.ElementValue for element in elements])
    id_texts = (column.cast(pa.string()) for column in (ids.strings, ids.integers, ids.numbers))
    offsets = np.concatenate([[0], lengths.cumsum()])

    def per_metric(column: pa.Array) -> pa.Array:
        """NULL for a metric that has nothing in this column."""
        known = np.concatenate([[0], column.is_valid().to_numpy(zero_copy_only=False).cumsum()])
        return pa.ListArray.from_arrays(
            offsets, column, mask=pa.array(np.diff(known[offsets]) == 0)
        )

    return {
        "value": own.numbers,
        "integer_value": own.integers,
        "string_value": own.strings,
        "instance_ids": per_metric(pc.coalesce(*id_texts)),
        "instance_values": per_metric(values.numbers),
        "instance_strings": per_metric(values.strings),
    }


def _decoded(encoded: list[bytes]) -> _Values:
    tags = np.frombuffer(b"".join([value[:1] or b"\0" for value in encoded]), np.uint8)
    lists = CLASSES["ProfileMetricValues"].FromString(b"".join(encoded))

    def column(name: str, type: pa.DataType) -> pa.Array:
        is_own = tags >> _WIRE_TYPE_BITS == lists.DESCRIPTOR.fields_by_name[name].number
        found = getattr(lists, name)
        if len(found) != is_own.sum():
            raise DecodeError("a value has several types")
        found = list(map(decode, found) if type == pa.string() else found)
        return pa.array(found, type).take(pa.array(is_own.cumsum() - 1, mask=~is_own))

    integers = pc.coalesce(column("Uint64Value", pa.uint64()), column("Uint32Value", pa.uint64()))
    reals = (column(name, pa.float64()) for name in ("DoubleValue", "FloatValue"))
    numbers = pc.coalesce(*reals, integers.cast(pa.float64(), safe=False))
    return _Values(numbers, integers, column("StringValue", pa.string()))
