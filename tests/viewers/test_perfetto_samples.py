"""The sampled stacks of `export perfetto`, as Perfetto's trace processor reads them."""

from collections import Counter

from arrowprof import Lake
from tests.formats.pprof.writer import Sample, write
from tests.support import rows
from tests.viewers.trace_processor import query

COMPLAINTS = "SELECT name FROM stats WHERE value > 0 AND severity != 'info'"
SAMPLES = """WITH RECURSIVE stacks(callsite_id, stack) AS (
        SELECT site.id, name FROM stack_profile_callsite site
        JOIN stack_profile_frame frame ON frame.id = frame_id WHERE parent_id IS NULL
        UNION ALL
        SELECT site.id, stack || ';' || name FROM stack_profile_callsite site
        JOIN stack_profile_frame frame ON frame.id = frame_id
        JOIN stacks ON stacks.callsite_id = parent_id)
    SELECT ts, pid, tid, thread.name AS thread, process.name AS process, stack
    FROM perf_sample JOIN stacks USING (callsite_id) JOIN thread USING (utid)
    JOIN process USING (upid) ORDER BY ts, pid"""


def test_each_sample_is_on_its_thread_with_its_stack(lake, tmp_path):
    lake.export("perfetto", tmp_path / "trace", select="set=data", recorded_times=True, counters="")
    complaints, samples = query(tmp_path / "trace", COMPLAINTS, SAMPLES)
    assert complaints == []
    expected = rows(
        lake,
        """SELECT time_ns, pid, tid FROM stack_samples
           SEMI JOIN (FROM labels WHERE value = 'data') USING (source_id) ORDER BY time_ns""",
    )
    assert [sample[:3] for sample in samples] == expected
    stacks = Counter((thread, stack) for _, _, _, thread, _, stack in samples)
    assert stacks["green", "[libc.so.6];worker;leaf"] == 127


def test_two_sources_with_one_thread_id_stay_apart_and_start_at_zero(tmp_path):
    lake = Lake(tmp_path / "test.lake")
    for name, time_ns in (("a", 500), ("b", 900)):
        labels = {"pid": 1, "tid": 1, "comm": "app", "thread": name, "timestamp_ns": time_ns}
        write(tmp_path / f"{name}.pprof", Sample(f"main;{name}", [1], labels))
    lake.ingest(tmp_path / "a.pprof", tmp_path / "b.pprof", jobs=1)
    lake.export("perfetto", tmp_path / "trace")
    first, second = query(tmp_path / "trace", SAMPLES)[0]
    assert first == (0, 1, 1, "a", "app (source 1)", "main;a")
    assert second[3:] == ("b", "app (source 2)", "main;b")
    assert second[0] == 0
    assert second[1] >= 2**22
