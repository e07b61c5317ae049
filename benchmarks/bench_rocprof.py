"""AMD counters: ingest against pandas, as the vendor's converter uses it, and `derive --all`."""

import sys
from pathlib import Path

from arrowprof.analysis.metrics.definitions import installed_files
from benchmarks.harness import Bench, show

DISPATCHES = 100_000
DISPATCHES_WITH_INSTANCES = 5_000
OWN_DEFINITIONS = Path(__file__).parents[1] / "data" / "rocprof" / "definitions.yaml"

# As AMD's converter goes about it, less writing the result: a dispatch is its id and launch
# columns, and of a counter that repeats the first value counts.
PIVOT = """
import sys, pandas
rows = pandas.read_csv(sys.argv[1])
launch = ["Dispatch_Id", "Agent_Id", "Queue_Id", "Kernel_Name", "Grid_Size", "Workgroup_Size"]
launch += ["LDS_Block_Size", "Scratch_Size", "VGPR_Count", "SGPR_Count"]
firsts = rows.drop_duplicates([*launch, "Counter_Name"])
firsts.pivot_table("Counter_Value", launch, "Counter_Name", "sum")
"""
SUM_IN_SQLITE = """
import sys, sqlite3
totals = "SELECT sum(value) FROM rocpd_pmc_event GROUP BY guid, event_id, pmc_id"
sqlite3.connect(sys.argv[1]).execute(totals).fetchall()
"""
LOAD_JSON = "import sys, json; json.load(open(sys.argv[1]))"


def run(bench: Bench) -> None:
    pandas = [bench.python_with("pandas"), "-c"]
    bench.generate("make_rocprof.py", bench.folder, "--dispatches", DISPATCHES * bench.scale)
    csv = bench.folder / "4242_counter_collection.csv"
    ingest = _compare(bench, "CSV", csv, "pandas read and pivot", [*pandas, PIVOT], goal=4)

    # AMD's definitions if ROCm is here, as they give more metrics than our examples.
    files = installed_files() or [OWN_DEFINITIONS]
    definitions = [f"--definitions={file}" for file in files]
    output = bench.folder / "metrics.parquet"
    derive = bench.time(bench.arrowprof("derive", "--all", *definitions, "-o", output))
    verdict = "met" if derive.seconds < ingest else "MISSED"
    print(
        f"AMD derive --all: {derive.seconds / ingest:.2f} of that ingest (goal under 1: {verdict})"
    )
    show(files[-1].name, derive)

    fewer = ("--dispatches", DISPATCHES_WITH_INSTANCES * bench.scale)
    database, json = bench.folder / "4242_results.db", bench.folder / "4242_results.json"
    bench.generate("make_rocprof.py", bench.folder, *fewer, "--format", "rocpd")
    summing = [sys.executable, "-c", SUM_IN_SQLITE]
    _compare(bench, "rocpd", database, "SQLite summing it", summing, goal=1.6)
    bench.generate("make_rocprof_json.py", json, *fewer)
    _compare(bench, "JSON", json, "json.load", [sys.executable, "-c", LOAD_JSON])


def _compare(
    bench: Bench,
    kind: str,
    file: Path,
    peer_name: str,
    command: list[str],
    goal: float | None = None,
) -> float:
    ours, theirs = [bench.arrowprof("ingest", file)], [[*command, file]]
    cost = bench.compare(f"AMD {kind} ingest", ours, peer_name, theirs, goal, bench.remove_lake)
    bench.show_lake_size(file)
    file.unlink()
    return cost.seconds
