"""Writing a batch: a folder with one Parquet file per table, which many sources may share."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from arrowprof.core.schema import SOURCE_ID, Index, Table
from arrowprof.lake.store.base import Store, reporting_write_errors
from arrowprof.lake.store.manifest import DataFile
from arrowprof.lake.write.columns import Piece, Rows, join_pieces, make_piece
from arrowprof.lake.write.splice import new_writer

ROW_GROUP_BYTES = 16 * 2**20
"""Decoded bytes at which a table's rows are written. With the next, this bounds memory."""
BUFFERED_BYTES = 32 * 2**20
"""Decoded bytes, over all tables, at which the fullest table is written early."""
MOST_THREADS = 8
"""One reader cannot keep more busy, and each may hold a row group."""

Batch = dict[str, DataFile]
"""Written files, by table name."""
T = TypeVar("T")


def grouped_by_size(sizes: Iterable[tuple[T, int]], limit: int) -> Iterator[list[T]]:
    """Items in order, as many at a time as stay within the limit, but one at least."""
    group: list[T] = []
    total = 0
    for item, size in sizes:
        if group and total + size > limit:
            yield group
            group, total = [], 0
        group.append(item)
        total += size
    if group:
        yield group


class BatchWriter:
    """Buffers rows per table, and encodes them on other threads while the caller decodes more."""

    def __init__(
        self, store: Store, folder: str, threads: int = 1, indexes: Sequence[Index] = ()
    ) -> None:
        self._store = store
        self._folder = folder
        self._files: dict[str, _TableFile] = {}
        self._indexers = [_Indexer(index) for index in indexes]
        threads = min(threads, MOST_THREADS)
        self._pool = ThreadPoolExecutor(threads)
        self._writes: deque[Future[None]] = deque()
        self._most_writes = threads + 1
        self._buffered_bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def write(self, table: Table, rows: Rows) -> None:
        piece = make_piece(table, rows)
        if piece.length == 0:
            return
        for indexer in self._indexers:
            indexer.note(table, piece)
        file = self._file(table)
        file.pieces.append(piece)
        file.buffered_bytes += piece.size_bytes
        self._buffered_bytes += piece.size_bytes
        if file.buffered_bytes >= ROW_GROUP_BYTES:
            self._flush(file)
        elif self._buffered_bytes >= BUFFERED_BYTES:
            self._flush(max(self._files.values(), key=lambda file: file.buffered_bytes))

    def write_arrow(self, table: Table, rows: pa.Table | pa.RecordBatch) -> None:
        self.write(table, dict(zip(rows.column_names, rows.columns, strict=True)))

    def finish(self) -> Batch:
        for file in sorted(self._files.values(), key=lambda file: -file.buffered_bytes):
            if file.pieces:
                self._flush(file)
        while self._writes:
            self._writes.popleft().result()
        closed = self._pool.map(_TableFile.close, self._files.values())
        spoiled = {indexer.index.table.name for indexer in self._indexers if indexer.is_spoiled}
        files = zip(self._files, closed, strict=True)
        return {name: file for name, file in files if name not in spoiled}

    def _file(self, table: Table) -> _TableFile:
        if not (file := self._files.get(table.name)):
            path = f"{self._folder}/{table.name}.parquet"
            file = self._files[table.name] = _TableFile(self._store, path, table)
        if file.table is not table:  # Tables go by identity, which a pickled one has lost.
            raise ValueError(f"two declarations of {table.name} were written to one batch")
        return file

    def _flush(self, file: _TableFile) -> None:
        while len(self._writes) >= self._most_writes:
            self._writes.popleft().result()
        indexers = {
            self._file(indexer.index.table): indexer.start(file.pieces)
            for indexer in self._indexers
            if indexer.index.of is file.table
        }
        file.last_write = self._pool.submit(_write, file, file.pieces, indexers, file.last_write)
        self._writes.append(file.last_write)
        self._buffered_bytes -= file.buffered_bytes
        file.pieces, file.buffered_bytes = [], 0


def _write(
    file: _TableFile,
    pieces: list[Piece],
    indexers: dict[_TableFile, Callable[[pa.Table], Iterable[pa.Table]]],
    previous: Future[None] | None,
) -> None:
    """Encode a row group, perhaps while earlier ones still are, and append it after them."""
    rows = join_pieces(file.table, pieces)
    appends = [file.encode(rows)]
    appends += [own.encode(part) for own, index in indexers.items() for part in index(rows)]
    if previous:
        previous.result()  # Cannot deadlock: the pool starts its jobs in order.
    for append in appends:
        append()


class _Indexer:
    """Keeps the context of an index, for the row groups that are still to come."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.is_spoiled = False
        """Whether some context came after rows that needed it. The batch then lacks the index."""
        self._context: list[Piece] = []
        self._last_source_indexed = None

    def note(self, table: Table, piece: Piece) -> None:
        if table is self.index.context:
            self._context.append(piece)
            self.is_spoiled |= piece.columns[SOURCE_ID.name] == self._last_source_indexed

    def start(self, pieces: list[Piece]) -> Callable[[pa.Table], Iterable[pa.Table]]:
        self._last_source_indexed = pieces[-1].columns[SOURCE_ID.name]
        context = join_pieces(self.index.context, self._context)
        return lambda rows: self.index.function(rows, context)


class _TableFile:
    def __init__(self, store: Store, path: str, table: Table) -> None:
        self._store, self._path, self.table = store, path, table
        self.pieces: list[Piece] = []
        self.buffered_bytes = 0
        self.last_write: Future[None] | None = None
        self._rows = 0
        self._source_ids: list[int] = []
        self._parquet = new_writer(table.arrow, _parquet_options(table))
        self._digest = xxhash.xxh3_64()
        with reporting_write_errors(store):
            self._stream = store.create(path)

    def encode(self, rows: pa.Table) -> Callable[[], None]:
        """Returns what appends the row group."""
        encoded, count = self._parquet.encode(rows), len(rows)
        if self.table.owner is SOURCE_ID:
            self._source_ids += pc.min_max(rows[SOURCE_ID.name]).as_py().values()

        def append() -> None:
            self._put(self._parquet.append(encoded))
            self._rows += count

        return append

    def close(self) -> DataFile:
        self._put(self._parquet.footer())
        with reporting_write_errors(self._store):
            size = self._stream.tell()
            self._store.finish(self._stream)
        ids = self._source_ids
        first, last = min(ids, default=None), max(ids, default=None)
        return DataFile(self._path, self._rows, size, first, last, self._digest.hexdigest())

    def _put(self, content: bytes | pa.Buffer) -> None:
        with reporting_write_errors(self._store):
            self._stream.write(content)
        self._digest.update(content)


def _parquet_options(table: Table) -> dict[str, Any]:
    """Fixed encodings and zstd 1: faster and smaller on profiles than trying a dictionary first."""
    encodings = {}
    for column in table.columns:
        leaf, kind = column.name, column.type
        while kind.item:
            leaf, kind = f"{leaf}.list.element", kind.item
        encodings[leaf] = column.encoding or column.type.encoding
    return {
        "use_dictionary": [leaf for leaf, how in encodings.items() if how == "DICTIONARY"],
        "column_encoding": {leaf: how for leaf, how in encodings.items() if how != "DICTIONARY"},
        "compression": "zstd",
        "compression_level": 1,
        "write_statistics": [table.owner.name, *table.key[:1]],
        "write_page_checksum": True,
        "write_batch_size": 2**14,
        "max_rows_per_page": 2**16,
    }
