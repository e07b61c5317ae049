import logging
import random
import re

import pytest

from tests.formats.iree.writer import (
    bundle,
    chunk,
    clock,
    counter,
    counter_set,
    dispatch,
    function,
    host_dispatch,
    record,
    sample,
    save,
)
from tests.support import rows

U64_MAX = 2**64 - 1


def ingest(lake, tmp_path, *chunks):
    (tmp_path / "capture").write_bytes(bundle(*chunks))
    assert lake.ingest(tmp_path / "capture").failures == []


def test_ticks_convert_exactly_past_64_bits(lake, tmp_path):
    rng, first_tick, first_ns = random.Random(4), 2**62, 10**15
    ticks, ns = 20_000_000_007, 200_000_000_123
    spans = [
        (rng.randrange(first_tick - 2**40, first_tick + 2**40), rng.getrandbits(40))
        for _ in range(300)
    ]
    ingest(
        lake,
        tmp_path,
        chunk(
            "clock-correlations",
            clock(first_tick, first_ns),
            clock(first_tick + ticks, first_ns + ns),
        ),
        chunk("dispatch-events", *(dispatch(start, start + length) for start, length in spans)),
    )

    def scale(value):
        return (abs(value) * ns + ticks // 2) // ticks * (-1 if value < 0 else 1)

    query = (
        "SELECT start_driver_host_cpu_time_ns, duration_ns FROM iree_dispatches ORDER BY row_index"
    )
    expected = [(first_ns + scale(start - first_tick), scale(length)) for start, length in spans]
    assert rows(lake, query) == expected
    total = scale(sum(length for _, length in spans))
    assert rows(lake, "SELECT total_ns FROM iree_dispatch_groups") == [(total,)]


def test_counter_sums_are_exact_and_equal_a_plain_loop(lake, tmp_path):
    rng = random.Random(5)
    slices = {1: [(0, 2), (1, 3), (4, 0)], 2: [(0, 1)]}
    widths = {1: 4, 2: 1}
    samples = [
        (set_id, [rng.choice([0, U64_MAX, rng.getrandbits(64)]) for _ in range(widths[set_id])])
        for set_id in rng.choices([1, 2], k=200)
    ]
    counters = [(set_id, i, *part) for set_id in slices for i, part in enumerate(slices[set_id])]
    ingest(
        lake,
        tmp_path,
        chunk("counter-samples", *(sample(*fields) for fields in samples)),
        chunk("counter-sets", *(counter_set(*fields) for fields in widths.items())),
        chunk("counters", *(counter(*fields, b"c") for fields in counters)),
    )
    expected = {
        (set_id, ordinal): sum(
            sum(values[offset : offset + width]) for s, values in samples if s == set_id
        )
        for set_id, ordinal, offset, width in counters
    }
    report = lake.report("iree-counter").to_pylist()
    assert {
        (row["counter_set_id"], row["counter_ordinal"]): row["sum"] for row in report
    } == expected


def test_samples_that_do_not_fit_their_set_are_left_out_and_said_to_be(lake, tmp_path, caplog):
    ingest(
        lake,
        tmp_path,
        chunk("counter-sets", counter_set(1, 2), counter_set(2, 1)),
        chunk("counters", counter(1, 0, 0, 2, b"fits"), counter(1, 1, 1, 2, b"beyond")),
        chunk("counter-samples", sample(1, [3, 4]), sample(1, [9]), sample(2, [9]), sample(3, [9])),
    )
    report = lake.report("iree-counter").select(["counter", "sum"]).to_pylist()
    assert report == [{"counter": "fits", "sum": 7}]
    assert "left out" in caplog.text
    found = rows(lake, "SELECT string_agg(message) FROM diagnostics WHERE severity = 'error'")[0][0]
    for cause in ("the set says 2", "has no counters", "has no record", "counter beyond"):
        assert cause in found


def test_a_missing_function_keeps_its_dispatches(lake, tmp_path):
    events = chunk("dispatch-events", dispatch(1, 5), dispatch(5, 7, ordinal=9))
    ingest(lake, tmp_path, chunk("executable-functions", function(0, b"gemm")), events)
    query = "SELECT key, total_ticks, total_ns FROM iree_dispatch_groups"
    assert rows(lake, query) == [("gemm", 4, None), ("device0/executable1#9", 2, None)]
    found = rows(lake, "SELECT message FROM diagnostics WHERE code = 'dangling_reference'")
    assert ("1 dispatch-events refer to a missing function record, such as 1#9",) in found


def test_a_function_that_was_never_timed_is_no_hotspot(lake, tmp_path):
    on_host = record("I32xQ28xI24x2q32x", 2, 1, 2, 9, 5)
    ingest(
        lake,
        tmp_path,
        chunk("dispatch-events", dispatch(1, 5), dispatch(0, 0, ordinal=1)),
        chunk("host-execution-events", on_host),
    )
    assert rows(lake, "SELECT invalid FROM iree_host_dispatch_groups") == [(1,)]
    assert rows(lake, "SELECT symbol, value FROM hotspots") == [("device0/executable1#0", 4)]


def test_missing_command_buffers_are_only_a_note_where_none_was_recorded(lake, tmp_path):
    operation = chunk("command-operations", record("12xQ96x", 7))
    buffer = chunk("command-buffers", record("4xQ32x", 8))
    files = [tmp_path / "none.ireeprof", tmp_path / "other.ireeprof"]
    files[0].write_bytes(bundle(operation))
    files[1].write_bytes(bundle(buffer, operation))
    lake.ingest(files)
    query = """SELECT severity FROM diagnostics WHERE message LIKE '%missing command buffer%'
               ORDER BY source_id"""
    assert rows(lake, query) == [("info",), ("warning",)]


def test_dispatch_ids_are_numbered_as_saved_metrics_expect(lake, tmp_path):
    """Device events, then dispatches known only by a sample, then host events, in file order."""
    ingest(
        lake,
        tmp_path,
        chunk("host-execution-events", host_dispatch(5, 6, event_id=2), host_dispatch(1, 2)),
        chunk("counter-samples", *(sample(1, [], event_id=id) for id in (9, 7, 8, 9))),
        chunk("dispatch-events", dispatch(8, 9, event_id=7), dispatch(0, 0, event_id=3)),
        chunk("dispatch-events", dispatch(1, 2, event_id=7), device=1),
    )
    query = "SELECT dispatch_id, executor, device, recorded_id FROM dispatches ORDER BY 1"
    assert rows(lake, query) == [
        (1, "device", 0, 7),
        (2, "device", 0, 3),
        (3, "device", 1, 7),
        (4, "device", 0, 9),
        (5, "device", 0, 8),
        (6, "device", 0, 9),
        (7, "host", 0, 2),
        (8, "host", 0, 1),
    ]


def test_only_dropped_kernels_and_counters_make_costs_incomplete(lake, tmp_path):
    contents = ["memory-events", "queue-events", "dispatch-events", "host-execution-events"]
    lake.ingest(save(tmp_path, [bundle(chunk(content, dropped=2)) for content in contents]))
    query = "SELECT source_id FROM diagnostics WHERE code = 'incomplete_costs' ORDER BY 1"
    assert rows(lake, query) == [(3,), (4,)]


def test_globs_match_bytes_and_know_only_two_wildcards(captures):
    rng, letters = random.Random(6), "ab.[]\\%_'é\n"
    pairs = [
        [
            "".join(rng.choices(alphabet, k=rng.randint(1, 3)))
            for alphabet in (letters, letters + "**??")
        ]
        for _ in range(2000)
    ]

    def matches(text, pattern):
        regex = re.escape(pattern.encode()).replace(rb"\*", b".*").replace(rb"\?", b".")
        return bool(re.fullmatch(regex, text.encode(), re.DOTALL))

    query = "SELECT _iree_matches(pair[1], pair[2]) FROM (SELECT unnest($pairs) AS pair)"
    expected = [(matches(*pair),) for pair in pairs]
    assert rows(captures, query, pairs=pairs) == expected
    assert expected.count((True,)) > 50


@pytest.mark.parametrize(
    ("report", "capture", "options", "reason"),
    [
        ("iree-dispatch", "mlp_cpu", {}, "A CPU capture has host dispatches"),
        ("iree-host-dispatch", "mlp_vulkan", {}, "A GPU capture has device dispatches"),
        ("iree-counter", "mlp_cpu", {}, "no counter samples"),
        ("iree-command", "mlp_cpu", {"rows": "execution"}, "try --rows host-execution"),
        ("iree-queue", "mlp_cpu", {"rows": "device-event"}, "mode=device-queue-events"),
        ("iree-memory", "mlp_cpu", {"id": 10**9}, "none matches --id 1000000000"),
        ("iree-dispatch", "mlp_vulkan", {"filter": "matmul"}, "of 60 records, none matches"),
        ("iree-dispatch", "mlp_vulkan", {"filter": "*" * 17}, "over 16 wildcards"),
        ("iree-dispatch", "mlp_vulkan", {"filter": "'; DROP VIEW sources --"}, "none matches"),
    ],
)
def test_an_empty_report_says_why(captures, caplog, report, capture, options, reason):
    with caplog.at_level(logging.WARNING):
        assert len(captures.report(report, select={"name": capture}, **options)) == 0
    assert reason in caplog.text


def test_a_report_warns_of_what_its_sources_lack(captures, caplog):
    assert len(captures.report("iree-host-dispatch")) == 6
    assert "mlp_cpu_killed.ireeprof (cut short)" in caplog.text
    assert "dropped 6 counter-samples" in caplog.text
