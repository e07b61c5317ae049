"""Real folders, against the vendor's own statistics of them."""

import csv
import gzip
import sqlite3
from contextlib import closing

import pytest

from arrowprof import Lake
from tests.support import corpus, corpus_names

TRACED = ("v1-wave2d", "v3-stats-gfx950", "v3-trace-gfx1035", "v3-llama-decode-gfx1151", "v3-docs")
ROCPD = "no-licence/rocpd-hip-api"
CATEGORIES = {"hip": "HIP_API", "hsa": "HSA_API", "copy": "MEMORY_COPY"}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("lake"))
    summary = lake.ingest([corpus("amd-folders") / name for name in (*TRACED, ROCPD)], jobs=1)
    assert (summary.failures, summary.warnings) == ([], [])
    assert [reason[:22] for reason in summary.skipped] == ["agent and system files"]
    with lake.session() as session:
        for name, rows in {
            "by_name": "span_stats(by_run := true)",
            "by_category": "span_stats(by_run := true, by_name := false)",
        }.items():
            session.sql(f"CREATE TEMP TABLE {name} AS FROM {rows}")
        yield session


def of_run(session, file, query):
    """The rows of a query that are of the run of this file."""
    run = "SELECT run_id FROM sources WHERE contains(path, $file)"
    return session.sql(f"FROM ({query}) WHERE run_id IN ({run})", file=file).pl().drop("run_id")


@pytest.mark.parametrize("file", corpus_names("amd-folders", "**/*[._]stats.csv"))
def test_span_stats_equals_each_statistics_file(session, file):
    with (corpus("amd-folders") / file).open() as stream:
        answers = list(csv.DictReader(stream))
    if "domain" in file:
        query = "SELECT * REPLACE (category AS name) FROM by_category"
    else:
        category = next((v for k, v in CATEGORIES.items() if k in file), "KERNEL_DISPATCH")
        query = f"FROM by_name WHERE category = '{category}'"
    found = {row["name"]: row for row in of_run(session, file, query).to_dicts()}
    assert len(found) == len(answers)
    for answer in answers:
        row = found[answer["Name"].removesuffix(" [clone .kd]").removesuffix(".kd")]
        assert (row["calls"], row["total_ns"]) == (
            int(answer["Calls"]),
            int(answer["TotalDurationNs"]),
        )
        assert row["mean_ns"] == pytest.approx(float(answer["AverageNs"]), abs=1)
        if "docs" not in file:  # An excerpt, whose lines are not all of its total.
            assert row["percent"] == pytest.approx(float(answer["Percentage"]), abs=0.005)
        if "MinNs" in answer:
            assert (row["min_ns"], row["max_ns"]) == (int(answer["MinNs"]), int(answer["MaxNs"]))
            assert row["stddev_ns"] == pytest.approx(float(answer["StdDev"]))


@pytest.mark.parametrize(("view", "kinds"), [("top_kernels", "'kernel'"), ("top", "kind")])
def test_span_stats_equals_the_views_of_rocpd(session, tmp_path, view, kinds):
    packed = corpus("amd-folders") / ROCPD / "15_results.db.gz"
    (tmp_path / "db").write_bytes(gzip.decompress(packed.read_bytes()))
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        query = f"SELECT name, total_calls, round(1000 * total_duration) FROM {view}"
        expected = database.execute(query).fetchall()
    query = f"SELECT run_id, name, calls, total_ns FROM by_name WHERE kind = {kinds}"
    assert sorted(of_run(session, ROCPD, query).rows()) == sorted(expected)


def test_overlapping_the_copies_halves_the_span(session):
    query = "SELECT run_id, span_ns, busy_ns FROM gpu_timeline"
    assert of_run(session, "wave2d_sync", query).rows() == [(53_732_966, 13_114_544)]
    [(span_ns, busy_ns)] = of_run(session, "wave2d_async", query).rows()
    assert span_ns == 27_632_867 and busy_ns < 27_574_512


def test_work_is_tied_to_its_hip_call(session):
    session.sql(
        """CREATE TEMP TABLE launches AS
           SELECT work.run_id, call.name, count(DISTINCT call.span_id) AS calls, count(*) AS work
           FROM spans AS work JOIN _spans AS call ON call.span_id = work.launched_by GROUP BY ALL"""
    )
    found = {
        file: sorted(of_run(session, file, "FROM launches").rows())
        for file in ("gfx1035", ROCPD, "decode_kernel_trace")
    }
    assert found == {
        "gfx1035": [("hipLaunchKernel", 1, 1), ("hipMemcpy", 3, 3)],
        ROCPD: [("hipLaunchKernel", 150, 150), ("hipMemset", 151, 151)],
        "decode_kernel_trace": [
            ("hipGraphLaunch", 1, 24),
            ("hipLaunchKernel", 2, 2),
            ("hipMemcpyAsync", 1, 1),
        ],
    }


def test_the_hosts_memory_is_apart_from_the_gpus(session):
    query = "SELECT run_id, device, peak_bytes FROM peak_memory"
    matrices = 532_480 + 1_056_768 + 2_146_560
    runtime = 2 * (1_048_576 + 4_194_304)
    assert of_run(session, "gfx1035", query).rows() == [(1, matrices), (None, matrices + runtime)]
