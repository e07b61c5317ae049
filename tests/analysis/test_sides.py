"""Which runs a comparison takes, and which it sets against each other."""

import pytest

from tests.analysis.stand_in import fill

MAIN, FIX = {"branch": "main"}, {"branch": "fix"}


def chosen(database, runs, base=("branch=main",), head=("branch=fix",), latest=(), pool=()):
    """By label, the runs of the base and the head, as places in `runs`."""
    fill(database, [(labels, {}) for labels in runs])
    query = """SELECT label, list(run_id - 1 ORDER BY run_id) FILTER (side = 'base'),
                      list(run_id - 1 ORDER BY run_id) FILTER (side = 'head')
               FROM _compared_runs($1, $2, NULL, $3::VARCHAR[], $4::VARCHAR[])
               WHERE is_chosen GROUP BY label"""
    rows = database.execute(query, list(map(list, (base, head, latest, pool)))).fetchall()
    return {label: (base, head) for label, base, head in rows}


@pytest.mark.parametrize(
    ("key", "values", "newest"),
    [
        ("commit", ["f0", "a1", "a1", "f0"], [1, 2]),
        ("Commit", ["f0", "a1"], [1]),
        ("version", ["1.10", "1.10-rc1", "v1.9"], [0]),
        ("date", ["2026-10-01", "2026-9-30"], [0]),
        ("date", ["monday", "friday"], [1]),
        ("build", ["7", "8"], [0, 1]),
    ],
)
def test_the_base_is_the_newest(database, key, values, newest):
    runs = [*(MAIN | {key: value} for value in values), FIX]
    assert chosen(database, runs) == {"": (newest, [len(values)])}


HISTORY = [MAIN | {"commit": commit, "build": build} for build, commit in enumerate("aabbcc")]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"head": ["branch=main"]}, ([4, 5], [4, 5])),
        ({"head": ["commit=c"]}, ([2, 3], [4, 5])),
        ({"head": ["commit=b"]}, ([0, 1], [2, 3])),
        ({"base": ["commit=a", "commit=b"], "head": ["commit=c"]}, ([0, 1, 2, 3], [4, 5])),
        ({"base": ["commit!=c"], "head": ["commit=c"], "pool": ["commit"]}, ([0, 1, 2, 3], [4, 5])),
        ({"base": ["commit!=c"], "head": ["commit=c"], "latest": ["build"]}, ([3], [5])),
    ],
)
def test_sides_within_one_history(database, options, expected):
    assert chosen(database, HISTORY, **options) == {"": expected}


@pytest.mark.parametrize(
    ("key", "values", "is_workload"),
    [
        ("benchmark", ["bert", "gpt2"], True),
        ("run", ["bert", "gpt2"], True),
        ("n", [128, 256], True),
        ("threads", [1, 2], True),
        ("name", ["q1", "q2"], True),
        ("n", [1, 1, 2, 2], True),
        ("n", [0, 1, 2], False),
        ("seed", [17, 42], False),
        ("rep", ["a", "b"], False),
        ("folder", ["trial-3", "trial-4"], False),
        ("file", ["out1.csv", "out2.csv"], False),
    ],
)
def test_a_shared_label_names_workloads_or_numbers_repeats(database, key, values, is_workload):
    runs = [side | {key: value} for side in (MAIN, FIX) for value in values]
    assert set(chosen(database, runs)) == (set(map(str, values)) if is_workload else {""})


def test_workloads_and_repeats_together(database):
    runs = [s | {"n": n, "run": run} for s in (MAIN, FIX) for n in (1, 2) for run in (1, 2)]
    assert chosen(database, runs) == {"1": ([0, 1], [4, 5]), "2": ([2, 3], [6, 7])}


def test_hosts_from_a_pool_are_no_workloads(database):
    runs = [*(MAIN | {"host": host} for host in "abc"), *(FIX | {"host": host} for host in "cde")]
    assert chosen(database, runs) == {"": ([0, 1, 2], [3, 4, 5])}


def test_each_workload_has_its_own_newest_base(database):
    runs = [MAIN | {"commit": "1", "model": model} for model in ("a", "b", "retired")]
    runs += [MAIN | {"commit": "2", "model": "a"}]
    runs += [FIX | {"commit": "3", "model": model} for model in ("a", "b", "new")]
    assert chosen(database, runs) == {"a": ([3], [4]), "b": ([1], [5]), "new": (None, [6])}


def test_workloads_of_one_commit_may_differ_in_date(database):
    days = [{"bench": "a", "date": "2026-12-01"}, {"bench": "b", "date": "2026-12-02"}]
    runs = [MAIN | {"commit": "1"} | day for day in days]
    runs += [FIX | {"commit": "2", "bench": "c", "date": "2026-12-01"}]
    runs += [FIX | {"commit": "3"} | day for day in days]
    assert chosen(database, runs) == {"a": ([0], [3]), "b": ([1], [4])}


def test_a_workload_is_not_set_against_the_only_one_that_the_newest_base_has_run(database):
    runs = [MAIN | {"commit": c, "bench": bench} for c, bench in ("1a", "1b", "2b")]
    runs += [FIX | {"commit": "3", "bench": "a"}]
    assert chosen(database, runs) == {"a": ([0], [3]), "b": ([2], None)}
