"""How much of an ingest on Dask falls to the command itself, which no worker can take over."""

import resource
from importlib.util import find_spec
from pathlib import Path

import psutil

from benchmarks.harness import ROOT, Bench, Missing, measure

SMALL_FILES, RECORDINGS, RECORDING_MEGABYTES = 10_000, 40, 10
PERF = ROOT / "data" / "perf"
LOOPBACK = "127.0.0.1"


def run(bench: Bench) -> None:
    if not find_spec("distributed"):
        raise Missing("the dask extra")
    small, large = bench.folder / "small", bench.folder / "large"
    bench.generate("make_mixed.py", small, "--files", SMALL_FILES * bench.scale)
    _share(bench, "small files of five formats", small, SMALL_FILES * bench.scale)
    large.mkdir()
    for seed in range(RECORDINGS * bench.scale):
        size = ("--megabytes", RECORDING_MEGABYTES, "--seed", seed)
        bench.generate("grow_perf_data.py", PERF / "shapes.perf.data", large / f"{seed}", *size)
    _share(bench, f"recordings of {RECORDING_MEGABYTES} MB", large, RECORDINGS * bench.scale)


def _share(bench: Bench, title: str, inputs: Path, files: int) -> None:
    from distributed import LocalCluster

    bench.remove_lake()
    with LocalCluster(
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
    ) as cluster:
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        before = _cpu_seconds(workers)
        options = ("--binary", PERF / "bin", "--scheduler", cluster.scheduler_address)
        cost = measure(bench.arrowprof("ingest", inputs, *options))
        own, theirs = (now - then for now, then in zip(_cpu_seconds(workers), before, strict=True))
    print(f"{files:,} {title} on Dask: {cost.seconds:.1f} s, {own / (own + theirs):.0%} of the CPU")
    print(f"  time in the command; per file {1e3 * own / files:.2f} ms there", end="")
    print(f" and {1e3 * theirs / files:.2f} ms in workers")


def _cpu_seconds(workers: list[psutil.Process]) -> tuple[float, float]:
    """Of the commands that have ended, and of the workers."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ended.ru_utime + ended.ru_stime, sum(sum(worker.cpu_times()[:2]) for worker in workers)
