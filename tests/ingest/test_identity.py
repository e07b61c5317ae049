"""What is a new source, what a copy, and what one run, in real files. See test_rules.py too."""

import gzip
import os
import shutil
import struct
from datetime import datetime

import pytest

from arrowprof.formats import FORMATS
from arrowprof.ingest import convert, pipeline
from arrowprof.ingest.inputs import Input
from tests.ingest.counter_files import counter_csv
from tests.samples import DAMAGED, lake_files, numbers, profile, write
from tests.support import DATA, cli, rows, run, tool

LABELS = "SELECT source_id, key, value FROM labels ORDER BY ALL"
NAMES = "SELECT source_id, parse_filename(path) FROM sources ORDER BY ALL"
TIMES = """SELECT labels, sum(value) FROM hotspots JOIN sources USING (source_id)
           JOIN runs USING (run_id) GROUP BY run_id, labels ORDER BY run_id"""
GATE = ("diff", "--base", "c=old", "--head", "c=new", "--fail-above", 5)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "in"


@pytest.fixture
def identical_runs(monkeypatch):
    """Give IREE the rule of LLVM's profiles, whose runs can be the same to the byte."""
    monkeypatch.setattr(FORMATS["iree"], "runs_can_be_identical", True)


def killed(content, size):
    return content[:16] + struct.pack("<Q", 0) + content[24:size]


def test_ids_follow_ingest_then_argument_then_sorted_path(lake, folder):
    write(folder, {"z": 1, "d/b": 4, "d/a/y": 3, "d/a.x": 2, "0": 5})
    lake.ingest(folder / "z", folder / "d", folder / "d/b")
    lake.ingest(folder)
    assert numbers(lake) == [1, 2, 3, 4, 5]
    assert [source_id for source_id, _ in rows(lake, NAMES)] == [1, 2, 3, 4, 5]


def test_the_same_ingest_again_reads_nothing_and_adds_nothing(lake, folder, monkeypatch):
    write(folder, {"a": 1, "copy": 1, "b": 2})
    lake.ingest(folder, labels={"branch": "main"})
    before = lake_files(lake)
    monkeypatch.setattr(Input, "load", lambda *_: pytest.fail("a file was read"))
    summary = lake.ingest(folder, labels={"branch": "main"})
    assert (summary.added, summary.unchanged, summary.copies) == ({}, 2, 1)
    assert lake_files(lake) == before


def test_a_copy_gives_the_labels_that_its_original_lacks_and_no_other(lake, folder):
    write(folder, {"a": 1, "b": 1})
    lake.ingest(folder / "a", labels=["gpu=x"])
    summary = lake.ingest(folder / "b", labels=["gpu=y", "ci=1"])
    assert (summary.copies, summary.labelled) == (1, 1)
    assert [(w.code, "gpu=y" in w.message) for w in summary.warnings] == [("labels_kept", True)]
    lake.ingest(folder / "a", labels=["late=yes", "ci=2"])
    assert numbers(lake) == [1]
    assert rows(lake, "FROM copies") == [(1, str(folder / "b"), str(folder / "a"))]
    assert rows(lake, LABELS) == [(1, "ci", "1"), (1, "gpu", "x"), (1, "late", "yes")]


def test_new_content_is_new_even_with_the_old_size_and_modification_time(lake, folder):
    file = write(folder, {"a": 1}) / "a"
    lake.ingest(file)
    status = file.stat()
    file.write_bytes(profile(2))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    lake.ingest(file)
    assert numbers(lake) == [1, 2]


def test_a_file_that_completes_a_partial_source_supersedes_it(lake, folder):
    whole = profile(1)
    for content, labels in [(killed(whole, 400), ["a=1"]), (whole[:-10], ["b=2"]), (whole, [])]:
        summary = lake.ingest(write(folder, {"a": content}), labels=labels)
    assert summary.superseded == 1
    assert rows(lake, "SELECT source_id, status FROM sources") == [(3, "complete")]
    assert rows(lake, LABELS) == [(3, "a", "1"), (3, "b", "2")]
    assert rows(lake, "FROM diagnostics WHERE code = 'cut_short'") == []
    assert numbers(lake) == [1]


def test_another_run_at_the_path_of_a_partial_source_leaves_it(lake, folder):
    lake.ingest(write(folder, {"a": profile(1)[:-10]}))
    lake.ingest(write(folder, {"a": 2}))
    assert numbers(lake) == [1, 2]


def test_replace_supersedes_only_the_run_that_it_names_and_keeps_its_labels(lake, folder):
    for number in (1, 2, 3):
        lake.ingest(write(folder, {"a": number}), run=f"c{number}", labels={"commit": number})
    assert lake.ingest(folder, run="c3", replace=True).superseded == 1
    assert lake.ingest(write(folder, {"a": 4}), run="c1", replace=True).superseded == 1
    assert lake.ingest(write(folder, {"a": 5}), labels="commit=5", replace=True).superseded == 0
    assert [labels for labels, _ in rows(lake, "SELECT labels, run_id FROM runs ORDER BY 2")] == [
        [f"commit={number}"] for number in (1, 2, 3, 5)
    ]
    assert numbers(lake) == [2, 3, 4, 5]


