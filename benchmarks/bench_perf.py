"""perf: from a recording to a sample profile, against llvm-profgen."""

from pathlib import Path

from arrowprof import Lake
from arrowprof.binaries.elf import Elf
from arrowprof.binaries.finder import Finder
from arrowprof.binaries.sources import MappedFile
from benchmarks.harness import WORKLOADS, Bench, Command, Missing, measure, peer
from benchmarks.symbolizer import disagreements

DATA = Path(__file__).parents[1] / "data" / "perf"
PYTHON = Path("/usr/bin/python3.11")
MEGABYTES = 300
# Single-stepping is slow. This many samples are about 10 million instructions of start-up.
TRACED_SAMPLES, TRACED_PERIOD = 6000, 211


def run(bench: Bench) -> None:
    recording, tiny = DATA / "shapes.perf.data", DATA / "bin" / "shapes"
    _compare(bench, "a tiny binary", recording, tiny, goal=3)

    if not PYTHON.exists():
        raise Missing(PYTHON)
    tracer, traced = bench.folder / "trace_lbr", bench.folder / "python.data"
    measure([peer("cc"), "-O2", "-o", tracer, WORKLOADS / "trace_lbr.c"])
    program = [PYTHON, "-S", "-I", "-c", "sum(i * i for i in range(2000))"]
    measure([tracer, "-o", traced, "-p", TRACED_PERIOD, "-n", TRACED_SAMPLES, "--", *program])
    _compare(bench, PYTHON.name, traced, PYTHON, goal=2.3)
    _check_frames(Lake(bench.lake))


def _compare(bench: Bench, name: str, recording: Path, binary: Path, goal: float) -> None:
    large = _grow(bench, recording, MEGABYTES)
    profgen = [peer("llvm-profgen-22"), "--binary", binary, "--perfdata", large, "--format=text"]
    if debug := _separate_debug_file(binary):
        profgen += ["--debug-binary", debug]
    bench.compare(
        f"perf ingest and export, {name}",
        _commands(bench, large, binary),
        "llvm-profgen",
        [[*profgen, "--output", bench.folder / "peer.prof"]],
        goal=goal,
        before=bench.remove_lake,
    )
    bench.show_lake_size(large)


def _grow(bench: Bench, recording: Path, megabytes: int) -> Path:
    large, size = bench.folder / "large.data", megabytes * bench.scale
    bench.generate("grow_perf_data.py", recording, large, "--megabytes", size, "--seed", 1)
    return large


def _commands(bench: Bench, recording: Path, binary: Path) -> list[Command]:
    return [
        bench.arrowprof("ingest", recording, "--binary", binary),
        bench.arrowprof("export", "sample-text", "-o", bench.folder / "our.prof"),
    ]


def _separate_debug_file(binary: Path) -> Path | None:
    """arrowprof finds it by itself, but llvm-profgen has to be told."""
    build = Finder([binary]).find(MappedFile(str(binary), Elf(binary).build_id))
    if not (build and build.debug):
        raise Missing(f"the debug file of {binary}")
    return None if build.debug is build.code else build.debug.path


def _check_frames(lake: Lake) -> None:
    spans = lake.sql(
        "FROM perf_address_spans JOIN perf_binaries USING (binary_id) WHERE binary_path = $path",
        path=str(PYTHON),
    )
    debug = Path(spans["debug_path"][0].as_py())
    wrong = list(disagreements(peer("llvm-symbolizer-19"), debug, [spans]))
    print(f"  {len(spans):,} spans; {len(wrong)} addresses differ from llvm-symbolizer")
    if wrong:
        raise RuntimeError(f"the frames differ, as in {wrong[0]}")
