"""Against the answers of the vendor's parsers and evaluators, and its values from real GPUs."""

import json
from collections import defaultdict

import polars as pl
import pytest

from arrowprof import Lake
from arrowprof.analysis.metrics.definitions import Library
from arrowprof.analysis.metrics.derive import derive
from arrowprof.analysis.metrics.explaining import list_metrics
from arrowprof.analysis.metrics.printing import dump, spell
from arrowprof.analysis.metrics.request import Request
from arrowprof.analysis.metrics.syntax import ExpressionError, parse
from arrowprof.analysis.metrics.tree import Dialect
from tests.formats.rocprof import writer
from tests.support import CORPUS, corpus

LEGACY_XML = "definitions/legacy-2025-08/metrics.xml"


def cases(file, *sections):
    """To parametrize over. Without the corpus there is one, for `corpus` to skip."""
    path = CORPUS / "rocprofiler" / file
    content = json.loads(path.read_text()) if path.exists() else {sections[0]: [{}]}
    return [case for section in sections for case in content.get(section, ())]


def by(key):
    return lambda case: case.get(key)


@pytest.fixture(scope="module", autouse=True)
def folder():
    return corpus("rocprofiler")


def attempt(connection, *metrics, **options):
    """The rows, and the reasons for any refusals."""
    file, _, refusals = derive(connection, Request(metrics, **options))
    return pl.read_parquet(file), refusals


@pytest.mark.parametrize("case", cases("ast-cases.json", "cases"), ids=by("expression"))
def test_dumps_match_to_the_byte(case):
    assert dump(parse(case["expression"]), case["form"]) == case["dump"]


def test_the_disabled_select_tests_parse_to_what_they_mean():
    disabled = cases("ast-cases.json", "disabled_upstream")
    assert [spell(parse(case["expression"])).replace("DIMENSION_", "") for case in disabled] == [
        "select(AB,[XCC=[0],SHADER_ENGINE=[1]]) + select(DC,[SHADER_ENGINE=[2]])",
        "select(AB,[XCC=[1],SHADER_ENGINE=[2],WGP=[3]])",
        "select(AB,[XCC=[0]])",
    ]


def test_what_the_vendor_rejects_or_misreads():
    accepted = {}
    for case in cases("ast-cases.json", "rejected", "misread_upstream"):
        try:
            accepted[case["expression"]] = spell(parse(case["expression"]))
        except ExpressionError:
            continue
    assert accepted == {
        # The 2023 language, and a space.
        "reduce(A,sum,[DIMENSION_CU])": "reduce(A,sum,[DIMENSION_CU])",
        "select(A,[DIMENSION_XCC=0])": "select(A,[DIMENSION_XCC=[0]])",
        "select(A,[DIMENSION_XCC=[0, 1]])": "select(A,[DIMENSION_XCC=[0,1]])",
        "2.9": "2.9",
        ".5": "0.5",
        "1e3": "1000",
        "A * 0.5": "A * 0.5",
        "4294967297": "4294967297",
    }


@pytest.mark.parametrize(
    ("file", "dialect", "on_gfx942", "on_all"),
    [
        # The vendor's counts, less the sections that are no architecture.
        ("sdk-2023-11/derived_counters.xml", "sdk", 129, 903 - 8),
        ("sdk-2023-11/basic_counters.xml", "sdk", 4, 60),
        ("sdk-2024-10/counter_defs.yaml", "sdk", 145, 1205),
        ("sdk-2025-08/counter_defs.yaml", "sdk", 154, 1598),
        ("sdk-2025-08/derived_counters.xml", "sdk", 131, 1132),
        ("sdk-2025-08/basic_counters.xml", "sdk", 4, 72),
        ("legacy-2025-08/metrics.xml", "legacy", 140, 1715 - 8 - 736),
        ("extra/extra_counters.yaml", "sdk", 1, 18),
    ],
)
def test_every_derived_counter_parses(folder, file, dialect, on_gfx942, on_all):
    library = Library([folder / "definitions" / file])
    everywhere = [metric for metric in library.of(None).values() if metric.tree]
    derived = {
        arch: [
            metric
            for metric in library.of(arch).values()
            if metric.tree and metric not in everywhere
        ]
        for arch in library.archs
    }
    assert (len(derived["gfx942"]), sum(map(len, derived.values()))) == (on_gfx942, on_all)
    assert {metric.dialect for each in derived.values() for metric in each} == {Dialect(dialect)}


EVALUATIONS = cases("eval-cases.json", "cases", "upstream_defects", "legacy_cases")


