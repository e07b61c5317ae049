import fcntl
import signal
import subprocess
import sys
import tempfile

import pytest

from arrowprof.io.scratch import ScratchFolder

HOLDER = """if True:
    from arrowprof.io.scratch import ScratchFolder
    folder = ScratchFolder()
    (folder.path / "large").write_text("bytes")
    print(folder.path, flush=True)
    input()"""


@pytest.fixture(autouse=True)
def own_tmpdir(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_folder_is_cleared_once_its_owner_is_dead(tmp_path, stop):
    (other := tmp_path / "arrowprof-notes").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER], **pipes) as holder:
        folder = tmp_path / holder.stdout.readline().strip()
        ScratchFolder().close()
        assert (folder / "large").exists()
        holder.send_signal(stop)
    ScratchFolder().close()
    assert list(tmp_path.iterdir()) == [other]


def test_a_tmpdir_too_full_to_be_used_is_cleared_too(tmp_path, tmp_path_factory, monkeypatch):
    (tmp_path / f"arrowprof-{32 * 'a'}").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("fallback")))
    ScratchFolder().close()
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_is_cleared_before_it_is_locked_is_not_used(tmp_path, monkeypatch):
    def clear_first(file, operation):
        monkeypatch.setattr(fcntl, "flock", flock)
        ScratchFolder().close()
        flock(file, operation)

    flock = fcntl.flock
    monkeypatch.setattr(fcntl, "flock", clear_first)
    with ScratchFolder() as folder:
        ScratchFolder().close()
        assert list(tmp_path.iterdir()) == [folder]
