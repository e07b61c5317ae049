"""No upkeep deletes or launders what was committed, and `check --repair` mends what is lost."""

import json
import random
import shutil
from pathlib import Path

import pytest

from arrowprof import Lake, LakeError
from tests.samples import DAMAGED, contents, lake_files, numbers, profile, write
from tests.support import DATA, cli, rows

INGESTS = (
    (DATA / "iree/mlp_vulkan.ireeprof", DATA / "llvm/runs/run1.profraw", DATA / "rocprof"),
    (DATA / "iree/synthetic_amd_counters.ireeprof", DATA / "llvm/runs/run2.profraw"),
    (DATA / "perf/threads.perf.data",),
)


def fill(lake):
    for number, paths in enumerate(INGESTS):
        binary = [DATA / "perf/bin/threads"] if "perf" in paths[0].name else []
        assert not lake.ingest(paths, labels={"n": number}, binary=binary, jobs=1).failures


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("sound"))
    fill(lake)
    return lake, contents(lake)


def flip(file, chance):
    content = bytearray(file.read_bytes())
    content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    file.write_bytes(content)


def manifest_of(lake):
    return Path(lake.location, "manifest.json")


@pytest.mark.parametrize(
    "table",
    [
        "sources",
        "labels",
        "arrivals",
        "twins",
        "evidence",
        "shared_sets",
        "iree_dispatch_events",
        "llvm_layout_names",
        "perf_symbols",
    ],
)
def test_a_repair_and_the_same_ingests_restore_the_lake(sound, tmp_path, table):
    original, expected = sound
    lake, chance = Lake(shutil.copytree(original.location, tmp_path / "lake")), random.Random(table)
    file = Path(lake.location, chance.choice(lake._store.manifest().files(table)).path)
    flip(file, chance)
    if chance.randrange(2):
        file.unlink()
    assert len(lake.check().problems) == 1
    checkup = lake.check(repair=True)
    assert checkup.problems == []
    kept = {path for (path,) in rows(lake, "SELECT path FROM sources")}
    everything = {path for (path,) in rows(original, "SELECT path FROM sources")}
    assert kept and set(checkup.dropped) == everything - kept
    fill(lake)
    assert contents(lake) == expected


def test_only_the_sources_of_the_lost_file_are_dropped_and_named(sound, tmp_path):
    lake = Lake(shutil.copytree(sound[0].location, tmp_path / "lake"))
    Path(lake.location, lake._store.manifest().files("iree_dispatch_events")[0].path).unlink()
    for command in ("check", "report iree-dispatch"):
        assert "check --repair" in cli(lake, *command.split(), status=1).stderr
    assert cli(lake, "check", "--repair").stdout == f"{INGESTS[0][0]}\n"


@pytest.mark.parametrize("seed", range(4))
def test_damage_is_never_rewritten_under_a_fresh_checksum(lake, tmp_path, seed):
    lake.ingest(write(tmp_path / "in", {"a": 1, "b": 2}))
    lake.ingest(write(tmp_path / "in", {"c": 3}))
    file = lake._store.manifest().files("iree_dispatch_events")[0]
    flip(Path(lake.location, file.path), random.Random(seed))
    before = manifest_of(lake).read_bytes()
    for rewrite in (lake.compact, lambda: lake.forget(source_ids=[1])):
        with pytest.raises(LakeError, match="check --repair"):
            rewrite()
    assert manifest_of(lake).read_bytes() == before
    assert len(lake.check().problems) == 1


@pytest.fixture
def restored(lake, tmp_path):
    """A lake of profiles 1 to 4, whose manifest is that of when it had 1 and 2."""
    lake.ingest(write(tmp_path / "in", {"a": 1, "b": 2}), labels="old=yes")
    old = manifest_of(lake).read_bytes()
    lake.ingest(write(tmp_path / "in", {"c": 3, "bad": DAMAGED}))
    lake.ingest(write(tmp_path / "in", {"d": 4}))
    lake.label("late=yes", source_ids=[1])
    expected = contents(lake)
    manifest_of(lake).write_bytes(old)
    return expected


def test_a_restored_manifest_costs_no_file_and_a_repair_undoes_it(lake, restored):
    files = lake_files(lake)
    assert "Was an older one put back?" in cli(lake, "check", status=1).stderr
    assert (lake_files(lake), numbers(lake)) == (files, [1, 2])
    assert lake.check(repair=True).problems == []
    assert contents(lake) == restored


