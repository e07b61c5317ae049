"""Run the benchmarks: `just bench [NAME]... [--scale 10]`. docs/benchmarks.md has the method."""

import compileall
import tempfile
from importlib import import_module
from pathlib import Path

import click

import arrowprof
from benchmarks.harness import Bench, Missing

HERE = Path(__file__).parent
NAMES = sorted(file.stem.removeprefix("bench_") for file in HERE.glob("bench_*.py"))


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--scale", default=1, help="Multiply the size of each workload.")
@click.option("--repeats", default=3, help="Runs of each command; the median is shown.")
def main(names: tuple[str, ...], scale: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # What any installation has after its first use: bytecode, and the empty catalog.
        compileall.compile_dir(Path(arrowprof.__file__).parent, quiet=1)
        arrowprof.Lake(scratch).ingest(HERE / "workloads")
    for name in names or NAMES:
        with tempfile.TemporaryDirectory(prefix="arrowprof-bench-") as scratch:
            try:
                import_module(f"benchmarks.bench_{name}").run(Bench(Path(scratch), scale, repeats))
            except Missing as missing:
                print(f"{name}: skipped, as {missing} is not installed")


main()
