"""Counters, saved metrics and call-target shares, from files to the diff's rows."""

import pytest

from tests.formats.rocprof.writer import dispatch, write_csv
from tests.support import DATA, rows


def sides(lake, kind, **options):
    found = lake.diff("side=base", "side=head", **options).to_pylist()
    return {(row["symbol"], row["metric"]): row for row in found if row["kind"] == kind}


def test_counters_and_saved_metrics_over_passes(lake, tmp_path, caplog):
    for side, hits, began in (("base", 90, 10**6), ("head", 60, 10**9)):
        first, second = [], []
        for id in (1, 2):
            start = began + 1000 * id
            first.append(dispatch(id, "gemm", start=start, HIT=hits, WAVES=10 * id))
            second.append(dispatch(id, "gemm", start=2 * start, MISS=100 - hits, WAVES=10 * id + 2))
        write_csv(tmp_path / side / "pmc_1", *first)
        write_csv(tmp_path / side / "pmc_2", *second)
    lake.ingest(tmp_path / "base", labels="side=base")
    lake.ingest(tmp_path / "head", labels="side=head")
    lake.derive("Rate=100*reduce(HIT,sum)/reduce(HIT+MISS,sum)", save=True)

    counters = {key: (row["base"], row["head"]) for key, row in sides(lake, "counter").items()}
    assert counters == {
        ("gemm", "HIT"): (90, 60),
        ("gemm", "MISS"): (10, 40),
        ("gemm", "WAVES"): (16, 16),
    }
    time = sides(lake, "cost")["gemm", "device_time"]
    assert (time["base"], time["head"]) == (200, 200)  # Two dispatches of 100 ns, in each pass.
    (rate,) = sides(lake, "derived", fail_above=10, less_is_worse=["Rate"]).values()
    assert (rate["base"], rate["head"], rate["fails_gate"]) == (90, 60, True)

    lake.derive("Rate=HIT", save=True, select="side=head")
    caplog.clear()
    sides(lake, "derived")
    assert "formula" in caplog.text


def test_shifts_in_call_target_shares(lake):
    expected = {}
    for side, name in (("base", "run1.profraw"), ("head", "run2.profraw")):
        lake.ingest(DATA / "llvm" / "runs" / name, labels={"side": side})
        query = """SELECT target_demangled, count FROM call_targets JOIN labels USING (source_id)
                   WHERE caller = 'main' AND site = '0' AND value = $side"""
        calls = rows(lake, query, side=side)
        expected[side] = 100 * dict(calls).get("twice", 0) / max(1, sum(n for _, n in calls))
    shift = sides(lake, "call_target")["main @ 0 -> twice", "indirect_call_share"]
    assert expected["base"] != expected["head"]
    assert {side: shift[side] for side in expected} == pytest.approx(expected)


def test_more_coverage_is_no_regression(lake, tmp_path):
    for side, counters in (("base", "1\n0"), ("head", "1\n1")):
        file = tmp_path / f"{side}.proftext"
        file.write_text(f":ir\n:single_byte_coverage\nf\n1\n2\n{counters}\n")
        lake.ingest(file, labels={"side": side})
    assert sides(lake, "cost")["f", "covered_counters"]["verdict"] == "increased"
