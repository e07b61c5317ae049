"""--jobs and --memory."""

import os

import pytest

from arrowprof.ingest.workers import default_jobs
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


@pytest.mark.parametrize("size", ["2", "100MB", "lots", "1,5GB"])
def test_a_size_that_cannot_be_kept_is_refused(lake, size):
    assert "from 400MB up" in cli(lake, "runs", "--memory", size, status=2).stderr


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
    assert default_jobs(Allowance(threads, int(gigabytes * 1e9))) == workers
