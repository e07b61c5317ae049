"""The user stacks of --call-graph dwarf, lbr and fp,defer."""

import csv
import random
import re
from bisect import bisect
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from arrowprof import Lake
from arrowprof.formats.perf import framing
from arrowprof.formats.perf.address_spaces import History
from arrowprof.formats.perf.framing import RecordType
from tests.formats.perf import writer as w
from tests.formats.perf.reading import Reading
from tests.formats.perf.test_reader import compressed
from tests.formats.perf.writer import CONTEXT_KERNEL as KERNEL
from tests.formats.perf.writer import CONTEXT_USER as USER
from tests.support import DATA, corpus, rows, run, tool

KERNEL_IP = 0xFFFF_FFFF_8100_0001
SAMPLER = Path(__file__).parents[2] / "binaries" / "sampler.c"


def read(tmp_path, content, binaries=()):
    (tmp_path / "perf.data").write_bytes(content)
    return Reading(tmp_path / "perf.data", binaries)


@pytest.fixture(scope="module")
def corpus_stacks(tmp_path_factory):
    """By recording: its stacks, root first, as (file, mangled name) with their samples."""
    faults, cpu = corpus("faults"), corpus("cpu")
    folders = [faults / name for name in ("deferred-call-chains", "dwarf-call-stacks")]
    folders += [faults / "lbr-call-stacks", cpu / "bin"]
    lake = Lake(tmp_path_factory.mktemp("stacks") / "lake")
    recordings = [file for folder in folders for file in folder.glob("*.data")]
    assert lake.ingest([*recordings, cpu / "rec" / "dwarf.data"], binary=folders).failures == []
    found = rows(
        lake,
        """SELECT path, list(("binary", mangled_name) ORDER BY depth DESC), any_value(samples)
           FROM (SELECT source_id, stack_id, count(*) AS samples FROM stack_samples GROUP BY ALL)
               JOIN stack_frames USING (source_id, stack_id) JOIN sources USING (source_id)
           WHERE NOT is_inlined GROUP BY path, stack_id""",
    )
    return {
        name: [(frames, count) for path, frames, count in found if path.endswith(name)]
        for name in ("rec/dwarf.data", "stacks/dwarf.data", "lbr.data", "defer.data")
    }


def inside(frames, files):
    """The frames from the leaf that are in these files, after the file of the next."""
    outside = [i for i, (file, _) in enumerate(frames) if file not in files]
    first = outside[-1] if outside else -1
    return (frames[first][0] if outside else None, *frames[first + 1 :])


def test_unwound_stacks_are_those_of_perf(corpus_stacks):
    files, ours, expected = ("orders-nofp", "libmix-nofp.so"), Counter(), Counter()
    with (corpus("cpu") / "expected" / "dwarf.stacks.csv").open() as file:
        for row in csv.DictReader(file):
            frames = [tuple(frame.split("!")) for frame in row["stack"].split(" > ")]
            expected[inside(frames, files)] += int(row["samples"])
    for frames, count in corpus_stacks["rec/dwarf.data"]:
        # perf 6.1 has no names for the stubs in .plt.sec.
        frames = [(f, "[unknown]" if (n or "").endswith("@plt") else n) for f, n in frames]
        ours[inside(frames, files)] += count
    assert ours == expected


@pytest.mark.parametrize(
    ("recording", "program", "expected"),
    [
        ("stacks/dwarf.data", "w", {"main outer churn": 12, "main touch": 1}),
        ("lbr.data", "v", {"main via_a leaf": 3, "main via_b leaf": 1}),
        ("defer.data", "calls", {"main mid leaf": 34}),
    ],
)
def test_each_kind_of_call_graph_has_its_callers(corpus_stacks, recording, program, expected):
    found = Counter()
    for frames, count in corpus_stacks[recording]:
        found[" ".join(n for file, n in frames if file == program and n != "_start")] += count
    assert found == expected


def record(folder, program, *options):
    usual = "--no-buildid-cache --no-bpf-event -e cpu-clock:u -F 4000 --call-graph dwarf,32768"
    run(tool("perf"), "record", *usual.split(), *options, "-o", folder / "perf.data", program)
    return folder / "perf.data"


