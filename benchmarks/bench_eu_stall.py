"""Intel EU stalls: ingest and the report, against a C++ loop that only sums per IP."""

from benchmarks.harness import WORKLOADS, Bench, measure, peer

REPORTS = 2**24
PEER = "a C++ std::map loop"


def run(bench: Bench) -> None:
    loop, stream = bench.folder / "sum_eu_stall", bench.folder / "xe2.bin"
    measure([peer("c++"), "-std=c++17", "-O2", "-o", loop, WORKLOADS / "sum_eu_stall.cpp"])
    reports = REPORTS * bench.scale
    bench.generate("make_eu_stall.py", stream, "--reports", reports, "--generation", "xe2")
    bench.compare(
        "EU stall ingest",
        [bench.arrowprof("ingest", stream, "--intel-gpu", "xe2")],
        PEER,
        [[loop, stream]],
        goal=1.25,
        before=bench.remove_lake,
    )
    bench.show_lake_size(stream)
    bench.compare(
        "EU stall report from the lake",
        [bench.arrowprof("report", "eu-stall", "--format", "csv")],
        PEER,
        [[loop, stream]],
        goal=1,
    )