def test_replace_converts_the_same_content_again_and_counts_it_once(lake, folder, monkeypatch):
    lake.ingest(write(folder, {"a": 1, "b": 1, "c": 1}))
    lake.ingest(folder / "a", replace=True)
    assert rows(lake, "SELECT source_id FROM copies") == [(2,), (2,)]
    monkeypatch.setattr(pipeline, "WAVE_FILES_PER_WORKER", 1)
    assert lake.ingest(folder, replace=True, jobs=1).copies == 2
    assert (rows(lake, NAMES), numbers(lake)) == ([(3, "a")], [1])


def test_a_replacement_that_fails_loses_nothing(lake, folder):
    lake.ingest(write(folder, {"a": 1}))
    assert lake.ingest(write(folder, {"a": DAMAGED}), replace=True).failures
    assert numbers(lake) == [1]


def test_the_start_of_a_source_does_not_go_in_again(lake, folder):
    part = profile(1)[:-10]
    lake.ingest(write(folder, {"a.part": part}))
    assert lake.ingest(write(folder, {"a": 1, "b": part})).superseded == 1
    lake.ingest(write(folder, {"c": part}))
    assert rows(lake, "SELECT parse_filename(path), status FROM sources") == [("a", "complete")]
    assert lake.ingest(folder).copies == 3


def test_a_copy_of_what_replace_discards_goes_in_by_itself(lake, folder):
    lake.ingest(write(folder, {"b": 1}))
    lake.ingest(write(folder, {"a": 1, "b": 2}), replace=True)
    assert sorted(numbers(lake)) == [1, 2]


@pytest.mark.parametrize("names", [("1_counter_collection.csv",) * 2, ("x.csv.tmp", "x.csv")])
def test_a_csv_that_grew_counts_once(lake, folder, names):
    lake.ingest(write(folder, {names[0]: counter_csv(*[1000] * 6)}), labels="c=1")
    (folder / names[0]).unlink()
    lake.ingest(write(folder, {names[1]: counter_csv(*[1000] * 10)}))
    assert rows(lake, TIMES) == [(["c=1"], 10_000)]


def test_shorter_copies_of_a_csv_count_once_under_any_name(lake, folder, monkeypatch):
    monkeypatch.setattr(pipeline, "WAVE_FILES_PER_WORKER", 2)
    files = {f"{n}.csv": counter_csv(*[1000] * size) for n, size in enumerate([1, 6, 10, 8])}
    lake.ingest(write(folder, files), jobs=1)
    shutil.rmtree(folder)
    lake.ingest(write(folder, {"late.csv": counter_csv(*[1000] * 7)}))
    assert rows(lake, TIMES) == [([], 10_000)]


@pytest.mark.parametrize("is_cleaned", [True, False])
@pytest.mark.parametrize("name", ["{pid}_counter_collection.csv", "run_counter_collection.csv"])
def test_a_reused_workspace_does_not_hide_a_regression(lake, folder, name, is_cleaned):
    for job, (label, duration) in enumerate([("c=old", 1000), ("c=new", 2000)], 1):
        if is_cleaned:
            shutil.rmtree(folder, ignore_errors=True)
        for number, counter in enumerate(["SQ_WAVES", "TCC_HIT"], 1):
            content = counter_csv(*[duration] * 5, at=100 * job + 10 * number, counter=counter)
            write(folder, {f"pmc_{number}/node/{name.format(pid=1000 * job + number)}": content})
        lake.ingest(folder, labels=label)
    assert rows(lake, TIMES) == [(["c=old"], 5000), (["c=new"], 10_000)]
    cli(lake, *GATE, status=3)
    lake.forget(select="c=new")
    assert rows(lake, TIMES) == [(["c=old"], 5000)]


def test_a_run_shares_its_labels_with_a_further_pass(lake, folder):
    lake.ingest(write(folder, {"pmc_1/1_counter_collection.csv": counter_csv(7)}), labels="a=1")
    further = write(folder, {"pmc_2/2_counter_collection.csv": counter_csv(8, at=5, counter="X")})
    lake.ingest(further, labels="b=2")
    assert rows(lake, TIMES) == [(["a=1", "b=2"], 7)]
    assert len(rows(lake, LABELS)) == 4
    assert lake.label("a=3", source_ids=[2]).sources == 2
    assert rows(lake, "SELECT labels FROM runs") == [(["a=3", "b=2"],)]


def test_passes_keep_the_labels_that_their_folders_give(lake, folder):
    for number in (1, 2):
        content = counter_csv(7, at=number, counter=f"X{number}")
        write(folder, {f"pmc_{number}/1_counter_collection.csv": content})
    lake.ingest(folder, layout="{pass}/*")
    assert rows(lake, LABELS) == [(1, "pass", "pmc_1"), (2, "pass", "pmc_2")]
    assert rows(lake, "SELECT sources FROM runs") == [(2,)]


