"""The statistics of the comparison, over figures that the tests choose."""

import math
import random
from statistics import mean, median, stdev

import numpy as np
import pytest

from benchmarks.workloads.gate_cases import CASES
from tests.analysis.stand_in import compare, failing

ALL, ELAPSED, NEW = "(all symbols)", "(elapsed time)", "(new and vanished symbols)"


def t_tails(t, degrees, steps=2000):
    """By integrating the density, over the angle whose tangent is t / sqrt(degrees)."""
    width = math.atan(t / math.sqrt(degrees)) / steps
    area = width * sum(math.cos((step + 0.5) * width) ** (degrees - 1) for step in range(steps))
    return 1 - 2 * area * math.gamma((degrees + 1) / 2) / math.gamma(degrees / 2) / math.pi**0.5


def test_without_outliers_or_neighbours_it_is_students_test_on_logarithms(database):
    rng = random.Random(1)

    def runs():
        return [{"f": rng.randint(10**5, 10**6)} for _ in range(rng.randint(3, 7))]

    cases = {str(case): (runs(), runs()) for case in range(40)}
    rows = [row for (row,) in compare(database, cases).values() if not row["outlier_runs"]]
    assert len(rows) > 35
    for row in rows:
        base, head = ([run["f"] for run in side] for side in cases[row["label"]])
        assert [row["base"], row["head"], row["base_stddev"]] == pytest.approx(
            [mean(base), mean(head), stdev(base)]
        )
        moved = math.log(mean(head) / mean(base))
        base, head = (list(map(math.log, side)) for side in (base, head))
        degrees = len(base) + len(head) - 2
        pooled = sum((len(side) - 1) * stdev(side) ** 2 for side in (base, head)) / degrees
        error = math.sqrt(pooled * (1 / len(base) + 1 / len(head)))
        shift = median([0, moved, mean(head) - mean(base)])
        expected = pytest.approx(t_tails(abs(shift) / error, degrees), abs=1e-5)
        assert (row["p_value"] or 1) == expected
        margin = math.log(1 + row["change_high_percent"] / 100) - max(shift, moved)
        assert t_tails(margin / error, degrees) == pytest.approx(0.05, abs=1e-3)


def test_the_simulated_cases_end_as_they_should(database):
    """Two trials of each. The benchmark has the rates."""
    rng = np.random.default_rng(1)
    timed = [case for case in CASES if not case.samples]
    trials = {f"{case.title} {trial}": case.trial(rng) for case in timed for trial in (1, 2)}
    slower = {f"{case.title} {trial}" for case in timed if case.slower for trial in (1, 2)}
    assert len(failing(compare(database, trials)).keys() ^ slower) <= 1


def test_what_fails_the_gate(database):
    many = {str(n): 100 for n in range(2000)}
    usual, slow = {"f": 100, "g": 900}, {"f": 120, "g": 900}
    cases = {
        "single runs": ([usual], [slow]),
        "two against one": ([usual, {"f": 102, "g": 900}], [{"f": 150, "g": 900}]),
        "exact repeats": ([usual] * 3, [slow] * 2),
        "at the threshold": ([{"f": 100}], [{"f": 105}]),
        "faster": ([{"f": 100}], [{"f": 50}]),
        "small but certain": ([{"f": 7, "g": 993}], [{"f": 14, "g": 993}]),
        "negligible": ([{"f": 1, "g": 9000}], [{"f": 5, "g": 9000}]),
        "renamed": ([{"old": 100, "g": 900}], [{"new": 101, "g": 900}]),
        "added": ([{"g": 900}], [{"new": 50, "g": 900}]),
        "added for a gain": ([{"g": 900}], [{"new": 50, "g": 500}]),
        "spread thin": ([many], [dict.fromkeys(many, 130)]),
        "head only": ([], [{"f": 100}]),
        "a slow base run": ([usual, usual, {"f": 900, "g": 900}], [slow] * 3),
        "a slow head run": ([usual] * 3, [usual, usual, {"f": 900, "g": 900}]),
        "a lucky head run": ([usual] * 5, [usual, *[slow] * 4]),
        "two kinds of run": ([*[usual] * 3, *[slow] * 2], [*[usual] * 2, *[slow] * 3]),
    }
    only_f = ["single runs", "two against one", "exact repeats", "small but certain"]
    only_f += ["a slow base run", "a lucky head run"]
    failed = failing(compare(database, cases))
    assert {case: symbols - {ALL} for case, symbols in failed.items()} == {
        **{case: {"f"} for case in only_f},
        "added": {"new", NEW},
        "spread thin": set(),
    }


