"""A lake that any release wrote opens, whole, and can be added to."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from arrowprof import Lake, LakeError
from arrowprof.lake.store.manifest import FORMAT_VERSION
from arrowprof.registry import DEFINITIONS
from tests.ingest.counter_files import counter_csv
from tests.lake.released.keep import HERE
from tests.samples import write
from tests.support import COMMAND, DATA, ROOT, as_ordinary_user, rows, run, tool

CHANGED_IN_FORMAT = {2: {"sources.run_id", "sources.collection", "sources.body_digest"}}
"""The stored columns that left, or whose values changed."""
DERIVED = {derived.table.name for derived in DEFINITIONS.derived}
COSTS = """SELECT value, sum(cost)::BIGINT FROM labels
           JOIN (SELECT source_id, metric, value AS cost FROM hotspots) USING (source_id)
           WHERE key = 'case' AND metric IN ('device_time', 'counter_sum') GROUP BY ALL"""
RIGHT_COSTS = {
    "workspace": 15_000,
    "passes": 70,
    "grown": 10_000,
    "gzipped": 123_737,
    "moved": 4748,
    "merged": 4748,
    "identical": 44,
    "cumulative": 6,
}


def unpack(name, folder):
    shutil.unpack_archive(HERE / f"format-{name}.tar.xz", folder, filter="data")
    return Lake(folder)


def stored_rows(lake, changed):
    """Each table as the lake's files have it, less what is derived, internal or known to change."""
    root = Path(lake.location)
    tables = {}
    for name, files in json.loads((root / "manifest.json").read_text())["tables"].items():
        if name in DERIVED:
            continue
        table = pq.read_table([root / file["path"] for file in files])
        names = (column for column in table.column_names if not column.startswith("_"))
        tables[name] = table.select([c for c in names if f"{name}.{c}" not in changed])
    return tables


def assert_holds(lake, tables):
    assert lake.check().problems == []
    with lake.connect() as database:
        for name, table in tables.items():
            found = database.sql(f"FROM {name}").to_arrow_table().select(table.column_names)
            assert Counter(map(repr, found.to_pylist())) == Counter(map(repr, table.to_pylist())), (
                name
            )


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1))
def opened_once(request, tmp_path_factory):
    lake = unpack(request.param, tmp_path_factory.mktemp("kept"))
    changed = {
        c for version, cs in CHANGED_IN_FORMAT.items() if version > request.param for c in cs
    }
    held = stored_rows(lake, changed)
    catalog, query = f"{lake.location}/catalog.duckdb", "SELECT count(*) FROM sources"
    count = run(tool("duckdb"), "-readonly", catalog, "-csv", "-noheader", "-c", query)
    assert int(count) == len(held["sources"]) == len(lake.table("sources"))
    return lake, held


@pytest.fixture
def released(opened_once, tmp_path):
    return Lake(shutil.copytree(opened_once[0].location, tmp_path / "kept"))


def test_every_row_is_there(opened_once):
    lake, held = opened_once
    assert_holds(lake, held)
    assert len(lake.table("derived_metrics")) == len(held["derived_values"]) > 0


def test_the_changelog_names_every_column_that_changed():
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert [c for cs in CHANGED_IN_FORMAT.values() for c in cs if f"`{c}`" not in changelog] == []


def test_its_sources_still_export_as_the_vendors_tools_would(released, tmp_path):
    released.export("sample-text", tmp_path / "profile", binary=DATA / "perf/bin/threads")
    expected = (ROOT / "tests/feedback/expected/threads.autofdo.txt").read_text()
    assert sorted((tmp_path / "profile").read_text().split()) == sorted(expected.split())


def test_it_knows_its_content_and_takes_more(released, opened_once, tmp_path):
    [(last_id,)] = rows(released, "SELECT max(source_id) FROM sources")
    assert not released.ingest(DATA / "iree", DATA / "llvm/runs", DATA / "rocprof").added
    assert released.ingest(write(tmp_path / "in", {"new": 2})).added.total() == 1
    assert rows(released, "SELECT source_id FROM sources WHERE path GLOB '*/new'") > [(last_id,)]
    released.compact(keep_hours=0)
    released.forget(tmp_path / "in", DATA)
    assert_holds(released, opened_once[1])


