"""Reading and rewriting stored files with Arrow alone, as a commit needs to."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from arrowprof.core.errors import LakeError
from arrowprof.core.schema import SOURCE_ID, Table
from arrowprof.lake.store.base import Store
from arrowprof.lake.store.lease import Lease
from arrowprof.lake.store.manifest import DataFile
from arrowprof.lake.write.batch import BatchWriter


class Match:
    """The rows of a table in which each named column has one of the given values."""

    def __init__(self, table: Table, values: Mapping[str, Collection[Any]]) -> None:
        self.table = table
        self._sets = {
            name: pa.array(list(wanted), table.arrow.field(name).type)
            for name, wanted in values.items()
        }
        self._source_ids = sorted(values.get(SOURCE_ID.name, ()))

    @property
    def columns(self) -> list[str]:
        return list(self._sets)

    def mask(self, rows: pa.Table) -> pa.ChunkedArray:
        return reduce(pc.and_, (pc.is_in(rows[name], self._sets[name]) for name in self._sets))

    def may_be_in(self, file: DataFile) -> bool:
        if not all(map(len, self._sets.values())):
            return False
        ids = self._source_ids
        if not ids or file.first_source is None or file.last_source is None:
            return True
        return bisect_left(ids, file.first_source) < bisect_left(ids, file.last_source + 1)


def row_groups(
    store: Store, file: DataFile, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    try:
        with store.open(file.path) as stream:
            parquet = pq.ParquetFile(stream)
            for index in range(parquet.num_row_groups):
                yield parquet.read_row_group(index, columns)
    except (OSError, pa.ArrowInvalid) as error:
        raise LakeError(f"cannot read {file.path} in the lake {store.name}: {error}") from error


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
    matches = _count(lease.store, file, match)
    if matches == 0:
        return file
    if matches == file.rows:
        return None
    with BatchWriter(lease.store, lease.new_folder()) as writer:
        for rows in row_groups(lease.store, file):
            writer.write_arrow(match.table, rows.filter(pc.invert(match.mask(rows))))
        return writer.finish()[match.table.name]


def _count(store: Store, file: DataFile, match: Match) -> int:
    if not match.may_be_in(file):
        return 0
    groups = row_groups(store, file, match.columns)
    return sum(pc.sum(match.mask(rows), min_count=0).as_py() for rows in groups)
