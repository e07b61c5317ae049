"""File systems that differ from Linux's usual ones."""

import errno
import fcntl
import os

import pytest

from arrowprof import LakeError
from arrowprof.lake.store.folder import FolderStore
from tests.samples import numbers, write


def test_without_flock_a_lake_is_read_but_not_written(lake, tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    lake.ingest(write(tmp_path / "in", {"a": 1}))
    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(LakeError, match="its file system has no flock"):
        lake.ingest(write(tmp_path / "in", {"b": 2}))
    assert numbers(lake) == [1]


def test_on_macos_a_commit_empties_the_drives_cache(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda file, code: flushed.append((os.fstat(file), code)))
    FolderStore(str(tmp_path)).replace("manifest.json", b"{}")
    expected = [(path.stat().st_ino, 51) for path in (tmp_path / "manifest.json", tmp_path)]
    assert [(status.st_ino, code) for status, code in flushed] == expected
