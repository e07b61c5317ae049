"""The `runs` command, and figures that count each run once."""

import os
import shutil

from tests.samples import DAMAGED, write
from tests.support import DATA, cli, json_lines, rows


def test_runs_come_in_order_of_time(lake, tmp_path):
    folder = write(tmp_path / "in", {"first/a": 1, "second/a": 2})
    os.utime(folder / "first/a", (2_000_000_000, 2_000_000_000))
    os.utime(folder / "second/a", (1_000_000_000, 1_000_000_000))
    lake.ingest(folder, layout="{name}/*", jobs=1)
    listed = json_lines(cli(lake, "runs", "--format", "jsonl").stdout)
    assert [
        (run["recorded_at"], run["formats"], run["labels"], run["status"]) for run in listed
    ] == [
        ("2001-09-09 01:46:40", ["iree"], ["name=second"], "complete"),
        ("2033-05-18 03:33:20", ["iree"], ["name=first"], "complete"),
    ]
    chosen = lake.runs(select={"run_id": listed[0]["run_id"]})
    assert chosen["labels"].to_pylist() == [["name=second"]]


def test_no_runs_come_with_the_reason(lake, tmp_path):
    lake.ingest([])
    assert "no rows: the lake is empty" in cli(lake, "runs").stderr
    lake.ingest(write(tmp_path / "in", {"a": DAMAGED}))
    assert "no rows: 1 input failed" in cli(lake, "runs").stderr


def test_a_merged_profile_is_no_run_of_its_side(lake, tmp_path):
    folder = shutil.copytree(DATA / "llvm/runs", tmp_path / "in")
    shutil.copy(DATA / "llvm/reference/runs.profdata", folder)
    lake.ingest(sorted(folder.iterdir()), labels="a=b", jobs=1)
    assert (len(lake.table("sources")), len(lake.runs())) == (7, 6)
    assert "Base: a=b (6 runs)" in cli(lake, "diff", "--base", "a=b", "--head", "a=b").stderr


def test_a_saved_metric_outlasts_another_file_of_its_capture_and_counts_once(lake):
    def figures():
        query = "SELECT run_id, symbol, value, weight FROM _counter_figures WHERE kind = 'derived'"
        return sorted(rows(lake, query))

    lake.ingest(DATA / "rocprof/4242_counter_collection.csv")
    lake.derive("Mine=reduce(SQ_WAVES,sum)", save=True)
    before = figures()
    lake.ingest(DATA / "rocprof/4242_results.db")
    assert rows(lake, "SELECT source_id FROM counted_sources") == [(2,)]
    assert figures() == before != []

    lake.derive("Mine=2*reduce(SQ_WAVES,sum)", save=True)
    assert figures() == [(run, kernel, 2 * value, weight) for run, kernel, value, weight in before]
