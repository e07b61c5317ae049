"""A command that is stopped at any moment changes all or nothing, and a rerun finishes it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from arrowprof import Lake
from tests.samples import contents, write
from tests.support import ROOT, cli, run

SCRIPT = Path(__file__).with_name("interrupted.py")
KILLS = 8
"""One for each command, and two for an ingest. `./run kills` does a thousand."""


def test_sigkill_at_seeded_moments():
    report = run(sys.executable, "-m", "tests.faults.kills", KILLS, cwd=ROOT)
    assert sum(int(line.split()[1]) for line in report.splitlines()) == KILLS


@pytest.mark.parametrize("command", ["ingest", "forget"])
def test_ctrl_c(lake, tmp_path, command):
    folder = write(tmp_path / "in", {"a": 1, "b": 2})
    lake.ingest(folder)
    arguments = [command, write(folder, {"c": 3}) if command == "ingest" else folder / "a"]

    def interrupt(moment):
        copy = shutil.copytree(lake.location, tmp_path / f"{moment}.lake")
        words = map(str, (sys.executable, SCRIPT, "SIGINT", moment, copy, *arguments))
        return Lake(copy), subprocess.run(list(words), capture_output=True, text=True)

    undisturbed, done = interrupt(0)
    stopped, done = interrupt(int(done.stdout.split()[-1]) // 2)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
    assert stopped.check().problems == []
    if contents(stopped) == contents(lake):
        cli(stopped, *arguments)
    assert contents(stopped) == contents(undisturbed)
