"""Joining Parquet files into one without decoding them.

Arrow's writer uses one thread per file. So row groups are encoded side by side, each as a small
file in memory, and spliced here. A file is

    "PAR1"  row groups  footer  u32 length of the footer  "PAR1"

Pages do not say where they are, so only the offsets in the footer change when row groups move.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from arrowprof.io import leb128

MAGIC = b"PAR1"
_TRAILER_BYTES = 4 + len(MAGIC)

# Paths of field ids from FileMetaData in parquet.thrift. We write no page index or bloom filter.
_OFFSET_FIELDS = {
    (4, 5),  # row_groups.file_offset
    (4, 1, 3, 9),  # row_groups.columns.meta_data.data_page_offset
    (4, 1, 3, 11),  # row_groups.columns.meta_data.dictionary_page_offset
}
# The types of Thrift's compact protocol that a footer has.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _BINARY, _LIST, _STRUCT = 1, 2, 3, 4, 5, 6, 8, 9, 12
_LONG_LIST = 15


class Splicer:
    """Writes to a stream the row groups of one or more files that have the same schema."""

    def __init__(self, stream: pa.NativeFile) -> None:
        self._stream = stream
        self._metadata: pq.FileMetaData | None = None
        self.digest = xxhash.xxh3_64()
        """Of all that has been written."""
        self._write(MAGIC)

    def append(self, file: pa.Buffer) -> None:
        footer_end = len(file) - _TRAILER_BYTES
        footer_start = footer_end - int.from_bytes(file[footer_end : -len(MAGIC)], "little")
        if self._metadata is None:
            self._metadata = pq.read_metadata(pa.BufferReader(file))
        else:
            distance = self._stream.tell() - len(MAGIC)
            footer = _moved(file[footer_start:footer_end].to_pybytes(), distance)
            alone = b"".join((MAGIC, footer, len(footer).to_bytes(4, "little"), MAGIC))
            self._metadata.append_row_groups(pq.read_metadata(pa.BufferReader(alone)))
        self._write(file[len(MAGIC) : footer_start])

    def write_footer(self) -> None:
        assert self._metadata, "a file is appended first, to give the schema"
        alone = pa.BufferOutputStream()
        self._metadata.write_metadata_file(alone)
        self._write(alone.getvalue()[len(MAGIC) :])

    def _write(self, content: bytes | pa.Buffer) -> None:
        self._stream.write(content)
        self.digest.update(content)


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
            raise NotImplementedError(f"Thrift type {kind} in field {path} of a Parquet footer")

    def _byte(self) -> int:
        self._position += 1
        return self._footer[self._position - 1]

    def _varint(self) -> int:
        value, self._position = leb128.read_unsigned(self._footer, self._position)
        return value
