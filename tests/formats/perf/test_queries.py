"""The SQL, against plain replays of seeded recordings and against known answers."""

import os
import random
import struct
from collections import Counter, defaultdict
from datetime import datetime

import pytest

from arrowprof import Lake
from arrowprof.formats.perf import framing
from arrowprof.lake.write import derived
from tests.formats.perf import writer as w
from tests.support import DATA, rows

PERF = DATA / "perf"


def random_history(rng):
    """Records out of order, and where each sample falls if they are replayed in time."""
    records, places, spaces = [], {}, defaultdict(list)
    for time in range(1, 80):
        pid, other = rng.sample(range(1, 5), 2)
        address = rng.randrange(1, 12) * 0x800
        match rng.choices(["mmap", "fork", "thread", "exec", "sample"], [4, 2, 1, 1, 8]):
            case ["mmap"]:
                mapping = (
                    f"/{rng.choice('abc')}",
                    address,
                    rng.randrange(1, 6) * 0x800,
                    time << 12,
                )
                spaces[pid].append(mapping)
                records.append(w.mmap(*mapping, pid, time))
            case ["fork"]:
                spaces[pid] = list(spaces[other])
                records.append(w.fork(pid, other, time))
            case ["thread"]:
                records.append(w.fork(pid, pid, time, tid=100 + time))
            case ["exec"]:
                spaces[pid] = []
                records.append(w.comm("new", pid, time, is_exec=True))
            case _:
                ip, places[time] = address - rng.randrange(2), (None, None)
                for path, start, length, offset in spaces[pid]:
                    if start <= ip < start + length:
                        places[time] = (path, ip - start + offset)
                records.append(w.sample(ip, pid, time))
    rng.shuffle(records)
    return w.file(records), places


def test_addresses_are_placed_as_a_replay_would(lake, tmp_path):
    recordings, expected = zip(
        *(random_history(random.Random(seed)) for seed in range(60)), strict=True
    )
    lake.ingest(w.save(tmp_path / "in", recordings))
    placed = rows(lake, "SELECT source_id, time_ns, path, file_offset FROM perf_sample_files")
    assert Counter(placed) == Counter(
        (source, time, *place)
        for source, places in enumerate(expected, 1)
        for time, place in places.items()
    )


def test_mappings_and_names_pass_down_a_long_line_of_forks(lake, tmp_path):
    forks = [w.fork(pid, pid - 1, time=pid) for pid in range(2, 70)]
    maps = [w.mmap("/early", 0, 0x1000), w.mmap("/late", 0, 0x1000, pid=30, time=80)]
    records = [w.comm("root"), *maps, *forks, w.sample(8, pid=69, time=90)]
    lake.ingest(w.save(tmp_path / "in", [w.file(records)]))
    assert rows(lake, "SELECT comm, frames FROM perf_stacks") == [("root", ["[early]"])]


def test_nested_and_overlapping_mappings_are_placed_as_a_replay_would(lake, tmp_path):
    rng, records, mapped, expected = random.Random(5), [], [], Counter()
    for time in range(1, 1500, 2):
        mapped.append((f"/{time}", rng.randrange(4000), rng.randrange(2 ** rng.randrange(12))))
        ip = rng.randrange(5000)
        records += [w.mmap(*mapped[-1], time=time), w.sample(ip, time=time + 1)]
        covering = [f"[{path[1:]}]" for path, start, size in mapped if start <= ip < start + size]
        expected[covering[-1] if covering else "[unknown]"] += 1
    lake.ingest(w.save(tmp_path / "in", [w.file(records)]))
    assert dict(rows(lake, "SELECT symbol, samples FROM hotspots")) == expected


CLOCK_DATA, META_INFO, LOST_SAMPLES = 29, 129, 13


def test_a_run_is_dated_by_its_recording_if_that_has_a_date(lake, tmp_path):
    features = [
        {CLOCK_DATA: struct.pack("<II", 1, 1) + w.words(1_700_000_000_250_000_000, 5)},
        {META_INFO: b"clockid\0monotonic\0timestamp\0%d\0" % 1_620_151_852},
        {CLOCK_DATA: b"short", META_INFO: b"other_timestamp\0%d\0" % 5},
    ]
    folder = w.save(tmp_path / "in", [w.file([w.sample(1)], own) for own in features])
    os.utime(folder / "0003.data", (10**9, 10**9))
    lake.ingest(folder)
    assert rows(lake, "SELECT recorded_at FROM runs ORDER BY run_id") == [
        (datetime(2023, 11, 14, 22, 13, 20, 250_000),),
        (datetime(2021, 5, 4, 18, 10, 52),),
        (datetime(2001, 9, 9, 1, 46, 40),),
    ]


