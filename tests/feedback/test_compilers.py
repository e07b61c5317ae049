"""Profiles of traced programs: against the reference tools, and through their consumers."""

import platform
import re
import shutil
import struct
from pathlib import Path

import pytest

from arrowprof import Lake
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.pseudo_probes import read_probes
from arrowprof.core.errors import QueryError, UsageError
from arrowprof.io.cursor import Cursor
from tests.feedback import fuzz
from tests.formats.perf import writer as w
from tests.support import ROOT, corpus, require, rows, run, tool

SOURCE = Path(__file__).with_name("work.cc")
LINES = ("-gline-tables-only", "-fdebug-info-for-profiling", "-funique-internal-linkage-names")
PROBES = ("-gline-tables-only", "-fpseudo-probe-for-profiling")
BUILDS = {
    "lines": ("clang++-22", *LINES),
    "sections": ("clang++-22", *LINES, "-fbasic-block-sections=all"),
    "probes": ("clang++-22", *PROBES),
    "gcc": ("g++", "-g"),
}
HW_INDEX = 1 << 17


def compile_as(build, *arguments):
    compiler, *flags = BUILDS[build]
    return run(tool(compiler), "-O2", "-fno-pie", *flags, SOURCE, *arguments)


class Programs:
    """Each build of SOURCE, with its branch stacks, in one lake."""

    def __init__(self, folder):
        self.folder, self.lake = folder, Lake(folder / "lake")
        tracer = folder / "trace_lbr"
        run(tool("gcc"), "-o", tracer, ROOT / "benchmarks/workloads/trace_lbr.c")
        for build in BUILDS:
            compile_as(build, "-nostdlib", "-static", "-Wl,--build-id,-q", "-o", folder / build)
            run(tracer, "-o", folder / f"{build}.data", "-d", 16, "-p", 13, "--", folder / build)
        self.lake.ingest([*folder.glob("*.data")], jobs=1)

    def export(self, kind, build, **options):
        output = self.folder / f"{build}.{kind}"
        self.lake.export(kind, output, binary=build, **options)
        return output


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    require(platform.machine() == "x86_64", "the branch tracer is for x86-64")
    return Programs(tmp_path_factory.mktemp("programs"))


def entry_counts(build, profile):
    """What clang makes of a profile, by function."""
    code = compile_as(build, f"-fprofile-sample-use={profile}", "-S", "-emit-llvm", "-o", "-")
    counts = dict(re.findall(r'^!(\d+) = !{!"function_entry_count", i64 (-?\d+)', code, re.M))
    functions = re.findall(r"^define .*@(\w+)\S*\(.*!prof !(\d+)", code, re.M)
    return {name: int(counts[number]) for name, number in functions}


def heads(profile):
    return dict(re.findall(r"^(\w+)\S*:\d+:(\d+)$", profile.read_text(), re.M))


def sorted_lines(file):
    return sorted(file.read_text().splitlines())


def test_probe_profile_is_llvm_profgens(programs):
    binary, expected = programs.folder / "probes", programs.folder / "expected"
    tool("perf")
    profgen = [tool("llvm-profgen-22"), "--binary", binary, "--perfdata", f"{binary}.data"]
    run(*profgen, "--format=text", "-o", expected, cwd=programs.folder)
    assert programs.export("sample-text", "probes").read_text() == expected.read_text()


def test_a_call_without_a_probe_cuts_the_inline_stack(programs):
    query = """WITH nodes AS (
        SELECT 1 AS binary_id, 1 AS node, 1 AS checksum, 'main' AS function,
               [3, 0, 2, 0, 7] AS call_indexes, ['a', 'b', 'c', 'd', 'e'] AS callees)
        SELECT function, path FROM _fdo_probe_paths('nodes')"""
    assert rows(programs.lake, query) == [("d", [(7, 0, "e")])]


def test_probes_count_from_a_split_part_or_from_their_own_address():
    split, absolute, _ = fuzz.probe_seeds()
    for section, start in ((split, 0x2004), (absolute, 0x1000)):
        probes, nodes = read_probes(fuzz.DESCRIPTORS, section, [("f.cold", 0x2000)])
        assert [tuple(row.values()) for row in probes.to_pylist()] == [
            (0, start, 1, 0, False),
            (1, start - 1, 1, 5, True),
        ]
        assert nodes["callees"].to_pylist() == [[], ["g"]]


