"""Joining Parquet files into one without decoding them.

Arrow's writer uses one thread per file. So row groups are encoded side by side, each as a small
file in memory, and spliced here. A file is

    "PAR1"  row groups  footer  u32 length of the footer  "PAR1"

Pages do not say where they are, so only the offsets in the footer change when row groups move.
A later pyarrow may add offsets that this does not know of, and then its own writer is used.
"""

import io
from collections.abc import Iterator
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from arrowprof.core.errors import LakeError
from arrowprof.io import leb128

MAGIC = b"PAR1"
_TRAILER_BYTES = 4 + len(MAGIC)

# Paths of field ids from FileMetaData in parquet.thrift.
_ROW_GROUP, _COLUMN_CHUNK, _COLUMN_META_DATA = (4,), (4, 1), (4, 1, 3)
_OFFSET_FIELDS = {
    (*_ROW_GROUP, 5),  # file_offset
    (*_COLUMN_META_DATA, 9),  # data_page_offset
    (*_COLUMN_META_DATA, 11),  # dictionary_page_offset
}
# Any other field of these may be an offset too, such as a page index's or a bloom filter's.
_KNOWN_FIELDS = {
    _ROW_GROUP: {*range(1, 8)},
    _COLUMN_CHUNK: {2, 3},
    _COLUMN_META_DATA: {*range(1, 10), 11, 12, 13, 16},
}
# The types of Thrift's compact protocol that a footer has.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _BINARY, _LIST, _STRUCT = 1, 2, 3, 4, 5, 6, 8, 9, 12
_LONG_LIST = 15


class UnknownFooter(LakeError):
    def __str__(self) -> str:
        return (
            f"pyarrow {pa.__version__} wrote a Parquet footer with {self.args[0]}, which this "
            "arrowprof cannot move. Upgrade arrowprof, or install an earlier pyarrow."
        )


class Splicer:
    """Makes one file of row groups that have the same schema, and gives its bytes in pieces."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._metadata: pq.FileMetaData | None = None
        self._appended_bytes = 0

    def encode(self, rows: pa.Table) -> pa.Buffer:
        """Any number of threads may be doing this."""
        encoded = pa.BufferOutputStream()
        pq.write_table(rows, encoded, **self._options)
        return encoded.getvalue()

    def append(self, file: pa.Buffer) -> pa.Buffer:
        footer_end = len(file) - _TRAILER_BYTES
        footer_start = footer_end - int.from_bytes(file[footer_end : -len(MAGIC)], "little")
        distance = self._appended_bytes
        self._appended_bytes += footer_start - len(MAGIC)
        if self._metadata is None:
            self._metadata = pq.read_metadata(pa.BufferReader(file))
            return file[:footer_start]
        footer = _moved(file[footer_start:footer_end].to_pybytes(), distance)
        alone = b"".join((MAGIC, footer, len(footer).to_bytes(4, "little"), MAGIC))
        self._metadata.append_row_groups(pq.read_metadata(pa.BufferReader(alone)))
        return file[len(MAGIC) : footer_start]

    def footer(self) -> pa.Buffer:
        assert self._metadata, "a file is appended first, to give the schema"
        alone = pa.BufferOutputStream()
        self._metadata.write_metadata_file(alone)
        return alone.getvalue()[len(MAGIC) :]


class SerialWriter:
    """Arrow's own writer, in a `Splicer`'s place. It encodes one row group at a time."""

    def __init__(self, schema: pa.Schema, options: dict[str, Any]) -> None:
        self._sink = io.BytesIO()
        self._writer = pq.ParquetWriter(self._sink, schema, **options)

    def encode(self, rows: pa.Table) -> pa.Table:
        return rows

    def append(self, rows: pa.Table) -> bytes:
        self._writer.write_table(rows)
        return self._drain()

    def footer(self) -> bytes:
        self._writer.close()
        return self._drain()

    def _drain(self) -> bytes:
        piece = self._sink.getvalue()
        self._sink.seek(0)
        self._sink.truncate()
        return piece


def new_writer(schema: pa.Schema, options: dict[str, Any]) -> Splicer | SerialWriter:
    return Splicer(options) if _knows_footers() else SerialWriter(schema, options)


@cache
def _knows_footers() -> bool:
    """Whether this pyarrow's footers have only known fields, going by a sample."""
    splicer = Splicer({"write_page_checksum": True})
    sample = splicer.encode(pa.table({"number": pa.arange(0, 1)}))
    try:
        splicer.append(sample)
        splicer.append(sample)
    except UnknownFooter:
        return False
    return True


def _moved(footer: bytes, distance: int) -> bytes:
    pieces: list[bytes] = []
    copied = 0
    for start in _OffsetFinder(footer).struct(()):
        zigzag, end = leb128.read_unsigned(footer, start)
        # Zigzag coding doubles a number that is not negative.
        pieces += footer[copied:start], leb128.unsigned(zigzag + 2 * distance)
        copied = end
    return b"".join((*pieces, footer[copied:]))


class _OffsetFinder:
    """Walks a footer, and yields the position of each of its `_OFFSET_FIELDS`."""

    def __init__(self, footer: bytes) -> None:
        self._footer = footer
        self._position = 0

    def struct(self, path: tuple[int, ...]) -> Iterator[int]:
        field = 0
        while header := self._byte():
            step, kind = divmod(header, 16)
            field = field + step if step else self._varint() // 2
            if path in _KNOWN_FIELDS and field not in _KNOWN_FIELDS[path]:
                raise UnknownFooter(f"a field {(*path, field)}")
            if (*path, field) in _OFFSET_FIELDS:
                yield self._position
            if kind not in (_TRUE, _FALSE):  # The header holds these.
                yield from self._value(kind, (*path, field))

    def _value(self, kind: int, path: tuple[int, ...]) -> Iterator[int]:
        if kind == _STRUCT:
            yield from self.struct(path)
        elif kind == _LIST:
            count, item_kind = divmod(self._byte(), 16)
            for _ in range(self._varint() if count == _LONG_LIST else count):
                yield from self._value(item_kind, path)
        elif kind == _BINARY:
            length = self._varint()
            self._position += length
        elif kind in (_I16, _I32, _I64):
            self._varint()
        elif kind in (_TRUE, _FALSE, _BYTE):
            self._byte()
        else:
            raise UnknownFooter(f"Thrift type {kind} in field {path}")

    def _byte(self) -> int:
        self._position += 1
        return self._footer[self._position - 1]

    def _varint(self) -> int:
        value, self._position = leb128.read_unsigned(self._footer, self._position)
        return value
