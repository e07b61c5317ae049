"""A query on one source reads only its row groups: here, all the others are wiped."""

import sys
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from arrowprof import Lake, QueryError
from arrowprof.api import opened
from arrowprof.lake import batch
from arrowprof.registry import DEFINITIONS
from tests.support import DATA, ROOT, rows, run

ABOUT_ALL_SOURCES = ("sources", "labels")
NEED_SELECT = {
    *("perf_sample_files", "perf_sampled_addresses", "perf_calls", "perf_stacks"),
    *("call_targets", "hotspots", "dispatch_devices"),
}
"""Besides IREE's summaries, the views that DuckDB cannot carry a condition on source_id through."""


def wipe_other_sources(file, source_id):
    metadata = pq.read_metadata(file)
    if metadata.schema.names[0] != "source_id" or file.stem in ABOUT_ALL_SOURCES:
        return
    with file.open("r+b") as stream:
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            ids = group.column(0).statistics
            if not ids.min <= source_id <= ids.max:
                for column in map(group.column, range(group.num_columns)):
                    stream.seek(column.dictionary_page_offset or column.data_page_offset)
                    stream.write(b"\xff" * column.total_compressed_size)


@pytest.fixture(scope="module")
def wiped(tmp_path_factory):
    """The lake, and the one source in it that can still be read."""
    lake = Lake(tmp_path_factory.mktemp("lake"))
    captures = tmp_path_factory.mktemp("captures")
    for seed in range(2):
        script = ROOT / "benchmarks" / "workloads" / "make_ireeprof.py"
        run(sys.executable, script, captures / str(seed), "--dispatches", 50, "--seed", seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "ROW_GROUP_BYTES", 1)
        lake.ingest(DATA, captures, jobs=1)
    ((source_id,),) = rows(lake, "SELECT max(source_id) FROM iree_counter_samples")
    for file in Path(lake.location).rglob("*.parquet"):
        wipe_other_sources(file, source_id)
    with pytest.raises(QueryError):
        lake.table("iree_file_records")
    return lake, source_id


def unreadable(connection, query):
    for entry in DEFINITIONS.entries:
        if entry.kind != "macro" and "source_id" in connection.relation(entry.name).columns:
            try:
                connection.fetch(query.format(entry.name))
            except duckdb.Error:
                yield entry.name


def test_select_reads_only_the_selected(wiped):
    lake, source_id = wiped
    with opened(lake, {"source_id": source_id}) as connection:
        assert list(unreadable(connection, "FROM {}")) == []


def test_a_condition_on_source_id_reads_only_that_source(wiped):
    lake, source_id = wiped
    with opened(lake) as connection:
        names = set(unreadable(connection, f"FROM {{}} WHERE source_id = {source_id}"))
    assert {name for name in names if not name.endswith("summary")} <= NEED_SELECT
