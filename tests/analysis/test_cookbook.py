"""Every recipe of the cookbook, run on data/."""

import re

import polars as pl
import pytest

from arrowprof import Lake
from arrowprof.api import opened
from tests.support import DATA, ROOT

RECIPES = re.findall(
    r"### ([^\n]+)\n\n```(sql|python)\n(.*?)```", (ROOT / "docs/cookbook.md").read_text(), re.DOTALL
)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("cookbook") / "test.lake")
    lake.ingest(DATA, binary=DATA / "perf/bin", jobs=1)

    def in_polars(code):
        names = {"lake": lake, "pl": pl}
        exec(code, names)
        return names["answer"]

    with opened(lake) as connection:
        return {
            question: connection.sql(code).pl() if language == "sql" else in_polars(code)
            for question, language, code in RECIPES
        }


def test_every_recipe_gives_rows(answers):
    assert len(answers) == (ROOT / "docs/cookbook.md").read_text().count("\n### ")
    assert [question for question, rows in answers.items() if rows.is_empty()] == []


def test_dispatches_are_the_iterations_that_were_captured(answers):
    rows = answers["How often did each kernel run, on the CPU and on Vulkan?"]
    assert set(rows.select("file", "dispatches").rows()) == {
        ("mlp_cpu.ireeprof", 30),
        ("mlp_vulkan.ireeprof", 20),
    }


def test_the_killed_capture_is_distrusted(answers):
    assert "mlp_cpu_killed.ireeprof" in answers["Which profiles should I distrust?"]["file"]


def test_sql_and_polars_agree(answers):
    threads = answers["How is the time split between threads?"]
    addresses = answers["Which addresses does perf sample most?"].filter(event="cpu-clock:u")
    assert threads["cpu_ms"].sum() == pytest.approx(float(addresses["period"].sum()) / 1e6)

    tails = answers["Which kernels have a long tail?"].select("source_id", "kernel", "median_ns")
    usual = answers["How long does each kernel usually take?"].select(tails.columns)
    assert set(tails.rows()) <= set(usual.rows())
