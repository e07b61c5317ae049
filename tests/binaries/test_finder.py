"""Which files are taken for a mapped file, with a build id and without."""

import os
import platform
import shutil
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from arrowprof.binaries import debuginfod
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.finder import Finder
from arrowprof.binaries.sources import MappedFile, Recording
from arrowprof.core.errors import UsageError
from tests.binaries.support import BASE
from tests.formats.perf import writer as w
from tests.support import DATA, rows, run, tool

PERF = DATA / "perf"
STRIPPED, DEBUG = PERF / "split" / "shapes.stripped", PERF / "split" / "shapes.debug"
BUILD_ID = Elf(STRIPPED).build_id
LATER_NS = 2**62 + 1


def placed(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, path)


def paths(build):
    return build and [elf.path for elf in build.files]


@pytest.mark.parametrize(
    "name",
    [
        "shapes",
        "srv/shapes",
        "binary_cache/srv/shapes",
        f".debug/.build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}/elf",
    ],
)
def test_a_binary_is_found_beside_its_recording(tmp_path, name):
    binary = placed(STRIPPED, tmp_path / name)
    file = MappedFile("/srv/shapes", BUILD_ID, recording=Recording(tmp_path))
    assert paths(Finder(()).find(file)) == [binary]
    assert Finder(()).find(file._replace(build_id="ab" * 20)) is None
    assert Finder(()).find(file._replace(build_id=None)) is None


def test_what_perf_archive_packed_is_read(tmp_path):
    with tarfile.open(tmp_path / "perf.data.tar.bz2", "w:bz2") as archive:
        archive.add(STRIPPED, f"../../srv/shapes/{BUILD_ID}/elf")
        archive.add(DEBUG, f"srv/shapes/{BUILD_ID}/debug")
    finder = Finder([tmp_path / "perf.data.tar.bz2"])
    assert all(finder.find(MappedFile("/srv/shapes", BUILD_ID)).detail)


def test_a_debuglink_without_a_build_id_is_followed_only_if_its_crc_is_right(tmp_path):
    binary, debug = tmp_path / "app", tmp_path / ".debug" / "other.dbg"
    debug.parent.mkdir()
    anonymous = [tool("objcopy"), "--remove-section=.note.gnu.build-id"]
    run(*anonymous, DEBUG, debug)
    run(*anonymous, "--remove-section=.gnu_debuglink", STRIPPED, binary)
    run(tool("objcopy"), f"--add-gnu-debuglink={debug}", binary)
    assert paths(Finder([binary]).find(MappedFile("/srv/app"))) == [binary, debug]
    debug.write_bytes(debug.read_bytes() + b"changed")
    assert paths(Finder([binary]).find(MappedFile("/srv/app"))) == [binary]


@pytest.mark.parametrize(
    ("other_inode", "modified_ns", "hostname", "is_found", "is_lent"),
    [
        (False, LATER_NS, "elsewhere", True, True),
        (False, 1, platform.node(), False, False),
        (True, LATER_NS, platform.node(), False, False),
        (True, LATER_NS, "elsewhere", False, True),
        (True, 1, "elsewhere", False, False),
    ],
)
def test_without_a_build_id_the_recorded_path_needs_evidence(
    tmp_path, other_inode, modified_ns, hostname, is_found, is_lent
):
    binary = placed(STRIPPED, tmp_path / "app")
    recording = Recording(tmp_path, modified_ns, hostname)
    file = MappedFile(str(binary), None, binary.stat().st_ino + other_inode, None, recording)
    assert bool(Finder(()).find(file)) == is_found
    assert bool(Finder([binary]).find(file)) == is_lent
    assert Finder([placed(STRIPPED, tmp_path / "copy" / "app")]).find(file)


def test_a_rebuilt_binary_is_refused_with_the_reason(lake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    binary = placed(PERF / "bin" / "shapes", tmp_path / "app")
    records = [w.mmap(str(binary), BASE, 0x1000), w.sample(BASE + 0x860)]
    folder = w.save(tmp_path / "in", [w.file(records)])
    os.utime(folder / "0001.data", (10**9, 10**9))
    (failure,) = lake.ingest(folder, binary="app").failures
    assert (failure.code, failure.path) == ("replaced_binary", "app")
    assert rows(lake, "SELECT symbol FROM hotspots") == [("[app]",)]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The URL of a debuginfod on the loopback, and the paths that it was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    monkeypatch.setattr(debuginfod, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    served = partial(Handler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), served) as own:
        threading.Thread(target=own.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{own.server_port}", asked
        own.shutdown()


def test_debuginfod_is_asked_only_when_named_and_once(lake, tmp_path, server, monkeypatch):
    url, asked = server
    placed(STRIPPED, tmp_path / "served" / "buildid" / BUILD_ID / "executable")
    placed(DEBUG, tmp_path / "served" / "buildid" / BUILD_ID / "debuginfo")
    monkeypatch.setenv("DEBUGINFOD_URLS", url)
    file = MappedFile("/srv/shapes", BUILD_ID)
    lake.ingest(shutil.copy(PERF / "shapes.perf.data", tmp_path))
    assert asked == []
    assert lake.ingest(debuginfod=url).warnings == []
    assert ("main",) in rows(lake, "SELECT symbol FROM hotspots")
    asked.clear()
    assert all(Finder((), [url]).find(file).detail) and asked == []


def test_a_bad_answer_of_debuginfod_is_reported_and_not_kept(tmp_path, server):
    placed(PERF / "README.md", tmp_path / "served" / "buildid" / BUILD_ID / "debuginfo")
    finder = Finder((), [server[0]])
    assert finder.find(MappedFile("/srv/shapes", BUILD_ID)) is None
    assert "no ELF file" in finder.debuginfod.failures[server[0]]
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == []
    with pytest.raises(UsageError, match="https://"):
        Finder((), [f"file://{tmp_path}"])
