"""The timeline reports, on a step worked out by hand, and on random traces against brute force."""

import random
from collections import Counter
from itertools import groupby

import pytest

from arrowprof import Lake
from tests.formats.rocprof import trace_writer as traces
from tests.formats.rocprof.trace_writer import BOOT_NS, GEMM, HIP, KERNEL, MARKER, Record, in_ns
from tests.support import DATA, cli, rows
from tests.viewers.trace_processor import query

SEEDS = range(12)
LENGTH = 400
"""Of a random trace, in microseconds."""


@pytest.fixture(scope="module")
def step(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("lake"))
    lake.ingest(DATA / "rocprof_trace", jobs=1)
    return lake


@pytest.fixture(scope="module")
def report(step):
    """Some columns of a report on the step, with times in microseconds."""
    with step.session() as session:

        def columns(name, wanted, **options):
            chosen = (f"{c} / 1000" if c.endswith("_ns") else c for c in wanted.split())
            return session.report(name, **options).project(", ".join(chosen)).fetchall()

        yield columns


def test_the_sample_is_the_step(tmp_path):
    for file in (DATA / "rocprof_trace").glob("*_trace.csv"):
        written = traces.write_traces(tmp_path, in_ns(traces.STEP)) / file.name
        assert file.read_bytes() == written.read_bytes()


def test_a_gpus_time_divides_into_compute_exposed_work_and_idling(report):
    wanted = "span_ns busy_ns idle_ns compute_ns exposed_copy_ns exposed_communication_ns"
    assert report("gpu-timeline", wanted) == [(1280, 750, 530, 470, 180, 100)]


def test_a_gap_says_what_the_host_did(report):
    wanted = "idle_ns host_wait_ns host_call host_call_ns host_range previous next"
    assert report("idle-gaps", wanted, limit=0) == [
        (520, 450, "hipHostMalloc", 330, "next batch", GEMM, GEMM),
        (10, 0, "hipMemcpy", 10, "whole program", GEMM, "relu"),
    ]
    assert report("idle-gaps", "idle_ns", limit=1) == [(520,)]


def test_a_graph_launch_counts_once(report):
    wanted = "call calls launched mean_call_ns mean_latency_ns"
    assert report("launch-latency", wanted, filter="*gemm*") == [
        ("hipLaunchKernel", 1, 1, 50, 100),
        ("hipGraphLaunch", 1, 3, 50, 70),
    ]


def test_work_belongs_to_the_ranges_around_its_launch(report):
    assert report("range-times", "name kernels copies device_time_ns self_device_time_ns") == [
        ("whole program", 4, 2, 790, 200),
        ("step", 4, 0, 590, 390),
        ("forward", 1, 0, 200, 200),
        ("next batch", 0, 0, 0, 0),
        ("loaded", 0, 0, 0, 0),
    ]


def test_a_filter_keeps_each_rows_part_of_the_whole(report):
    found = report("span-stats", "name calls median_ns percent", kind="kernel", filter="*gemm*")
    assert found == [(GEMM, 2, 210, pytest.approx(100 * 420 / 590))]


def test_an_empty_report_says_why(step):
    result = cli(step, "report", "range-times", "--filter", "ste")
    assert "no whole name matches --filter 'ste'" in result.stderr


def test_irees_kernels_are_its_dispatches_and_follow_their_submissions(lake, caplog):
    lake.ingest(DATA / "iree", jobs=1)
    [(kernels, same, launched, latest_ns)] = rows(
        lake,
        """SELECT count(*), count_if((work.name, work.start_ns, work.duration_ns)
                                     = (run.kernel, run.start_ns, run.duration_ns)),
                  count(call.span_id), max(abs(work.start_ns - call.start_ns))
           FROM spans AS work JOIN dispatches AS run USING (source_id, dispatch_id)
           LEFT JOIN _spans AS call ON call.span_id = work.launched_by""",
    )
    assert kernels == same == launched == 90 + 27 + 60 + 135
    assert latest_ns < 10**8  # The clocks of the synthetic capture are much further apart.

    assert len(lake.report("gpu-timeline")) == 5
    assert "1 run collected counters" in caplog.text
    assert "mlp_cpu_killed.ireeprof (cut short)" in caplog.text