def test_work_on_a_restored_manifest_is_kept_beside_what_it_lacked(lake, restored, tmp_path):
    lake.ingest(write(tmp_path / "other", {"again": 3, "e": 5}))
    lake.forget(source_ids=[2])
    lake.compact(keep_hours=0)
    assert lake.check().problems
    checkup = lake.check(repair=True)
    assert (checkup.problems, checkup.dropped) == ([], [])
    assert sorted(numbers(lake)) == [1, 3, 4, 5]
    assert len(rows(lake, "FROM failures")) == 1
    assert rows(lake, "SELECT source_id FROM labels WHERE key = 'late'") == [(1,)]
    lake.compact(keep_hours=0)
    assert len(lake_files(lake)) == len(lake._store.manifest().live_paths())


def test_a_manifest_from_before_a_compaction_is_mended_from_what_replaced_its_files(lake, tmp_path):
    lake.ingest(write(tmp_path / "in", {"a": profile(1)[:-10], "b": 2}))
    old = manifest_of(lake).read_bytes()
    lake.ingest(write(tmp_path / "in", {"a": 1, "c": 3}))
    lake.compact(keep_hours=0)
    expected = contents(lake)
    manifest_of(lake).write_bytes(old)
    assert lake.check(repair=True).problems == []
    assert contents(lake) == expected


@pytest.mark.parametrize("harm", ["deleted", "cut", "mistyped"])
def test_a_harmed_manifest_is_restored(lake, tmp_path, harm):
    lake.ingest(write(tmp_path / "in", {"a": 1, "b": 2}))
    expected, files, text = contents(lake), lake_files(lake), manifest_of(lake).read_text()
    manifest_of(lake).unlink()
    if harm != "deleted":
        mistyped = text.replace("/iree_dispatch_events.", "/iree_dispatch_eventz.")
        manifest_of(lake).write_text(text[:-9] if harm == "cut" else mistyped)
    cli(lake, "check", status=1)
    assert lake_files(lake) == files
    assert cli(lake, "check", "--repair").stdout == ""
    assert contents(lake) == expected


@pytest.mark.parametrize(
    "edit",
    [('"next_source_id": 3', '"next_source_id": 1'), ('"last_source": 2', '"last_source": 1')],
)
def test_an_edited_manifest_is_never_built_on(lake, tmp_path, edit):
    lake.ingest(write(tmp_path / "in", {"a": 1, "b": 2}))
    expected = contents(lake)
    manifest_of(lake).write_text(manifest_of(lake).read_text().replace(*edit))
    assert lake.check().problems == ["the manifest was changed after it was committed"]
    with pytest.raises(LakeError, match="check --repair"):
        lake.forget(source_ids=[2])
    assert lake.check(repair=True).problems == []
    assert contents(lake) == expected


def test_a_repair_makes_a_lost_history_anew(lake, tmp_path):
    lake.ingest(write(tmp_path / "in", {"a": 1}))
    shutil.rmtree(Path(lake.location, "history"))
    lake.check(repair=True)
    [copy] = Path(lake.location, "history").iterdir()
    assert copy.read_bytes() == manifest_of(lake).read_bytes()


def test_a_capture_that_went_in_on_both_sides_of_a_restore_counts_once(lake, tmp_path):
    lake.ingest(write(tmp_path / "in", {"a": 1}))
    old = manifest_of(lake).read_bytes()
    lake.ingest(DATA / "rocprof/4242_results.db")
    manifest_of(lake).write_bytes(old)
    lake.ingest(DATA / "rocprof/4242_counter_collection.csv")
    assert lake.check(repair=True).problems == []
    assert [len(rows(lake, f"FROM {view}")) for view in ("sources", "counted_sources")] == [3, 2]


def test_old_copies_that_a_mirror_has_kept_bring_nothing_back(lake, tmp_path):
    lake.ingest(write(tmp_path / "in", {"a": 1, "b": 2}))
    mirror = shutil.copytree(lake.location, tmp_path / "mirror")
    lake.forget(source_ids=[1], keep_hours=0)
    shutil.copytree(lake.location, mirror, dirs_exist_ok=True)
    assert Lake(mirror).check(repair=True).problems == []
    assert numbers(Lake(mirror)) == [2]
    assert json.loads(manifest_of(Lake(mirror)).read_text())["bypassed"] == []


@pytest.mark.parametrize("is_lost", [False, True])
def test_batches_are_adopted_even_without_the_history(lake, restored, is_lost):
    shutil.rmtree(Path(lake.location, "history"))
    if is_lost:
        manifest_of(lake).unlink()
    files = lake_files(lake)
    cli(lake, "check", status=1)
    assert "check --repair" in cli(lake, "ingest", DATA / "llvm/runs", status=1).stderr
    assert lake_files(lake) == files
    assert lake.check(repair=True).problems == []
    assert numbers(lake) == [1, 2, 3, 4]
    assert rows(lake, "SELECT count(*) FROM iree_dispatch_events") == [(12,)]
