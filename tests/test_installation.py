"""Installed outside the checkout, with none of the development tools."""

import os
import shutil
import sys

from tests import manual
from tests.support import DATA, ROOT, require, run, tool


def test_a_git_url_installs_the_package_with_its_sql(tmp_path):
    require((ROOT / ".git").exists(), "this is not a git checkout")
    git = (tool("git"), "-C", ROOT)
    url = f"git+{ROOT.as_uri()}@{run(*git, 'rev-parse', 'HEAD').strip()}"
    options = ("--python", sys.executable, "--no-deps", "--target", tmp_path)
    run(tool("uv"), "pip", "install", *options, url)
    files = run(*git, "ls-tree", "-r", "--name-only", "HEAD", "arrowprof", "sql").split()
    wanted = {tmp_path / "arrowprof" / name.removeprefix("arrowprof/") for name in files}
    assert tmp_path / "arrowprof" / "py.typed" in wanted
    assert [file for file in wanted if not file.is_file()] == []


def test_the_wheel_runs_the_first_example_and_the_plain_shell_answers(tmp_path):
    programs = tmp_path / "venv" / "bin"
    run(tool("uv"), "build", "--wheel", "--out-dir", tmp_path, ROOT)
    run(tool("uv"), "venv", "--python", sys.executable, programs.parent)
    run(tool("uv"), "pip", "install", "--python", programs / "python", *tmp_path.glob("*.whl"))
    shutil.copytree(DATA, tmp_path / "data")
    variables = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "COLUMNS": "", "PYTHONPATH": ""}
    elsewhere = {"cwd": tmp_path, "env": os.environ | variables}
    first = next(example for example in manual.examples("README.md") if example.can_run)
    ((program, *arguments),) = manual.commands(first.code)
    assert run(programs / program, *arguments, **elsewhere) == first.shown
    run(programs / "arrowprof", "ingest", "data", **elsewhere)
    assert not list(tmp_path.glob("cache/arrowprof/*.duckdb")), "the wheel's catalog was not used"
    query = (
        "SELECT total_samples, matched_samples FROM iree_counter_summary('SQ_*') WHERE counters > 0"
    )
    shell = (programs / "duckdb", "-readonly", "profiles.lake/catalog.duckdb", "-csv", "-noheader")
    # What `iree-profile counter --filter=SQ_*` says of data/iree/synthetic_amd_counters.ireeprof.
    assert run(*shell, "-c", query, **elsewhere) == "224,152\n"
