"""An input that its producer changes during the ingest fails alone."""

import subprocess
import sys

import pytest

from arrowprof.formats import FORMATS
from arrowprof.ingest import inputs
from tests.samples import numbers, profile, write
from tests.support import rows

TRUNCATING = """if True:
    import os, sys
    from arrowprof import Lake
    from arrowprof.formats import FORMATS

    lake, folder, is_restored = sys.argv[1:]
    read = FORMATS["iree"].read

    def truncate_and_read(source, sink):
        if source.file.name != "large":
            return read(source, sink)
        content = source.file.read_bytes()
        os.truncate(source.file, 0)
        try:
            read(source, sink)
        finally:
            if is_restored == "True":
                source.file.write_bytes(content)

    FORMATS["iree"].read = truncate_and_read
    print(*(failure.code for failure in Lake(lake).ingest(folder, jobs=1).failures))"""


@pytest.mark.parametrize("is_restored", [False, True])
def test_one_that_is_truncated_while_it_is_mapped(lake, tmp_path, is_restored):
    large = profile(2, events=20_000)
    assert len(large) > inputs.MAPPED_FROM_BYTES
    folder = write(tmp_path / "in", {"a": 1, "large": large, "z": 3})
    command = [sys.executable, "-c", TRUNCATING, lake.location, folder, str(is_restored)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "changed\n"), done.stderr
    assert numbers(lake) == [1, 3]


def change_after_identifying(monkeypatch, change):
    read = FORMATS["iree"].read

    def change_and_read(source, sink):
        if source.file.name == "a":
            change()
        read(source, sink)

    monkeypatch.setattr(FORMATS["iree"], "read", change_and_read)


def test_one_that_is_replaced_is_not_stored_under_the_old_digest(lake, tmp_path, monkeypatch):
    folder = write(tmp_path / "in", {"a": 1, "z": 2})
    change_after_identifying(monkeypatch, lambda: write(folder, {"z": 3}))
    assert [failure.code for failure in lake.ingest(folder).failures] == ["changed"]
    assert numbers(lake) == [1]
    assert not lake.ingest(folder).failures
    assert (numbers(lake), rows(lake, "FROM failures")) == ([1, 3], [])


def test_one_that_only_grows_is_taken_as_it_was_found(lake, tmp_path, monkeypatch):
    folder = write(tmp_path / "in", {"a": 1, "z": profile(2)[:-10]})
    change_after_identifying(monkeypatch, lambda: write(folder, {"z": 2}))
    summary = lake.ingest(folder)
    assert (summary.failures, summary.partial) == ([], 1)
    assert (lake.ingest(folder).superseded, numbers(lake)) == (1, [1, 2])
