"""Files with no lake, and a project's lake and settings."""

import shutil
from pathlib import Path

import pytest

from arrowprof import Lake, UsageError
from tests.samples import DAMAGED, write
from tests.support import DATA, ROOT, cli, json_lines

CAPTURES = ROOT / "tests/analysis/captures/iree"
SLOWED = "main_dispatch_1_elementwise_D_f32"


def test_top_of_a_folder_finds_its_binaries_and_goes_on_past_a_bad_file(lake, tmp_path):
    folder = write(tmp_path / "in", {"bad": DAMAGED})
    shutil.copy(DATA / "perf/threads.perf.data", folder)
    shutil.copytree(DATA / "perf/bin", folder / "build")
    result = cli(lake, "top", folder, "--limit=1", "--format=jsonl", status=1)
    assert [(row["symbol"], row["value"]) for row in json_lines(result.stdout)] == [
        ("leaf", 189_000_000)
    ]
    assert f"error: {folder / 'bad'}" in result.stderr
    assert not Path(lake.location).exists()


def test_diff_of_two_folders_takes_the_projects_gate(lake, tmp_path, monkeypatch):
    write(tmp_path, {"arrowprof.toml": b'[diff]\nbase = "branch=main"\nfail-above = 10'})
    monkeypatch.chdir(tmp_path)
    result = cli(lake, "diff", CAPTURES / "base", CAPTURES / "slow", "--format=jsonl", status=3)
    failed = [row for row in json_lines(result.stdout) if row["fails_gate"] and not row["is_total"]]
    assert [(row["symbol"], row["base_runs"], row["head_runs"]) for row in failed] == [
        (SLOWED, 5, 5)
    ]


def test_a_gate_over_folders_cannot_pass_with_a_bad_file(lake, tmp_path):
    base, head = (
        write(tmp_path / "a", {"same": 1}),
        write(tmp_path / "b", {"same": 1, "x": DAMAGED}),
    )
    result = cli(lake, "diff", base, head, "--fail-above=10", status=1)
    assert "Inconclusive: 1 incomplete input" in result.stderr


@pytest.mark.parametrize(
    "words",
    [
        "diff",
        "diff --base=a=b",
        "diff one",
        "diff a b --head=a=b",
        "top a --lake=b",
        "top --binary=.",
    ],
)
def test_arguments_that_do_not_go_together(lake, words):
    cli(lake, *words.split(), status=2)


def test_the_nearest_lake_within_the_repository(tmp_path, monkeypatch):
    (tmp_path / "profiles.lake").mkdir()
    (inner := tmp_path / "repository/src").mkdir(parents=True)
    monkeypatch.chdir(inner)
    assert Path(Lake().location).resolve() == tmp_path / "profiles.lake"
    (inner.parent / ".git").mkdir()
    assert Lake().location == "profiles.lake"
    write(inner.parent, {"arrowprof.toml": b'lake = "out/ci.lake"'})
    assert Path(Lake().location).resolve() == inner.parent / "out/ci.lake"


def test_a_lake_in_a_folder_that_all_share_is_not_ours(tmp_path, monkeypatch):
    for name in ("profiles.lake", "mine"):
        (tmp_path / name).mkdir()
    tmp_path.chmod(0o1777)
    monkeypatch.chdir(tmp_path / "mine")
    assert Lake().location == "profiles.lake"


def test_ingest_takes_the_projects_layout_and_binaries(lake, tmp_path, monkeypatch):
    settings = b'[ingest]\nlayout = "{branch}/*"\nbinary = "build"'
    write(tmp_path, {"arrowprof.toml": settings})
    (runs := tmp_path / "ci/main").mkdir(parents=True)
    shutil.copy(DATA / "perf/threads.perf.data", runs)
    monkeypatch.chdir(runs.parent)
    assert "'binary' of arrowprof.toml" in cli(lake, "ingest", ".", status=2).stderr
    shutil.copytree(DATA / "perf/bin", tmp_path / "build")
    cli(lake, "ingest", ".")
    assert lake.top(limit=1, select="branch=main")["symbol"].to_pylist() == ["leaf"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (b"[diff]\nfail_above = 10", "Did you mean fail-above"),
        (b'[ingest]\ndebuginfod = "x"', "cannot set 'debuginfod'"),
        (b'layout = "x"', r"goes under \[ingest\]"),
        (b"lake =", "line 1|end of document"),
    ],
)
def test_mistakes_in_the_settings(tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(write(tmp_path, {"arrowprof.toml": settings}))
    with pytest.raises(UsageError, match=message):
        Lake()
