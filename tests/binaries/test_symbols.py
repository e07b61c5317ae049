"""Which symbol names an address, and how it is spelled."""

import lzma
import re
import shutil

import pytest

from arrowprof.binaries import host
from arrowprof.binaries.builds import Build
from arrowprof.binaries.demangle import demangle
from arrowprof.binaries.sources import MappedFile
from arrowprof.binaries.symbols import Binding, Symbol, symbol_columns
from arrowprof.binaries.tables import SYMBOLS
from tests.binaries.support import read_build
from tests.support import DATA, require, run, tool


def shown(columns, *names):
    rows = zip(*(columns[name] for name in names), columns["is_preferred"], strict=True)
    return [tuple(row) for *row, is_preferred in rows if is_preferred]


@pytest.mark.parametrize(
    ("name", "readable"),
    [
        ("$s9RouterKit0A0C9popToRootyyF", "Router.popToRoot()"),
        ("$s9RouterKit0A4ViewV4bodyQrvg", "RouterView.body.getter"),
        ("$sense", "$sense"),
        ("_ZN1r4fold17h0123456789abcdefE.llvm.123", "r::fold"),
        ("_ZN1r4fold17h0123456789abcdefE.cold", "r::fold.cold"),
        ("_ZN1a1bEv@plt", "a::b()@plt"),
        ("_ZN1a1bEv@@V_1.2", "a::b()@@V_1.2"),
        ("?f@@YAXXZ", "void __cdecl f(void)"),
        ("i", "i"),
    ],
)
def test_demangling(name, readable):
    assert demangle(name) == readable


def test_of_aliases_the_one_that_perf_prefers_is_shown():
    aliases = [
        [("weak", Binding.WEAK), ("__local", Binding.LOCAL)],
        [("local", Binding.LOCAL), ("__global", Binding.GLOBAL)],
        [("__printf", Binding.GLOBAL), ("printf", Binding.GLOBAL)],
        [("short", Binding.GLOBAL), ("longer", Binding.GLOBAL), ("second", Binding.GLOBAL)],
    ]
    symbols = [
        Symbol(16 * place, 8, name, True, binding)
        for place, names in enumerate(aliases)
        for name, binding in names
    ]
    expected = [("__local",), ("__global",), ("printf",), ("longer",)]
    assert shown(symbol_columns(symbols), "name") == expected


def test_a_label_runs_to_the_next_symbol_or_its_sections_end_and_splits_no_function():
    symbols = [
        Symbol(0, 0, "_init", limit=8),
        Symbol(32, 0, "label", limit=100),
        Symbol(48, 16, "function", is_function=True),
        Symbol(56, 0, "loop", limit=100),
        Symbol(100, 0, "_etext", limit=100),
    ]
    expected = [("_init", 8), ("label", 16), ("function", 16)]
    assert shown(symbol_columns(symbols), "name", "size_bytes") == expected


def test_namesakes_are_told_by_their_files_or_else_by_number():
    names = [("f", "a.c"), ("f", None), ("g", "a.c"), ("_ZN1CD2Ev", None), ("_ZN1CD0Ev", None)]
    symbols = [Symbol(at, 1, name, source_file=file) for at, (name, file) in enumerate(names)]
    assert symbol_columns(symbols)["namesake"] == ["a.c", None, None, "#2", "#1"]


@pytest.mark.parametrize("flags", ["x86_64-linux", "aarch64-linux -mbranch-protection=bti"])
def test_stubs_of_a_fresh_library_are_those_of_objdump(tmp_path, flags):
    source, library = tmp_path / "a.c", tmp_path / "a.so"
    source.write_text("void one(void), two(void); void f(void) { two(); one(); }")
    options = ["-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", "-target", *flags.split()]
    run(tool("clang-19"), *options, source, "-o", library)
    theirs = re.findall(r"(?m)^(\w+) <(\w+@plt)>:", run(tool("llvm-objdump-19"), "-d", library))
    ours = shown(read_build(library)[0][SYMBOLS], "address", "name")
    assert len(theirs) == 2
    assert [row for row in ours if "@" in row[1]] == [(int(at, 16), name) for at, name in theirs]


def test_basic_block_sections_have_perfs_names(tmp_path):
    source, binary = DATA / "perf" / "src" / "threads.c", tmp_path / "sections"
    run(tool("clang-19"), "-O2", "-fbasic-block-sections=all", "-pthread", source, "-o", binary)
    theirs = set(re.findall(r"\w+\.__part\.\d+", run(tool("nm"), binary)))
    assert theirs and theirs < {name for (name,) in shown(read_build(binary)[0][SYMBOLS], "name")}


def test_a_stripped_binary_keeps_the_symbols_of_its_mini_debug_info(tmp_path):
    binary = shutil.copy(DATA / "perf" / "split" / "shapes.stripped", tmp_path / "app")
    debug, packed = DATA / "perf" / "split" / "shapes.debug", tmp_path / "packed"
    packed.write_bytes(lzma.compress(debug.read_bytes()))
    assert "main" not in read_build(binary)[0][SYMBOLS]["name"]
    run(tool("objcopy"), "--add-section", f".gnu_debugdata={packed}", binary)
    assert "main" in read_build(binary)[0][SYMBOLS]["name"]


def test_the_running_vdso_is_used_only_for_its_own_build_id():
    own = host._own_vdso()
    require(own and own.build_id, "this process has no vDSO")
    assert host.vdso(MappedFile("[vdso]", "ab" * 20)) is host.vdso(MappedFile("[vdso]")) is None
    symbols = read_build(Build((host.vdso(MappedFile("[vdso]", own.build_id)),)))[0][SYMBOLS]
    names = {name for (name,) in shown(symbols, "name")}
    assert names & {"__vdso_clock_gettime", "__kernel_clock_gettime"}
    assert "clock_gettime" not in names
