"""pprof's format: a gzipped `Profile` message. The numbers are those of its profile.proto."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa

from arrowprof.core.errors import QueryError
from arrowprof.io import protobuf
from arrowprof.lake.connection import Connection
from arrowprof.viewers.queries import batches, run_script
from arrowprof.viewers.stacks import Metric, choose_metrics, gather_stacks


class Profile:
    SAMPLE_TYPE, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING_TABLE = range(1, 7)
    DEFAULT_SAMPLE_TYPE = 14


class ValueType:
    TYPE, UNIT = 1, 2


class Sample:
    LOCATION_ID, VALUE, LABEL = 1, 2, 3


class Label:
    KEY, STR = 1, 2


class Mapping:
    ID, FILENAME, HAS_FUNCTIONS = 1, 5, 7


class Location:
    ID, MAPPING_ID, LINE = 1, 2, 4


class Line:
    FUNCTION_ID, LINE = 1, 2


class Function:
    ID, NAME, SYSTEM_NAME, FILENAME = 1, 2, 3, 4


_THREAD_LABEL = "thread"
_UNITS = {"ns": "nanoseconds"}
_GZIP = zlib.MAX_WBITS | 16


def profile(connection: Connection, metric: str, inline: bool) -> Iterator[bytes]:
    metrics = [
        Metric(name, _UNITS.get(unit, unit))
        for name, unit in choose_metrics(connection, metric, inline)
    ]
    gather_stacks(connection, metrics)
    if too_large := connection.fetch(
        """SELECT metric FROM _viewer_metrics
           WHERE list_contains(getvariable('metrics'), metric) AND total >= 1::HUGEINT << 63"""
    ):
        raise QueryError(
            f"the total of {too_large[0][0]} does not fit pprof's signed 64 bits; "
            "`export folded` has no such limit"
        )
    words = ["", _THREAD_LABEL, *chain.from_iterable(metrics)]
    run_script(connection, "pprof", words=words)
    return _gzipped(_fields(connection, metrics))


def _fields(connection: Connection, metrics: list[Metric]) -> Iterator[bytes]:
    ids = dict(connection.fetch("SELECT text, id FROM _exported_strings WHERE is_word"))
    for name, unit in metrics:
        fields = (
            protobuf.integer(ValueType.TYPE, ids[name]),
            protobuf.integer(ValueType.UNIT, ids[unit]),
        )
        yield protobuf.joined(protobuf.message(Profile.SAMPLE_TYPE, *fields))
    yield protobuf.joined(protobuf.integer(Profile.DEFAULT_SAMPLE_TYPE, ids[metrics[0].name]))

    for strings in batches(connection, "SELECT text FROM _exported_strings ORDER BY id"):
        yield protobuf.joined(protobuf.text(Profile.STRING_TABLE, strings["text"]))
    for encode, view in (
        (_mappings, "_exported_mappings"),
        (_functions, "_exported_functions"),
        (_locations, "_exported_lines"),
    ):
        yield from (protobuf.joined(encode(rows)) for rows in batches(connection, f"FROM {view}"))
    for samples in batches(connection, "FROM _exported_samples"):
        thread = protobuf.message(
            Sample.LABEL,
            protobuf.integer(Label.KEY, ids[_THREAD_LABEL]),
            protobuf.integer(Label.STR, samples["thread"]),
            where=samples["thread"].is_valid(),
        )
        stack = protobuf.packed(Sample.LOCATION_ID, samples["place_ids"])
        costs = protobuf.packed(Sample.VALUE, samples["costs"])
        yield protobuf.joined(protobuf.message(Profile.SAMPLE, stack, costs, thread))


def _mappings(rows: pa.RecordBatch) -> pa.Array:
    return protobuf.message(
        Profile.MAPPING,
        protobuf.integer(Mapping.ID, rows["mapping_id"]),
        protobuf.integer(Mapping.FILENAME, rows["filename"]),
        # This tells pprof that the names are final, so that it reads no binary.
        protobuf.integer(Mapping.HAS_FUNCTIONS, True),
    )


def _functions(rows: pa.RecordBatch) -> pa.Array:
    return protobuf.message(
        Profile.FUNCTION,
        protobuf.integer(Function.ID, rows["function_id"]),
        protobuf.integer(Function.NAME, rows["name"]),
        protobuf.integer(Function.SYSTEM_NAME, rows["system_name"]),
        protobuf.integer(Function.FILENAME, rows["filename"]),
    )


def _locations(rows: pa.RecordBatch) -> pa.Array:
    frames = rows["lines"].values
    lines = protobuf.message(
        Location.LINE,
        protobuf.integer(Line.FUNCTION_ID, frames.field("function_id")),
        protobuf.integer(Line.LINE, frames.field("line")),
    )
    return protobuf.message(
        Profile.LOCATION,
        protobuf.integer(Location.ID, rows["place_id"]),
        protobuf.integer(Location.MAPPING_ID, rows["mapping_id"]),
        protobuf.repeated(rows["lines"], lines),
    )


def _gzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=_GZIP)
    yield from map(compressor.compress, pieces)
    yield compressor.flush()