def test_slow_dispatches_count_if_every_run_has_them(database):
    usual, stalled = [100] * 40, [100] * 39 + [5000]
    rare, slower_rare = [100] * 39 + [2000], [100] * 39 + [3000]
    often, slower_often = [100] * 30 + [2000] * 10, [100] * 30 + [3000] * 10
    cases = {
        "a stall": ([usual], [stalled]),
        "a stall in one of two runs": ([usual] * 2, [usual, stalled]),
        "a stall in the base": ([stalled], [[120] * 40]),
        "a rare size": ([rare] * 2, [slower_rare] * 2),
        "a common size": ([often], [slower_often]),
    }
    sides = {name: [[{"k": run} for run in side] for side in case] for name, case in cases.items()}
    failed = failing(compare(database, sides))
    assert failed == dict.fromkeys(list(cases)[2:], frozenset({"k", ALL, ELAPSED}))


def test_iterations_are_told_from_more_work(database):
    def run(time=100, **counts):
        return {kernel: [time] * count for kernel, count in counts.items()}

    def set_time(time, *counts):
        return [run(time, a=n, b=2 * n) | run(fill=30) for n in counts]

    base = [run(a=20, b=40, c=20)]
    cases = {
        "more": (base, [run(a=30, b=60, c=30)]),
        "fewer": (base, [run(a=10, b=20, c=10)]),
        "more, after set-up": ([run(init=1, a=20, b=40)], [run(init=1, a=30, b=60)]),
        "fewer, after set-up": ([run(init=4, a=20, b=40)], [run(init=4, a=10, b=20)]),
        "fewer, after warm-up": (
            [{"a": [900, *[100] * 19]} | run(b=20)],
            [{"a": [900, *[100] * 9]} | run(b=10)],
        ),
        "a set time": (set_time(100, 90, 100, 110), set_time(100, 120, 130, 140)),
        "two of five, fused": (
            [run(a=40, b=40, c=10, d=10, e=10)],
            [run(160, a=20, b=20) | run(c=10, d=10, e=10)],
        ),
        "one kernel, fused": ([run(a=20)], [run(190, a=10)]),
        "slower in a set time": (set_time(100, 90, 100, 110), set_time(370, 25, 27, 30)),
        "one kernel in a set time": (
            [run(a=n) for n in (90, 99)],
            [run(200, a=n) for n in (45, 52)],
        ),
        "slower, beside a small fill": (
            [run(a=40, b=40) | run(1, fill=30)],
            [run(200, a=20, b=20) | run(1, fill=30)],
        ),
        "two of five grow": ([run(a=12, b=12, c=1, d=1, e=1)], [run(a=24, b=24, c=1, d=1, e=1)]),
        "two of five vary, and grow": [
            [run(a=n + r, b=n + r, c=10, d=10, e=10) for r in range(3)] for n in (50, 150)
        ],
        "one kernel, more often": ([run(a=20)], [run(a=30)]),
        "some grow": (base, [run(a=30, b=60, c=20)]),
        "more layers": ([run(embed=5, a=60, b=120)], [run(embed=5, a=80, b=160)]),
        "one grows more": (base, [run(a=30, b=60, c=60)]),
    }
    rows = compare(database, cases)
    assert list(failing(rows)) == list(cases)[8:]
    assert failing(rows)["one grows more"] == {"c", ALL, ELAPSED}
    assert {(row["verdict"], row["iteration_ratio"]) for row in rows["more"]} == {
        ("unchanged", 1.5)
    }
    assert rows["some grow"][0]["why"] == "dispatches 40 → 60"
    assert rows["slower in a set time"][0]["change_percent"] == pytest.approx(270)


def test_calls_show_iterations_if_a_loop_does_and_samples_do_not(database):
    base, head = {"main": 1, "f": 1000, "g": 3000}, {"main": 1, "f": 2000, "g": 6000}
    cases = dict.fromkeys(("looped", "called"), ([base], [head]))
    assert failing(compare(database, cases, sampled=True)).keys() == cases.keys()
    database.execute("""
        UPDATE hotspots SET metric = 'function_entries', unit = 'executions', samples = NULL;
        INSERT INTO hotspots SELECT * REPLACE ('counter_sum' AS metric, CASE
            WHEN symbol <> 'main' THEN value WHEN source_id = 2 THEN 201 ELSE 101 END AS value)
            FROM hotspots""")
    assert failing(compare(database, dict.fromkeys(cases, ([], [])))).keys() == {"called"}


def test_a_few_samples_prove_nothing(database):
    cases = {str(n): ([{"f": 5 * n, "g": 95 * n}], [{"f": 9 * n, "g": 91 * n}]) for n in (1, 100)}
    assert failing(compare(database, cases, sampled=True)) == {"100": {"f"}}


