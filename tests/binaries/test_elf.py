"""Finding binaries, and reading their DWARF as llvm-symbolizer does."""

import random
import shutil
from pathlib import Path

import pytest

from arrowprof.binaries import finder
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.finder import Finder
from arrowprof.binaries.sources import MappedFile
from arrowprof.binaries.tables import ADDRESS_SPANS, UNITS
from arrowprof.core.errors import BadInput, QueryError
from benchmarks.symbolizer import disagreements
from tests.binaries.support import read_build, recording_of
from tests.support import DATA, ROOT, cli, require, rows, run, tool

PERF = DATA / "perf"
SHAPES, EXPECTED = PERF / "shapes.perf.data", ROOT / "tests/feedback/expected/shapes.autofdo.txt"


def exported(lake, **options):
    output = Path(lake.location).with_name("profile.txt")
    lake.export("sample-text", output, **options)
    return output.read_text()


def test_names_can_come_later_and_in_steps_and_outlive_the_files(lake, tmp_path):
    split = shutil.copytree(PERF / "split", tmp_path / "split")
    elsewhere = (split / "shapes.debug").rename(tmp_path / "elsewhere")
    assert "/srv/demo/shapes, was not found" in cli(lake, "ingest", SHAPES).stderr
    with pytest.raises(QueryError, match=r"would be empty.*/srv/demo/shapes.*--binary"):
        exported(lake)
    with pytest.raises(QueryError, match="shapes has no DWARF"):
        exported(lake, binary=split / "shapes.stripped")
    assert "Read the names in shapes" in cli(lake, "ingest", "--binary", elsewhere).stderr
    elsewhere.unlink()
    shutil.rmtree(split)
    assert exported(lake) == exported(lake, binary="shapes") == EXPECTED.read_text()


def test_repeated_ingest_commits_nothing(lake):
    def files():
        return {path: path.stat().st_mtime_ns for path in Path(lake.location).glob("**/*.parquet")}

    lake.ingest(SHAPES, binary=PERF / "split")
    before = files()
    assert lake.ingest(SHAPES, binary=PERF / "split").warnings == []
    assert exported(lake, binary=PERF / "bin" / "shapes") == EXPECTED.read_text()
    assert files() == before


