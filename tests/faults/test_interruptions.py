"""A command that is stopped at any moment changes all or nothing, and a rerun finishes it."""

import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from arrowprof import Lake
from arrowprof.api import opened
from tests.samples import DAMAGED, contents, profile, write
from tests.support import cli, run, tool

SCRIPT = Path(__file__).with_name("interrupted.py")
KILLS = {"ingest": 22, "compact": 14, "forget": 14}
TORN = """SELECT count(*) FROM sources FULL JOIN (
    SELECT source_id, count(*) AS events FROM iree_dispatch_events GROUP BY ALL) USING (source_id)
    WHERE path IS NULL OR events IS DISTINCT FROM 3"""


class Scenario:
    """A lake of two ingests, and a command that changes it."""

    def __init__(self, folder, command):
        self.folder, self.start = folder, Lake(folder / "start.lake")
        self.start.ingest(write(folder / "in", {"a": 1, "b": profile(2)[:-10], "c": 3}))
        self.start.ingest(write(folder / "in", {"d": 4}), labels=["old=yes"])
        write(folder / "in", {"b": 2, "copy": 1, "e": 5, "f": DAMAGED})
        self.arguments, self.status = {
            "ingest": (["ingest", folder / "in", "--label", "new=yes"], 1),
            "compact": (["compact", "--keep-hours", 0], 0),
            "forget": (["forget", folder / "in/a", folder / "in/d"], 0),
        }[command]
        undisturbed, done = self.interrupt("SIGKILL", 0)
        self.operations = int(done.stdout.split()[-1])
        self.before, self.after = contents(self.start), contents(undisturbed)

    def interrupt(self, name, moment):
        lake = shutil.copytree(self.start.location, self.folder / f"{name}-{moment}.lake")
        command = map(str, (sys.executable, SCRIPT, name, moment, lake, *self.arguments))
        return Lake(lake), subprocess.run(list(command), capture_output=True, text=True)

    def assert_recovers(self, lake):
        catalog = f"{lake.location}/catalog.duckdb"  # Before arrowprof can mend anything.
        assert run(tool("duckdb"), "-readonly", catalog, "-csv", "-noheader", "-c", TORN) == "0\n"
        assert lake.check().problems == []
        state = contents(lake)
        # An ingest commits labels for the files that it knows before it takes in the new ones.
        assert state == self.after or state | {"labels": None} == self.before | {"labels": None}
        if self.arguments[0] != "forget" or state != self.after:
            cli(lake, *self.arguments, status=self.status)
        assert contents(lake) == self.after
        with opened(lake) as connection:
            manifest, root = connection.manifest, connection.store.folder
        on_disk = {str(file.relative_to(root)) for file in root.glob("batches/*/*")}
        assert on_disk == manifest.live_paths() | manifest.retired.keys()


@pytest.fixture(scope="module", params=KILLS)
def scenario(request, tmp_path_factory):
    return Scenario(tmp_path_factory.mktemp(request.param), request.param)


def test_sigkill_at_seeded_moments(scenario):
    moments = range(1, scenario.operations + 1)
    for moment in random.Random(8).sample(moments, KILLS[scenario.arguments[0]]):
        lake, done = scenario.interrupt("SIGKILL", moment)
        assert done.returncode == -signal.SIGKILL
        scenario.assert_recovers(lake)


def test_ctrl_c(scenario):
    lake, done = scenario.interrupt("SIGINT", scenario.operations // 2)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
    scenario.assert_recovers(lake)
