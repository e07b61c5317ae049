"""LLVM: a fleet of raw profiles merged into one, against `llvm-profdata merge`."""

import os

from benchmarks.harness import Bench, peer


def run(bench: Bench) -> None:
    tool, fleet = peer("llvm-profdata-22"), bench.folder / "fleet"
    bench.generate("make_profraws.py", fleet, "--functions", 50_000, "--runs", 200 * bench.scale)
    cores = len(os.sched_getaffinity(0))
    merge = [tool, "merge", "-j", cores, fleet, "-o", bench.folder / "theirs.profdata"]
    export = bench.arrowprof("export", "profdata", "-o", bench.folder / "ours.profdata")
    name = f"llvm-profdata merge -j {cores}"
    bench.compare(
        "LLVM ingest and export",
        [bench.arrowprof("ingest", fleet), export],
        name,
        [merge],
        goal=3.3,
        before=bench.remove_lake,
    )
    bench.show_lake_size(fleet)
    bench.compare("LLVM merge again from the lake", [export], name, [merge], goal=5)
