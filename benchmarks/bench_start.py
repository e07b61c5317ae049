"""What every command costs, and what the first one of an installation costs more."""

import os
import sys

from benchmarks.harness import ROOT, Bench, measure, show, verdict

TINY = ROOT / "data" / "iree" / "mlp_cpu.ireeprof"
MOST_TIMES_THE_SECOND = 2


def run(bench: Bench) -> None:
    python = bench.python_with(ROOT)
    ingest = [python, "-m", "arrowprof", "ingest", TINY, "--lake", bench.lake]
    in_new_home = ["env", "-C", os.sep, "-u", "PYTHONPATH", f"XDG_CACHE_HOME={bench.folder}"]
    first = measure([*in_new_home, *ingest])
    second = bench.time([*in_new_home, *ingest], before=bench.remove_lake)
    ratio = first.seconds / second.seconds
    outcome = verdict(f"{MOST_TIMES_THE_SECOND}x at most", ratio <= MOST_TIMES_THE_SECOND)
    print(f"The first command of an installation: {ratio:.2f}x the second{outcome}")
    show("first ingest of a tiny file", first)
    show("later ones", second)
    show("top", bench.time(bench.arrowprof("top")))
    bench.compare(
        "SELECT 1",
        [bench.arrowprof("sql", "SELECT 1")],
        "starting DuckDB",
        [[sys.executable, "-c", "import duckdb; duckdb.connect()"]],
    )