def test_what_format_1_miscounted_is_right_and_no_row_has_gone(tmp_path):
    lake = unpack("1-miscounted", tmp_path / "kept")
    held = stored_rows(lake, CHANGED_IN_FORMAT[2])
    assert dict(rows(lake, COSTS)) == RIGHT_COSTS
    assert_holds(lake, held)
    assert len(lake.table("derived_metrics")) == len(held["derived_values"]) > 0
    assert any(lake.diff("c=old", "c=new", fail_above=5)["fails_gate"].to_pylist())


def test_what_repeats_a_source_stays_uncounted_when_that_is_converted_again(tmp_path):
    lake = unpack("1-miscounted", tmp_path / "kept")
    grown = write(tmp_path / "in", {"1_counter_collection.csv": counter_csv(*[1000] * 10, at=500)})
    assert lake.ingest(grown, replace=True).superseded == 1
    assert dict(rows(lake, COSTS)) == RIGHT_COSTS


def test_an_old_lake_that_cannot_be_written_is_queried_and_left_as_it_is(tmp_path):
    root = Path(unpack("1-miscounted", tmp_path / "it's [old]").location)
    before = sorted(root.rglob("*"))
    for path in (root, *before):
        path.chmod(0o555)
    done = as_ordinary_user(*COMMAND, "sql", COSTS, "--format", "csv", "--lake", root)
    assert set(done.stdout.split()[-8:]) == {f"{case},{n}" for case, n in RIGHT_COSTS.items()}
    refused = as_ordinary_user(*COMMAND, "label", "a=b", "--all", "--lake", root)
    assert (refused.returncode, sorted(root.rglob("*"))) == (1, before)
    assert "error: cannot write to the lake" in refused.stderr


def test_a_damaged_old_lake_is_not_migrated_until_it_is_repaired(tmp_path):
    lake = unpack("1-miscounted", tmp_path / "kept")
    file = Path(lake.location, lake._store.manifest().files("rocprof_readings")[0].path)
    file.write_bytes(file.read_bytes()[:20] + bytes(20) + file.read_bytes()[40:])
    with pytest.raises(LakeError, match="check --repair"):
        lake.table("runs")
    assert len(lake.check().problems) == 1
    checkup = lake.check(repair=True)
    assert (checkup.problems, len(checkup.dropped)) == ([], 2)
    assert dict(rows(lake, COSTS)) == RIGHT_COSTS | {"workspace": 10_000}


@pytest.mark.parametrize("table", ["rocprof_dispatches", "rocprof_kernel_symbols", "llvm_segments"])
def test_a_lake_of_format_1_that_has_lost_a_file_is_repaired(tmp_path, table):
    whole, lake = unpack(1, tmp_path / "whole"), unpack(1, tmp_path / "lake")
    Path(lake.location, lake._store.manifest().files(table)[0].path).unlink()
    checkup = lake.check(repair=True)
    assert checkup.problems == [] and checkup.dropped
    costs = """SELECT path, metric, sum(value)::BIGINT FROM hotspots
               JOIN sources USING (source_id) GROUP BY ALL"""
    expected = {row for row in rows(whole, costs) if row[0] not in checkup.dropped}
    counted = {path for (path,) in rows(whole, "SELECT path FROM counted_sources")}
    assert {row for row in rows(lake, costs) if row[0] in counted} == expected


def test_the_batches_of_format_1_are_adopted_whole(tmp_path):
    whole, lake = unpack(1, tmp_path / "whole"), unpack(1, tmp_path / "lake")
    Path(lake.location, "manifest.json").unlink()
    assert lake.check(repair=True).problems == []
    for table in ("sources", "rocprof_dispatches", "rocprof_readings"):
        count = f"SELECT count(*) FROM {table}"
        assert rows(lake, count) == rows(whole, count) != [(0,)]