def perf_stacks(recording):
    """As `perf script` has them: offsets in files, a byte before each return address."""
    options = ("--no-inline", "--max-stack=1000", "-F", "ip")
    script = run(tool("perf"), "script", "-i", recording, *options)
    blocks = (
        re.findall(r"^\t +([0-9a-f]+)$", block, re.MULTILINE) for block in script.split("\n\n")
    )
    return [[int(ip, 16) for ip in block] for block in blocks if block]


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_a_real_recording_unwinds_as_in_perf(tmp_path, options):
    """The sampler has PLT calls, a realigned stack, and signals that interrupt signal handlers."""
    run(tool("gcc"), "-O2", SAMPLER, "-o", tmp_path / "sampler")
    recording = record(tmp_path, tmp_path / "sampler", *options)
    reading = Reading(recording)
    times = [time for _, time in sorted(reading.rows("perf_samples", "record_index", "time_ns"))]
    ours = [stack for _, stack in sorted(zip(times, reading.stacks, strict=True))]
    pairs = list(zip(ours, perf_stacks(recording), strict=True))
    # perf gives up in some epilogues, and so may have fewer frames.
    for stack, theirs in pairs:
        assert all(
            (ip - offset) % 4096 <= 1 for ip, offset in zip(stack, theirs[:-1], strict=False)
        )
    assert sum(len(stack) == len(theirs) for stack, theirs in pairs) > 0.9 * len(pairs)
    assert reading.messages == {}


GO = """package main

import "time"

var kept [][]byte

//go:noinline
func inner(i int) { kept = append(kept[:i%2*len(kept)/2], make([]byte, 1<<16)) }

//go:noinline
func outer() {
	for i, start := 0, time.Now(); time.Since(start) < time.Second/5; i++ {
		inner(i)
	}
}

func main() { outer() }
"""


def test_go_stacks_end_where_the_runtime_starts_or_switches_them(tmp_path):
    (tmp_path / "main.go").write_text(GO)
    run(tool("go"), "build", "-o", "program", "main.go", cwd=tmp_path)
    reading = Reading(record(tmp_path, tmp_path / "program"))
    with (tmp_path / "program").open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        symbols = sorted((s["st_value"], s.name) for s in table.iter_symbols() if s["st_size"])
    names = [[symbols[bisect(symbols, (ip + 1,)) - 1][1] for ip in s] for s in reading.stacks]
    callers = {tuple(n[n.index("main.inner") :][:4]) for n in names if "main.inner" in n}
    assert callers == {("main.inner", "main.outer", "main.main", "runtime.main")}
    assert any("runtime.systemstack.abi0" in n for n in names)
    assert not any("runtime.systemstack.abi0" in n[:-1] for n in names)


# In bin/threads, as at a function's first instruction, the CFA is rsp + 8.
THREADS, BASE, SP = DATA / "perf" / "bin" / "threads", 0x5555_0000_0000, 0x7FFF_0000_0000
ENTRY = BASE + 0x1250


def dump(*returns, pc=ENTRY, **options):
    registers = [0] * 7 + [SP, pc] + [0] * 11
    return w.dwarf_sample(registers, w.words(*returns), **options)


def mapped(path="/gone/threads", **options):
    return w.mmap(path, BASE + 0x1000, 0x1000, 0x1000, **options)


def test_a_dump_is_unwound_by_the_mappings_of_its_time_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(framing, "BATCH_BYTES", 100)
    returns = (ENTRY + 1, ENTRY + 1, 0)
    records = [
        dump(*returns, chain=(KERNEL, KERNEL_IP)),
        dump(*returns, pid=2),  # Inherited.
        dump(*returns, pid=2, time=30),  # Lost by an exec.
        dump(*returns, time=30),  # Replaced.
        dump(*returns, pid=3, time=30),  # Inherited before that.
        w.fork(2, 1, 5),
        w.fork(3, 2, 6),
        w.comm("other", pid=2, time=20, is_exec=True),
        mapped("/gone/other", time=20),
        mapped(),
    ]
    whole, leaf = [USER, ENTRY, ENTRY + 1, ENTRY + 1], [USER, ENTRY]
    for packed in (records, list(compressed(records))):
        reading = read(tmp_path, w.pipe(packed, [w.dwarf_event()]), [THREADS])
        assert reading.chains == [[KERNEL, KERNEL_IP, *whole], whole, leaf, leaf, whole]


def test_stacks_that_end_early_say_why(tmp_path):
    damaged = tmp_path / "damaged"
    damaged.write_bytes(THREADS.read_bytes().replace(b"\x01zR\0", b"\x01zP\0"))
    records = [mapped(), mapped("/gone/absent", pid=2), mapped("/gone/damaged", pid=3)]
    records += [
        dump(ENTRY + 1, ENTRY + 1, size=16),
        dump(0, pid=2),
        dump(0, pid=3),
        dump(5),
        dump(0, abi=1),
    ]
    messages = read(tmp_path, w.pipe(records, [w.dwarf_event()]), [THREADS]).messages
    assert "only 16 bytes of each were dumped" in messages["stack_dump_too_small"]
    assert re.search("absent.*--replace --binary", messages["unwinding_needs_binary"])
    assert re.search("neither x86-64 .* 1 in code of no file", messages["not_unwound"])
    del records[0], records[2]
    messages = read(tmp_path, w.pipe(records, [w.dwarf_event()]), [damaged]).messages
    assert "/gone/damaged (.eh_frame at offset" in messages["not_unwound"]


