"""`derive` as users run it, on data/ and on small written captures."""

import json
import random

import polars as pl
import pytest

from arrowprof import Lake, MetricsRefused, QueryError
from tests.formats.rocprof import writer
from tests.formats.rocprof.writer import MI250X, MI300X, counter, dispatch, write_csv
from tests.support import DATA, cli, json_lines, rows

DEFINITIONS = DATA / "rocprof" / "definitions.yaml"
GRID = [[1.0, 2.0, 0.0], [40.0, 50.0, 60.0]]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A lake whose sources are selected by `is=NAME`."""
    folder = tmp_path_factory.mktemp("captures")
    totals = {"GRBM_GUI_ACTIVE": 800, "SQ_WAVES": 64, "TCC_HIT_sum": 3, "TCC_MISS_sum": 1}
    launches = [dispatch(id, agent=f"Agent {id}", **totals) for id in (1, 2)]
    write_csv(folder / "totals", *launches, gpus=(MI300X, MI250X))
    write_csv(folder / "passes/pmc_1", dispatch(1, A=1), dispatch(2, A=2), dispatch(3, A=3))
    write_csv(folder / "passes/pmc_2", dispatch(1, B=10), dispatch(2, "other", B=20))
    write_csv(folder / "passes/pmc_10", dispatch(1, A=5, C=100))
    rotating = dispatch(1, TCC_HIT=1, TCC_MISS=3), dispatch(2, L2HitPercent=70), dispatch(3, A=0)
    write_csv(folder / "rotating", *rotating)
    for name in ("grid", "legacy", "iree"):
        (folder / name).mkdir()
    grid = counter("A", [value for xcc in GRID for value in xcc], XCC=2, SHADER_ENGINE=3)
    writer.write_json(folder / "grid/results.json", writer.process(grid))
    channels = "TCC_HIT[0],TCC_HIT[1],SQ_LEVEL_WAVES,SQ_IFETCH_LEVEL,SQ_ACCUM_PREV"
    (folder / "legacy/a.csv").write_text(
        f"Index,KernelName,gpu-id,grd,{channels}\n0,k,0,1,5,7,0,0,9"
    )
    (folder / "iree/a.ireeprof").symlink_to(DATA / "iree" / "synthetic_amd_counters.ireeprof")
    lake = Lake(tmp_path_factory.mktemp("lake"))
    for capture in sorted(folder.iterdir()):
        lake.ingest(capture, labels={"is": capture.name})
    lake.ingest(DATA / "rocprof" / "4242_results.db", labels={"is": "rocpd"})
    return lake


def derived(lake, name, *metrics, columns=("dispatch_id", "value", "basis"), **options):
    found = lake.derive(*metrics, select={"is": name}, definitions=DEFINITIONS, **options)
    return found.select(columns).rows()


def reasons(lake, name, *metrics, **options):
    with pytest.raises(MetricsRefused) as raised:
        derived(lake, name, *metrics, **options)
    return dict(reason.split(": ", 1) for reason in raised.value.reasons)


@pytest.mark.parametrize("options", [{}, {"by_kernel": True}, {"approximate": True}])
def test_slices_give_the_rows_and_warnings_of_the_whole(shared, options, monkeypatch, caplog):
    def answer():
        caplog.clear()
        metrics = "L2HitPercent", "a=A", "sum=A+B"
        chosen = {"is": ["totals", "passes", "rotating", "grid"]}
        found = shared.derive(*metrics, select=chosen, definitions=DEFINITIONS, **options)
        return found.columns, found.rows(), caplog.messages

    whole = answer()
    monkeypatch.setattr("arrowprof.analysis.metrics.evaluation.SLICE_VALUES", 1)
    assert answer() == whole
    assert {"xcc", "shader_engine"} < set(whole[0])
    assert any("no value for 2 dispatches" in message for message in whole[2])


def test_a_refusal_leaves_the_other_metrics_and_devices(shared):
    arguments = ("KernelCycles", "L2HitPercent", "--definitions", DEFINITIONS, "--format=jsonl")
    result = cli(shared, "derive", *arguments, "--select=is=totals", status=1)
    assert [
        (row["dispatch_id"], row["metric"], row["value"]) for row in json_lines(result.stdout)
    ] == [
        (1, "L2HitPercent", 75),
        (2, "KernelCycles", 800),  # This GPU has one XCC.
        (2, "L2HitPercent", 75),
    ]
    [error] = result.stderr.splitlines()
    assert "reduce(GRBM_GUI_ACTIVE,max) needs each instance" in error
    assert "--output-format json" in error


def test_an_approximation_is_labelled(shared):
    found = derived(shared, "totals", "KernelCycles", approximate=True)
    assert found == [(1, 100, "approximate"), (2, 800, "computed")]


def test_what_totals_can_give(shared):
    sound = ["T+T", "2*T-T", "T/4", "reduce(T,sum,[DIMENSION_XCC])", "reduce(T,sum)+1"]
    unsound = ["T+1", "1-T", "T*T", "T/T", "1/T", "reduce(T,avr)", "select(T,[XCC=0])"]
    formulas = [f"m{n}={text.replace('T', 'SQ_WAVES')}" for n, text in enumerate(sound + unsound)]
    listed = shared.list_metrics(*formulas, select={"is": "totals"}, approximate=True)
    bases = listed.filter(arch="gfx942")["basis"].to_list()
    assert bases == ["total"] * 4 + ["computed"] + [None] * len(unsound)


def test_inputs_come_from_one_pass_where_one_has_them_all(shared, caplog):
    columns = ("dispatch_id", "metric", "value", "mixed_passes")
    found = derived(shared, "passes", "ab=A_sum+B_sum", "ac=A_sum+C_sum", "A_sum", columns=columns)
    assert found == [
        (1, "ab", 11, True),
        (1, "ac", 105, False),
        (1, "A_sum", 1, False),
        (2, "A_sum", 2, False),
        (3, "A_sum", 3, False),
    ]
    assert "are not in all 3 passes with the same kernel" in caplog.text
    assert "no value for 3 dispatches without all the inputs" in caplog.text


def test_a_recorded_value_serves_where_the_inputs_are_missing(shared):
    assert derived(shared, "rotating", "L2HitPercent") == [(1, 25, "computed"), (2, 70, "recorded")]


def test_a_recorded_value_never_answers_for_a_users_formula(shared):
    [reason] = reasons(shared, "rotating", "L2HitPercent=TCC_HITS").values()
    assert reason.startswith("nothing defines or records TCC_HITS. Did you mean TCC_HIT")


def test_sources_without_the_inputs_are_a_warning_if_others_have_them(shared, caplog):
    assert len(shared.derive("CyclesPerWave", definitions=DEFINITIONS)) == 4
    assert "pass --arch" in caplog.text


def test_embedded_formulas_give_the_vendors_values(shared):
    names = ("MfmaUtil", "WRITE_SIZE")
    found = shared.derive(*names, select={"is": "rocpd"})
    with shared._opened({"is": "rocpd"}) as connection:
        recorded = connection.fetch(
            f"""SELECT value FROM counter_values WHERE counter IN {names}
                ORDER BY dispatch_id, counter"""
        )
    assert set(found["basis"]) == {"computed"}
    assert found["value"].to_list() == pytest.approx([value for (value,) in recorded], rel=1e-14)


def test_a_vector_has_a_column_per_dimension(shared):
    metrics = ("top=reduce(A,max,[DIMENSION_SHADER_ENGINE])", "whole=A_sum")
    found = derived(shared, "grid", *metrics, columns=("metric", "xcc", "value"))
    assert found == [("top", 0, 2), ("top", 1, 60), ("whole", None, 153)]


def test_random_formulas_agree_with_arithmetic_on_each_instance(shared):
    chance, values = random.Random(5), [value for xcc in GRID for value in xcc]
    operations = {
        "+": float.__add__,
        "-": float.__sub__,
        "*": float.__mul__,
        "/": lambda a, b: a / b if b else 0.0,
    }

    def formula(depth):
        if not depth:
            return chance.choice([("A", values), ("0", [0.0] * 6), ("0.5", [0.5] * 6)])
        (left, first), symbol = formula(depth - 1), chance.choice("+-*/")
        if chance.random() < 0.3:
            left, first = f"reduce({left},max)", [max(first)] * 6
        right, second = formula(chance.randrange(depth))
        return f"({left}{symbol}{right})", list(map(operations[symbol], first, second))

    texts, expected = zip(*(formula(3) for _ in range(60)), strict=True)
    metrics = [f"m{number}={text}+0*A" for number, text in enumerate(texts)]
    found = derived(shared, "grid", *metrics, columns=["value"])
    assert [value for (value,) in found] == pytest.approx(
        [value for each in expected for value in each]
    )


def test_cycles_and_growth_are_refused_by_name(shared, tmp_path):
    doubling = {f"D{n}": f"D{n + 1}+D{n + 1}" for n in range(60)} | {"D60": "A"}
    chain = {f"C{n}": f"C{n + 1}" for n in range(5000)}
    file = writer.write_definitions(tmp_path / "d.yaml", X="Y+1", Y="2*X", **doubling, **chain)
    listed = shared.list_metrics("X", "D0", "C0", select={"is": "grid"}, definitions=file)
    assert listed["reason"].to_list() == [
        "the definitions form a cycle: X -> Y -> X",
        *["with its nested metrics, it has more than 200 levels or 20,000 nodes"] * 2,
    ]


def test_a_formula_as_deep_as_the_limit_is_evaluated(shared):
    assert derived(shared, "grid", "x=A_sum" + "+1" * 190) == [(1, 153 + 190, "computed")]


def test_some_channels_are_not_taken_for_all(shared):
    [reason] = reasons(shared, "legacy", "TCC_HIT_sum", arch="gfx90a").values()
    assert reason == "the channels of TCC_HIT are not known to be complete."
    found = derived(shared, "legacy", "x=sum(TCC_HIT,2)-TCC_HIT[1]-1", dialect="legacy")
    assert found == [(0, 6, "computed")]


def test_an_accumulation_that_could_be_of_either_counter_is_refused(shared):
    [reason] = reasons(
        shared, "legacy", "SQ_LEVEL_WAVES*0+SQ_ACCUM_PREV", dialect="legacy"
    ).values()
    assert "no other level counter" in reason


def test_an_amd_formula_runs_on_an_iree_capture(shared):
    found = derived(shared, "iree", "WaveImbalance", arch="gfx942", columns=["kernel", "value"])
    expected = """SELECT key, list_max("values") / list_avg("values") FROM iree_counter_values
        WHERE counter = 'SQ_WAVES' AND scope = 'dispatch'"""
    assert sorted(found) == [
        (kernel, pytest.approx(value)) for kernel, value in sorted(rows(shared, expected))
    ]


def test_constants_that_a_source_lacks_can_be_given(shared):
    [reason] = reasons(shared, "iree", "CU_NUM").values()
    assert "pass --constant simd_count=N --constant simd_per_cu=N" in reason
    found = derived(shared, "iree", "CU_NUM", constants={"CU_NUM": 304}, columns=["value"])
    assert set(found) == {(304,)}


def test_the_summary_per_kernel(shared):
    columns = ("kernel", "dispatches", "min", "mean", "max", "sum")
    found = derived(shared, "passes", "A_sum", by_kernel=True, columns=columns)
    assert found == [("copy(float*, int)", 3, 1, 2, 3, 6)]


def test_all_gives_what_the_list_offers(shared, tmp_path):
    arguments = ("derive", "--definitions", DEFINITIONS, "--select=is=totals")
    listed = json_lines(cli(shared, *arguments, "--list", "--format=jsonl").stdout)
    cli(shared, *arguments, "--all", "-o", tmp_path / "all.parquet")
    offered = [row["metric"] for row in listed if row["basis"]]
    assert sorted(offered) == ["KernelCycles", "L2HitPercent", "L2HitPercent"]
    assert sorted(pl.read_parquet(tmp_path / "all.parquet")["metric"]) == sorted(offered)


def test_a_formula_can_divide_by_the_duration(shared):
    assert derived(shared, "passes", "x=C_sum/duration_ns") == [(1, 1, "computed")]
    [reason] = reasons(shared, "legacy", "x=SQ_LEVEL_WAVES_sum/duration_ns").values()
    assert reason == "it needs duration_ns, and the dispatches have no times."


def test_in_the_totals_dialect_counters_are_sums_and_zero_divides_nothing(shared):
    found = derived(shared, "grid", "x=A*A", "y=A/(A-153)", dialect="totals", columns=["value"])
    assert found == [(153**2,), (None,)]


def test_without_definitions_the_list_has_the_counters_and_the_built_in_metrics(shared):
    listed = shared.list_metrics(select={"is": "totals"}).filter(arch="gfx942")
    given = listed.drop_nulls("basis").select("metric", "origin").rows()
    recorded = ("GRBM_GUI_ACTIVE", "SQ_WAVES", "TCC_HIT_sum", "TCC_MISS_sum")
    assert given == [*((name, "the capture") for name in recorded), ("l2_hit_rate", "built in")]
    [reason] = listed.filter(metric="ipc")["reason"]
    assert reason == "it needs SQ_INSTS, SQ_BUSY_CU_CYCLES, not collected here."
    assert shared.derive(select={"is": "totals"})["value"].to_list() == [75, 75]


def test_explain_shows_the_inputs_and_constants(shared):
    found = shared.explain_metrics("x=SQ_WAVES_sum/CU_NUM", select={"is": "rocpd"})
    assert found.select("part", "name", "detail").rows()[2:] == [
        ("expanded", "computed", "reduce(SQ_WAVES,sum) / (simd_count / simd_per_cu)"),
        ("input", "SQ_WAVES", "32 instances per dispatch; pass 1"),
        ("constant", "simd_count", "1216"),
        ("constant", "simd_per_cu", "4"),
    ]


def test_saving_replaces_a_metric_and_keeps_its_formula(lake, tmp_path):
    lake.ingest(write_csv(tmp_path / "in", dispatch(1, SQ_WAVES=608)))
    lake.derive("x=SQ_WAVES_sum", "y=2", save=True)
    cli(lake, "derive", "x=SQ_WAVES_sum/CU_NUM", "--save")
    saved = "SELECT metric, value, formula, arch, constants FROM derived_metrics ORDER BY ALL"
    assert [(*row[:-1], json.loads(row[-1])) for row in rows(lake, saved)] == [
        ("x", 2, "SQ_WAVES_sum/CU_NUM", "gfx942", {"simd_count": 1216, "simd_per_cu": 4}),
        ("y", 2, "2", "gfx942", {}),
    ]


def test_a_lake_without_counters_says_so_and_still_has_dispatches(lake):
    lake.ingest(DATA / "iree" / "mlp_cpu.ireeprof", DATA / "iree" / "mlp_vulkan.ireeprof")
    with pytest.raises(QueryError, match="no dispatch has counters"):
        lake.derive("VALUBusy")
    ours = """SELECT count(DISTINCT dispatch_id), sum(end_ns - start_ns) FROM dispatches
        GROUP BY executor ORDER BY executor"""
    irees = """SELECT count(*), sum(duration_ns) FROM iree_dispatches
        UNION ALL SELECT count(*), sum(duration_ns) FROM iree_host_dispatches"""
    assert rows(lake, ours) == rows(lake, irees)


def test_dump_needs_no_lake(lake):
    assert cli(lake, "derive", "--dump=2023", "x=7").stdout == (
        '{"Type":"NUMBER_NODE", "REDUCE_OP":"", "Value":7, "Counter_Set":[], '
        '"Reduce_Dimension_Set":[], "Select_Dimension_Set":[]}\n'
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Name some metrics"),
        (["x=A+"], "x: column 3"),
        (["x=1", "x=2"], "two formulas"),
        (["A", "--constant=N=many"], "NAME=NUMBER"),
        (["A", "--list", "--save"], "stand alone"),
    ],
)
def test_usage_errors(lake, arguments, cause):
    assert cause in cli(lake, "derive", *arguments, status=2).stderr
