"""Real and made runs that a plain comparison of totals would get wrong."""

import pyarrow as pa
import pytest

from arrowprof.analysis.diff import Comparison
from arrowprof.analysis.sides import Side
from tests.analysis.stand_in import compare
from tests.formats.rocprof.writer import csv_text, dispatch
from tests.samples import write
from tests.support import cli, corpus, json_lines


def test_overlap_that_halves_the_elapsed_time_passes(lake):
    lake.ingest(corpus("amd-folders/v1-wave2d"), layout="wave2d_{mode}.csv", jobs=1)
    sides = ("--base", "mode=sync", "--head", "mode=async_events")
    options = ("--fail-above", 5, "--totals", "--format", "jsonl")
    rows = json_lines(cli(lake, "diff", *sides, *options).stdout)
    totals = {
        row["metric"]: (row["base"], row["head"], row["verdict"])
        for row in rows
        if row["symbol"] in ("(all symbols)", "(elapsed time)")
    }
    assert totals["elapsed_time"] == (53_732_966, 27_632_867, "improved")
    assert totals["device_time"] == (13_114_544, 27_574_512, "increased")
    assert [row["is_total"] for row in rows] == sorted(row["is_total"] for row in rows)


def test_times_under_counter_collection_are_not_compared_with_plain_ones(lake):
    lake.ingest(corpus("faults/counter-run-timings"), layout="{run}.ireeprof.xz", jobs=1)
    diff = ("diff", "--base", "run=timing", "--head", "run=counters", "--metric", "device_time")
    result = cli(lake, *diff, "--format", "jsonl")
    assert {row["verdict"] for row in json_lines(result.stdout)} == {"unmatched"}
    assert "counter collection" in result.stderr
    gate = cli(
        lake, *diff, "--fail-above", 5, "--allow-incomplete", "--format", "markdown", status=1
    )
    assert gate.stdout.startswith("### Inconclusive: only one side was timed under counter")


def test_thinlto_suffixes_pair(lake):
    folder = corpus("faults/thinlto-suffix-in-diff")
    lake.ingest(folder, binary=folder, layout="{b}/*", jobs=1)
    (row,) = lake.diff("b=base", "b=head", filter="inner*").to_pylist()
    assert (row["base"], row["head"]) == pytest.approx((49_833_333, 49_750_000), abs=1)


def test_a_regression_shows_what_moved_with_it(lake, tmp_path):
    base = csv_text(*(dispatch(id, "gemm", MISS=10, WAVES=4) for id in (1, 2)))
    head = csv_text(*(dispatch(id, "gemm", MISS=30, WAVES=4) for id in (1, 2, 3)))
    head = head.replace(",4096,", ",8192,").replace(",256,0,0,8,", ",256,0,0,128,")
    files = {
        "a/1_counter_collection.csv": base.encode(),
        "b/1_counter_collection.csv": head.encode(),
    }
    lake.ingest(write(tmp_path / "in", files), layout="{side}/*", jobs=1)
    worst = lake.diff("side=a", "side=b", metrics="device_time").to_pylist()[0]
    assert worst["why"] == (
        "dispatches 2 → 3, vector_registers 8 → 128, grid_size 4096 → 8192, MISS 10 → 30"
    )


def test_a_function_that_grew_names_its_caller(lake):
    folder = corpus("cpu")
    for side, name in (("base", "fp.data"), ("head", "fp-slow.data")):
        lake.ingest(folder / "rec" / name, binary=folder / "bin", labels={"side": side}, jobs=1)
    worst = lake.diff("side=base", "side=head").to_pylist()[0]
    assert worst["symbol"] == "book::fee(double)"
    assert worst["why"] == "100% of the growth is under pricer(void*)"


def test_markdown_keeps_a_name_as_text_and_slight_symbols_to_one_line(database):
    name = "`operator|<b>\n@you"
    runs = [{name: 10**6, "old": 1, "older": 2}], [{name: 2 * 10**6, "new": 3}]
    rows = database.from_arrow(pa.Table.from_pylist(compare(database, {"c": runs})["c"]))
    side = Side("base", ["a=b"], frozenset({1}))
    text = Comparison(side, side, 10, rows, []).markdown(limit=0)
    assert r"| `` c: `operator\|<b> @you `` | `time` | 1.00 ms | 2.00 ms | +100.0% |" in text
    assert "1 new symbol and 2 vanished are too small to matter" in text
