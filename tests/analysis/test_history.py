"""`diff`, `trend` and `changes` over a history of commits, from files."""

import os

import numpy as np
import pytest

from arrowprof import Lake, QueryError
from benchmarks.workloads.write_runs import write_trace
from tests.samples import DAMAGED, write
from tests.support import cli, json_lines, run, tool

COMMITS, FAST_FROM, GONE_AT = 12, 7, 3
GATE = ("diff", "--base", "branch=main", "--head", "branch=fix", "--fail-above", 5)


def measure(folder, hour, rng, kernels):
    for repeat in range(3):
        times = {name: time * rng.lognormal(0, 0.01, 4) for name, time in kernels.items()}
        file = write_trace(
            folder / str(repeat), times, start_ns=10**15 + (3 * hour + repeat) * 10**11
        )
        os.utime(file, (10**9 + 3600 * hour,) * 2)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """`gemm` got faster at one commit of main, and the fix undoes that. `jit` has new names."""
    folder, rng = tmp_path_factory.mktemp("history"), np.random.default_rng(1)
    git = (tool("git"), "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.com")
    run(*git, "init", "--quiet")
    commits = []
    for index in range(COMMITS):
        run(*git, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", index)
        commits.append(run(*git, "rev-parse", "--short", "HEAD").strip())
        kernels = {"gemm": 1e6 if index >= FAST_FROM else 2.4e6, f"jit_{index:08x}": 5e5}
        kernels |= {} if index == GONE_AT else {"copy": 1e4}
        # The first commit was measured late, as in a bisection.
        measure(folder / "ci/main" / commits[-1], 2 * index or 9, rng, kernels)
    fix = {"gemm": 2.4e6, "jit_deadbeef": 5e5, "copy": 1e4}
    measure(folder / "ci/fix/f", 40, rng, fix)
    lake = Lake(folder / "test.lake")
    lake.ingest(folder / "ci", layout="{branch}/{commit}/{run}/*", jobs=1)
    return lake, folder, commits


def test_the_gate_takes_the_latest_base_and_says_what_it_did(history):
    lake, _, commits = history
    comment = cli(lake, *GATE, "--format", "markdown", status=3).stdout
    outcome, _, _, _, first, *_ = comment.splitlines()
    assert outcome.startswith("### Failed")
    assert first.startswith("| `gemm` | `device_time` | 4.0")
    assert "ms | 9.6" in first and "| 3, 3 | **regressed, fails the gate** | `time_per_dis" in first
    assert f"3 runs at commit={commits[-1]}; the latest of 12" in comment
    assert "jit_0000000b → jit_deadbeef" in comment
    assert "time_per_dispatch` |" not in comment


def test_filter_keeps_the_gate_to_some_symbols(history):
    lake, *_ = history
    rows = lake.diff("branch=main", "branch=fix", filter="jit*", fail_above=5)
    assert set(rows["symbol"].to_pylist()) == {"jit_deadbeef"}
    assert not any(rows["fails_gate"].to_pylist())
    same = lake.diff(
        "branch=fix", "branch=fix", filter="(all*", metrics="device_time", fail_above=5
    )
    assert same["verdict"].to_pylist() == ["unchanged"]
    with pytest.raises(QueryError, match="no symbol's whole name matches"):
        lake.diff("branch=main", "branch=fix", filter="typo", fail_above=5)


def test_a_trend_is_in_order_of_time_or_of_git(history, caplog):
    lake, repository, commits = history
    by_time = lake.trend("*", "commit", metrics="*e_time", select="branch=main").to_pylist()
    labels = {}
    for row in by_time:
        labels.setdefault(row["symbol"].partition("_")[0], []).append(row["label"])
    late = [*commits[1:5], commits[0], *commits[5:]]
    assert list(labels) == ["copy", "gemm", "jit", "(all symbols)"]
    assert labels["gemm"] == labels["jit"] == labels["(all symbols)"] == late
    assert labels["copy"] == [commit for commit in late if commit != commits[GONE_AT]]

    by_git = lake.trend("(elapsed time)", "commit", git=repository)
    assert by_git["label"].to_pylist() == commits
    assert "has no such commit: 1 value of commit: f" in caplog.text


def test_changes_names_the_first_commit_after_a_step(history):
    lake, repository, commits = history
    options = ("--along", "commit", "--git", repository, "--format", "jsonl")
    steps = json_lines(cli(lake, "changes", *options).stdout)
    assert [row["symbol"] for row in steps] == ["gemm", "(all symbols)", "(elapsed time)"]
    assert {(row["previous_label"], row["label"]) for row in steps} == {
        (commits[FAST_FROM - 1], commits[FAST_FROM])
    }
    assert (steps[0]["before"], steps[0]["after"]) == pytest.approx((9.6e6, 4e6), rel=0.01)


def test_only_failures_of_the_revisions_compared_or_of_later_ones_are_gaps(lake, tmp_path):
    def fail(branch, commit, hour):
        file = (
            write(tmp_path, {f"{branch}-{commit}.ireeprof": DAMAGED})
            / f"{branch}-{commit}.ireeprof"
        )
        os.utime(file, (10**9 + 3600 * hour,) * 2)
        lake.ingest(file, labels={"branch": branch, "commit": commit}, jobs=1)

    for hour, name in enumerate(("main/a", "main/c", "fix/d")):
        measure(tmp_path / "ci" / name, 2 * hour, np.random.default_rng(hour), {"k": 1e6})
    lake.ingest(tmp_path / "ci", layout="{branch}/{commit}/**", jobs=1)
    fail("main", "a", 9)
    fail("main", "b", 1)
    fail("fix", "e", 9)
    assert "1 incomplete input" in cli(lake, *GATE, status=1).stderr
