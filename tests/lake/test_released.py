"""A lake that any release wrote opens, whole, and can be added to."""

import json
import shutil

import pytest

from arrowprof import Lake
from arrowprof.lake.store.manifest import FORMAT_VERSION
from tests.lake.released.keep import HERE, fingerprint
from tests.samples import write
from tests.support import DATA, rows, run, tool


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def version(request):
    return request.param


@pytest.fixture
def released(version, tmp_path):
    shutil.unpack_archive(HERE / f"format-{version}.tar.xz", tmp_path / "kept", filter="data")
    return Lake(tmp_path / "kept")


@pytest.fixture
def held(version):
    return json.loads((HERE / f"format-{version}.json").read_text())


def assert_holds(lake, held):
    assert lake.check().problems == []
    with lake.connect() as database:
        for name, (*expected, columns) in held.items():
            found = database.sql(f"FROM {name}").to_arrow_table().select(columns)
            assert fingerprint(found) == expected, name


def test_every_row_is_there(released, held):
    assert_holds(released, held)


def test_the_plain_shell_opens_its_catalog_as_it_was_left(released, held):
    catalog, query = f"{released.location}/catalog.duckdb", "SELECT count(*) FROM hotspots"
    count = run(tool("duckdb"), "-readonly", catalog, "-csv", "-noheader", "-c", query)
    assert int(count) == held["hotspots"][0]


def test_its_sources_still_export_as_the_vendors_tools_would(released, tmp_path):
    released.export("sample-text", tmp_path / "profile", binary=DATA / "perf/bin/threads")
    expected = (DATA / "perf/expected/threads.autofdo.txt").read_text()
    assert sorted((tmp_path / "profile").read_text().split()) == sorted(expected.split())


def test_it_knows_its_content_and_takes_more(released, held, tmp_path):
    [(last_id,)] = rows(released, "SELECT max(source_id) FROM sources")
    files = {"new": 2, "copy": (DATA / "iree/mlp_vulkan.ireeprof").read_bytes()}
    summary = released.ingest(write(tmp_path / "in", files))
    assert (summary.added.total(), summary.copies) == (1, 1)
    assert rows(released, "SELECT min(source_id) FROM sources WHERE path GLOB '*/new'") > [
        (last_id,)
    ]
    released.compact(keep_hours=0)
    released.forget(tmp_path / "in")
    assert_holds(released, held)
