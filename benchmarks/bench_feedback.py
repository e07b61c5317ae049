"""Profiles for BOLT against perf2bolt, and merging sample profiles against llvm-profdata."""

import random

from benchmarks.bench_perf import DATA
from benchmarks.harness import Bench, peer

MEGABYTES = 100
HOSTS, FUNCTIONS = 100, 1000


def run(bench: Bench) -> None:
    recording, binary = bench.folder / "large.data", DATA / "bin" / "shapes"
    size = ("--megabytes", MEGABYTES * bench.scale, "--seed", 1)
    bench.generate("grow_perf_data.py", DATA / "shapes.perf.data", recording, *size)
    bench.compare(
        "perf ingest and export bolt",
        [
            bench.arrowprof("ingest", recording, "--binary", binary),
            bench.arrowprof("export", "bolt", "-o", bench.folder / "our.fdata"),
        ],
        "perf2bolt",
        [[peer("perf2bolt-22"), "-p", recording, "-o", bench.folder / "peer.fdata", binary]],
        before=bench.remove_lake,
    )

    (fleet := bench.folder / "fleet").mkdir()
    for host in range(HOSTS * bench.scale):
        (fleet / f"{host}.prof").write_text(_profile(random.Random(host)))
    merge = [peer("llvm-profdata-22"), "merge", "--sample", "--extbinary", *fleet.iterdir()]
    bench.compare(
        "ingest and merge a fleet's sample profiles",
        [
            bench.arrowprof("ingest", fleet),
            bench.arrowprof("export", "sample-extbinary", "-o", bench.folder / "our.afdo"),
        ],
        "llvm-profdata",
        [[*merge, "-o", bench.folder / "peer.afdo"]],
        before=bench.remove_lake,
    )


def _profile(draw: random.Random) -> str:
    """Synthetic: each function has ten lines, a call and an inlined call of five lines."""
    lines = []
    for number in range(FUNCTIONS):
        lines.append(f"function{number}:{draw.randrange(10**6)}:{draw.randrange(1000)}")
        lines += (f" {offset}: {draw.randrange(10**4)}" for offset in range(10))
        lines.append(f" 10: 7 function{(number + 1) % FUNCTIONS}:{draw.randrange(100)}")
        lines.append(f" 11: inlined{number % 50}:{draw.randrange(10**5)}")
        lines += (f"  {offset}: {draw.randrange(10**4)}" for offset in range(5))
    return "\n".join(lines) + "\n"
