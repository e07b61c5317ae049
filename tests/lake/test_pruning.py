"""A query on one source reads only its row groups: here, those on either side of it are wiped."""

import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from arrowprof import Lake
from arrowprof.api import opened
from arrowprof.formats import FORMATS
from arrowprof.registry import DEFINITIONS
from tests.support import DATA, rows

SPACING = 1000
TRACED = ":ir\n:temporal_prof_traces\n1\n1\n1\nmain\n\nmain\n1\n1\n5\n"
EXAMPLES = {
    "iree": "synthetic_amd_counters.ireeprof",
    "llvm": "run1.profraw",
    "perf": "shapes.perf.data",
    "rocprof": "4242_results.db",
    "eu_stall": "dialect-b.csv",
}

ABOUT_ALL_SOURCES = {"sources", "labels"}
DRAINS = {"llvm_segments", "llvm_bounds"}
"""Whether a GPU's drain counts depends on the other drains of its process."""
PASSES = {"rocprof_dispatches"}
"""Whether a dispatch is a later pass depends on the other sources of its run."""
ACROSS_SOURCES = {
    "llvm_dedup": DRAINS,
    "llvm_mismatches": DRAINS,  # Mismatches are with the first record of all that a merge counts.
    "call_targets": DRAINS,
    "dispatches": PASSES,
    "derived_metrics": PASSES,
    "hotspots": DRAINS | PASSES,
    "diagnostics": DRAINS | PASSES,
}
"""The views whose rows depend on other sources, with the tables that they may read of those."""


def triple(file):
    """Rewrite a table as three row groups, each with all of its rows under ids of their own."""
    table = pq.read_table(file)
    with pq.ParquetWriter(file, table.schema) as writer:
        for offset in range(0, 3 * SPACING, SPACING):
            ids = {"source_id", "run_id"} & set(table.column_names)
            shifted = {it: pc.add(table[it], pa.scalar(offset, pa.uint32())) for it in ids}
            columns = [shifted.get(it, table[it]) for it in table.column_names]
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
    return [it for it in files if pq.read_schema(it).names[0] == "source_id"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("lake"))
    traced = tmp_path_factory.mktemp("inputs") / "traced.proftext"
    traced.write_text(TRACED)
    lake.ingest(DATA, traced, binary=DATA / "perf" / "bin", jobs=1)
    lake.derive("Waves=SQ_WAVES", save=True)
    for file in files_by_source(lake):
        triple(file)
    return lake


@pytest.fixture(scope="module")
def examples(whole):
    """A source of each format, in the middle row groups."""
    query = "SELECT median(source_id)::INT FROM sources WHERE suffix(path, $name)"
    return {it: rows(whole, query, name=EXAMPLES[it])[0][0] for it in FORMATS}


def wipe(whole, folder, but=frozenset()):
    lake = Lake(shutil.copytree(whole.location, folder / "lake"))
    for file in files_by_source(lake):
        if file.stem not in ABOUT_ALL_SOURCES | but:
            wipe_outer_row_groups(file)
    return lake


@pytest.fixture(scope="module")
def wiped(whole, tmp_path_factory):
    return wipe(whole, tmp_path_factory.mktemp("wiped"))


def views_for(connection, format):
    """The tables and views with a source_id that are this format's, or all formats'."""
    query = "SELECT table_name FROM duckdb_columns WHERE column_name = 'source_id'"
    names = {name for (name,) in connection.fetch(query)}
    others = set(FORMATS) - {format}
    return names & {it.name for it in DEFINITIONS.entries if it.subject not in others}


def reads_wiped_rows(connection, name, condition="true"):
    try:
        connection.sql(f"FROM {name} WHERE {condition}").to_arrow_table()
    except (duckdb.Error, OSError) as error:
        assert "TProtocolException" in str(error) or "don't know what type" in str(error)
        return True
    return False


def test_select_reads_only_the_selected(wiped, examples):
    with opened(wiped, {"source_id": list(examples.values())}) as connection:
        names = {name for format in FORMATS for name in views_for(connection, format)}
        assert {it for it in names if reads_wiped_rows(connection, it)} == set()


@pytest.mark.parametrize("format", FORMATS)
def test_a_condition_reads_only_that_source(wiped, examples, format):
    condition = f"source_id = {examples[format]}"
    with opened(wiped) as connection:
        names = views_for(connection, format) - set(ACROSS_SOURCES)
        assert {it for it in names if reads_wiped_rows(connection, it, condition)} == set()


@pytest.mark.parametrize("tables", [DRAINS, PASSES, DRAINS | PASSES], ids=["llvm", "amd", "both"])
def test_a_view_across_sources_reads_little_of_others(whole, examples, tmp_path, tables):
    with opened(wipe(whole, tmp_path, but=tables)) as connection:
        for format, source_id in examples.items():
            for name in views_for(connection, format):
                if ACROSS_SOURCES.get(name) == tables:
                    assert not reads_wiped_rows(connection, name, f"source_id = {source_id}"), name


def test_every_exception_is_needed(wiped, examples):
    with opened(wiped) as connection:
        for name, tables in ACROSS_SOURCES.items():
            source_id = examples["llvm" if tables == DRAINS else "rocprof"]
            assert reads_wiped_rows(connection, name, f"source_id = {source_id}"), name
