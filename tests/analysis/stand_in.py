"""The SQL of the comparisons on tables that tests fill, which is quicker than writing files."""

import duckdb
import pyarrow as pa

from arrowprof.analysis import MODULE
from arrowprof.lake.catalog.definitions import SQL_FOLDER
from arrowprof.lake.catalog.statements import _no_rows
from arrowprof.registry import DEFINITIONS

_VIEWS = """
CREATE VIEW counted_sources AS FROM sources;
CREATE VIEW stack_samples AS FROM _recorded_samples;
CREATE VIEW _fed_dispatches AS FROM dispatches;
CREATE VIEW _spans AS SELECT source_id AS run_id, 'compute' AS activity, * FROM dispatches;
CREATE VIEW _run_times AS
    SELECT run_id, make_timestamp(run_id) AS recorded_at, recorded_at AS ingested_at FROM sources;
CREATE TABLE _repeated_sources(source_id INT, original_id INT);
CREATE TABLE hotspot_callers AS SELECT *, '' AS caller FROM hotspots;
CREATE MACRO _with_metric_aliases(costs) AS TABLE FROM query_table(costs);
CREATE MACRO _lake_root() AS '';
CREATE MACRO _files_failures(root) AS TABLE FROM failures;
"""
_TABLES = (
    "sources labels failures derived_values dispatches counter_values hotspots call_targets "
    "_recorded_samples _coverage_units _source_properties _signed_totals"
)


def new_database():
    database = duckdb.connect()
    declared = DEFINITIONS.tables | {model.name: model for model in DEFINITIONS.models}
    for name in _TABLES.split():
        database.execute(f"CREATE TABLE {name} AS {_no_rows(declared[name])}")
    database.execute(_VIEWS)
    for name in ("sums", "kernels"):
        database.execute((SQL_FOLDER / f"core/{name}.sql").read_text())
    database.execute("CREATE VIEW _kernel_sums AS FROM _sum_kernels('dispatches')")
    comparing = [name for name in MODULE.sql if "comparing" in name]
    for name in ("core/text", "models/selection", "analysis/top", *comparing):
        database.execute((SQL_FOLDER / f"{name}.sql").read_text())
    return database


def fill(database, runs, metric="time", unit="ns", sampled=False):
    """Each run is its labels and its work, and is later than those before it.

    The work maps a symbol to its cost, or a kernel to the times of its dispatches.
    """
    [(last,)] = database.execute("SELECT coalesce(max(run_id), 0) FROM sources").fetchall()
    tables = {"sources": [], "labels": [], "hotspots": [], "dispatches": []}
    for id, (labels, work) in enumerate(runs, last + 1):
        tables["sources"].append({"source_id": id, "run_id": id, "format": "test"})
        tables["labels"] += [
            {"source_id": id, "key": key, "value": str(value)} for key, value in labels.items()
        ]
        clock = number = 0
        for symbol, cost in work.items():
            times = [round(time) for time in cost] if hasattr(cost, "__len__") else []
            value = sum(times) if times else round(cost)
            tables["hotspots"].append(
                {"source_id": id, "symbol": symbol, "metric": metric, "unit": unit, "value": value}
                | {"samples": value if sampled else None}
            )
            for time in times:
                tables["dispatches"].append(
                    {"source_id": id, "first_source_id": id, "dispatch_id": number}
                    | {"kernel": symbol, "start_ns": clock, "end_ns": clock + time}
                    | {"duration_ns": time}
                )
                clock, number = clock + time, number + 1
    for name, rows in tables.items():
        if rows:
            database.from_arrow(pa.Table.from_pylist(rows)).query(
                "given", f"INSERT INTO {name} BY NAME FROM given"
            )


def compare(database, cases, options="", **kind):
    """The rows of `diff` by case, each of which is the work of the base's runs and the head's."""
    runs = [
        ({"case": case, "side": side}, work)
        for case, sides in cases.items()
        for side, works in zip("bh", sides, strict=True)
        for work in works
    ]
    fill(database, runs, **kind)
    query = f"FROM diff(['side=b'], ['side=h'], by_label := 'case', fail_above := 5 {options})"
    rows = {case: [] for case in cases}
    for row in database.sql(query).to_arrow_table().to_pylist():
        rows[row["label"]].append(row)
    return rows


def failing(rows):
    """The symbols that fail each case that does."""
    failed = {
        case: {row["symbol"] for row in own if row["fails_gate"]} for case, own in rows.items()
    }
    return {case: symbols for case, symbols in failed.items() if symbols}
