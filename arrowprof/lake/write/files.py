"""Reading and rewriting stored files with Arrow alone, as a commit needs to."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from errno import EISDIR, ENOENT
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from arrowprof.core.errors import LakeError
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.lake.store.base import Store
from arrowprof.lake.store.lease import Lease
from arrowprof.lake.store.manifest import DataFile
from arrowprof.lake.write.batch import BatchWriter

_HASHED_BYTES = 8 * 2**20


class Match:
    """The rows of a table in which each named column has one of the given values.

    A column of lists matches if any of its items does.
    """

    def __init__(self, table: Table, values: Mapping[str, Collection[Any]]) -> None:
        self.table = table
        self._sets = {
            name: pa.array(list(wanted), (table.types[name].item or table.types[name]).arrow)
            for name, wanted in values.items()
        }
        self._source_ids = sorted(set(values.get(SOURCE_ID.name, ())))

    @property
    def columns(self) -> list[str]:
        return list(self._sets)

    def mask(self, rows: pa.Table) -> pa.ChunkedArray:
        return reduce(pc.and_, (_is_in(rows[name], self._sets[name]) for name in self._sets))

    def may_be_in(self, file: DataFile) -> bool:
        return all(map(len, self._sets.values())) and self._ids_in(file) != 0

    def takes_all_of(self, file: DataFile) -> bool:
        """Whether that is certain from the manifest alone."""
        return len(self._sets) == 1 and self._ids_in(file) == len(file.source_ids)

    def _ids_in(self, file: DataFile) -> int | None:
        ids, span = self._source_ids, file.source_ids
        return bisect_left(ids, span.stop) - bisect_left(ids, span.start) if ids and span else None


def _is_in(column: pa.ChunkedArray, wanted: pa.Array) -> pa.ChunkedArray | pa.Array:
    if not pa.types.is_list(column.type):
        return pc.is_in(column, wanted)
    lists = column.combine_chunks()
    rows = pc.list_parent_indices(lists).filter(pc.is_in(pc.list_flatten(lists), wanted))
    return pc.is_in(pa.arange(0, len(lists)), rows)


def damage(store: Store, file: DataFile) -> str | None:
    """What is wrong with a file, after reading all of it."""
    try:
        with store.open(file.path) as stream:
            if stream.size() != file.size_bytes:
                return f"has {stream.size():,} bytes, and {file.size_bytes:,} were written"
            if file.digest and file.digest != _digest(stream):
                return "does not have the checksum that it was written with"
            parquet = pq.ParquetFile(stream, page_checksum_verification=True)
            rows = parquet.metadata.num_rows
            if not file.digest:
                rows = sum(len(parquet.read_row_group(i)) for i in range(parquet.num_row_groups))
    except FileNotFoundError:
        return "is missing"
    except (OSError, pa.ArrowException) as error:
        raise_if_about_access(store, file.path, error)
        return f"cannot be read: {error}"
    return None if rows == file.rows else f"has {rows:,} rows, and {file.rows:,} were written"


def raise_if_about_access(store: Store, path: str, error: Exception) -> None:
    """A lack of permission or a dropped connection says nothing of a file's content."""
    if isinstance(error, MemoryError) or (
        isinstance(error, OSError) and error.errno not in (None, EISDIR, ENOENT)
    ):
        raise LakeError(f"cannot read {path} in the lake {store.name}: {error}") from error


def _digest(stream: pa.NativeFile) -> str:
    digest = xxhash.xxh3_64()
    while piece := stream.read(_HASHED_BYTES):
        digest.update(piece)
    return digest.hexdigest()


def require_sound(store: Store, files: Iterable[DataFile]) -> None:
    """Whatever is made of a file gets a fresh checksum, which must not come to cover damage."""
    for file in files:
        if problem := damage(store, file):
            raise _damaged(store, file, problem)


def _damaged(store: Store, file: DataFile, problem: str) -> LakeError:
    return LakeError(
        f"{file.path} in the lake {store.name} {problem}. Nothing was changed. "
        "`arrowprof check` lists all damage, and `check --repair` mends the lake."
    )


def row_groups(
    store: Store, file: DataFile, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    try:
        with store.open(file.path) as stream:
            parquet = pq.ParquetFile(stream, page_checksum_verification=True)
            for index in range(parquet.num_row_groups):
                yield parquet.read_row_group(index, columns)
    except (OSError, pa.ArrowInvalid) as error:
        raise_if_about_access(store, file.path, error)
        raise _damaged(store, file, f"cannot be read: {error}") from error


def read_rows(store: Store, files: Iterable[DataFile], match: Match) -> pa.Table:
    """The matching rows. Only the columns that `match` tests are read of a file without any."""
    found = [
        rows.filter(match.mask(rows))
        for file in files
        if _count(store, file, match)
        for rows in row_groups(store, file)
    ]
    return pa.concat_tables([match.table.arrow.empty_table(), *found])


def without_rows(lease: Lease, file: DataFile, match: Match) -> DataFile | None:
    """The file itself if nothing matches, None if everything does, or else a filtered copy."""
    matches = file.rows if match.takes_all_of(file) else _count(lease.store, file, match)
    if matches == 0:
        return file
    if matches == file.rows:
        return None
    require_sound(lease.store, [file])
    with BatchWriter(lease.store, lease.new_folder()) as writer:
        for rows in row_groups(lease.store, file):
            writer.write_arrow(match.table, rows.filter(pc.invert(match.mask(rows))))
        return writer.finish()[match.table.name]


def _count(store: Store, file: DataFile, match: Match) -> int:
    if not match.may_be_in(file):
        return 0
    groups = row_groups(store, file, match.columns)
    return sum(pc.sum(match.mask(rows), min_count=0).as_py() for rows in groups)
