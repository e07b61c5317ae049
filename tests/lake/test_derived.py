"""A derived table commits with its source, and follows its query."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from arrowprof import api
from arrowprof.core.schema import U64, Column, Derived, Table
from arrowprof.ingest import convert
from arrowprof.lake.catalog.definitions import Definitions, Module
from arrowprof.registry import DEFINITIONS
from tests.samples import write
from tests.support import rows

TICKS = Table("ticks", "A sum.", (Column("ticks", U64, "It."),))
SUM = "SELECT source_id, {} AS ticks FROM iree_dispatch_events GROUP BY source_id"


@pytest.fixture
def define(monkeypatch):
    """Keep to IREE's stored tables and one that is derived, which makes a quick catalog."""
    core, iree, runs = (m for m in DEFINITIONS.modules if m.name in ("core", "iree", "runs"))
    [diagnostics] = (module for module in DEFINITIONS.modules if module.name == "diagnostics")

    def with_query(expression):
        derived = [Derived(TICKS, SUM.format(expression))]
        bare = Module("iree", tables=iree.tables, derived=derived)
        definitions = Definitions(core, bare, runs, diagnostics)
        for module in (api, convert):
            monkeypatch.setattr(module, "DEFINITIONS", definitions)

    return with_query


def test_it_is_rebuilt_when_its_query_changes_and_only_then(lake, tmp_path, define):
    define("sum(end_tick - start_tick)")
    lake.ingest(write(tmp_path / "in", {"a": 1, "b": 2}))
    assert rows(lake, "FROM ticks ORDER BY 1") == [(1, 3), (2, 6)]
    manifest = Path(lake.location, "manifest.json")
    tables = json.loads(manifest.read_text())["tables"]
    define("sum(end_tick  -  start_tick)")
    lake.tables()
    assert json.loads(manifest.read_text())["tables"] == tables
    define("max(end_tick)")
    assert rows(lake, "FROM ticks ORDER BY 1") == [(1, 2), (2, 3)]
    assert lake.check().problems == []


def test_a_source_on_which_its_query_fails_fails_alone(lake, tmp_path, define):
    define("if(max(end_tick) = 3, error('three'), 0)")
    summary = lake.ingest(write(tmp_path / "in", {"a": 1, "b": 2, "c": 3}))
    assert [(Path(f.path).name, f.code) for f in summary.failures] == [("b", "reader_fault")]
    assert rows(lake, "SELECT source_id FROM ticks ORDER BY 1") == [(1,), (3,)]
    assert lake.check().problems == []


def test_its_version_follows_the_sql_that_it_uses_and_no_comment():
    [perf] = (module for module in DEFINITIONS.modules if module.name == "perf")

    def versions(old, new):
        edited = replace(perf)
        edited.__dict__["scripts"] = [script.replace(old, new) for script in perf.scripts]
        assert edited.scripts != perf.scripts
        return Definitions(*(edited if m is perf else m for m in DEFINITIONS.modules)).versions

    assert versions("-- One row", "-- A row") == DEFINITIONS.versions
    changed = (
        versions("AS if(is_timed,", "AS if(NOT is_timed,").items() - DEFINITIONS.versions.items()
    )
    assert "perf_address_tallies" in dict(changed)
