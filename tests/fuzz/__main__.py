"""Fuzz the parsers with atheris: `just fuzz [TARGET]... [--seconds N]`.

An input that raises what it should not, hangs or passes the memory cap is kept in
`.fuzz/TARGET/found`. Once it is fixed, copy it to `tests/fuzz/found/TARGET` to keep it fixed.
"""

import logging
import pkgutil
import subprocess
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

import atheris
import click

WORK = Path(".fuzz")
MEMORY_CAP_MB = 1500
HANG_SECONDS = 20


def fuzz_in_this_process(name, seconds):
    with atheris.instrument_imports(include=["arrowprof"]):
        package = import_module("arrowprof")
        for module in pkgutil.walk_packages(package.__path__, "arrowprof."):
            import_module(module.name)
    logging.disable()
    target = import_module("tests.fuzz.targets").TARGETS[name]
    corpus, found = WORK / name / "corpus", WORK / name / "found"
    for folder in (corpus, found):
        folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(target.seeds()):
        (corpus / f"seed-{index}").write_bytes(seed)
    scratch = Path(tempfile.mkdtemp(dir=WORK / name)).absolute()

    def try_one(content):
        try:
            target(content, scratch)
        except Exception as error:  # One input is kept for each place, and the search goes on.
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "arrowprof" in Path(frame.filename).parts]
            last = (ours or frames)[-1]
            file = found / f"{Path(last.filename).stem}-{last.lineno}-{type(error).__name__}"
            if not file.exists() or len(content) < file.stat().st_size:
                file.write_bytes(content)

    limits = [
        f"-max_total_time={seconds}",
        f"-rss_limit_mb={MEMORY_CAP_MB}",
        f"-timeout={HANG_SECONDS}",
    ]
    atheris.Setup([name, str(corpus), *limits, f"-artifact_prefix={found}/"], try_one)
    atheris.Fuzz()


@click.command()
@click.argument("names", nargs=-1, metavar="[TARGET]...")
@click.option("--seconds", default=180, help="How long to fuzz each target.")
@click.option("--here", is_flag=True, hidden=True)
def main(names, seconds, here):
    if here:  # libFuzzer never returns, so each target needs a process.
        return fuzz_in_this_process(names[0], seconds)
    failed = False
    for name in names or import_module("tests.fuzz.targets").TARGETS:
        command = [sys.executable, "-m", "tests.fuzz", name, f"--seconds={seconds}", "--here"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        found = sorted((WORK / name).glob("found/*"))
        print(f"{name}: {done.stderr.strip().splitlines()[-1]}", *found, sep="\n  ", flush=True)
        failed |= bool(found or done.returncode)
    sys.exit(failed)


main()
