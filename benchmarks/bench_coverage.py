"""Source coverage: lcov from many runs of a large program, against llvm-profdata and llvm-cov."""

import os

from benchmarks.harness import Bench, peer


def run(bench: Bench) -> None:
    profdata, cov = peer("llvm-profdata-22"), peer("llvm-cov-22")
    runs, program, merged = (bench.folder / name for name in ("runs", "program", "all.profdata"))
    bench.generate("make_coverage.py", bench.folder, "--runs", 200 * bench.scale)
    cores = len(os.sched_getaffinity(0))
    theirs = [
        [profdata, "merge", "-j", cores, runs, "-o", merged],
        [cov, "export", "-format=lcov", f"-j={cores}", program, "-instr-profile", merged],
    ]
    ingest = bench.arrowprof("ingest", runs, "--binary", program)
    export = bench.arrowprof("export", "lcov", "-o", bench.folder / "coverage.info")
    name = "llvm-profdata merge, llvm-cov"
    bench.compare(
        "Coverage ingest and lcov", [ingest, export], name, theirs, goal=2, before=bench.remove_lake
    )
    bench.compare("lcov again from the lake", [export], name, theirs)
