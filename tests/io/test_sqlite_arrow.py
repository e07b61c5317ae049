import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

from arrowprof.io import sqlite_arrow

SCHEMA = pa.schema({"value": pa.float64()})
VALUES = [123456789012.25, None, None, None, None, 3.0, 0.1]


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_arrow, "BATCH_ROWS", 2)
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = off")
        database.execute("CREATE TABLE keyed (id INTEGER PRIMARY KEY, value REAL)")
        database.executemany("INSERT INTO keyed (value) VALUES (?)", zip(VALUES))
        database.execute("CREATE TABLE copied AS SELECT * FROM keyed")
        database.execute("CREATE VIEW viewed AS SELECT * FROM keyed")
        yield database


def values_of(database, table):
    batches = sqlite_arrow.arrow_batches(database, table, "value", "true", SCHEMA)
    return pa.concat_tables(batches)["value"].to_pylist()


@pytest.mark.parametrize("table", ["keyed", "copied", "viewed"])
def test_each_row_comes_once_and_in_order(database, table):
    assert values_of(database, table) == VALUES


def test_a_table_without_an_index_is_not_sorted_for_each_range(database):
    queries = []
    database.set_trace_callback(queries.append)
    values_of(database, "copied")
    database.set_trace_callback(None)
    plans = [
        step
        for query in queries
        if "OFFSET" in query
        for *_, step in database.execute(f"EXPLAIN QUERY PLAN {query}")
    ]
    assert plans and not any("TEMP B-TREE" in step for step in plans)


@pytest.mark.parametrize("cell", ["'nan'", "x'31'"])
def test_a_text_among_numbers_is_refused_rather_than_rounding_them(database, cell):
    database.execute(f"UPDATE keyed SET value = {cell} WHERE id = 2")
    with pytest.raises(sqlite3.DataError, match="something else stands for a number"):
        values_of(database, "keyed")
