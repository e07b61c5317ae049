"""Perf maps and jit dumps, against a plain replay."""

import random
import struct
from collections import Counter

import numpy as np
import pytest

from arrowprof.binaries.dwarf.ranges import NOBODY
from arrowprof.binaries.jit import Line, Load, _are_in_doubt, _replay, read_loads
from arrowprof.binaries.sources import NO_TIME, Hits
from arrowprof.core.errors import BadInput
from tests.formats.perf import writer as w
from tests.support import rows

CODE = 0x7F00_0000_0000


def record(kind, time, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def dump(*records, padding=0, flags=0):
    return struct.pack("<4s5IQQ", b"DTiJ", 1, 40, 62, padding, 1, 0, flags) + b"".join(records)


def load(time, address, size, index, name):
    return record(0, time, w.words(1, address, address, size, index) + name + b"\0" + bytes(size))


def lines(address, *entries):
    packed = (struct.pack("<QII", at, line, 0) + file + b"\0" for at, line, file in entries)
    return record(2, 1, w.words(address, len(entries)) + b"".join(packed))


@pytest.mark.parametrize("seed", range(20))
def test_a_hit_has_the_last_code_that_was_loaded_there(seed):
    rng = random.Random(seed)
    times = sorted(rng.choices(range(20), k=rng.randrange(15)))
    loads = [Load(rng.randrange(30), rng.randrange(1, 9), "f", time) for time in times]
    hits = [(rng.randrange(40), rng.randrange(22)) for _ in range(60)]
    expected = [
        max(
            (
                n
                for n, (at, size, _, since, _) in enumerate(loads)
                if at <= ip < at + size and since <= time
            ),
            default=NOBODY,
        )
        for ip, time in hits
    ]
    assert _replay(loads, Hits(*np.array(hits, np.uint64).T)).tolist() == expected


@pytest.mark.parametrize(
    ("loaded_ns", "hit_ns", "in_doubt"), [(0, 9, [2]), (5, NO_TIME, [2]), (5, 9, [])]
)
def test_without_times_an_address_that_had_two_names_is_in_doubt(loaded_ns, hit_ns, in_doubt):
    entries = [(0, 3, "f"), (2, 1, "g"), (1, 3, "f"), (4, 1, "h")]
    hits = Hits(np.arange(6, dtype=np.uint64), np.full(6, hit_ns, np.uint64))
    found = _are_in_doubt([Load(*entry, loaded_ns) for entry in entries], hits)
    assert np.flatnonzero(found).tolist() == in_doubt


def test_maps_of_java_and_node_are_read_whatever_their_line_ends():
    content = b"\xef\xbb\xbf0x00a0 0x10 int H.f(int; x)\r\n\nno entry\n1F 2 JS:*f a.js:1 \n30 4"
    assert [*read_loads(content)] == [
        Load(0xA0, 16, "int H.f(int; x)"),
        Load(31, 2, "JS:*f a.js:1"),
    ]


def test_a_dump_has_lines_and_moves_and_may_be_cut_short():
    content = dump(
        lines(100, (100, 7, b"a.js"), (104, 8, b"\xff")),
        load(5, 100, 8, 1, b"f"),
        record(4, 6, b"unwinding"),
        record(1, 9, w.words(1, 200, 100, 200, 8, 1)),
        load(12, 300, 8, 2, b"lost"),
    )
    own = [Line(0, 7, 0, "a.js"), Line(4, 8, 0, "a.js")]
    assert [*read_loads(content[:-3])] == [Load(100, 8, "f", 5, own), Load(200, 8, "f", 9, own)]
    with pytest.raises(BadInput, match="jit dump at offset 0x"):
        [*read_loads(dump(record(0, 1, b"short")))]


def test_lines_that_node_garbled_are_left_out():
    garbled = lines(
        100, (100, 7, b"\xb0\0\0\xb7 freed memory"), (104, 8, b"\xb0\0\0\xb7 freed memory")
    )
    assert [*read_loads(dump(garbled, load(5, 100, 8, 1, b"f")))] == [Load(100, 8, "f", 5, [])]


def test_the_processors_ticks_are_no_times_and_v8s_lines_are_shifted():
    records = lines(100, (100 + 0x40, 7, b"a.js")), load(5, 100, 8, 1, b"f")
    (own,) = read_loads(dump(*records, padding=0xDEADBEEF, flags=1))
    assert (own.time_ns, own.lines[0].offset) == (0, 0)


def test_each_process_has_its_own_map_over_its_ancestors(lake, tmp_path, nothing_of_this_machine):
    records = [
        w.mmap("//anon", CODE, 0x1000, CODE, pid=10),
        w.mmap("//anon", CODE, 0x1000, CODE, pid=20),
        w.mmap("/memfd:doublemapper (deleted)", CODE + 0x1000, 0x1000, pid=30),
        w.fork(11, 10, time=2),
        w.fork(12, 11, time=3),
        *(w.sample(CODE + offset, pid) for pid in (10, 12, 20) for offset in (0, 16)),
        w.sample(CODE + 0x1000, 30),
    ]
    folder = w.save(tmp_path / "in", [w.file(records)])
    (folder / "perf-10.map").write_text(f"{CODE:x} 10 early\n{CODE + 16:x} 10 parents\n")
    (folder / "perf-12.map").write_text(f"{CODE + 16:x} 10 childs\n")
    (nothing_of_this_machine / "perf-10.map").write_text(f"{CODE:x} 10 stale\n")
    (nothing_of_this_machine / "perf-20.map").write_text(f"{CODE:x} 10 other\n")
    (tmp_path / "perf-1.map").write_text(f"{CODE + 0x1000:x} 10 in a container\n")
    (warning,) = lake.ingest(folder, binary=tmp_path / "perf-1.map").warnings
    assert "unverified" in warning.message
    query = "SELECT pid, symbol FROM stack_samples JOIN stack_frames USING (source_id, stack_id)"
    assert Counter(rows(lake, query)) == Counter(
        [
            *((10, "early"), (10, "parents"), (12, "early"), (12, "childs")),
            *((20, "other"), (20, "[jit]"), (30, "in a container")),
        ]
    )
