"""A real C++ program's coverage and overlap, against what llvm-cov and llvm-profdata said."""

import json
import re

import pytest

from arrowprof import Lake
from tests.support import corpus, rows


@pytest.fixture(scope="module")
def root():
    return corpus("cpu")


@pytest.fixture(scope="module")
def graded(root, tmp_path_factory):
    """The binary is found beside the profiles, by its build id."""
    lake = Lake(tmp_path_factory.mktemp("graded"))
    summary = lake.ingest(root / "cov", jobs=1)
    assert (summary.failures, summary.warnings) == ([], [])
    return lake


@pytest.fixture(scope="module")
def exported(root):
    return json.loads((root / "expected/cov.json").read_text())["data"][0]


def test_lcov_is_llvm_covs_byte_for_byte(graded, root, tmp_path):
    graded.export("lcov", tmp_path / "grade.info")
    assert (tmp_path / "grade.info").read_text() == (root / "expected/cov.lcov").read_text()


def test_the_summary_is_llvm_covs(graded, exported):
    measures = ("lines", "functions", "regions", "branches", "instantiations")
    theirs = [(file["filename"], file["summary"]) for file in exported["files"]]
    assert [
        (row["file"], [(row[m], row[f"covered_{m}"]) for m in measures])
        for row in graded.report("coverage").to_pylist()
    ] == [
        (file, [(summary[m]["count"], summary[m]["covered"]) for m in measures])
        for file, summary in [*theirs, ("TOTAL", exported["totals"])]
    ]


def test_the_runs_regions_and_branches_add_up_to_llvm_covs(graded, exported):
    def theirs(key, counts):
        return sorted(
            (function["name"], *row[: 4 + counts])
            for function in exported["functions"]
            for row in function[key]
        )

    def ours(view, *counts):
        sums = ", ".join(f"coalesce(sum({count}), 0)" for count in counts)
        place = "name, line_start, column_start, line_end, column_end"
        return rows(graded, f"SELECT {place}, {sums} FROM {view} GROUP BY ALL ORDER BY ALL")

    assert ours("llvm_region_coverage", "count") == theirs("regions", 1)
    assert ours("llvm_branch_coverage", "true_count", "false_count") == theirs("branches", 2)


def test_overlap_is_llvm_profdatas(graded, root):
    (ours,) = graded.report("overlap", base="source_id=1", head="source_id=2").to_pylist()
    theirs = re.findall(r": ([\d.]+)%?$", (root / "expected/cov.overlap.txt").read_text(), re.M)
    columns = ("same_functions", "overlap_percent", "base_count", "head_count")
    assert [ours[name] for name in columns] == list(map(float, theirs))