def test_only_losses_above_a_hundredth_are_heavy(lake, tmp_path):
    losses = [w.record(LOST_SAMPLES, w.words(lost, 0, 1)) for lost in (2, 3)]
    lake.ingest(w.save(tmp_path / "in", [w.file([w.sample(1)] * 198 + [loss]) for loss in losses]))
    query = "SELECT source_id, code FROM diagnostics WHERE severity = 'warning' ORDER BY ALL"
    assert rows(lake, query) == [(1, "lost_samples"), (2, "heavy_losses"), (2, "lost_samples")]


OURS, THEIRS = range(0x1000_0000, 0x1020_0000), range(0x2000_0000, 0x2020_0000)


def autofdo_counts(stacks):
    """AutoFDO's counting of ranges and branches, one entry at a time."""

    def offset(address):
        return next(
            (address - mapping.start for mapping in (OURS, THEIRS) if address in mapping), 0
        )

    ranges, branches = Counter(), Counter()
    for stack in stacks:
        stack = stack[: next((i for i, entry in enumerate(stack) if entry[:2] == (0, 0)), None)]
        retired = [i for i, entry in enumerate(stack) if entry[2] != w.WRONG_PATH]
        for i in retired:
            source, target, _ = stack[i]
            if target not in OURS:
                continue
            if i != retired[0]:
                begin, end = offset(target), offset(stack[i - 1][0])
                is_repeat = i == 1 and stack[0][:2] == stack[1][:2] and end - begin > 4096
                if is_repeat or not 0 <= end - begin <= 2**20:
                    continue
                ranges[begin, end] += 1
            if source in OURS:
                branches[offset(source), offset(target)] += 1
    return ranges, branches


def test_odd_stacks_are_counted_as_autofdo_would_in_slices(lake, tmp_path, monkeypatch):
    """Some batches are counted by the reader. Others span two slices, or have two processes."""
    monkeypatch.setattr(derived, "SLICE_RECORDS", 800)
    monkeypatch.setattr(framing, "BATCH_BYTES", 30_000)
    rng = random.Random(2)
    addresses = [
        0,
        THEIRS[64],
        *(OURS[offset] for offset in (0, 16, 4112, 4113, 2**20 + 16, 2**20 + 17)),
    ]
    flags = [0, 0, w.MISPREDICTED, w.WRONG_PATH]
    stacks = []
    for _ in range(2000):
        stack = [(*rng.choices(addresses, k=2), rng.choice(flags)) for _ in range(rng.randrange(7))]
        stacks.append(stack[: rng.randrange(2)] + stack)
    maps = [
        w.mmap(path, mapping.start, len(mapping))
        for path, mapping in (("/ours", OURS), ("/theirs", THEIRS))
    ]
    records = [*maps, *(w.sample(1, branches=stack) for stack in stacks)]
    records[400:400] = [w.sample(1, pid=2, branches=stack) for stack in stacks[:20]]
    lake.ingest(w.save(tmp_path / "in", [w.file(records)]))

    def counted(view, columns):
        ours = f"{view} JOIN perf_files USING (source_id, file_id) WHERE path = '/ours'"
        return dict(rows(lake, f"SELECT ({columns}), count FROM {ours}"))

    ranges, branches = autofdo_counts(stacks)
    assert counted("perf_range_counts", "begin_offset, end_offset") == ranges
    assert counted("perf_branch_counts", "from_offset, to_offset") == branches