def test_binary_and_debug_file_are_found_by_build_id(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(finder, "DEBUG_FOLDER", tmp_path / "debug")
    stripped = shutil.copy(PERF / "split" / "shapes.stripped", tmp_path / "app")
    build_id = Elf(stripped).build_id
    debug = tmp_path / "debug" / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    shutil.copy(PERF / "split" / "shapes.debug", debug)
    lake.ingest(recording_of(stripped, tmp_path / "in"))
    found = rows(lake, "SELECT binary_path, debug_path FROM perf_binaries")
    assert found == [(str(stripped), str(debug))]


def test_another_build_at_the_recorded_path_is_not_used(lake, tmp_path):
    rebuilt = shutil.copy(PERF / "bin" / "threads", tmp_path / "app")
    lake.ingest(recording_of(PERF / "bin" / "shapes", tmp_path / "in", path=rebuilt))
    assert rows(lake, "SELECT DISTINCT symbol FROM hotspots") == [("[app]",)]


def test_another_build_is_refused_with_both_ids(lake, tmp_path):
    wrong = shutil.copy(PERF / "bin" / "threads", tmp_path / "shapes")
    ids = [Elf(path).build_id for path in (wrong, PERF / "bin" / "shapes")]
    export = ["export", "sample-text", "-o", tmp_path / "out"]
    for command, binary in (
        (["ingest", SHAPES], wrong),
        (export, wrong),
        (export, PERF / "bin" / "threads"),
    ):
        said = cli(lake, *command, "--binary", binary, status=1).stderr
        assert all(build_id in said for build_id in ids), said
    assert "not an ELF file" in cli(lake, "ingest", "--binary", EXPECTED, status=1).stderr


def compile_shapes(tmp_path, compiler, *flags):
    binary, source = tmp_path / "shapes", PERF / "src" / "shapes.cc"
    common = ["-O2", "-g", "-x", "c++", "-fno-rtti", "-fno-exceptions", "-Wl,--build-id"]
    run(tool(compiler), *common, *flags, source, "-o", binary, cwd=tmp_path)
    return binary


@pytest.mark.parametrize(
    "command",
    [
        "gcc -gdwarf-3",
        "gcc -gdwarf-4 -flto -gz",
        "gcc -gdwarf-5 -gdwarf64 -fno-inline-functions",
        "clang-19 -gdwarf-4 -fdebug-info-for-profiling -fdebug-types-section",
        "clang-19 -gdwarf-5 -fdebug-types-section -ffunction-sections -Wl,--gc-sections",
        "clang-19 -gdwarf-5 -fuse-ld=lld -ffunction-sections -Wl,--gc-sections,--icf=all "
        "-Wl,--compress-debug-sections=zstd",
        "gcc -gdwarf-5 -gsplit-dwarf",
        "clang-19 -gdwarf-4 -gsplit-dwarf -ffunction-sections",
    ],
)
def test_frames_of_fresh_builds_are_llvm_symbolizers(tmp_path, command):
    binary = compile_shapes(tmp_path, *command.split())
    _, units = read_build(binary)
    spans = [unit[ADDRESS_SPANS] for unit in units]
    assert sum(len(columns["lines"]) for columns in spans) > 30
    assert list(disagreements(tool("llvm-symbolizer-19"), binary, spans)) == []


def test_gnus_older_compression_gives_the_same_frames(tmp_path):
    original, zipped = PERF / "bin" / "threads", tmp_path / "zipped"
    run(tool("objcopy"), "--compress-debug-sections=zlib-gnu", original, zipped)
    assert b".zdebug_info" in zipped.read_bytes()
    ((ours,), (theirs,)) = (read_build(binary)[1] for binary in (original, zipped))
    assert ours[ADDRESS_SPANS]["lines"] == theirs[ADDRESS_SPANS]["lines"]


def test_frames_of_a_real_program_are_llvm_symbolizers(monkeypatch):
    monkeypatch.setattr(finder, "DEBUG_FOLDER", Path("/usr/lib/debug"))
    python = Path("/usr/bin/python3.11")
    build = python.exists() and Finder(()).find(MappedFile(str(python), Elf(python).build_id))
    require(build and build.debug, "Debian's python3.11 and python3.11-dbg are not installed")
    spans = [unit[ADDRESS_SPANS] for unit in read_build(build, every=40)[1]]
    assert sum(len(columns["lines"]) for columns in spans) > 2000
    assert list(disagreements(tool("llvm-symbolizer-19"), build.debug.path, spans)) == []


def test_corrupt_binaries_are_refused_or_read_but_never_fault(tmp_path):
    rng, outcomes = random.Random(3), set()
    names = ("bin/shapes", "bin/threads", "split/shapes.debug")
    originals = [(PERF / name).read_bytes() for name in names]
    for attempt in range(400):
        content = bytearray(rng.choice(originals))
        for _ in range(rng.randrange(1, 8)):
            # The headers are at the start; DWARF, symbols and section headers at the end.
            at = rng.randrange(-9000, 400)
            noise = rng.choice([b"\xff" * 8, b"\0\0", rng.randbytes(1), rng.randbytes(8)])
            content[at : at + len(noise)] = noise
        file = tmp_path / str(attempt)
        file.write_bytes(content[: rng.randrange(len(content)) if attempt % 20 == 0 else None])
        try:
            _, units = read_build(file)
            outcomes |= {"bad unit" if unit[UNITS]["problem"] else "read" for unit in units}
        except BadInput:
            outcomes.add("refused")
    assert outcomes == {"read", "bad unit", "refused"}