@pytest.mark.parametrize("build", ["lines", "probes"])
def test_clang_uses_the_binary_profile_for_static_functions_too(programs, build):
    counts = entry_counts(build, programs.export("sample-extbinary", build))
    assert counts["_ZL10hot_staticj"] > 100
    assert counts == entry_counts(build, programs.export("sample-text", build))


def test_block_sections_are_one_function(programs):
    whole, split = (programs.export("sample-text", build) for build in ("lines", "sections"))
    assert "__part" not in split.read_text()
    entered = heads(whole)
    assert entered.keys() == heads(split).keys()
    for function, count in heads(split).items():
        # The sections add jumps, and so samples, but no calls.
        assert int(count) == pytest.approx(int(entered[function]), rel=0.2)


def test_gcc_annotates_its_blocks_with_our_counts(programs):
    profile = programs.export("gcov", "gcc")
    dump = compile_as(
        "gcc", f"-fauto-profile={profile}", "-fdump-tree-optimized=stdout", "-S", "-o", "/dev/null"
    )
    body = dump.partition("unsigned int choose (")[2]
    calls = int(heads(programs.export("sample-text", "gcc"))["_Z6choosej"])
    assert calls > 100
    assert int(re.findall(r"\[count: (\d+)\]", body)[0]) == pytest.approx(calls, rel=0.2)


def test_gcov_of_version_1_is_read_by_llvm_profdata(programs):
    profile = programs.export("gcov", "gcc", gcov_version=1)
    assert profile.read_bytes()[:8] == b"adcg\1\0\0\0"
    profile.write_bytes(b"adcg*704" + profile.read_bytes()[8:])  # The only version that it takes.
    text = run(tool("llvm-profdata-22"), "merge", "--sample", "--text", profile, "-o", "-")
    calls = heads(programs.export("sample-text", "gcc"))["_Z4evenj"]
    assert re.search(rf"^_Z4evenj:\d+:{calls}$", text, re.M)


def test_gcov_of_a_probe_build_is_refused(programs):
    with pytest.raises(QueryError, match="pseudo-probes, which GCC does not know"):
        programs.export("gcov", "probes")


@pytest.mark.parametrize("build", ["lines", "gcc"])
def test_bolt_profile_is_perf2bolts_and_llvm_bolt_uses_it(programs, build):
    binary, expected = programs.folder / build, programs.folder / "expected"
    tool("perf")
    run(tool("perf2bolt-22"), "-p", f"{binary}.data", "-o", expected, binary)
    ours = programs.export("bolt", build)
    assert sorted_lines(ours) == sorted_lines(expected)
    options = ["-data", ours, "-reorder-blocks=ext-tsp", "-o", programs.folder / "bolted"]
    said = run(tool("llvm-bolt-22"), binary, *options)
    assert re.search("4 out of [56] functions in the binary .* have non-empty execution", said)
    assert re.search("modified layout of [1-4] functions", said)
    assert "invalid" not in said


def test_bolt_profile_is_of_one_build(programs):
    with pytest.raises(UsageError, match="one build"):
        programs.lake.export("bolt", programs.folder / "out", binary=["lines", "gcc"])


def mapping(binary, path=None):
    """The program, at its link-time addresses."""
    (code,) = Elf(binary).segments
    return w.mmap(str(path or binary), code.address, code.size, code.file_offset)


