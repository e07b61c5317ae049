"""Two logical devices in one file, each of which numbers its things from the start."""

from dataclasses import dataclass, replace

import pytest

from arrowprof import Lake
from tests.formats.iree import writer as w
from tests.formats.iree.writer import BEGIN, END, NONE, chunk

DISPATCH, BUFFER_ALLOCATE = 2, 9
RUNS = 3


@dataclass(frozen=True)
class Gpu:
    """Writes as the amdgpu driver does. In each millisecond, its kernel runs for 1,000 ns."""

    kernel: bytes
    counter: bytes
    first_tick: int
    ticks_per_ns: int
    uuid: bytes | None
    ordinal: int = 0
    on_metadata: int = NONE
    """The device that the headers of its code's chunks name."""

    def tick(self, ns):
        return self.first_tick + self.ticks_per_ns * ns

    def devices(self):
        return chunk("devices", w.device_record(self.ordinal, self.uuid), device=NONE)

    def code(self):
        records = {
            "executable-functions": w.function(0, self.kernel),
            "command-buffers": w.command_buffer(1, device=self.ordinal),
            "command-operations": w.operation(DISPATCH),
            "counter-sets": w.counter_set(1, 1, self.ordinal),
            "counters": w.counter(1, 0, 0, 1, self.counter, self.ordinal),
        }
        return b"".join(chunk(*item, device=self.on_metadata) for item in records.items())

    def clock(self, ms):
        reading = w.clock(self.tick(ms * 10**6), 10**9 + ms * 10**6, self.ordinal)
        return chunk("clock-correlations", reading, device=NONE)

    def events(self, ms):
        start = ms * 10**6 - 5000
        records = {
            "memory-events": w.memory_event(
                BUFFER_ALLOCATE, 64, device=self.ordinal, allocation=ms
            ),
            "dispatch-events": w.dispatch(self.tick(start), self.tick(start + 1000), event_id=ms),
            "counter-samples": w.sample(1, [len(self.kernel)], device=self.ordinal, event_id=ms),
        }
        return b"".join(chunk(*item, device=self.ordinal) for item in records.items())

    def introduction(self):
        return BEGIN + self.devices() + self.code() + self.clock(0)

    def flush(self, *times):
        return b"".join(self.events(ms) + self.clock(ms) for ms in times)


A = Gpu(b"matmul", b"WAVES", 7 * 10**12, 1, b"a" * 16)
B = Gpu(b"softmax", b"HITS", 10**9, 2, b"b" * 16)
SECOND = replace(B, ordinal=1)


def in_turns(a, b):
    flushes = (gpu.flush(ms) for ms in (1, 2) for gpu in (a, b))
    return [a.introduction(), b.introduction(), *flushes, b.flush(3), END, a.flush(3), END]


def one_after_another(a, b):
    return [gpu.introduction() + gpu.flush(1, 2, 3) + END for gpu in (a, b)]


def with_late_code(a, b):
    introductions = [BEGIN + gpu.devices() + gpu.clock(0) for gpu in (a, b)]
    return [*introductions, a.code(), a.flush(1), b.code(), b.flush(1), *in_turns(a, b)[4:]]


def with_repeated_lists(a, b):
    flushes = (gpu.devices() + gpu.flush(ms) for ms in (1, 2, 3) for gpu in (b, a))
    return [a.introduction(), b.introduction(), *flushes, END, END]


def ending_in_order(a, b):
    return [*in_turns(a, b)[:6], a.flush(3), END, b.flush(3), END]


def by_headers(a, b):
    a, b = replace(a, on_metadata=a.ordinal), replace(b, on_metadata=b.ordinal)
    introductions = (gpu.code() + gpu.clock(0) for gpu in (a, b))
    return [BEGIN, *introductions, a.flush(1, 2, 3), b.flush(1, 2, 3), END]


