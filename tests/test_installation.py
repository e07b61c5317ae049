"""Installed outside the checkout, with none of the development tools."""

import os
import shutil
import sys

import pytest

from tests.support import DATA, ROOT, require, run, tool


def wheel(folder):
    run(tool("uv"), "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    require((ROOT / ".git").exists(), "this is not a git checkout")
    return f"git+{ROOT.as_uri()}@{run(tool('git'), '-C', ROOT, 'rev-parse', 'HEAD').strip()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_it_ingests_and_the_plain_shell_answers(package, tmp_path):
    programs = tmp_path / "venv" / "bin"
    run(tool("uv"), "venv", "--python", sys.executable, programs.parent)
    run(tool("uv"), "pip", "install", "--python", programs / "python", package(tmp_path))
    assert list(programs.parent.glob("lib/*/site-packages/arrowprof/py.typed"))
    shutil.copytree(DATA, tmp_path / "data")
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}}
    run(programs / "arrowprof", "ingest", "data", **elsewhere)
    query = (
        "SELECT total_samples, matched_samples FROM iree_counter_summary('SQ_*') WHERE counters > 0"
    )
    shell = (programs / "duckdb", "-readonly", "profiles.lake/catalog.duckdb", "-csv", "-noheader")
    # What `iree-profile counter --filter=SQ_*` says of data/iree/synthetic_amd_counters.ireeprof.
    assert run(*shell, "-c", query, **elsewhere) == "224,152\n"