# Offsets in bin/shapes, which the recordings below map at address 0.
SQUARE, SQUARE_END, VIRTUAL_CALL = 0x860, 0x868, 0x928
KERNEL, KERNEL_CONTEXT, USER_CONTEXT = 0xFFFF_FFFF_8100_0000, 2**64 - 128, 2**64 - 512
TOTAL, AREA = "geo::total(geo::Shape* const*, int, long)", "geo::Square::area(long) const"


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    """The two recordings of data/, as sources 1 and 2, and three written ones."""
    folder = tmp_path_factory.mktemp("queries")
    maps = [w.mmap("/bin/shapes", 0, 0x1000), w.mmap("/lib/gone.so", 0x8000, 0x1000)]
    call = (VIRTUAL_CALL, SQUARE)
    written = [
        *maps,
        w.mmap("[kernel.kallsyms]_text", 0, 2**64 - 1, KERNEL, pid=-1),
        w.comm("first"),
        w.fork(1, 1, time=2, tid=7),
        w.comm("second", time=5),
        w.sample(KERNEL, chain=[KERNEL, USER_CONTEXT, 0x8010, SQUARE_END, 0x5000], tid=7),
        w.sample(SQUARE, branches=[(*call, w.MISPREDICTED), call, call]),
        w.sample(0x5000, pid=9),
    ]
    calls_only = [w.Event(branch_type=w.ANY_CALL)]
    interrupted = [KERNEL_CONTEXT, KERNEL, USER_CONTEXT, SQUARE, SQUARE_END]
    in_exec = [
        *maps,
        w.comm("new", time=5, is_exec=True),
        w.sample(KERNEL, chain=interrupted),
        w.sample(SQUARE, time=11),
    ]
    recordings = [
        w.file(written),
        w.pipe([*maps, w.sample(1, branches=[call] * 5)], calls_only),
        w.file(in_exec),
    ]
    lake = Lake(folder / "lake")
    real = [PERF / "shapes.perf.data", PERF / "threads.perf.data"]
    lake.ingest(real, w.save(folder / "in", recordings), binary=PERF / "bin")
    with lake._opened() as connection:
        yield connection


def only(connection, source_id, query):
    connection.keep_to([source_id])
    return connection.fetch(query)


def test_stacks_are_root_first_with_the_threads_name(connection):
    assert only(connection, 3, "SELECT comm, frames FROM perf_stacks ORDER BY comm") == [
        (":9", ["[unknown]"]),
        ("first", ["[unknown]", AREA, "[gone.so]", "[kernel.kallsyms]"]),
        ("second", [AREA]),
    ]


def test_an_exec_is_called_from_the_old_program_at_the_very_address_that_was_left(connection):
    assert only(connection, 5, "SELECT frames FROM perf_stacks ORDER BY len(frames)") == [
        (["[unknown]"],),
        ([AREA, AREA, "[unknown]"],),
    ]


def test_hotspots_keep_samples_that_have_no_symbol(connection):
    assert only(connection, 3, "SELECT symbol, metric, unit, value FROM hotspots ORDER BY 1") == [
        (symbol, "cycles", "events", 1000) for symbol in ("[kernel.kallsyms]", "[unknown]", AREA)
    ]


def test_hot_functions_and_lines_have_autofdos_totals(connection):
    functions = "SELECT function, samples FROM perf_hot_functions LIMIT 3"
    assert only(connection, 2, functions) == [("leaf", 378), ("middle", 64), ("worker", 25)]
    lines = "SELECT source_file, line, samples FROM perf_hot_lines LIMIT 1"
    assert only(connection, 2, lines) == [("threads.c", 9, 378)]
    for view in ("hotspots", "perf_stacks"):
        assert only(connection, 2, f"SELECT DISTINCT unit FROM {view}") == [("ns",)]


def test_inlined_calls_include_what_is_inlined_into_them(connection):
    calls = only(connection, 1, "SELECT caller, line, samples FROM perf_hot_inlined_calls")
    [(own,)] = connection.fetch(
        f"SELECT sum(samples) FROM perf_hot_lines WHERE function = '{TOTAL}'"
    )
    [(whole,)] = connection.fetch(
        f"SELECT samples FROM perf_hot_functions WHERE function = '{TOTAL}'"
    )
    inlined = {line: samples for caller, line, samples in calls if caller == TOTAL}
    assert set(inlined) == {38, 39}
    assert own + sum(inlined.values()) == whole


def test_mispredictions_are_counted_per_branch(connection):
    query = "SELECT function, line, target, count, mispredicted FROM perf_hot_branches"
    assert only(connection, 3, query) == [(TOTAL, 38, AREA, 3, 1)]


def test_call_targets_are_those_of_autofdos_profile(connection):
    query = f"""SELECT split_part(site, ' ', 1), list(count ORDER BY count) FROM call_targets
                WHERE kind = 'sampled' AND caller_demangled = '{TOTAL}' GROUP BY site ORDER BY 1"""
    assert only(connection, 1, query) == [("1", [308, 446, 912]), ("2", [304, 457])]


def test_stacks_of_calls_alone_give_targets_but_no_ranges(connection):
    assert only(connection, 4, "SELECT target_demangled, count FROM call_targets") == [(AREA, 5)]
    assert only(connection, 4, "FROM perf_range_counts") == []
