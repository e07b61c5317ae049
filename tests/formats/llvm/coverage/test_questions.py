"""Two commits of a program and its library, built and run here."""

import shutil

import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError
from arrowprof.formats.llvm.coverage import steps
from tests.formats.llvm.coverage.reference import llvm_cov_lcov, our_lcov
from tests.support import cli, json_lines, rows, run, tool

HEADER = """\
inline int clamp(int x) {
  if (x > 100)
    return 100;
  return x;
}
int scale(int x);
"""
LIBRARY = """\
#include "lib.h"
int scale(int x) { return 2 * clamp(x); }
"""
OLD = """\
#include <stdlib.h>
#include "lib.h"
int sign(int x) {
  if (x < 0)
    return -1;
  return 1;
}
int digits(int x) {
  int n = 1;
  while (x /= 10)
    n++;
  return n;
}
int main(int argc, char **argv) {
  int x = atoi(argv[1]);
  return 0 * (sign(x) + digits(x) + scale(x) + clamp(x));
}
"""
# All lines move. sign() keeps its hash and gets no more negative numbers; digits() returns early.
NEW = "// Two more\n// lines.\n" + OLD.replace("sign(x) +", "sign(x * x) +").replace(
    "  int n = 1;\n", "  int n = 1;\n  if (x)\n    return 0;\n"
)
ARGUMENTS = {"negative": "-5", "small": "7", "large": "500"}


def build(root, commit, source, build_id):
    """Both commits are built in one place, as CI does."""
    for name, text in {"lib.h": HEADER, "lib.cc": LIBRARY, "app.cc": source}.items():
        (root / name).write_text(text)
    out = root / "bin" / commit
    out.mkdir(parents=True)
    flags = ["-fprofile-instr-generate", "-fcoverage-mapping", f"-Wl,--build-id={build_id}"]
    run(tool("clang-22"), *flags, "-shared", "-fPIC", "lib.cc", "-o", out / "lib.so", cwd=root)
    run(tool("clang-22"), *flags, "app.cc", out / "lib.so", "-o", out / "app", cwd=root)
    for test, argument in ARGUMENTS.items():
        profile = root / "runs" / commit / test / "default.profraw"
        run(out / "app", argument, env={"LLVM_PROFILE_FILE": profile})


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("commits")
    build(root, "old", OLD, "sha1")
    build(root, "new", NEW, "none")
    return root


@pytest.fixture(scope="module")
def commits(root):
    lake = Lake(root / "commits.lake")
    layout = "{commit}/{test}/*"
    summary = lake.ingest(root / "runs", layout=layout, binary=root / "bin", jobs=1)
    assert (summary.failures, summary.warnings) == ([], [])
    return lake


def lines_and_tests(table):
    return [
        (row["file"].rpartition("/")[2], row["line"], row["labels"][1].removeprefix("test="))
        for row in table.to_pylist()
    ]


def test_a_program_and_its_library_are_added_up_as_by_llvm_cov(commits, root, tmp_path):
    binaries, profiles = (root / "bin/new").iterdir(), (root / "runs/new").rglob("*.profraw")
    theirs = llvm_cov_lcov(tmp_path, binaries, profiles)
    ours = our_lcov(commits, tmp_path, select="commit=new")
    assert (len(ours), ours) == (3, theirs)


def test_each_run_has_the_lines_that_llvm_cov_gives_for_it_alone(commits, root, tmp_path):
    ours = rows(
        commits,
        """SELECT path, file, list(format('DA:{},{}', line, count) ORDER BY line)
           FROM llvm_line_coverage JOIN runs USING (run_id)
           WHERE file LIKE '%app.cc' GROUP BY ALL""",
    )
    assert len(ours) == 6
    for path, file, lines in ours:
        binary = root / "bin" / path.split("/")[-3] / "app"
        theirs = llvm_cov_lcov(tmp_path, [binary], [path])[file]
        assert lines == [record for record in theirs if record.startswith("DA:")]


def test_which_runs_cover_a_line(commits):
    with commits.session("commit=old") as session:
        covering = session.report("covering-runs", line="lib.h:3-4").to_arrow_table()
        assert lines_and_tests(covering) == [
            ("lib.h", 3, "large"),
            ("lib.h", 4, "negative"),
            ("lib.h", 4, "small"),
        ]
        with pytest.raises(QueryError, match=r"no code at app\.cc:2"):
            session.report("covering-runs", line="app.cc:2")
        with pytest.raises(QueryError, match=r"Did you mean app\.cc"):
            session.report("covering-runs", line="ap.cc:2")


def test_what_only_some_runs_cover(commits, monkeypatch):
    monkeypatch.setattr(steps, "BATCH_COUNTERS", 1)
    alone = lines_and_tests(commits.report("unique-coverage", select="commit=old"))
    assert alone == [("app.cc", 11, "large"), ("lib.h", 3, "large"), ("app.cc", 5, "negative")]
    positive = commits.report(
        "unique-coverage", of="test=*l*", filter="app.cc", select="commit=old"
    )
    assert positive["line"].to_pylist() == [6, 11]


def test_lost_lines_are_found_though_all_have_moved(commits):
    lost = commits.report("lost-coverage", base="commit=old", head="commit=new").to_pylist()
    text = NEW.splitlines()
    assert [(text[row["line"] - 1].strip(), row["function"], row["is_exact"]) for row in lost] == [
        ("return -1;", "sign(int)", True),
        ("while (x /= 10)", "digits(int)", False),
        ("n++;", "digits(int)", False),
        ("return n;", "digits(int)", False),
    ]


def test_two_versions_of_a_file_are_not_added_up(commits, tmp_path):
    with pytest.raises(QueryError, match=r"different versions of .*app\.cc"):
        commits.export("lcov", tmp_path / "both.info")


def test_a_stale_profile_trips_the_gate_and_names_the_function(commits):
    sides = ("report", "overlap", "--base", "commit=old", "--head", "commit=new", "--format=jsonl")
    blamed = json_lines(cli(commits, *sides, "--rows=function", "--fail-above=5", status=3).stdout)
    assert (blamed[0]["function"], blamed[0]["status"]) == ("digits(int)", "changed")
    (total,) = json_lines(cli(commits, *sides, "--fail-below=50").stdout)
    # digits() was entered 3 times, and its loop ran twice.
    assert total["discarded_percent"] == round(100 * 5 / total["base_count"], 3)


def test_a_binary_of_another_build_is_refused_and_the_right_one_can_come_later(
    lake, root, tmp_path
):
    old, new = root / "bin/old", root / "bin/new"
    (refusal,) = lake.ingest(root / "runs/new", binary=old / "app").failures
    assert "did not write" in refusal.message and "control flow of 1 function" in refusal.message
    with pytest.raises(QueryError, match="no binary is known for 3 profiles"):
        lake.report("coverage")
    with pytest.raises(QueryError, match="it has no coverage mapping"):
        lake.report("coverage", binary=shutil.which("true"))
    files = lake.report("coverage", binary=new / "lib.so")["file"].to_pylist()
    assert files == [f"{root}/lib.cc", f"{root}/lib.h", "TOTAL"]
    assert not lake.ingest(binary=new / "app").failures
    assert len(lake.report("coverage")) == 4

    (refusal,) = lake.ingest(root / "runs/old", binary=new / "app").failures
    assert refusal.code == "wrong_binary"
    lake.forget(root / "runs/new")
    assert rows(lake, "SELECT count(*) FROM llvm_mapping_regions") == [(0,)]
