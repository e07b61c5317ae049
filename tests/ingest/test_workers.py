"""Local workers that cannot start, that die, or whose command is stopped."""

import errno
import os
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import loky
import pytest

from arrowprof import ArrowprofError
from arrowprof.ingest import workers
from arrowprof.ingest.identify import IdentifyTask
from tests.samples import write
from tests.support import COMMAND, run


def convert(*tasks):
    with workers.start_workers(2, None) as cores, workers.new_scratch() as scratch:
        return list(cores.convert(tasks, scratch))


def test_a_worker_that_keeps_dying_is_quoted_and_prints_nothing(monkeypatch, capfd):
    def die(_):
        os.write(2, b"Traceback:\n  std::bad_alloc\n")
        os._exit(1)

    monkeypatch.setattr(workers, "ATTEMPTS", 1)
    with pytest.raises(ArrowprofError, match=r"lack of memory.* said: std::bad_alloc$"):
        convert(die, die)
    assert capfd.readouterr().err == ""


def test_a_process_that_cannot_start_gets_a_message(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))

    monkeypatch.setattr(loky, "ProcessPoolExecutor", refuse)
    with pytest.raises(ArrowprofError, match=r"cannot start a worker.* --jobs 1"):
        convert(print, print)


def test_a_thread_that_cannot_start_gets_a_message(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with (
        workers.start_workers(2, None) as cores,
        workers.new_scratch() as scratch,
        pytest.raises(ArrowprofError, match="cannot start a worker: can't start new thread"),
    ):
        list(cores.identify(2 * [IdentifyTask([], {})], scratch))


def test_the_next_command_clears_all_that_a_stopped_one_left(lake, tmp_path):
    folder = write(tmp_path / "in", {str(number): number for number in range(1, 1601)})
    archive = shutil.make_archive(tmp_path / "all", "tar", folder)
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "ARROWPROF_LAKE": lake.location}
    ingest = subprocess.Popen(
        [*COMMAND, "ingest", archive, "--jobs", "2"], env=environment, stderr=subprocess.PIPE
    )
    while not any(scratch.glob("*/stderr")):
        assert ingest.poll() is None
        time.sleep(0.01)
    ingest.send_signal(signal.SIGTERM)
    assert ingest.communicate()[1] == b""  # The pipe ends with the last of its processes.
    assert any(scratch.iterdir())
    run(*COMMAND, "sql", "SELECT 1", env=environment)
    assert [*scratch.iterdir(), *Path("/dev/shm").glob(f"sem.loky-{ingest.pid}-*")] == []


def test_a_pipe_is_refused_and_a_redirected_file_is_read(lake, tmp_path):
    command = [*COMMAND, "ingest", "/dev/stdin", "--lake", lake.location]
    refusal = subprocess.run(command, input="", capture_output=True, text=True)
    assert refusal.returncode == 1
    assert "/dev/stdin: not a regular file or a folder. A pipe" in refusal.stderr
    with (write(tmp_path, {"a": 1}) / "a").open() as file:
        run(*command, stdin=file)
    assert lake.table("sources")["path"].to_pylist() == [f"{tmp_path}/a"]
