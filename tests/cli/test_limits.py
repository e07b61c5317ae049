"""--jobs and --memory."""

import os

import pytest

from arrowprof import Lake
from arrowprof.core import limits
from arrowprof.ingest.workers import worker_count
from arrowprof.lake.engine import Allowance
from tests.samples import write
from tests.support import cli, json_lines

SETTINGS = """SELECT current_setting('threads') AS threads,
    round(parse_formatted_bytes(current_setting('memory_limit')) / 1e8) AS hundred_mb"""


@pytest.fixture
def lake(lake, tmp_path):
    cli(lake, "ingest", write(tmp_path / "in", {"a": 1}), "-j", 1, "--memory", "1GB")
    return lake


@pytest.mark.parametrize(
    ("options", "threads", "hundred_mb"),
    [
        ("--jobs 3 --memory 1.25GB", 3, 10),
        ("--jobs 8 --memory 450mb", 1, 2),
        ("-j 1 --memory 1GiB", 1, 8),
    ],
)
def test_they_bound_a_query_and_end_with_the_command(lake, options, threads, hundred_mb):
    before = dict(os.environ)
    printed = cli(lake, "sql", SETTINGS, "--format=jsonl", *options.split()).stdout
    assert json_lines(printed) == [{"threads": threads, "hundred_mb": hundred_mb}]
    assert dict(os.environ) == before


def test_a_query_that_is_larger_than_the_memory_spills(lake):
    query = "SELECT count(*) AS n FROM (SELECT DISTINCT i, -i, i * 3 FROM range(6_000_000) _(i))"
    assert cli(lake, "sql", query, "--format=csv", "--memory=400MB").stdout == "n\n6000000\n"


def test_a_query_that_cannot_spill_names_the_flag(lake):
    query = "SELECT len(list(i)) FROM range(60_000_000) _(i)"
    assert "more with --memory" in cli(lake, "sql", query, "--memory=400MB", status=1).stderr


@pytest.mark.parametrize("size", ["2", "100MB", "lots", "1,5GB"])
def test_a_size_that_cannot_be_kept_is_refused_before_a_lake_is_made(tmp_path, size):
    folder, lake = write(tmp_path / "in", {"a": 1}), Lake(tmp_path / "new")
    assert "from 400MB up" in cli(lake, "ingest", folder, "--memory", size, status=2).stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("variables", "threads", "gigabytes", "workers"),
    [
        ({}, 64, 100, 16),
        ({}, 2, 100, 2),  # A container's quota, as DuckDB reads it.
        ({}, 64, 2, 3),
        ({}, 64, 0.2, 1),
        ({"ARROWPROF_JOBS": "32"}, 32, 2, 32),
        ({"ARROWPROF_JOBS": "32", "ARROWPROF_MEMORY": "2.25GB"}, 13, 2, 3),
    ],
)
def test_workers_fit_the_cores_and_the_memory(monkeypatch, variables, threads, gigabytes, workers):
    monkeypatch.setattr("arrowprof.core.limits.cores", lambda: 16)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert worker_count(None, Allowance(threads, int(gigabytes * 1e9))) == workers


def test_the_memory_also_caps_the_jobs_of_a_python_call(monkeypatch):
    monkeypatch.setenv("ARROWPROF_MEMORY", "2.25GB")
    assert worker_count(8, Allowance(8, 2 * 10**9)) == 3


def test_workers_divide_the_limits(monkeypatch):
    assert limits.share_among(2) == {}
    monkeypatch.setenv("ARROWPROF_JOBS", "8")
    monkeypatch.setenv("ARROWPROF_MEMORY", "16.25GB")
    shares = limits.share_among(2)
    assert (shares["OMP_NUM_THREADS"], shares["ARROWPROF_MEMORY"]) == ("4", "8000MB")
