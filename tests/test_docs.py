"""The manual's links lead somewhere, its examples run, and its schema pages are current."""

import re
import shutil
import sys

import pytest

from docs import write_schema
from tests.support import DATA, ROOT, run, tool

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_links_lead_to_files():
    broken = [
        (page.name, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
        if not (page.parent / target).exists()
    ]
    assert broken == []


@pytest.mark.parametrize("name", ["common", "eu_stall", "iree", "llvm", "perf", "rocprof"])
def test_schema_pages_are_current(schema_pages, name):
    page = write_schema.FOLDER / f"{name}.md"
    assert page.read_text() == schema_pages[page.name], "run `just schema`"


@pytest.fixture(scope="module")
def schema_pages():
    with write_schema.empty_lake() as connection:
        return write_schema.pages(connection)


def test_the_python_examples_of_the_lake_run(tmp_path):
    shutil.copytree(DATA / "iree", tmp_path / "data" / "iree")
    examples = blocks("docs/using.md", "python") + blocks("docs/lake.md", "python")
    checks = "print(len(groups), len(totals) > 0, events.collect().height > len(slow) > 0)"
    assert (
        run(sys.executable, "-c", "\n".join([*examples, checks]), cwd=tmp_path) == "60 True True\n"
    )


def test_the_demo_shows_every_format(tmp_path):
    shown = run(tool("just"), "demo", tmp_path / "demo.lake", cwd=ROOT)
    for answer in (
        "main_dispatch_0_matmul",
        "Circle::area()",
        "geo::total",
        "L2HitPercent",
        "SyncStall",
    ):
        assert answer in shown