def test_names_pair_where_that_is_unambiguous(database):
    pairs = [
        ("main_dispatch_3_matmul_8x8_f32", "main_dispatch_4_matmul_8x8_f32"),
        ("main$async_dispatch_0_softmax", "main$async_dispatch_12_softmax"),
        ("inner.llvm.366", "inner.llvm.139"),
        ("inner", "inner.llvm.139"),
        ("f(int) [clone .llvm.1]", "f(int) [clone .llvm.2]"),
        ("f(int) (.llvm.1)", "f(int)"),
        ("core::fmt::write::h0123456789abcdef", "core::fmt::write::hfedcba9876543210"),
        ("jit_add_0000002a", "jit_add_9f3c11de"),
        ("triton_poi_fused_add_3", "triton_poi_fused_add_11"),
        ("A$$Lambda$14/0x0000000800c01000.run", "A$$Lambda$15/0x0000000800c02440.run"),
    ]
    cases = {f"{old} {new}": ([{old: 100, "g": 900}], [{new: 140, "g": 900}]) for old, new in pairs}
    others = {
        "other shapes": ([{"m_dispatch_1_a_8x8": 100}], [{"m_dispatch_1_a_8x9": 100}]),
        "two hashes": ([{"f.llvm.1": 100, "f.llvm.2": 900}], [{"f.llvm.3": 900, "f.llvm.4": 100}]),
        "shifted": (
            [{"m_dispatch_1_a": 900, "m_dispatch_2_a": 100}],
            [{"m_dispatch_2_a": 900, "m_dispatch_3_a": 100}],
        ),
    }
    in_order = [
        {f"m_dispatch_{n}_a": 100 * place for place, n in enumerate(numbers, 1)}
        for numbers in ((8, 9, 10), (9, 10, 12))
    ]
    left = {"in order": ([in_order[0]], [in_order[1] | {"m_dispatch_9_a": 140}])}
    left |= {"one left": ([{"f.llvm.1": 9, "f.llvm.2": 100}], [{"f.llvm.1": 9, "f.llvm.3": 200}])}
    rows = compare(database, cases | others | left)
    assert [(rows[case][0]["base_symbol"], rows[case][0]["symbol"]) for case in cases] == pairs
    assert failing(rows).keys() == {*cases, *left}
    assert {row["verdict"] for case in others for row in rows[case]} == {"new", "vanished"}


def test_only_overlap_excuses_slower_kernels(database):
    base, head = {"a": [100] * 4, "b": [100] * 4}, {"a": [150] * 4, "b": [150] * 4}
    compare(
        database,
        dict.fromkeys(("overlapped", "idle less", "idle more", "a pause"), ([base], [head])),
    )
    database.execute("""
        UPDATE dispatches SET start_ns = start_ns % 600 WHERE source_id = 2;
        UPDATE dispatches SET start_ns = start_ns * 3 WHERE source_id IN (3, 6);
        UPDATE hotspots SET value = 400 WHERE source_id IN (6, 8);
        UPDATE dispatches SET duration_ns = 100 WHERE source_id IN (6, 8);
        UPDATE dispatches SET start_ns = 100 * dispatch_id + 5000 * (dispatch_id // 4)
            WHERE source_id = 8;
        UPDATE dispatches SET end_ns = start_ns + duration_ns""")
    query = """SELECT label, list(symbol ORDER BY symbol)
               FROM diff(['side=b'], ['side=h'], by_label := 'case', fail_above := 5)
               WHERE fails_gate GROUP BY label"""
    assert dict(database.execute(query).fetchall()) == {
        "idle less": [ALL, "a", "b"],
        "idle more": [ELAPSED],
    }


def test_counters_metrics_and_shares_gate_only_when_named(database):
    database.execute("""
        INSERT INTO counter_values(source_id, dispatch_id, counter, value)
            VALUES (1, 0, 'WAVES', 10), (2, 0, 'WAVES', 20);
        INSERT INTO derived_values(source_id, dispatch_id, metric, value)
            VALUES (1, 0, 'Util', 80), (2, 0, 'Util', 40);
        INSERT INTO call_targets(source_id, kind, caller_demangled, site, target_demangled, count)
            VALUES (1, 'vtable', 'f', '0', 'x', 9), (1, 'vtable', 'f', '0', 'y', 3),
                   (2, 'vtable', 'f', '0', 'x', 500)""")
    rows = compare(database, {"case": ([{"k": [1]}], [{"k": [1]}])}, ", less_is_worse := ['Ut*']")
    names = ("symbol", "metric", "base", "head", "verdict", "fails_gate")
    assert [tuple(map(row.get, names)) for row in rows["case"] if row["is_significant"]] == [
        ("k", "WAVES", 10, 20, "increased", False),
        ("k", "Util", 80, 40, "regressed", True),
        ("f @ 0 -> x", "vtable_share", 75, 100, "increased", False),
        ("f @ 0 -> y", "vtable_share", 25, 0, "vanished", False),
    ]
