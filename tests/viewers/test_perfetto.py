"""`export perfetto`, as Perfetto's trace processor reads it."""

import pytest

from arrowprof.core.errors import QueryError
from tests.support import cli, rows
from tests.viewers.captures import EPOCH_NS, OVERLAPPING_STARTS
from tests.viewers.trace_processor import query

COMPLAINTS = "SELECT name FROM stats WHERE value > 0 AND severity != 'info'"
PATHS = """WITH RECURSIVE paths(track_id, path) AS (
    SELECT id, name FROM track WHERE parent_id IS NULL
    UNION ALL
    SELECT id, path || '/' || name FROM track JOIN paths ON parent_id = track_id)"""
SLICES = f"""{PATHS} SELECT path, extract_arg(arg_set_id, 'debug.dispatch_id') AS id, name, ts, dur
    FROM slice JOIN paths USING (track_id) ORDER BY ts, id"""
READINGS = f"""{PATHS} SELECT path, ts, value FROM counter JOIN paths USING (track_id)
    ORDER BY path, counter.id"""

PLACES = """WITH places AS (
    SELECT source_id, format('source {}: {}/device ', source_id, parse_filename(path)) AS prefix
    FROM sources SEMI JOIN (FROM labels WHERE value IN ('data', 'overlap')) USING (source_id))"""


@pytest.fixture(scope="module")
def data_trace(lake, tmp_path_factory):
    file = tmp_path_factory.mktemp("trace") / "data.pftrace"
    selection = "--select=set=data", "--select=set=overlap"
    result = cli(lake, "export", "perfetto", "-o", file, *selection, "--recorded-times")
    assert "leaves out 9 dispatches with no time on the host's clock" in result.stderr
    complaints, slices, readings = query(file, COMPLAINTS, SLICES, READINGS)
    assert complaints == []
    return slices, readings


def test_each_timed_dispatch_is_a_slice_on_its_device_and_queue(lake, data_trace):
    expected = rows(
        lake,
        f"""{PLACES}
            SELECT concat(prefix, device, '/queue ', queue, if(executor = 'host', ' (host)', '')),
                dispatch_id, kernel, start_ns, duration_ns
            FROM dispatches JOIN places USING (source_id) WHERE start_ns IS NOT NULL""",
    )
    assert len(expected) > 300 and EPOCH_NS in {start for *_, start, _ in expected}
    assert sorted(row for row in data_trace[0] if row[1] is not None) == sorted(expected)


def test_memory_and_counters_are_counter_tracks(lake, data_trace):
    balances = rows(
        lake,
        f"""{PLACES} SELECT concat(prefix, device, '/memory/', pool), time_ns, used_bytes
            FROM memory_usage JOIN places USING (source_id)""",
    )
    counters = rows(
        lake,
        f"""{PLACES} SELECT concat(prefix, device, '/queue ', queue, ' counters/', counter),
                start_ns, value
            FROM counter_values JOIN dispatches USING (source_id, dispatch_id)
            JOIN places USING (source_id) WHERE start_ns IS NOT NULL""",
    )
    assert len(balances) > 500 and len(counters) > 500
    assert sorted(row for row in data_trace[1] if row[2]) == sorted(
        row for row in balances + counters if row[2]
    )


def test_overlapping_dispatches_keep_their_exact_times(lake, tmp_path):
    file = tmp_path / "out"
    lake.export("perfetto", file, select="set=overlap", counters="SQ_*")
    complaints, slices, readings = query(file, COMPLAINTS, SLICES, READINGS)
    assert complaints == []
    starts = enumerate(OVERLAPPING_STARTS, 1)
    assert [row[1:] for row in slices] == [(id, f"k{id}", start, 100) for id, start in starts]
    assert {path.partition("/")[2] for path, *_ in readings} == {
        "device 1/queue 1 counters/SQ_WAVES"
    }
    assert [row[1:] for row in readings] == [
        *[(0, 1), (30, 2), (60, 3), (60, 4), (160, 5), (260, 0)],
        *[(500, 6), (600, 0)],
    ]

    lake.export("perfetto", file, select="set=overlap", counters="")
    assert b"k6" in file.read_bytes() and b"SQ_WAVES" not in file.read_bytes()


def test_an_empty_trace_is_an_error_that_says_why(lake, tmp_path):
    with pytest.raises(QueryError, match=r"nothing to export: .*only 1 dispatch with no time"):
        lake.export("perfetto", tmp_path / "out", select="set=huge")


def test_a_glob_that_matches_no_counter_is_warned_of(lake, tmp_path, caplog):
    lake.export("perfetto", tmp_path / "out", select="set=overlap", counters="SQ")
    assert "no counter's whole name matches --counters 'SQ'" in caplog.text
