"""Row groups that are encoded side by side make one sound Parquet file, in their order."""

import copy

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowprof import LakeError
from arrowprof.core.schema import U64, Column, Table
from arrowprof.lake.store.folder import FolderStore
from arrowprof.lake.write import batch, splice
from arrowprof.lake.write.files import damage
from arrowprof.lake.write.splice import Splicer

# Over 14 columns, for Thrift's long form of a list.
SCHEMA = pa.schema(
    {"name": pa.string(), "stack": pa.list_(pa.uint64()), "flag": pa.bool_()}
    | {f"n{index}": pa.uint8() for index in range(14)}
)
ROW = st.fixed_dictionaries(
    {
        "name": st.none() | st.text(max_size=200),
        "stack": st.none() | st.lists(st.integers(0, 2**64 - 1), max_size=40),
        "flag": st.booleans(),
        "n13": st.integers(0, 255),
    }
)


@pytest.fixture(scope="module")
def database():
    return duckdb.connect()


@settings(max_examples=12)
@given(parts=st.lists(st.lists(ROW, min_size=1, max_size=7), min_size=1, max_size=5))
def test_every_engine_reads_the_spliced_rows(parts, database, tmp_path_factory):
    file = str(tmp_path_factory.mktemp("splice") / "all.parquet")
    tables = [pa.Table.from_pylist(rows, SCHEMA) for rows in parts]
    splicer = Splicer({"row_group_size": 3, "use_dictionary": ["name"]})
    with pa.OSFile(file, "w") as stream:
        for table in tables:
            stream.write(splicer.append(splicer.encode(table)))
        stream.write(splicer.footer())

    expected = pa.concat_tables(tables).to_pylist()
    assert pq.read_table(file).to_pylist() == expected
    assert pl.read_parquet(file).to_dicts() == expected
    assert database.read_parquet(file).to_arrow_table().to_pylist() == expected


def test_a_footer_with_offsets_that_it_does_not_know_is_refused():
    splicer = Splicer({"write_page_index": True})
    encoded = splicer.encode(pa.table({"n": [1]}))
    splicer.append(encoded)
    with pytest.raises(LakeError, match="install an earlier pyarrow"):
        splicer.append(encoded)


@pytest.fixture(params=[Splicer, splice.SerialWriter])
def expected_writer(request, monkeypatch):
    if request.param is splice.SerialWriter:  # As if a later pyarrow had added every field.
        monkeypatch.setitem(splice._KNOWN_FIELDS, splice._COLUMN_CHUNK, set())
    monkeypatch.setattr(splice, "_knows_footers", splice._knows_footers.__wrapped__)
    return request.param


def test_threads_keep_the_order_of_rows(tmp_path, monkeypatch, expected_writer):
    assert isinstance(splice.new_writer(SCHEMA, {}), expected_writer)
    monkeypatch.setattr(batch, "ROW_GROUP_BYTES", 1)
    table = Table("numbers", "A count.", (Column("n", U64, "From 0."),))
    numbers = np.arange(2**19, dtype=np.uint64)
    # The first row group is the largest, and so the last to be encoded.
    pieces = np.split(numbers, [len(numbers) - 2**power for power in range(8, 0, -1)])
    with batch.BatchWriter(FolderStore(str(tmp_path)), "batch", threads=4) as writer:
        for source_id, piece in enumerate(pieces, 1):
            writer.write(table, {"source_id": source_id, "n": piece})
        written = writer.finish()["numbers"]

    assert damage(FolderStore(str(tmp_path)), written) is None
    parquet = pq.ParquetFile(tmp_path / written.path)
    assert parquet.num_row_groups == len(pieces)
    assert np.array_equal(parquet.read()["n"], numbers)
    assert (written.rows, written.first_source, written.last_source) == (2**19, 1, len(pieces))


def test_a_second_declaration_of_a_table_cannot_overwrite_the_firsts_file(tmp_path):
    table = Table("numbers", "Numbers.", (Column("n", U64, "A number."),))
    with batch.BatchWriter(FolderStore(str(tmp_path)), "batch") as writer:
        writer.write(table, {"source_id": 1, "n": 1})
        with pytest.raises(ValueError, match="two declarations of numbers"):
            writer.write(copy.copy(table), {"source_id": 2, "n": 2})
        assert writer.finish()["numbers"].rows == 1
