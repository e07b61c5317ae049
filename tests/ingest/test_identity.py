"""What is a new source, what a copy, and what supersedes what."""

import os
import struct

import pytest

from arrowprof.formats import FORMATS
from arrowprof.ingest import pipeline, wave
from arrowprof.ingest.inputs import Input
from tests.samples import DAMAGED, lake_files, numbers, profile, write
from tests.support import rows

LABELS = "SELECT source_id, key, value FROM labels ORDER BY ALL"
NAMES = "SELECT source_id, parse_filename(path) FROM sources ORDER BY ALL"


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


def test_a_copy_is_recorded_and_its_labels_go_to_the_original(lake, folder):
    write(folder, {"a": 1, "b": 1})
    lake.ingest(folder / "a", labels=["gpu=x"])
    assert lake.ingest(folder / "b", labels=["gpu=y", "ci=1"]).copies == 1
    lake.ingest(folder / "a", labels=["late=yes"])
    assert numbers(lake) == [1]
    assert rows(lake, "FROM copies") == [(1, str(folder / "b"), str(folder / "a"))]
    assert rows(lake, LABELS) == [
        (1, "ci", "1"),
        (1, "gpu", "x"),
        (1, "gpu", "y"),
        (1, "late", "yes"),
    ]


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


def test_replace_supersedes_all_that_the_path_held_and_keeps_other_labels(lake, folder):
    lake.ingest(write(folder, {"a": 1, "b": 9}), labels={"keep": 1, "commit": "old"})
    lake.ingest(write(folder, {"a": 2}))
    summary = lake.ingest(write(folder, {"a": 3}) / "a", replace=True, labels={"commit": "new"})
    assert (summary.superseded, numbers(lake)) == (2, [9, 3])
    assert rows(lake, LABELS)[2:] == [(4, "commit", "new"), (4, "keep", "1")]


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


def test_a_copy_of_a_superseded_source_goes_in_by_itself(lake, folder):
    part = profile(1)[:-10]
    lake.ingest(write(folder, {"a": part}))
    lake.ingest(write(folder, {"a": 1, "b": part}))
    assert rows(lake, "SELECT status FROM sources ORDER BY path") == [("complete",), ("partial",)]


def test_runs_that_can_be_identical_count_by_path_and_run(lake, folder, identical_runs):
    write(folder, {"a": 1, "b": 1})
    (warning,) = lake.ingest(folder).warnings
    assert "--skip-identical" in warning.message
    assert lake.ingest(folder).unchanged == 2
    lake.ingest(folder / "a", run="tuesday")
    lake.ingest(folder / "a", run="tuesday")
    assert numbers(lake) == [1, 1, 1]
    lake.ingest(write(folder, {"a": 2}) / "a", run="tuesday", replace=True)
    assert lake.ingest(write(folder, {"c": 1}) / "c", skip_identical=True).copies == 1
    assert numbers(lake) == [1, 1, 2]


def test_a_link_to_a_run_is_not_a_second_run(lake, folder, identical_runs):
    write(folder, {"run7/a": 1})
    (folder / "latest").symlink_to("run7")
    (folder / "b").symlink_to("run7/a")
    lake.ingest(folder, folder / "latest" / "a")
    assert rows(lake, "SELECT path FROM sources") == [(str(folder / "run7" / "a"),)]


def test_many_small_commits_give_what_one_does(lake, folder, monkeypatch):
    monkeypatch.setattr(wave, "COMMIT_EVERY_SECONDS", 0)
    monkeypatch.setattr(wave, "SMALLEST_TASK", 1)
    write(folder, {"a": 1, "b": DAMAGED, "c": 1, "d": 2, "e": DAMAGED, "f": 3, "g": 2})
    summary = lake.ingest(folder, jobs=2)
    assert (numbers(lake), summary.copies, len(summary.failures)) == ([1, 2, 3], 2, 2)
    assert lake.check().problems == []
