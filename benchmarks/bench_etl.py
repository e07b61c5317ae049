"""Many small mixed profiles. No other tool does this job, so the peer is our first release."""

import shutil

import arrowprof
from benchmarks.harness import ROOT, Bench, Cost, measure, show, verdict
from benchmarks.workloads.make_mixed import FILES_PER_FOLDER

FILES = 10_000
RELEASE = "ed35d26"


def run(bench: Bench) -> None:
    count, inputs = FILES * bench.scale, bench.folder / "ci"
    bench.generate("make_mixed.py", inputs, "--files", count)
    ingest = bench.arrowprof("ingest", inputs)

    python, its_lake = bench.python_with(f"git+{ROOT.as_uri()}@{RELEASE}"), bench.folder / "old"
    released = [python, "-I", "-m", "arrowprof", "ingest", "--lake", its_lake]
    measure([*released, inputs / "job0000"])  # Its first command builds its catalog.
    first = bench.compare(
        f"{count:,} small mixed profiles",
        [ingest],
        "the first release",
        [[*released, inputs]],
        goal=1.5,
        before=bench.remove_lake,
        before_peer=lambda: shutil.rmtree(its_lake),
    )
    print(f"  {count / first.seconds:,.0f} files a second")
    assert len(arrowprof.Lake(bench.lake).table("sources")) == count
    bench.show_lake_size(inputs)
    print(f"  in {len(list(bench.lake.rglob('*.parquet')))} Parquet files")

    again = bench.time(ingest)
    is_quick = again.seconds < max(2, first.seconds / 10)
    share = f"{again.seconds / first.seconds:.1%} of the time{verdict('10% or 2 s', is_quick)}"
    print(f"The same command again: {share}")
    show("second ingest", again)

    large = _add_one_of_each(bench, count)
    bench.remove_lake()
    measure(bench.arrowprof("ingest", inputs / "job0000"))
    small = _add_one_of_each(bench, count)
    print(f"Adding a file of each format: {large.seconds / small.seconds:.2f}x a small lake's time")
    show(f"to {count:,} sources", large)
    show(f"to {FILES_PER_FOLDER} sources", small)


def _add_one_of_each(bench: Bench, first: int) -> Cost:
    numbers, folder = iter(range(first, 2 * first, 5)), bench.folder / "new"

    def write_new_files() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        bench.generate("make_mixed.py", folder, "--files", 5, "--first", next(numbers))

    return bench.time(bench.arrowprof("ingest", folder), before=write_new_files)
