"""The manual's links lead somewhere, its examples run, and its schema pages are current."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from arrowprof import Lake
from docs import write_reference
from tests import manual
from tests.support import DATA, ROOT, named_commands, tool

CAPTURES = Path(__file__).parent / "analysis" / "captures" / "iree"
NIGHTLIES = {"main/4f2a9c1": "again", "main/77d0e3b": "base", "fix/c81b5fe": "slow"}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """Runs a page once, in a folder with data/, ci/ and, but for a new user, a lake of data/."""
    samples = Lake(tmp_path_factory.mktemp("samples"))
    samples.ingest(DATA, binary=DATA / "perf/bin", jobs=1)

    @cache
    def of(page):
        folder = tmp_path_factory.mktemp("page")
        (folder / "data").symlink_to(DATA)
        for day, (place, name) in enumerate(NIGHTLIES.items()):
            for file in shutil.copytree(CAPTURES / name, folder / "ci" / place).iterdir():
                os.utime(file, (10**9 + 86400 * day,) * 2)
        if page != "README.md":
            shutil.copytree(samples.location, folder / "profiles.lake")
        return manual.run_page(page, folder)

    return of


def runnable(page):
    return [example for example in manual.examples(page) if example.can_run]


@pytest.mark.parametrize("page", [page for page in manual.PAGES if runnable(page)])
def test_examples_run(answers, page):
    assert answers(page).keys() >= {it.heading for it in runnable(page) if it.language == "sql"}


def test_examples_that_cannot_run_have_valid_arguments():
    scripts = [
        it.code for page in manual.PAGES for it in manual.examples(page) if it.language == "sh"
    ]
    scripts += [command.help.partition("Example")[2] for _, command in named_commands()]
    ours = [it for script in scripts for it in manual.commands(script) if it[0] == "arrowprof"]
    assert len(ours) > len(list(named_commands()))
    for words in ours:
        manual.check_arguments(words)


def test_links_lead_to_files_and_headings():
    def anchors(file):
        titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = [
        (page.name, path, anchor)
        for page in map(ROOT.joinpath, manual.PAGES)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
        for file in [page.parent / path if path else page]
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_schema_pages_are_current():
    with write_reference.empty_lake() as connection:
        pages = write_reference.pages(connection)
    docs = write_reference.FOLDER
    files = (docs / "diagnostics.md", *docs.glob("schema/*"))
    written = {str(file.relative_to(docs)): file.read_text() for file in files}
    assert written == pages, "run `just reference`"


def test_the_demo_finds_the_regression_with_no_warning(tmp_path):
    command = (tool("just"), "demo", tmp_path / "demo.lake")
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert re.search(r"main_dispatch_1_elementwise_D_f32 .* \+165.3% +regressed", done.stdout)
    assert "grid_size 8 → 24" in done.stdout
    assert "warning" not in done.stderr
    assert (tmp_path / "demo.lake.html").is_file()


class TestCookbook:
    @pytest.fixture
    def recipes(self, answers):
        return answers("docs/cookbook.md")

    def test_every_question_is_answered(self, recipes):
        assert len(recipes) == (ROOT / "docs/cookbook.md").read_text().count("\n### ")
        assert [question for question, rows in recipes.items() if rows.is_empty()] == []

    def test_dispatches_are_the_iterations_that_were_captured(self, recipes):
        rows = recipes["How often did each kernel run, on the CPU and on Vulkan?"]
        assert set(rows.select("file", "dispatches").rows()) == {
            ("mlp_cpu.ireeprof", 30),
            ("mlp_vulkan.ireeprof", 20),
        }

    def test_the_killed_capture_is_distrusted(self, recipes):
        assert "mlp_cpu_killed.ireeprof" in recipes["Which profiles should I distrust?"]["file"]

    def test_sql_and_polars_agree(self, recipes):
        threads = recipes["How is the time split between threads?"]
        addresses = recipes["Which addresses does perf sample most?"].filter(event="cpu-clock:u")
        assert threads["cpu_ms"].sum() == pytest.approx(float(addresses["period"].sum()) / 1e6)

        tails = recipes["Which kernels have a long tail?"].select(
            "source_id", "kernel", "median_ns"
        )
        usual = recipes["How long does each kernel usually take?"].select(tails.columns)
        assert set(tails.rows()) <= set(usual.rows())
