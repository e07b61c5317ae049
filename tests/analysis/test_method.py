"""The SQL of the comparison, over figures that the tests choose."""

import math
import random
from statistics import mean, stdev

import duckdb
import pyarrow as pa
import pytest

from arrowprof.analysis.diff import Comparison, Side
from arrowprof.lake.catalog.definitions import SQL_FOLDER

STAND_INS = """
CREATE TABLE given(run_id INT, side TEXT, metric TEXT, symbol TEXT, value HUGEINT, samples HUGEINT);
CREATE VIEW hotspots AS SELECT run_id AS source_id, symbol, metric, 'ns' AS unit, value, samples
    FROM given;
CREATE VIEW sources AS SELECT DISTINCT run_id AS source_id, run_id, 'test' AS format FROM given;
CREATE VIEW labels AS SELECT DISTINCT run_id AS source_id, 'side' AS key, side AS value FROM given;
CREATE TABLE _repeated_sources(source_id INT, original_id INT);
CREATE TABLE _coverage_units(unit TEXT);
CREATE TABLE _fed_dispatches(
    source_id INT, dispatch_id INT, first_source_id INT, kernel TEXT, duration_ns INT);
CREATE TABLE counter_values(source_id INT, dispatch_id INT, counter TEXT, value DOUBLE);
CREATE TABLE derived_values(source_id INT, dispatch_id INT, metric TEXT, value DOUBLE);
CREATE TABLE call_targets(
    source_id INT, kind TEXT, caller_demangled TEXT, site TEXT, target_demangled TEXT, count INT);
"""


@pytest.fixture(scope="module")
def schema():
    database = duckdb.connect()
    database.execute(STAND_INS)
    for name in ("core/text", "analysis/top", "analysis/figures", "analysis/diff"):
        database.execute((SQL_FOLDER / f"{name}.sql").read_text())
    return database


@pytest.fixture
def database(schema):
    schema.begin()
    yield schema
    schema.rollback()


def compare(database, cases, options="", sampled=False):
    """Each case is a metric of its own, with the runs of the base and of the head."""
    runs = [
        (side, metric, run)
        for metric, sides in cases.items()
        for side, runs in zip("bh", sides, strict=True)
        for run in runs
    ]
    given = [
        {"id": id, "side": side, "metric": metric, "symbol": symbol, "value": value}
        for id, (side, metric, run) in enumerate(runs)
        for symbol, value in run.items()
    ]
    database.register("chosen", pa.Table.from_pylist(given))
    database.execute("INSERT INTO given SELECT *, if($1, value, NULL) FROM chosen", [sampled])
    query = f"FROM diff(['side=b'], ['side=h'], fail_above := 10 {options})"
    return database.sql(query).to_arrow_table()


def failing(table):
    return {(row["metric"], row["symbol"]) for row in table.to_pylist() if row["fails_gate"]}


def t_tails(t, degrees, steps=2000):
    """By integrating the density, over the angle whose tangent is t / sqrt(degrees)."""
    width = math.atan(t / math.sqrt(degrees)) / steps
    area = width * sum(math.cos((step + 0.5) * width) ** (degrees - 1) for step in range(steps))
    return 1 - 2 * area * math.gamma((degrees + 1) / 2) / math.gamma(degrees / 2) / math.pi**0.5


def test_random_runs_match_plain_statistics(database):
    rng = random.Random(1)

    def runs():
        return [
            {name: rng.randint(1, 10**6) for name in "abc" if name == "a" or rng.random() < 0.8}
            for _ in range(rng.randint(2, 7))
        ]

    cases = {str(case): (runs(), runs()) for case in range(40)}
    changes = compare(database, cases).filter(~pa.compute.field("is_total")).to_pylist()
    assert len(changes) == 120
    for row in changes:
        base, head = ([run.get(row["symbol"], 0) for run in side] for side in cases[row["metric"]])
        total = mean(sum(run.values()) for run in cases[row["metric"]][0])
        change = mean(head) - mean(base)
        assert [
            row[name] for name in ("base", "head", "base_stddev", "impact_percent")
        ] == pytest.approx([mean(base), mean(head), stdev(base), 100 * change / total])
        if all(base + head):
            base, head = (list(map(math.log, side)) for side in (base, head))
        degrees = len(base) + len(head) - 2
        pooled = sum((len(side) - 1) * stdev(side) ** 2 for side in (base, head)) / degrees
        t = (mean(head) - mean(base)) / math.sqrt(pooled * (1 / len(base) + 1 / len(head)))
        expected = t_tails(max(0, t * math.copysign(1, change)), degrees)
        assert row["p_value"] == pytest.approx(expected, abs=1e-5)


