"""Finding files, and what happens to those that are not profiles."""

import errno
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from arrowprof import Lake, UsageError
from arrowprof.formats import FORMATS
from tests.samples import DAMAGED, lake_files, numbers, profile, write
from tests.support import COMMAND, DATA, as_ordinary_user, cli, rows, run

LABELS = "SELECT parse_filename(path), key, value FROM labels JOIN sources USING (source_id)"


def test_formats_are_told_by_content(lake, tmp_path):
    folder = write(tmp_path / "in", {"notes": b"hello", "empty": b"", "a.txt": 1})
    summary = lake.ingest(folder)
    assert (summary.added, summary.skipped.total(), summary.failures) == ({"iree": 1}, 2, [])
    failures = lake.ingest(folder / "notes", folder / "empty").failures
    assert [it.code for it in failures] == ["unknown_format"] * 2
    assert "the file is empty" in failures[1].message


def test_a_damaged_file_adds_no_rows_and_the_others_go_in(lake, tmp_path):
    folder = write(tmp_path / "in", {"a": 1, "b": DAMAGED, "c": 2})
    result = cli(lake, "ingest", folder, status=1)
    assert f"error: {folder / 'b'}: file record at offset 0x" in result.stderr
    assert numbers(lake) == [1, 2]
    errors = "SELECT source_id, path, code FROM diagnostics WHERE severity = 'error'"
    assert rows(lake, errors) == [(None, str(folder / "b"), "damaged")]
    before = lake_files(lake)
    cli(lake, "ingest", folder, status=1)
    assert lake_files(lake) == before
    cli(lake, "ingest", write(folder, {"b": 3}))
    assert (numbers(lake), rows(lake, errors)) == ([1, 2, 3], [])


def test_a_fault_in_a_reader_costs_one_file(lake, tmp_path, monkeypatch):
    read = FORMATS["iree"].read

    def faulty(source, sink):
        read(source, sink)
        assert source.file.name != "b"

    monkeypatch.setattr(FORMATS["iree"], "read", faulty)
    (failure,) = lake.ingest(write(tmp_path / "in", {"a": 1, "b": 2, "c": 3})).failures
    assert (failure.code, numbers(lake)) == ("reader_fault", [1, 3])


def test_a_mistyped_path_makes_no_lake(lake, tmp_path):
    assert "no such file" in cli(lake, "ingest", tmp_path / "typo", status=1).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_lake_among_the_inputs_is_passed_over(tmp_path):
    lake = Lake(write(tmp_path, {"a": 1}) / "profiles.lake")
    lake.ingest(tmp_path)
    assert lake.ingest(tmp_path).skipped == {}


def test_globs_and_names_that_look_like_them(lake, tmp_path):
    write(tmp_path, {"x/a1": 1, "x/deep/a2": 2, "x/b": 3, "y/a[1]": 4, "y/a1": 5})
    lake.ingest(f"{tmp_path}/x/**/a?", tmp_path / "y/a[1]")
    assert numbers(lake) == [1, 2, 4]
    assert "no match as a glob" in lake.ingest(f"{tmp_path}/*.gone").failures[0].message


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\n\n", "\0"])
def test_paths_from_a_list(lake, tmp_path, separator):
    write(tmp_path, {"a b": 1, "é": 2})
    listing = f"{tmp_path}/é{separator}{tmp_path}/a b{separator}"
    cli(lake, "ingest", "--from-file", "-", input=listing.encode())
    assert numbers(lake) == [2, 1]


def test_odd_names_for_inputs_and_for_the_lake(tmp_path):
    odd = 'it\'s "a" [x]*? k=v é;$(x)'
    folder = write(tmp_path / odd, {odd: 1, os.fsdecode(b"caf\xe9"): 2})
    lake = Lake(tmp_path / f"{odd}.lake")
    lake.ingest(folder, labels={odd.replace("=", ""): odd})
    shutil.copytree(lake.location, lake.location.replace("[x]*?", "xyz"))  # What the glob matches.
    assert numbers(lake, select={odd.replace("=", ""): odd}) == [2, 1]
    assert lake.scan("sources").collect()["path"].to_list() == [
        rf"{folder}/caf\xe9",
        f"{folder}/{odd}",
    ]
    query = "SELECT count(*) FROM sources"
    assert (
        run(*COMMAND, "shell", "--lake", lake.location, "-noheader", "-csv", "-c", query) == "2\n"
    )
    assert len(lake.forget(folder / odd)) == 1


def test_link_loops_broken_links_and_pipes(lake, tmp_path):
    folder = write(tmp_path / "in", {"sub/a": 1})
    (folder / "sub" / "up").symlink_to("..")
    (folder / "itself").symlink_to("itself")
    (folder / "nowhere").symlink_to("gone")
    os.mkfifo(folder / "pipe")
    failures = lake.ingest(folder).failures
    assert [(it.path.rpartition("/")[2], it.message) for it in failures] == [
        ("itself", "Too many levels of symbolic links"),
        ("nowhere", "No such file or directory"),
    ]
    assert numbers(lake) == [1]
    assert "not a regular file" in lake.ingest(folder / "pipe").failures[0].message