LAYOUTS = {
    "in turns": in_turns(A, B),
    "without UUIDs": in_turns(replace(A, uuid=None), replace(B, uuid=None)),
    "with clocks that overlap": in_turns(A, replace(B, first_tick=A.tick(-900), ticks_per_ns=1)),
    "with one clock": in_turns(A, replace(B, first_tick=A.first_tick, ticks_per_ns=1)),
    "with two ordinals": in_turns(A, SECOND),
    "with device 0 on all code": in_turns(A, replace(SECOND, on_metadata=0)),
    "ending in order": ending_in_order(A, B),
    "with late code": with_late_code(A, B),
    "with late code and two ordinals": with_late_code(A, SECOND),
    "with repeated lists": with_repeated_lists(A, B),
    "one after another": one_after_another(A, B),
    "one after another, without UUIDs": one_after_another(replace(A, uuid=None), B),
    "by headers": by_headers(A, SECOND),
}
OTHERS = {
    "one GPU": in_turns(A, replace(A, kernel=b"softmax")),
    "one program": in_turns(A, replace(B, kernel=A.kernel)),
    "one namespace": [BEGIN, replace(A, on_metadata=5).code(), SECOND.flush(1, 2), END],
    "one writer": [BEGIN, A.code(), B.code(), A.flush(1, 2), END],
    "no clocks": [
        *(BEGIN + gpu.devices() + gpu.code() for gpu in (A, B)),
        *(gpu.events(1) + END for gpu in (B, A)),
    ],
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """A query's rows for one of the files."""
    folder, files = tmp_path_factory.mktemp("devices"), LAYOUTS | OTHERS
    lake = Lake(folder / "lake")
    lake.ingest(w.save(folder, [w.file_of(*parts) for parts in files.values()]), jobs=1)
    with lake._opened() as connection:

        def rows(columns, view):
            found = connection.fetch(f"SELECT source_id, {columns} FROM {view} ORDER BY ALL")
            return {
                name: [row[1:] for row in found if row[0] == source_id]
                for source_id, name in enumerate(files, 1)
            }

        yield rows


TIMES = [(0, "matmul", RUNS * 1000), (1, "softmax", RUNS * 1000)]
EXPECTED = {
    "hotspots": ("symbol, value", [("matmul", RUNS * 1000), ("softmax", RUNS * 1000)]),
    "dispatches": (
        "device, kernel, start_ns, duration_ns",
        [
            (device, kernel, 10**9 + ms * 10**6 - 5000, 1000)
            for device, kernel, _ in TIMES
            for ms in (1, 2, 3)
        ],
    ),
    "counter_values JOIN dispatches USING (source_id, dispatch_id)": (
        "kernel, counter, value",
        [("matmul", "WAVES", 6)] * RUNS + [("softmax", "HITS", 7)] * RUNS,
    ),
    "iree_dispatch_groups": ("physical_device_ordinal, key, total_ns", TIMES),
    "iree_function_times": ("physical_device_ordinal, key, total_ns", TIMES),
    "iree_statistics WHERE row_type = 'dispatch_function'": (
        "physical_device_ordinal, function_name, total_duration_ns",
        TIMES,
    ),
    "iree_counter_groups": (
        "key, counter, sum",
        [("matmul", "WAVES", 18), ("softmax", "HITS", 21)],
    ),
    "iree_function_definitions": ("logical_device, key", [(0, "matmul"), (1, "softmax")]),
    "iree_commands": ("logical_device, key", [(0, "matmul"), (1, "softmax")]),
    "iree_device_summary": ("physical_device_ordinal, total_dispatch_ns", [(0, 3000), (1, 3000)]),
    "iree_memory_usage": ("physical_device_ordinal, high_water_bytes", [(0, 192), (1, 192)]),
}


@pytest.mark.parametrize("view", EXPECTED)
def test_each_device_has_its_own_names_and_clock(ask, view):
    columns, expected = EXPECTED[view]
    found = ask(columns, view)
    assert {name: found[name] for name in LAYOUTS} == dict.fromkeys(LAYOUTS, expected)


def test_devices_may_share_a_gpu_a_program_or_a_namespace(ask):
    found = ask("physical_device_ordinal, key, total_ns", "iree_dispatch_groups")
    assert found["one GPU"] == [(0, "matmul", 3000), (0, "softmax", 3000)]
    assert found["one program"] == [(0, "matmul", 3000), (1, "matmul", 3000)]
    assert found["one namespace"] == [(1, "matmul", 2000)]


def test_of_one_devices_two_names_the_first_wins_with_a_warning(ask):
    assert ask("symbol", "hotspots")["one writer"] == [("matmul",)]
    found = ask("code", "diagnostics WHERE code = 'conflicting_names'")
    assert [name for name, codes in found.items() if codes] == ["one writer"]


def test_what_cannot_be_told_apart_gets_no_name(ask):
    assert ask("symbol, unit, value", "hotspots")["no clocks"] == [("executable1#0", "ticks", 3000)]
    found = ask("code", "diagnostics WHERE code IN ('unknown_device', 'renumbered_device')")
    assert found["no clocks"] == [("renumbered_device",), ("unknown_device",)]
    assert found["in turns"] == [("renumbered_device",)]
    assert found["with two ordinals"] == found["one GPU"] == []