def test_noise_seldom_fails_the_gate_and_a_regression_seldom_passes(database):
    rng = random.Random(2)

    def runs(factor=1):
        costs = {"a": 1000 * factor, "b": 1000, "c": 500, "d": 200, "e": 100}
        return [
            {k: round(v * rng.lognormvariate(0, 0.15)) for k, v in costs.items()} for _ in "1234"
        ]

    cases = {f"{factor} {n}": (runs(), runs(factor)) for factor in (1, 2) for n in range(100)}
    failed = [metric[0] for metric in {metric for metric, _ in failing(compare(database, cases))}]
    assert failed.count("1") <= 7
    assert failed.count("2") >= 95


def test_what_fails_the_gate(database):
    many = {str(n): 100 for n in range(200)}
    cases = {
        "single runs": ([{"f": 100, "g": 900}], [{"f": 120, "g": 900}]),
        "two against one": ([{"f": 100, "g": 900}, {"f": 104, "g": 900}], [{"f": 150, "g": 900}]),
        "exact repeats": ([{"f": 100, "g": 900}] * 3, [{"f": 120, "g": 900}] * 2),
        "at the threshold": ([{"f": 100}], [{"f": 110}]),
        "faster": ([{"f": 100}], [{"f": 50}]),
        "negligible": ([{"f": 1, "g": 900}], [{"f": 5, "g": 900}]),
        "renamed": ([{"old": 100, "g": 900}], [{"new": 101, "g": 900}]),
        "added": ([{"g": 900}], [{"new": 50, "g": 900}]),
        "spread thin": ([many], [dict.fromkeys(many, 130)]),
        "head only": ([], [{"f": 100}]),
    }
    assert failing(compare(database, cases)) == {
        ("single runs", "f"),
        ("two against one", "f"),
        ("exact repeats", "f"),
        ("added", "new"),
        ("added", "(new and vanished symbols)"),
        ("spread thin", "(all symbols)"),
    }


def test_a_few_samples_prove_nothing(database):
    cases = {str(n): ([{"f": 5 * n, "g": 95 * n}], [{"f": 9 * n, "g": 91 * n}]) for n in (1, 100)}
    assert failing(compare(database, cases, sampled=True)) == {("100", "f")}


def test_counters_metrics_and_shares_gate_only_when_named(database):
    database.execute("""
        INSERT INTO _fed_dispatches VALUES (0, 1, 0, 'k', NULL), (1, 1, 1, 'k', NULL);
        INSERT INTO counter_values VALUES (0, 1, 'WAVES', 10), (1, 1, 'WAVES', 20);
        INSERT INTO derived_values VALUES (0, 1, 'Util', 80), (1, 1, 'Util', 40);
        INSERT INTO call_targets VALUES (0, 'vtable', 'f', '0', 'x', 9),
            (0, 'vtable', 'f', '0', 'y', 3), (1, 'vtable', 'f', '0', 'x', 500)""")
    table = compare(database, {"time": ([{"k": 1}], [{"k": 1}])}, ", less_is_worse := ['Ut*']")
    changed = table.filter(table["is_significant"]).select(
        ["symbol", "metric", "base", "head", "verdict"]
    )
    assert [tuple(row.values()) for row in changed.to_pylist()] == [
        ("k", "WAVES", 10, 20, "increased"),
        ("k", "Util", 80, 40, "regressed"),
        ("f @ 0 -> x", "vtable_share", 75, 100, "increased"),
        ("f @ 0 -> y", "vtable_share", 25, 0, "vanished"),
    ]
    assert failing(table) == {("Util", "k")}


def test_markdown_keeps_a_name_as_text(database):
    name = "`operator|<b>\n@you"
    table = compare(database, {"time": ([{name: 1000}], [{name: 2000}])})
    side = Side("base", ["a=b"], frozenset({1}))
    text = Comparison(side, side, 10, database.from_arrow(table), []).markdown(limit=0)
    assert r"| `` `operator\|<b> @you `` | `time` (ns) | 1,000 | 2,000 | +100.0% |" in text
