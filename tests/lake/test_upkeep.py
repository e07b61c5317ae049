"""label, forget, compact and check."""

import json
import random
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from arrowprof import QueryError, UsageError
from arrowprof.lake.store.lease import take_lease
from tests.formats.iree.writer import bundle, chunk, dispatch
from tests.samples import DAMAGED, contents, lake_files, numbers, write
from tests.support import cli, json_lines, rows

LABELS = "SELECT source_id, key || '=' || value FROM labels ORDER BY ALL"


@pytest.fixture
def folder(lake, tmp_path):
    files = {"dev/a": 1, "dev/bad": DAMAGED, "main/b": 2, "main/copy": 1, "main2/c": 3}
    lake.ingest(write(tmp_path / "in", files), layout="{branch}/*")
    lake.label("branch=main", add=True, source_ids=[1])
    return tmp_path / "in"


def test_label_sets_adds_and_removes(lake, folder):
    assert (
        "1 source and 1 failed input"
        in cli(lake, "label", "branch=x", "--path", folder / "dev").stderr
    )
    cli(lake, "label", "branch=y", "k=v", "--add", "--source", 3)
    cli(lake, "label", "--remove", "branch=main", "--remove", "other", "--select", "k=v")
    assert rows(lake, LABELS) == [(1, "branch=x"), (3, "branch=y"), (3, "k=v"), (4, "branch=main2")]
    assert rows(lake, "SELECT labels FROM failures") == [(["branch=x"],)]
    cli(lake, "label", "--remove", "branch", "--all")
    assert rows(lake, LABELS) == [(3, "k=v")]
    assert "Say which sources" in cli(lake, "label", "a=b", status=2).stderr


def test_select_takes_any_value_of_a_key_and_all_keys(lake, folder):
    lake.label({"gpu": "a"}, source_ids=[1, 4])
    assert numbers(lake, select=["branch=dev", "branch=main2"]) == [1, 3]
    assert numbers(lake, select=["branch=main", "gpu=a"]) == [1]
    assert len(lake.table("failures", select="branch=dev")) == 1
    assert len(lake.table("failures", select="branch=main")) == 0
    assert lake.scan("sources", select="gpu=a").collect()["source_id"].to_list() == [1, 4]
    with pytest.raises(QueryError, match=r"no source has the labels branch=typo.*branch=dev"):
        numbers(lake, select="branch=typo")


def test_forget_lists_first_if_asked_and_then_removes_from_every_table(lake, folder):
    before = contents(lake)
    listed = json_lines(
        cli(lake, "forget", folder / "dev", "--dry-run", "--format", "jsonl").stdout
    )
    assert [(it["status"], Path(it["path"]).name) for it in listed] == [
        *[("complete", "a"), ("copy", "copy"), ("failed", "bad")]
    ]
    assert contents(lake) == before
    assert lake.forget(folder / "dev").to_pylist() == listed
    assert (numbers(lake), rows(lake, "FROM failures")) == ([2, 3], [])
    assert lake.check().problems == []
    lake.ingest(folder / "main")
    assert rows(lake, "SELECT max(source_id) FROM sources") == [(5,)]  # Ids are not used again.


def test_forget_by_label_glob_and_copy(lake, folder):
    lake.forget(folder / "main")  # Not main2; and of the first source, only its copy.
    assert (numbers(lake), rows(lake, "FROM copies")) == ([1, 3], [])
    lake.forget(f"{folder}/*/b?d")
    assert rows(lake, "FROM failures") == []
    lake.forget(select="branch=main2")
    assert numbers(lake) == [1]
    with pytest.raises(QueryError, match="no source, copy or failed input matches"):
        lake.forget(folder / "main")
    with pytest.raises(UsageError, match="say what to forget"):
        lake.forget()


def test_compact_keeps_every_row_and_frees_space_only_when_told(lake, folder):
    for number in (4, 5, 6):
        lake.ingest(write(folder, {f"more{number}": number}))
    before, files = contents(lake), lake_files(lake)
    compaction = lake.compact()
    assert compaction.files_after == len(before) < compaction.files_before
    assert set(lake_files(lake)) > set(files)
    cli(lake, "compact", "--keep-hours", 0)
    assert len(lake_files(lake)) == len(before)
    assert contents(lake) == before


def test_check_finds_each_kind_of_damage(lake, folder):
    assert "is sound" in cli(lake, "check").stderr
    root = Path(lake.location)
    manifest = json.loads((root / "manifest.json").read_text())
    files = {name: root / files[0]["path"] for name, files in manifest["tables"].items()}
    files["labels"].unlink()
    files["inputs"].write_bytes(files["inputs"].read_bytes()[:-1])
    events = bytearray(files["iree_dispatch_events"].read_bytes())
    events[4:40] = bytes(36)
    files["iree_dispatch_events"].write_bytes(events)
    manifest["tables"]["iree_file_headers"][0]["rows"] += 1
    (root / "manifest.json").write_text(json.dumps(manifest))
    errors = cli(lake, "check", status=1).stderr
    for words in (
        "labels.parquet: is missing",
        "inputs.parquet: has",
        "events.parquet: does not have the checksum",
    ):
        assert words in errors
    assert "iree_file_headers.parquet: has 3 rows, and 4 were written" in errors


def test_check_finds_rows_without_a_source(lake, folder):
    manifest = Path(lake.location, "manifest.json")
    document = json.loads(manifest.read_text())
    del document["tables"]["sources"]
    manifest.write_text(json.dumps(document | {"commit": "edited"}))
    shutil.rmtree(Path(lake.location, "history"))
    assert any("which is not in the lake" in problem for problem in lake.check().problems)


def test_check_clears_what_a_dead_writer_left_and_nothing_else(lake, folder):
    root = Path(lake.location)
    with take_lease(lake._store) as lease:
        left = [f"{lease.new_folder()}/t.parquet", "batches/dead-1/t.parquet", "leases/dead.lock"]
        write(root, dict.fromkeys([*left, "batches/unknown-1/t.parquet"], b""))
        assert lake.check().leftovers_cleared == 1
        assert len(list(root.rglob("t.parquet"))) == 2
    write(root, {"batches/dead-2/t.parquet": b""})  # A worker that outlived it.
    assert lake.check().leftovers_cleared == 1
    assert [file.parent.name for file in root.rglob("t.parquet")] == ["unknown-1"]


def test_compacting_after_each_small_ingest_leaves_large_files_alone(lake, tmp_path):
    chance = random.Random(1)
    spans = (dispatch(1, chance.getrandbits(60), event_id=id) for id in range(1, 20_000))
    lake.ingest(write(tmp_path / "in", {"large": bundle(chunk("dispatch-events", *spans))}))
    [large] = lake._store.manifest().files("iree_dispatch_events")
    for number in (1, 2, 3):
        lake.ingest(write(tmp_path / "in", {f"{number}": number}))
        lake.compact()
    first, merged = lake._store.manifest().files("iree_dispatch_events")
    assert (first, merged.rows) == (large, 9)


def test_forget_says_when_the_bytes_go_and_can_delete_them_at_once(lake, folder):
    def paths_on_disk():
        files = (file for file in lake_files(lake) if file.name == "sources.parquet")
        return {
            Path(path).name for file in files for path in pq.read_table(file)["path"].to_pylist()
        }

    assert "for 24 hours" in cli(lake, "forget", folder / "dev/a").stderr
    assert paths_on_disk() == {"a", "b", "c"}
    assert "deleted the bytes" in cli(lake, "forget", folder / "main2", "--keep-hours", 0).stderr
    assert paths_on_disk() == {"b"}