def test_odd_recordings_and_binaries(programs, lake, tmp_path):
    """One lake, as a commit costs more than these exports."""
    lines, probes = (
        programs.folder / "lines",
        Path(shutil.copy(programs.folder / "probes", tmp_path)),
    )
    even, probed_even = (Elf(binary).address_of("_Z4evenj") for binary in (lines, probes))

    # As `perf inject --itrace=l` has them: no kind of branch, and an index before the entries.
    stack = w.words(2, 2**64 - 1, even + 4, even, 0, even + 4, even, 0)
    injected = w.record(9, w.words(even) + struct.pack("<ii", 1, 1) + w.words(10, 0) + stack)
    two = [
        w.Event(w.IDENTIFIER | w.IP | w.TID | w.TIME, 0, type=1, config=n, ids=(n + 1,))
        for n in (0, 1)
    ]
    located = mapping(lines)
    located = w.record(10, located[8:] + w.words(1))

    def sampled(event, times):
        return [w.record(9, w.words(event, even) + struct.pack("<ii", 1, 1) + w.words(10))] * times

    recordings = [
        w.file([mapping(lines), *[injected] * 20], event=w.Event(branch_type=HW_INDEX)),
        w.pipe([located, *sampled(1, 30), *sampled(2, 31)], two),
        w.file([mapping(probes), *[w.sample(probed_even + 2)] * 25]),
    ]
    lake.ingest(w.save(tmp_path / "runs", recordings), binary=[lines, probes], jobs=1)

    def export(source_id, kind="sample-text"):
        lake.export(kind, tmp_path / "out", select=f"source_id={source_id}")
        return (tmp_path / "out").read_text()

    assert export(1).startswith("_Z4evenj:100:40\n")
    assert export(2).startswith("_Z4evenj:30:0\n")
    assert re.fullmatch(r"no_lbr cpu-clock\S*:\n1 _Z4evenj 0 30\n", export(2, "bolt"))
    with pytest.raises(QueryError, match="is not the binary that was recorded"):
        export(1, "bolt")
    assert re.match(r"_Z4evenj:\d+:25\n 1: 25\n", export(3))
    shutil.copy(lines, probes)
    with pytest.raises(QueryError, match="probes is gone or has changed"):
        export(3)


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    cpu, faults = corpus("cpu"), corpus("faults")
    kernel, etm = faults / "kernel-sample-profile", faults / "autofdo-text-ranges"
    lake = Lake(tmp_path_factory.mktemp("references") / "lake")
    summary = lake.ingest(
        [cpu / "rec/probe.data", cpu / "rec/gcc.data", kernel / "kernel.data", etm / "ranges.txt"],
        binary=[cpu / "bin/probe", cpu / "bin/orders-gcc", etm / "app"],  # vmlinux is found.
        jobs=1,
    )
    assert summary.failures == summary.warnings == []
    return lake


def test_corpus_gives_the_reference_tools_answers(references, tmp_path):
    expected, ours = corpus("cpu/expected"), tmp_path / "out"
    references.export("sample-text", ours, binary="probe")
    assert ours.read_text() == (expected / "probe.profgen.txt").read_text()
    references.export("bolt", ours, binary="orders-gcc")
    assert sorted_lines(ours) == sorted_lines(expected / "gcc.bolt.fdata")
    references.export("gcov", ours, binary="orders-gcc")
    assert gcov_functions(ours) == gcov_functions(expected / "gcc.v2.afdo")


def gcov_functions(file):
    """Each function of a file of version 2, as nested tuples."""
    # GCC finds an inlined constructor under either name.
    cursor = Cursor(file.read_bytes().replace(b"C4Ev", b"C2Ev"), "gcov", 20)
    names = [cursor.padded_text(cursor.integer(4)) for _ in range(cursor.integer(4))]

    def line():
        location, targets, count = cursor.integer(4), cursor.integer(4), cursor.integer(8)
        return location, count, cursor.take(20 * targets)

    def instance():
        name, lines, calls = (cursor.integer(4) for _ in range(3))
        body = sorted(line() for _ in range(lines))
        return names[name], body, sorted((cursor.integer(4), instance()) for _ in range(calls))

    cursor.skip(8)
    return sorted((cursor.integer(8), instance()) for _ in range(cursor.integer(4)))


@pytest.mark.parametrize(
    ("case", "file"),
    [("kernel-sample-profile", "kernel.data"), ("autofdo-text-ranges", "ranges.txt")],
)
def test_kernel_and_text_ranges_give_the_expected_lines(references, tmp_path, case, file):
    def lines(profile):
        """The references count other bytes in their totals, and keep line 0 as an offset."""
        without_totals = re.sub(r"(?m)(?<=[a-z]):\d+(?=(:\d+)?$)", "", profile)
        return [line for line in without_totals.splitlines() if line and "655" not in line]

    [(own,)] = rows(references, "SELECT source_id FROM sources WHERE path LIKE $p", p=f"%/{file}")
    references.export("sample-text", tmp_path / "out", select=f"source_id={own}")
    expected = (corpus("faults") / case / "EXPECTED.md").read_text().split("```")[1]
    assert lines((tmp_path / "out").read_text()) == lines(expected)
