"""The manual's links lead somewhere, and its output, excerpts and schema pages are current."""

import os
import re
import subprocess

import pytest
import yaml

from docs import write_reference
from tests import manual
from tests.support import ROOT, named_commands, tool

EXAMPLES = [(page, example) for page in manual.PAGES for example in manual.examples(page)]


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return manual.Reader(tmp_path_factory.mktemp("manual"))


@pytest.mark.parametrize("page", sorted({page for page, example in EXAMPLES if example.can_run}))
def test_examples_print_what_the_page_shows(reader, page):
    printed = manual.rewritten(page, reader.results(page))
    assert (ROOT / page).read_text() == printed, f"run `just examples {page}`"


def test_no_output_is_shown_that_is_not_compared():
    blocks = sum((ROOT / page).read_text().count("```text\n") for page in manual.PAGES)
    assert blocks == sum(example.can_run and bool(example.shown) for _, example in EXAMPLES) > 0


def test_excerpts_are_in_their_files():
    excerpts = [example for _, example in EXAMPLES if example.is_excerpt]
    assert excerpts
    for excerpt in excerpts:
        for part in re.split(r"^ *\.\.\.\n", excerpt.code, flags=re.MULTILINE):
            assert part in (ROOT / excerpt.file).read_text()


def test_examples_that_cannot_run_have_valid_arguments():
    scripts = [example.code for _, example in EXAMPLES if example.language == "sh"]
    scripts += [command.help.partition("Example")[2] for _, command in named_commands()]
    (workflow,) = (example.code for _, example in EXAMPLES if example.language == "yaml")
    scripts += [step.get("run", "") for step in yaml.safe_load(workflow)["jobs"]["gate"]["steps"]]
    commands = [words for script in scripts for words in manual.commands(script)]
    ours = [words for words in commands if words[0] == "arrowprof"]
    assert len(ours) > len(list(named_commands()))
    for words in ours:
        manual.check_arguments(words)


def test_links_lead_to_files_and_headings():
    def anchors(file):
        titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = [
        (page.name, path, anchor)
        for page in map(ROOT.joinpath, [*manual.PAGES, "CHANGELOG.md"])
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
        for file in [page.parent / path if path else page]
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]*)", (ROOT / "README.md").read_text()))
    assert {page for page in manual.PAGES[1:] if "/schema/" not in page} <= linked


def test_schema_pages_are_current():
    with write_reference.empty_lake() as connection:
        pages = write_reference.pages(connection)
    docs = write_reference.FOLDER
    files = (docs / "diagnostics.md", *docs.glob("schema/*"))
    written = {str(file.relative_to(docs)): file.read_text() for file in files}
    assert written == pages, "run `just reference`"


def test_the_demo_finds_the_regression_with_no_warning(tmp_path):
    command = (tool("just"), "demo", tmp_path / "demo.lake")
    env = os.environ | {"COLUMNS": "100"}  # pytest loads readline, which would pass on 80.
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=True)
    assert re.search(r"main_dispatch_1_elementwise_D_f32 .* \+165.3% +regressed", done.stdout)
    assert "grid_size 8 → 24" in done.stdout
    assert "warning" not in done.stderr
    assert (tmp_path / "demo.lake.html").is_file()


class TestCookbook:
    @pytest.fixture
    def recipes(self, reader):
        return reader.results("docs/cookbook.md").answers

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
