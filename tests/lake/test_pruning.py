"""What a query leaves out: the row groups of other sources, and the views of empty tables."""

import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from arrowprof import Lake
from arrowprof.lake.store.manifest import Manifest
from arrowprof.registry import DEFINITIONS
from tests.support import DATA, rows

SPACING = 1000
TRACED = ":ir\n:temporal_prof_traces\n1\n1\n1\nmain\n\nmain\n1\n1\n5\n"
EXAMPLES = (
    "synthetic_amd_counters.ireeprof",
    "run1.profraw",
    "shapes.perf.data",
    "4242_results.db",
    "dialect-b.csv",
)

ABOUT_ALL_SOURCES = {"sources", "labels"}


def triple(file):
    """Rewrite a table as three row groups, each with all of its rows under ids of their own."""
    table = pq.read_table(file)
    with pq.ParquetWriter(file, table.schema) as writer:
        for offset in range(0, 3 * SPACING, SPACING):
            ids = {"source_id", "run_id", "original_id"} & set(table.column_names)
            shifted = {id: pc.add(table[id], pa.scalar(offset, pa.uint32())) for id in ids}
            columns = [shifted.get(name, table[name]) for name in table.column_names]
            writer.write_table(pa.table(columns, schema=table.schema))


def wipe_outer_row_groups(file):
    metadata = pq.read_metadata(file)
    with file.open("r+b") as stream:
        for group in map(metadata.row_group, (0, 2)):
            for column in map(group.column, range(group.num_columns)):
                stream.seek(column.dictionary_page_offset or column.data_page_offset)
                stream.write(b"\xff" * column.total_compressed_size)


def files_by_source(lake):
    files = Path(lake.location).rglob("*.parquet")
    return [file for file in files if pq.read_schema(file).names[0] == "source_id"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("lake"))
    traced = tmp_path_factory.mktemp("inputs") / "traced.proftext"
    traced.write_text(TRACED)
    lake.ingest(DATA, traced, binary=DATA / "perf" / "bin", jobs=1)
    lake.derive("Waves=SQ_WAVES", save=True)
    return lake


def test_a_view_is_empty_without_the_tables_that_it_names(whole):
    with whole._opened() as connection:
        tables = connection.manifest.tables

        def has_rows(view):
            return connection.fetch(f"FROM _full{view} LIMIT 1")

        with_rows = set(filter(has_rows, DEFINITIONS.needed_tables))
        for view in with_rows:
            others = tables.keys() - DEFINITIONS.needed_tables[view]
            connection.show(Manifest({name: tables[name] for name in others}))
            assert not has_rows(view), view
    assert len(with_rows) > len(DEFINITIONS.needed_tables) / 2


def test_select_reads_only_the_selected(whole, tmp_path):
    """Here, the row groups of the others are wiped."""
    whole = Lake(shutil.copytree(whole.location, tmp_path / "copy"))
    for file in files_by_source(whole):
        triple(file)
    query = "SELECT median(source_id)::INT FROM sources WHERE suffix(path, $name)"
    examples = [rows(whole, query, name=name)[0][0] for name in EXAMPLES]
    for file in files_by_source(whole):
        if file.stem not in ABOUT_ALL_SOURCES:
            wipe_outer_row_groups(file)
    names = [entry.name for entry in DEFINITIONS.entries if entry.kind != "macro"]
    with whole.connect({"source_id": examples}) as database:
        for name in names:
            database.sql(f"FROM {name}").to_arrow_table()
    with whole.connect() as database:
        assert database.sql(f"FROM perf_samples WHERE source_id = {examples[2]}").to_arrow_table()
        with pytest.raises((duckdb.Error, OSError)):
            database.sql("FROM perf_samples").to_arrow_table()
