"""Full disks, memory limits, odd names and other platforms give a message or the right answer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from arrowprof import ArrowprofError, Lake
from arrowprof.lake.catalog.cache import cached, keep
from tests.support import COMMAND, DATA, tool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, prlimit and Latin-1")

LATIN_1 = os.fsdecode(b"caf\xe9")
ONE = ("sql", "SELECT 1 AS one", "--format", "csv")


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("lake"))
    lake.ingest(DATA / "llvm/runs/run1.profraw")
    return lake


def command(lake, *words, program=COMMAND, stdout=subprocess.PIPE, **variables):
    environment = os.environ | {"ARROWPROF_LAKE": lake.location} | variables
    options = {"stdout": stdout, "stderr": subprocess.PIPE, "text": True, "env": environment}
    return subprocess.run(list(map(str, (*program, *words))), **options)


def complaint(done):
    assert done.returncode == 1, done.stderr
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def after(script):
    """The program, in a Python that has run this first."""
    return sys.executable, "-c", f"{script}\nfrom arrowprof.cli import main; main()"


def with_sql_doing(statement):
    return after(f"import os, arrowprof\ndef sql(*_): {statement}\narrowprof.Session.sql = sql")


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_a_jobs_log_keeps_what_came_before_and_after(lake, tmp_path, name):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"before\n")
        command(lake, *ONE, "-o", name, stdout=log)
        log.write(b"after\n")
    assert (tmp_path / "log").read_text() == "before\none\n1\nafter\n"


def test_a_descriptor_that_is_not_open_is_refused(lake):
    done = command(lake, *ONE, "-o", "/dev/fd/3")
    assert (done.returncode, "is not open" in done.stderr) == (2, True)


@pytest.mark.parametrize("words", [ONE, (*ONE, "-o", "/dev/full"), ("--help",)])
def test_a_full_disk(lake, words):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in complaint(command(lake, *words, stdout=full))


def test_no_room_in_the_temporary_folder(lake, tmp_path):
    program = (tool("prlimit"), "--fsize=200000", *COMMAND)
    assert "TMPDIR" in complaint(command(lake, *ONE, program=program, TMPDIR=str(tmp_path)))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("limit", ["--as", "--data"])
def test_a_gigabyte_is_enough_for_a_small_ingest(tmp_path, limit):
    program = (tool("prlimit"), f"{limit}={2**30}", *COMMAND)
    done = command(Lake(tmp_path), "ingest", DATA / "iree/mlp_cpu.ireeprof", program=program)
    assert done.returncode == 0, done.stderr


def test_too_little_memory_to_load_a_library(lake):
    program = (tool("prlimit"), f"--as={64 * 2**20}", *COMMAND)
    assert "out of memory" in complaint(command(lake, *ONE, program=program))


@pytest.mark.parametrize("statement", ["os.abort()", "bytes(2**31)"])
def test_memory_that_runs_out_later(lake, statement):
    program = (tool("prlimit"), "--core=0", f"--as={2**30}", *with_sql_doing(statement))
    assert "out of memory" in complaint(command(lake, *ONE, program=program))


def test_a_bug_gets_one_line_unless_more_is_asked_for(lake):
    program = with_sql_doing("{}['key']")
    assert "KeyError: 'key'" in complaint(command(lake, *ONE, program=program))
    assert "Traceback" in command(lake, *ONE, program=program, ARROWPROF_DEBUG="1").stderr


def test_a_lake_an_output_and_a_temporary_folder_named_in_latin_1(tmp_path):
    (folder := tmp_path / LATIN_1).mkdir()
    lake = Lake(folder / f"{LATIN_1}.lake")
    done = command(lake, "ingest", DATA / "llvm/runs", TMPDIR=str(folder))
    assert done.returncode == 0, done.stderr
    command(
        lake, "sql", "SELECT count(*) AS n FROM runs", "-o", folder / "n.csv", TMPDIR=str(folder)
    )
    assert (folder / "n.csv").read_text() == "n\n6\n"
    assert len(lake.scan("sources").collect()) == 6
    lake.html(folder / "page.html")
    assert not lake.check().problems


def test_a_query_in_latin_1(lake):
    assert "UTF-8" in complaint(command(lake, "sql", f"SELECT '{LATIN_1}'"))


@pytest.mark.parametrize("damaged", [b"", b"catalof"])
def test_a_damaged_cache_file_is_built_again(tmp_path, monkeypatch, damaged):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    keep("key", b"catalog")
    assert cached("key") == b"catalog"
    (file,) = tmp_path.glob("arrowprof/*")
    file.write_bytes(damaged)
    assert cached("key") is None
    keep("key", b"catalog")
    assert cached("key") == b"catalog"


def test_windows_is_refused(lake, monkeypatch):
    script = """if True:
        import click, sys, uuid
        sys.modules.update(fcntl=None, resource=None)
        import arrowprof.api
        sys.platform = 'win32'"""
    assert "WSL" in complaint(command(lake, "--help", program=after(script)))
    with monkeypatch.context() as patch, pytest.raises(ArrowprofError, match="Linux and macOS"):
        patch.setattr(sys, "platform", "win32")
        Lake()
