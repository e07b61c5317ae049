"""What samples count for, and what they say: group reads, tracepoints and simpleperf's files."""

import re
import struct
from pathlib import Path

import pytest

from arrowprof import Lake
from arrowprof.core.errors import BadInput, UsageError
from arrowprof.io import leb128
from tests.formats.perf import writer as w
from tests.formats.perf.reading import Reading
from tests.formats.perf.test_reader import compressed
from tests.support import DATA, corpus, rows

TRACEPOINT, GROUP_WITH_IDS = 2, 0b1100
TRACING_DATA, SPLIT, SPLIT_END, EVENT_ID, SIMPLEPERF_TRACING_DATA = 66, 32772, 32773, 32774, 32777
FILE, META_INFO, FILE2 = 128, 129, 132


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Runs a query on the recording of one name."""
    faults = corpus("faults")
    names = ("group-read-periods", "pipe-event-names", "simpleperf-*")
    folders = [folder for name in names for folder in faults.glob(name)]
    files = [corpus("cpu") / "rec" / "tracepoints.data", *folders]
    lake = Lake(tmp_path_factory.mktemp("events") / "lake")
    summary = lake.ingest(files, binary=faults / "group-read-periods" / "w", jobs=1)
    assert (summary.failures, summary.partial) == ([], 0)
    with lake._opened() as connection:
        sources = connection.fetch("SELECT path, source_id FROM sources")
        ids = {Path(path).name.split(".")[0]: source_id for path, source_id in sources}

        def query(name, text):
            connection.keep_to([ids[name]])
            return connection.fetch(text)

        yield query


def test_each_member_of_a_group_weighs_what_its_counter_moved(recordings):
    totals = "SELECT metric, sum(samples), sum(value) FROM hotspots {} GROUP BY ALL ORDER BY ALL"
    assert recordings("groupF", totals.format("")) == [
        ("cpu-clock", 9, 68892398),
        ("page-faults", 9, 2554),
    ]
    assert recordings("groupF", totals.format("WHERE symbol = 'touch'")) == [
        ("cpu-clock", 4, 67558261),
        ("page-faults", 4, 2522),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("probe", [("probe_untitled1:main", 1)]),
        ("perf_with_tracepoint_event", [("cycles", 14), ("sched:sched_switch", 31)]),
    ],
)
def test_tracing_data_names_events(recordings, name, expected):
    counts = "SELECT metric, sum(samples) FROM hotspots GROUP BY ALL ORDER BY ALL"
    assert recordings(name, counts) == expected


def test_tracepoint_fields_are_those_of_perf_script(recordings):
    found = recordings(
        "tracepoints",
        """SELECT format('{} {}.{:09d}: {}: ',
                         tid, time_ns // 1_000_000_000, time_ns % 1_000_000_000, event)
               || CASE event
               WHEN 'raw_syscalls:sys_exit' THEN concat('NR ', numbers.id, ' = ', numbers.ret)
               WHEN 'raw_syscalls:sys_enter' THEN format('NR {} ({})', numbers.id,
                   array_to_string([lower(hex(arg::UBIGINT)) FOR arg IN arrays.args], ', '))
               ELSE format('filename={} pid={} old_pid={}',
                   strings.filename, numbers.pid, numbers.old_pid) END
           FROM perf_tracepoints ORDER BY time_ns""",
    )
    script = (corpus("cpu") / "expected" / "tracepoints.script.txt").read_text()
    assert found == [(re.sub(" +", " ", line).split(" ", 2)[2],) for line in script.splitlines()]


def test_a_simpleperf_recording_has_its_own_symbols(recordings):
    hot = "SELECT symbol, samples FROM hotspots ORDER BY ALL"
    assert recordings("runtest_two_functions_arm64_perf", hot) == [
        ("Function1()", 1),
        ("Function2()", 1),
    ]
    switches = "SELECT DISTINCT strings.prev_comm FROM perf_tracepoints"
    assert ("sleep",) in recordings("perf_with_tracepoint_event", switches)


FIELDS = [
    ("short delta", 0, 2, 1),
    ("char comm[5 + 1]", 2, 6, 1),
    ("void * address", 8, 8, 0),
    ("int pair[2]", 16, 8, 1),
    ("__data_loc char[] name", 24, 4, 1),
    ("__rel_loc u8[] blob", 28, 4, 0),
    ("__u8 ip[sizeof(struct in_addr)]", 32, 4, 0),
    ("int overlapping", 34, 4, 1),
    ("char rest[]", 36, 0, 1),
]
TRACING = w.tracing_data("demo", {7: ("fields", FIELDS)})


def traced(name_location=3 << 16 | 36, end=None):
    raw = struct.pack("<h6sQ2iII", -2, b"a\xe9\0old", 2**64 - 1, -3, 4, name_location, 2 << 16 | 7)
    raw = (raw + b"\x7f\0\0\1" + b"hi\0" + b"\xca\xfe\0\0\0")[:end]
    return w.record(9, w.words(1) + struct.pack("<I", len(raw)) + raw)


def group_sample(tid, time, *values):
    counters = (word for id, value in enumerate(values, 1) for word in (value, id))
    return w.record(9, w.words(1, 0xA, tid << 32 | 1, time, len(values), *counters))


def test_fields_and_periods_in_each_packaging(lake, tmp_path):
    event = w.Event(w.IP | w.RAW, type=TRACEPOINT, config=7)
    samples = [traced(), traced(name_location=2**32 - 1), traced(end=12)]
    size = struct.pack("<I", len(TRACING))
    whole = w.record(SIMPLEPERF_TRACING_DATA, size + TRACING, misc=0)
    split = [w.record(SPLIT, whole[:50]), w.record(SPLIT, whole[50:]), w.record(SPLIT_END, b"")]
    traces = [
        w.file(samples, {1: TRACING}, event=event),
        w.pipe([w.record(TRACING_DATA, size + bytes(4)) + TRACING, *compressed(samples)], [event]),
        w.file([whole, *samples], event=event),
        w.file([*split, *samples], event=event),
    ]
    layout = w.IDENTIFIER | w.IP | w.TID | w.TIME | w.READ
    readings = [(5, 30, 25, 9), (5, 10, 10, 9), (6, 20, 14, 12)]
    groups = [
        w.pipe(
            [group_sample(*reading) for reading in readings],
            [
                w.Event(layout, 0, GROUP_WITH_IDS, config=i, ids=(i + 1,), flags=flags)
                for i in (0, 1)
            ],
        )
        for flags in (0, w.INHERIT)
    ]
    assert lake.ingest(w.save(tmp_path / "in", [*traces, *groups])).failures == []

    query = """SELECT event, strings.comm, strings.name, strings.blob, numbers.delta,
                      numbers.address, arrays.pair, arrays.ip, cardinality(numbers), count(*)
               FROM perf_tracepoints GROUP BY ALL ORDER BY 3"""
    assert rows(lake, query) == [
        ("demo:fields", "a\\xe9", name, "cafe", -2, 2**64 - 1, [-3, 4], [127, 0, 0, 1], 2, 4)
        for name in ("", "hi")
    ]
    columns = lake.report("perf-tracepoint").drop_columns("source_id").slice(0, 1).to_pylist()
    assert {name: value for name, value in columns[0].items() if value is not None} == {
        "delta": -2,
        "comm": "a\\xe9",
        "address": 2**64 - 1,
        "pair": [-3, 4],
        "name": "hi",
        "blob": "cafe",
        "ip": [127, 0, 0, 1],
        "rest": "hi",
    }
    with pytest.raises(UsageError, match="Did you mean demo:fields"):
        lake.report("perf-tracepoint", event="demo:field")
    periods = """SELECT list(period ORDER BY time_ns) FROM perf_event_samples WHERE source_id > 4
                 GROUP BY source_id, event ORDER BY source_id, event"""
    # Per processor, the second counter goes back once; per thread, it stands still.
    assert rows(lake, periods) == [([10, 4, 11],), ([9, 3, 9],), ([10, 14, 15],), ([9, 12],)]


def protobuf(**fields):
    """From `f1=...`, where a list repeats a field."""
    encoded = b""
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            is_number = isinstance(value, int)
            encoded += leb128.unsigned(int(name[1:]) << 3 | (0 if is_number else 2))
            encoded += leb128.unsigned(value) if is_number else leb128.unsigned(len(value)) + value
    return encoded


def sized(*entries):
    return b"".join(struct.pack("<I", len(entry)) + entry for entry in entries)


SYMBOL = struct.pack("<IQI", 1, 0x1010, 32) + b"work\0"
FILES = sized(
    b"/lib.so\0" + struct.pack("<IQ", 2, 0x1000) + SYMBOL + w.words(0x800),
    b"/base.dex\0" + struct.pack("<IQIIQ", 3, 0, 0, 1, 40),
)
FILES2 = sized(
    protobuf(
        f1=b"/lib.so",
        f2=2,
        f3=0x1000,
        f4=protobuf(f1=0x1010, f2=32, f3=b"work"),
        f6=protobuf(f1=0x800),
    ),
    protobuf(f1=b"/base.dex", f2=3, f5=protobuf(f1=[40])),
)


@pytest.mark.parametrize("features", [{FILE: FILES}, {FILE2: FILES2}])
def test_both_kinds_of_simpleperfs_file_feature(tmp_path, features):
    (recording := tmp_path / "perf.data").write_bytes(w.file([w.sample(1)], features))
    reading = Reading(recording)
    columns = ("path", "dso_type", "min_vaddr", "file_offset_of_min_vaddr")
    files = [("/lib.so", 2, 0x1000, 0x800), ("/base.dex", 3, 0, None)]
    assert reading.rows("perf_embedded_files", *columns) == files
    symbols = reading.rows("perf_embedded_symbols", "path", "address", "size_bytes", "name")
    assert symbols == [("/lib.so", 0x1010, 32, "work")]

    [(number, content)] = features.items()
    recording.write_bytes(w.file([w.sample(1)], {number: sized(content[4:30])}))
    with pytest.raises(BadInput, match=f"feature {number} at offset"):
        Reading(recording)


def test_simpleperf_names_events_and_adds_ids_as_it_goes(tmp_path):
    recording, raw = tmp_path / "perf.data", w.Event(type=4, config=3)
    info = b"clockid\0perf\0event_type_info\0cpu-cycles,0,0\nraw-l1d-cache-refill,4,3\0"
    recording.write_bytes(w.file([w.sample(1)], {META_INFO: info}, event=raw))
    assert Reading(recording).rows("perf_samples", "event") == [("raw-l1d-cache-refill",)]

    events = [w.Event(w.IDENTIFIER, config=i, ids=(i + 1,)) for i in (0, 1)]
    records = [w.record(EVENT_ID, w.words(1, 1, 99)), w.record(9, w.words(99))]
    recording.write_bytes(w.pipe(records, events))
    reading = Reading(recording)
    assert (reading.rows("perf_samples", "event"), reading.messages) == ([("instructions",)], {})


def test_cut_recording_has_the_metric_of_a_whole_one(lake, tmp_path):
    whole = (DATA / "perf" / "threads.perf.data").read_bytes()
    lake.ingest(w.save(tmp_path / "in", [whole[: len(whole) // 2]]), jobs=1)
    assert rows(lake, "SELECT event FROM perf_events") == [("cpu-clock:uH",)]
    assert rows(lake, "SELECT DISTINCT metric FROM hotspots") == [("cpu-clock:u",)]