def random_trace(seed):
    """Spans that nest, cross, touch and coincide, on two threads and on the whole process."""
    draw, records = random.Random(seed), []

    def times(longest, shortest=0):
        start = draw.randrange(LENGTH - longest)
        return start, start + draw.randrange(shortest, longest)

    for id in range(1, 25):
        records.append(Record(MARKER, f"range {id % 5}", id, *times(150), draw.choice([0, 7, 8])))
    for id in range(25, 60):
        call = Record(HIP, f"call {id}", id, *times(12), draw.choice([7, 8]))
        domain, name = draw.choice([(KERNEL, "k"), (KERNEL, "nccl"), (traces.COPY, traces.H2D)])
        records += [call, Record(domain, name, id, *times(25, 1), call.thread)]
    return records


@pytest.fixture(scope="module")
def random_lake(tmp_path_factory):
    folder, lake = tmp_path_factory.mktemp("random"), Lake(tmp_path_factory.mktemp("lake"))
    for seed in SEEDS:
        traces.write_json(folder / f"{seed:02}.json", in_ns(random_trace(seed)))
    lake.ingest(folder, jobs=1)
    return lake


def test_unions_and_gaps_equal_a_count_of_each_microsecond(random_lake):
    timelines, gaps = [], Counter()
    for seed in SEEDS:
        work = [r for r in random_trace(seed) if r.domain not in (HIP, MARKER)]
        span = range(min(r.start for r in work), max(r.end for r in work))
        running = [{r.name for r in work if r.start <= time < r.end} for time in span]
        states = [next((n for n in ("k", "nccl", traces.H2D) if n in now), None) for now in running]
        timelines.append(
            tuple(1000 * states.count(name) for name in ("k", "nccl", traces.H2D, None))
        )
        gaps.update((seed + 1, 1000 * len(list(g))) for state, g in groupby(states) if not state)
    wanted = "compute_ns, exposed_communication_ns, exposed_copy_ns, idle_ns"
    assert rows(random_lake, f"SELECT {wanted} FROM gpu_timeline") == timelines
    assert Counter(rows(random_lake, "SELECT run_id, idle_ns FROM idle_gaps(NULL)")) == gaps


def test_a_parent_is_the_innermost_of_all_that_enclose(random_lake):
    host = "SELECT run_id, span_id, kind, tid, start_ns, end_ns, parent_id FROM spans"
    spans = rows(random_lake, f"{host} WHERE device IS NULL")
    depths = {id: (start, -end, -id) for _, id, _, _, start, end, _ in spans}
    for run, id, _, thread, start, end, parent in spans:
        around = [
            other
            for its_run, other, _, its_thread, its_start, its_end, _ in spans
            if its_run == run and its_thread in (thread, None) and depths[other] < depths[id]
            if its_start <= start < its_end and end <= its_end
        ]
        assert parent == max(around, key=depths.get, default=None)
    assert sum(parent is not None for *_, parent in spans) > len(spans) / 2


def test_perfetto_has_each_span_exactly_and_an_arrow_for_each_launch(random_lake, tmp_path):
    random_lake.export("perfetto", tmp_path / "trace", recorded_times=True)
    complaints, slices, arrows = query(
        tmp_path / "trace",
        "SELECT name FROM stats WHERE value > 0 AND severity != 'info'",
        f"SELECT name, (ts - {BOOT_NS}) / 1000, dur / 1000 FROM slice",
        f"""SELECT call.name, (work.ts - {BOOT_NS}) / 1000 FROM flow
            JOIN slice AS call ON call.id = slice_out JOIN slice AS work ON work.id = slice_in""",
    )
    records = [random_trace(seed) for seed in SEEDS]
    launches = [pair for own in records for pair in zip(own[24::2], own[25::2], strict=True)]
    assert complaints == []
    assert Counter(slices) == Counter(
        (r.name, r.start, r.end - r.start) for own in records for r in own
    )
    assert Counter(arrows) == Counter((c.name, w.start) for c, w in launches if c.start <= w.start)