def write_case(case, file, pid):
    """As a capture whose architecture is its file's name, so that it has definitions of its own."""
    counters = [writer.counter("UNUSED", [0])]
    counters += [writer.counter(name, [value]) for name, value in case.get("columns", {}).items()]
    for name, given in case.get("counters", {}).items():
        sizes, values = writer.in_hardware_order(given["dimensions"], given["rows"])
        expression = ""
        if name.startswith("accumulate"):
            counters.append(writer.counter(parse(name).counter, [], block=given["block"]))
            name, expression = "ACCUMULATED", name
        counters.append(writer.counter(name, values, expression, given["block"], **sizes))
    gpu = writer.MI300X | case.get("constants", {}) | {"name": file.name}
    formulas = case.get("definitions", {}) | {"RESULT": case["expression"]}
    writer.write_json(file, writer.process(*counters, gpu=gpu, pid=pid))
    return writer.write_definitions(file.with_suffix(".yaml"), file.name, **formulas)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each case its rows, and whether it was refused."""
    scratch = tmp_path_factory.mktemp("cases")
    files = [scratch / f"case{number}" for number in range(len(EVALUATIONS))]
    definitions = list(map(write_case, EVALUATIONS, files, range(len(files))))
    lake, found = Lake(scratch / "lake"), {}
    assert lake.ingest(files).added == {"rocprof": len(files)}
    for dialect in (Dialect.SDK, Dialect.LEGACY):
        sources = [n for n, case in enumerate(EVALUATIONS, 1) if case["dialect"] == dialect]
        options = {"definitions": definitions, "dialect": dialect}
        with lake._opened() as connection:
            connection.keep_to(sources)
            rows, _ = attempt(connection, "RESULT", **options)
            listed = list_metrics(connection, Request(["RESULT"], **options))
        for source, reason in listed.select(pl.col("sources").cast(int), "reason").rows():
            found[source] = rows.filter(source_id=source), reason is not None
    return [found[source] for source in sorted(found)]


@pytest.mark.parametrize("case", EVALUATIONS, ids=by("name"))
def test_evaluation(outcomes, case):
    rows, is_refused = outcomes[EVALUATIONS.index(case)]
    expected = case.get("by_arithmetic") or case["expected"]
    assert is_refused == ("error" in expected)
    if not is_refused:
        wanted = expected["rows"] if "rows" in expected else [[expected["value"]]]
        names = [name.removeprefix("DIMENSION_").lower() for name in expected.get("dimensions", ())]
        found = sorted(rows.select(*names, "value").rows())
        assert found == [pytest.approx(tuple(row), rel=1e-15) for row in wanted]


def grouped_metrics():
    groups = defaultdict(list)
    for case in cases("expected.json", "metrics"):
        groups[case.get("file"), case.get("definitions"), case.get("extra_definitions")].append(
            case
        )
    return groups


@pytest.fixture(scope="module")
def connect(folder, tmp_path_factory):
    """Gives a connection that keeps to one of expected.json's files."""
    lake = Lake(tmp_path_factory.mktemp("real") / "lake")
    assert not lake.ingest(
        folder / entry["file"] for entry in cases("expected.json", "files")
    ).failures
    with lake._opened() as connection:
        paths = connection.fetch("SELECT source_id, path FROM sources")

        def to(file):
            prefix = str((folder / file).resolve())
            connection.keep_to([source for source, path in paths if path.startswith(prefix)])
            return connection

        yield to


@pytest.mark.parametrize("case", cases("expected.json", "files"), ids=by("file"))
def test_files(connect, case):
    connection = connect(case["file"])
    [(values, total)] = connection.fetch("SELECT count(*), sum(value) FROM rocprof_counter_values")
    assert (values, total or 0) == (case["values"], pytest.approx(case["value_sum"], rel=1e-12))
    dispatches = "SELECT count(*) FROM dispatches WHERE source_id = first_source_id"
    assert connection.fetch(dispatches) == [(case["dispatches"],)]
    has_agents = connection.fetch("FROM rocprof_agents")
    archs = connection.fetch("SELECT DISTINCT arch FROM dispatch_devices")
    assert archs == [(case["arch"] if has_agents else None,)]


@pytest.mark.parametrize("group", grouped_metrics().items(), ids=lambda group: str(group[0]))
def test_metrics(connect, folder, group):
    (file, *definitions), expected = group
    options = {
        "definitions": [folder / name for name in definitions if name],
        "arch": expected[0]["arch"],
    }
    rows, reasons = attempt(connect(file), *{case["metric"] for case in expected}, **options)
    assert reasons == []
    totals = rows.group_by("dispatch_id", "metric").agg(pl.sum("value"), pl.first("basis"))
    found = {(dispatch, metric): rest for dispatch, metric, *rest in totals.rows()}
    for case in expected:
        value, basis = found[case["dispatch_id"], case["metric"]]
        assert value == pytest.approx(case["value"], rel=case["rel_tol"], abs=0), case
        has_gaps = "mi350" in file  # Its sets of channels are not complete.
        assert case["oracle"] != "recorded" or basis == ("recorded" if has_gaps else "computed")


@pytest.mark.parametrize("case", cases("expected.json", "refused"), ids=by("file"))
def test_refusals(connect, folder, case):
    connection, definitions = connect(case["file"]), folder / case["definitions"]
    rows, reasons = attempt(connection, *case["metrics"], definitions=definitions)
    cause = "integrated by the hardware" if case["reason"] == "accumulate" else "only their sum"
    assert reasons
    assert [reason for reason in reasons if cause not in reason] == []
    recorded = {"MfmaUtil"} if case["file"].startswith("synthetic") else set()
    assert set(rows.select("metric", "basis").rows()) == {(name, "recorded") for name in recorded}


def test_a_legacy_sum_over_half_of_the_channels_is_pointed_out(connect, folder, caplog):
    connection = connect("compute/mi100-rocprofv1/pmc_perf.csv")
    attempt(connection, "L2CacheHit", definitions=folder / LEGACY_XML)
    assert "sum(TCC_MISS,16) takes 16 of the 32 instances" in caplog.text