def test_a_word_of_a_dump_is_kept_only_if_it_is_an_address_of_code(tmp_path):
    secret, jit = int.from_bytes(b"hunter2!", "little"), 0x7000_0000
    records = [mapped(), w.mmap("//anon", jit, 0x1000), dump(secret), dump(jit + 1), dump(pc=5)]
    reading = read(tmp_path, w.pipe(records, [w.dwarf_event()]), [THREADS])
    assert reading.stacks == [[ENTRY], [ENTRY, jit + 1], [5]]


def test_random_registers_and_stacks_end_within_their_dumps(tmp_path):
    rng = random.Random(2)

    def word():
        return rng.choice(
            [BASE + 0x1000 + rng.randrange(0x500), SP + 8 * rng.randrange(40)] * 4
            + [rng.getrandbits(64)]
        )

    samples = [
        w.dwarf_sample(
            [*(word() for _ in range(7)), SP, *(word() for _ in range(12))],
            w.words(*(word() for _ in range(32))),
        )
        for _ in range(1000)
    ]
    reading = read(tmp_path, w.pipe([mapped(), *samples], [w.dwarf_event()]), [THREADS])
    assert 3 < max(map(len, reading.stacks)) <= 34
    assert all(BASE < ip <= BASE + 0x2000 for stack in reading.stacks for ip in stack[1:])


def test_address_spaces_agree_with_a_replay():
    rng, history, spaces, expected = random.Random(3), History(), {}, []
    for index in range(400):
        pid, other, start = rng.randrange(6), rng.randrange(6), rng.randrange(40)
        fields = {"record_index": index, "time_ns": index, "pid": pid, "misc": 0, "is_exec": False}
        kind = rng.choice([RecordType.MMAP] * 4 + [RecordType.FORK, RecordType.COMM])
        if kind == RecordType.MMAP:
            size, path = rng.randrange(12), f"/{index}"
            fields |= {"start_address": start, "size_bytes": size, "file_offset": 7, "path": path}
            covered = {start + at: (path, 7 + at) for at in range(size)}
            spaces[pid] = spaces.get(pid, {}) | covered
        elif kind == RecordType.FORK:
            fields["parent_pid"], spaces[pid] = other, spaces.get(other, {})
        else:
            fields["is_exec"], spaces[pid] = True, {}
        history.add(kind, {name: np.array([value]) for name, value in fields.items()})
        expected += [(index, other, at, spaces.get(other, {}).get(at)) for at in range(0, 55, 3)]

    times, pids, addresses, found = (np.array(c, object) for c in zip(*expected, strict=True))
    replay, paths = history.replay(is_timed=True), [file.path for file in history.files]
    places = replay.place({"record_index": times, "time_ns": times, "pid": pids})
    located = zip(*replay.locate(places, addresses.astype(np.int64)), strict=True)
    assert [(paths[file], at) if file >= 0 else None for file, at in located] == list(found)


def test_lbr_stacks_replace_the_chain_by_frame_pointers(tmp_path):
    calls = [(0x20, 0x10), (0x30, 0x1F), (0, 0)]
    samples = [
        w.sample(0x11, branches=calls, chain=(USER, 0x11, 0xBAD)),
        w.sample(KERNEL_IP, branches=calls[1:], chain=(KERNEL, KERNEL_IP, USER, 0x21)),
        w.sample(0x31, chain=(USER, 0x31, 0xBAD)),
        w.sample(KERNEL_IP, branches=calls, chain=(KERNEL, KERNEL_IP)),
    ]
    assert read(tmp_path, w.pipe(samples, [w.Event(branch_type=w.CALL_STACK)])).chains == [
        [USER, 0x11, USER, 0x20, USER, 0x30],
        [KERNEL, KERNEL_IP, USER, 0x21, USER, 0x30],
        [USER, 0x31],
        [KERNEL, KERNEL_IP],
    ]


def test_deferred_chains_are_found_wherever_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr(framing, "BATCH_BYTES", 100)

    def sample(cookie):
        return w.sample(KERNEL_IP, chain=(KERNEL, KERNEL_IP, w.CONTEXT_DEFERRED, cookie))

    def deferred(cookie, *ips):
        return w.record(22, w.words(cookie, len(ips), *ips, 1, 10))

    records = [deferred(9, 1, 2), sample(7), sample(7), sample(8), sample(9), sample(6)]
    records += [w.sample(5, chain=(USER, 5)), deferred(7, 3), deferred(6)]
    reading = read(tmp_path, w.pipe(records, [w.Event(flags=w.DEFER_CALLCHAIN)]))
    parts = [[USER, 3], [USER, 3], [], [USER, 1, 2], []]
    assert reading.chains == [*([KERNEL, KERNEL_IP, *part] for part in parts), [USER, 5]]
    assert "of 1 sample were deferred" in reading.messages["missing_deferred_chains"]
