"""The column encoder, against Google's decoder."""

from importlib.util import find_spec

import pyarrow as pa
import pytest

from arrowprof.io import protobuf
from tests.support import require

# Numbers and lengths on both sides of every size at which a varint grows.
EDGES = [2**bits - less for bits in range(0, 64, 7) for less in (0, 1)] + [2**64 - 1]
ROWS = [
    (edge, "x" * min(edge, 20_000), edge / 3, EDGES[:index]) for index, edge in enumerate(EDGES)
]
ROWS += [(None, "é", None, []), (1, None, -0.5, [0])]


@pytest.mark.parametrize("rows", [ROWS, ROWS[:1], ROWS[-2:-1]], ids=["many", "one", "nulls"])
@pytest.mark.parametrize("skipped", [0, 3])
def test_columns_decode_to_their_values(rows, skipped):
    require(find_spec("perfetto"), "needs the reference extra")
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

    # Arrays that start part of the way into their buffers, as a slice of a batch does.
    types = pa.uint64(), pa.string(), pa.float64(), pa.list_(pa.uint64())
    columns = zip(*rows[:1] * skipped, *rows, strict=True)
    uuid, name, value, iids = (
        pa.array(*pair)[skipped:] for pair in zip(columns, types, strict=True)
    )
    fields = protobuf.integer(11, uuid), protobuf.text(23, name), protobuf.double(44, value)
    packets = protobuf.message(1, protobuf.message(11, *fields, protobuf.packed(3, iids)))

    events = [packet.track_event for packet in Trace.FromString(protobuf.joined(packets)).packet]
    names = "track_uuid", "name", "double_counter_value"
    assert rows == [
        (
            *(getattr(event, name) if event.HasField(name) else None for name in names),
            event.category_iids,
        )
        for event in events
    ]