def test_a_capture_counts_once_in_two_formats_and_still_when_one_is_forgotten(lake, folder):
    csv = gzip.compress((DATA / "rocprof/4242_counter_collection.csv").read_bytes())
    lake.ingest(write(folder, {"elsewhere.csv.gz": csv}), labels="c=old")
    lake.ingest(DATA / "rocprof/4242_results.db", labels="c=new")
    assert rows(lake, TIMES) == [(["c=old"], 123_737)]
    for source_id in (1, 2):
        assert len(lake.table("dispatches", select=f"source_id={source_id}")) == 4
    lake.forget(source_ids=[2])
    assert rows(lake, TIMES) == [(["c=old"], 123_737)]


def test_a_cut_csv_gives_way_to_the_whole_database(lake, folder):
    csv = (DATA / "rocprof/4242_counter_collection.csv").read_bytes()
    assert lake.ingest(write(folder, {"cut.csv": csv[: len(csv) // 2 - 40]})).partial == 1
    lake.ingest(DATA / "rocprof/4242_results.db")
    assert rows(lake, TIMES) == [([], 123_737)]
    assert rows(lake, "SELECT sources, status FROM runs") == [(2, "complete")]


@pytest.mark.parametrize("packing", [None, "gztar", "zip"])
def test_moved_or_repacked_llvm_profiles_are_copies_under_any_label(lake, folder, packing):
    lake.ingest(shutil.copytree(DATA / "llvm/runs", folder / "a"), labels="c=old")
    moved = (folder / "a").rename(folder / "b")
    summary = lake.ingest(
        shutil.make_archive(moved, packing, moved) if packing else moved, labels="c=new"
    )
    assert (summary.added, summary.copies) == ({}, 6)
    assert rows(lake, "SELECT DISTINCT labels FROM runs") == [(["c=old"],)]


def test_a_run_has_the_time_of_its_file(lake, folder):
    file = write(folder, {"a": 1}) / "a"
    os.utime(file, (0, 86_400))
    lake.ingest(file)
    [(recorded_at, ingested_at)] = rows(lake, "SELECT recorded_at, ingested_at FROM runs")
    assert recorded_at == datetime(1970, 1, 2) < datetime(2025, 1, 1) < ingested_at


def test_runs_that_can_be_identical_count_by_name_and_by_being_written_anew(
    lake, folder, identical_runs
):
    write(folder, {"a": 1, "b": 1})
    (warning,) = lake.ingest(folder).warnings
    assert "--skip-identical" in warning.message
    assert lake.ingest(folder, run="monday").unchanged == 2
    for _ in range(2):
        lake.ingest(write(folder, {"a": 1}) / "a", run="tuesday")
    assert numbers(lake) == [1, 1, 1]
    lake.ingest(write(folder, {"a": 2}) / "a", run="tuesday", replace=True)
    assert lake.ingest(write(folder, {"c": 1}) / "c", skip_identical=True).copies == 1
    assert numbers(lake) == [1, 1, 2]


def test_the_start_of_a_file_that_comes_after_it_is_a_copy(lake, folder):
    lake.ingest(write(folder, {"a": 1, "whole.csv": counter_csv(*[1000] * 10)}))
    late = {"a.part": killed(profile(1), 400), "elsewhere/short.csv": counter_csv(*[1000] * 6)}
    summary = lake.ingest(write(folder, late))
    assert (summary.added, summary.copies) == ({}, 2)


def test_passes_of_one_name_are_one_run_wherever_they_lie(lake, folder):
    for number, counter in enumerate(["FETCH", "STALL"]):
        content = counter_csv(7 + number, at=10_000 * number, counter=counter)
        lake.ingest(write(folder / counter, {"counters.csv": content}), run="r")
    assert rows(lake, TIMES) == [([], 7)]


def test_a_recording_that_perf_has_rewritten_counts_once(lake, folder):
    original = write(folder, {"perf.data": (DATA / "perf/threads.perf.data").read_bytes()})
    lake.ingest(original)
    before = rows(lake, TIMES)
    run(tool("perf"), "inject", "-f", "-i", folder / "perf.data", "-o", folder / "injected.data")
    assert lake.ingest(folder).added.total() == 1
    assert rows(lake, TIMES) == before


def test_a_link_to_a_run_is_not_a_second_run(lake, folder, identical_runs):
    write(folder, {"run7/a": 1})
    (folder / "latest").symlink_to("run7")
    (folder / "b").symlink_to("run7/a")
    lake.ingest(folder, folder / "latest" / "a")
    assert rows(lake, "SELECT path FROM sources") == [(str(folder / "run7" / "a"),)]


def test_many_small_commits_give_what_one_does(lake, folder, monkeypatch):
    monkeypatch.setattr(pipeline, "WAVE_FILES_PER_WORKER", 1)
    monkeypatch.setattr(convert, "SMALLEST_TASK", 1)
    write(folder, {"a": 1, "b": DAMAGED, "c": 1, "d": 2, "e": DAMAGED, "f": 3, "g": 2})
    summary = lake.ingest(folder, jobs=2)
    assert (numbers(lake), summary.copies, len(summary.failures)) == ([1, 2, 3], 2, 2)
    assert lake.check().problems == []
