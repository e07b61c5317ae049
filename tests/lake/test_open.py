"""The lake is open: other programs read it, wherever it is, and keep their snapshot."""

import json
import logging
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest
from filelock import FileLock

from arrowprof import Lake, LakeError
from arrowprof.lake.connection import Connection
from arrowprof.registry import DEFINITIONS
from tests.samples import numbers, write
from tests.support import COMMAND, DATA, as_ordinary_user, run, tool

COUNT = "SELECT count(*) FROM iree_dispatch_events"


@pytest.fixture
def filled(lake, tmp_path):
    lake.ingest(write(tmp_path / "in", {"a": 1, "b": 2}))
    return lake


def shell(catalog, query, **options):
    return run(tool("duckdb"), "-readonly", catalog, "-noheader", "-csv", "-c", query, **options)


def test_the_plain_shell_opens_a_moved_lake_from_anywhere(lake, tmp_path):
    lake.ingest(DATA / "iree")
    moved = Path(lake.location).rename(tmp_path / "it's [moved]")
    query = "SELECT sum(samples) FROM iree_counter_groups(pattern := 'SQ_WAVES')"
    expected = (
        f"{sum(Lake(moved).report('iree-counter', filter='SQ_WAVES')['samples'].to_pylist())}\n"
    )
    assert expected != "0\n"
    assert shell(moved / "catalog.duckdb", query, cwd="/") == expected
    assert shell("catalog.duckdb", query, cwd=moved) == expected
    assert shell(f"{moved.name}/catalog.duckdb", query, cwd=tmp_path) == expected


def test_every_view_exists_in_an_empty_lake(lake):
    lake.ingest([])
    names = [entry.name for entry in DEFINITIONS.entries if entry.kind != "macro"]
    counts = shell(
        f"{lake.location}/catalog.duckdb", "".join(f"SELECT count(*) FROM {it};" for it in names)
    )
    assert counts.split() == ["0"] * len(names)


def test_polars_and_pyarrow_read_the_manifests_files(filled):
    root = Path(filled.location)
    files = json.loads((root / "manifest.json").read_text())["tables"]["iree_dispatch_events"]
    paths = [root / file["path"] for file in files]
    assert pl.scan_parquet(paths).collect()["end_tick"].to_list() == [2, 2, 2, 3, 3, 3]
    assert pq.read_table(paths).to_pylist() == filled.table("iree_dispatch_events").to_pylist()


def test_an_open_shell_keeps_its_snapshot_and_blocks_nobody(filled, tmp_path):
    command = [
        tool("duckdb"),
        "-readonly",
        f"{filled.location}/catalog.duckdb",
        "-noheader",
        "-csv",
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as open_shell:

        def count():
            print(f"{COUNT};", file=open_shell.stdin, flush=True)
            return int(open_shell.stdout.readline())

        assert count() == 6
        filled.ingest(write(tmp_path / "in", {"c": 3, "d": 4}))
        filled.forget(tmp_path / "in" / "a")
        filled.compact()
        assert count() == 6
    assert shell(f"{filled.location}/catalog.duckdb", COUNT) == "9\n"


@pytest.mark.parametrize("state", ["missing", "stale", "garbage"])
def test_the_catalog_is_rebuilt(filled, tmp_path, state):
    catalog = Path(filled.location, "catalog.duckdb")
    old = catalog.read_bytes()
    filled.ingest(write(tmp_path / "in", {"c": 3}))
    catalog.unlink()
    if state != "missing":
        catalog.write_bytes(old if state == "stale" else b"garbage")
    assert numbers(filled) == [1, 2, 3]
    assert shell(catalog, COUNT) == "9\n"


def test_a_commands_catalog_follows_a_table_that_empties_and_fills(filled, tmp_path):
    catalog, store = Path(filled.location, "catalog.duckdb"), filled._store
    full = store.manifest()
    filled.forget(tmp_path / "in")
    connection = Connection(store, DEFINITIONS)
    for manifest, count in ((full, "6\n"), (store.manifest(), "0\n"), (full, "6\n")):
        connection.show(manifest)
        catalog.write_bytes(connection.catalog.content())
        assert shell(catalog, COUNT) == count


def test_a_read_only_lake_answers_queries_and_refuses_changes(filled, tmp_path):
    root = Path(filled.location)
    (root / "catalog.duckdb").unlink()
    for path in (root, *root.rglob("*")):
        path.chmod(0o555)

    def command(*arguments):
        return as_ordinary_user(*COMMAND, *arguments, "--lake", root)

    assert command("sql", COUNT, "--format", "csv").stdout.split()[-1] == "6"
    assert command("check").returncode == 0
    refused = command("ingest", write(tmp_path / "more", {"c": 3}))
    assert refused.returncode == 1
    assert refused.stderr == f"error: cannot write to the lake {root}: Permission denied\n"


def test_a_newer_format_is_refused_untouched(filled, tmp_path):
    manifest = Path(filled.location, "manifest.json")
    manifest.write_text('{"format_version": 99}')
    for call in (filled.tables, filled.check, lambda: filled.ingest(tmp_path / "in")):
        with pytest.raises(LakeError, match=r"has lake format 99.*Upgrade arrowprof"):
            call()
    assert manifest.read_text() == '{"format_version": 99}'


def test_a_lake_with_tables_of_a_later_version_is_read_but_not_changed(filled, tmp_path):
    manifest = Path(filled.location, "manifest.json")
    document = json.loads(manifest.read_text())
    document["tables"]["later_events"] = document["tables"]["sources"]
    manifest.write_text(json.dumps(document))
    assert len(filled.table("sources"))
    for call in (lambda: filled.forget(source_ids=[1]), lambda: filled.ingest(tmp_path / "in")):
        with pytest.raises(LakeError, match=r"such as later_events.*Upgrade arrowprof"):
            call()
    assert json.loads(manifest.read_text()) == document


def test_a_long_wait_for_the_lock_is_announced(filled, monkeypatch, caplog):
    monkeypatch.setattr("arrowprof.lake.store.base.QUIET_WAIT_SECONDS", 0.05)
    caplog.set_level(logging.INFO, "arrowprof")
    with ThreadPoolExecutor(1) as other, FileLock(Path(filled.location, "commit.lock")):
        compaction = other.submit(filled.compact)
        while "Waiting for another command" not in caplog.text:
            assert not compaction.done()
            time.sleep(0.01)
    assert compaction.result().files_after


def test_what_is_not_a_lake_is_said_not_to_be(filled, tmp_path):
    with pytest.raises(LakeError, match="there is no lake at"):
        Lake(tmp_path / "none").sql("SELECT 1")
    with pytest.raises(LakeError, match="is not a lake"):
        Lake(tmp_path / "in").ingest(tmp_path / "in")
    lost = shutil.copytree(filled.location, tmp_path / "lost")
    (lost / "manifest.json").unlink()
    with pytest.raises(LakeError, match="has lost its manifest"):
        Lake(lost).ingest(tmp_path / "in")
    (lost / "manifest.json").write_text("[")
    with pytest.raises(LakeError, match="is damaged"):
        Lake(lost).tables()