def test_unreadable_files_and_folders_fail_until_they_can_be_read(lake, tmp_path):
    folder = write(tmp_path / "in", {"a": 1, "b": 2, "c/d": 3})
    for name in "bc":
        (folder / name).chmod(0)
    done = as_ordinary_user(*COMMAND, "ingest", folder, "--lake", lake.location)
    assert (done.returncode, done.stderr.count("Permission denied")) == (1, 2)
    assert (numbers(lake), len(lake.table("failures"))) == ([1], 2)
    for name in "bc":
        (folder / name).chmod(0o700)
    lake.ingest(folder)
    assert (numbers(lake), len(lake.table("failures"))) == ([1, 2, 3], 0)


def test_a_folder_that_fails_to_list_is_a_gap_until_it_lists_again(lake, tmp_path, monkeypatch):
    def fail(folder):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    folder = write(tmp_path / "in", {"a": 1})
    lake.ingest(folder)
    with monkeypatch.context() as patch:
        patch.setattr("arrowprof.ingest.discover._children", fail)
        lake.ingest(folder)
    assert rows(lake, "SELECT path, code FROM failures") == [(str(folder), "unreadable")]
    assert lake.ingest(folder).unchanged == 1
    assert rows(lake, "FROM failures") == []


def test_labels_from_the_layout(lake, tmp_path):
    folder = write(tmp_path / "ci", {"main/c1/a": 1, "dev/c2/b": 2, "dev/c2/deep/c": 3})
    (warning,) = lake.ingest(folder, layout="{branch}/{commit}/*").warnings
    assert "1 file did not match" in warning.message
    assert "dev/c2/deep/c" in warning.message
    assert sorted(rows(lake, LABELS)) == [
        *[("a", "branch", "main"), ("a", "commit", "c1")],
        *[("b", "branch", "dev"), ("b", "commit", "c2")],
    ]
    assert lake.ingest(folder, layout="{branch}/c{number}/**").warnings == []
    assert numbers(lake, select=["branch=dev", "number=2"]) == [2, 3]
    lake.ingest(folder / "main/c1/a", layout="{job}/*/*/*")
    assert numbers(lake, select="job=ci") == [1]
    assert lake.ingest(folder, layout="ci/{line}/**").labelled == 3
    assert lake.ingest(folder, layout=f"{folder}/{{line}}/**").labelled == 0
    assert numbers(lake, select="line=dev") == [2, 3]


@pytest.mark.parametrize("layout", ["*/*", "{a/*", "{}/{a}"])
def test_a_layout_that_names_no_label_is_refused(lake, layout):
    with pytest.raises(UsageError, match="a layout looks like"):
        lake.ingest(".", layout=layout)


def test_many_inputs_make_few_files(lake, tmp_path):
    folder = write(tmp_path / "in", {f"{n:04}": profile(n) for n in range(1, 1501)})
    lake.ingest(folder, jobs=2)
    assert numbers(lake) == list(range(1, 1501))
    assert max(Counter(file.name for file in lake_files(lake)).values()) <= 2
    lake.label("pick=me", source_ids=range(100, 1400, 3))  # Too many to be passed as a list.
    assert numbers(lake, select="pick=me") == list(range(100, 1400, 3))


def test_what_a_profiler_wrote_fails_by_name_rather_than_being_skipped(lake, tmp_path):
    csv = (DATA / "rocprof/4242_counter_collection.csv").read_text()
    bad = {
        "a.ireeprof": b"",
        "b.IREEPROF.gz": b"",
        "c.ireeprof": b"IR",
        "perf.data": b"",
        "app.perf.data": b"PERF",
        "1_counter_collection.csv": b"",
        "2_counter_collection.csv": csv[:30].encode(),
        "3_results.db": b"",
        "default.profdata": b"",
        "saved.csv": csv.encode("utf-16"),
        "saved.txt": b"\xfe\xff" + csv.encode("utf-16-be"),
    }
    others = {"empty.log": b"", "notes.txt": "notes".encode("utf-16"), "test_results.json": b"{}"}
    summary = lake.ingest(write(tmp_path / "in", {"good": 1, **bad, **others}))
    messages = {Path(failure.path).name: failure.message for failure in summary.failures}
    assert (messages.keys(), summary.skipped.total()) == (bad.keys(), len(others))
    assert "is empty" in messages["perf.data"]
    assert "UTF-16" in messages["saved.csv"]
    assert len(rows(lake, "FROM failures WHERE format IS NOT NULL")) == len(bad)


def test_an_ingest_that_finds_no_profile_is_an_error(lake, tmp_path):
    folder = write(tmp_path / "in", {"notes.txt": b"notes"})
    assert "found no profile" in cli(lake, "ingest", folder, status=1).stderr
