"""Kill every writing command at seeded moments, and see that nothing is lost or counted twice.

    python -m tests.faults.kills KILLS [SEED]

Half of the kills come just before some operation on a file of the lake, and half after some time,
so that they land inside Arrow and DuckDB too. Each command runs in a fork of this process, which
spares it the imports and is why this process itself never starts a thread.
"""

import importlib
import itertools
import json
import logging
import os
import pickle
import random
import shutil
import signal
import sys
import tarfile
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

import duckdb

from arrowprof import Lake, QueryError
from tests.samples import DAMAGED, profile, write
from tests.support import DATA, ROOT

FILE_OPERATIONS = ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir")
ADDED_LATER = {"labels", "inputs", "shared_sets", "perf_file_binaries"}
"""An ingest gives known files their labels before its main commit, and reads binaries after it."""
OF_THE_MOMENT = "ingested_at"


def in_fork(job, kill_after=None):
    """What a job returns, or None if it was killed."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            if kill_after:
                signal.setitimer(signal.ITIMER_REAL, kill_after)  # Nothing handles it.
            answer = job(), None
        except BaseException:
            answer = None, traceback.format_exc()
        signal.setitimer(signal.ITIMER_REAL, 0)
        with os.fdopen(writer, "wb") as pipe:
            pickle.dump(answer, pipe)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        content = pipe.read()
    _, status = os.waitpid(pid, 0)
    if os.WIFSIGNALED(status):
        assert os.WTERMSIG(status) in (signal.SIGKILL, signal.SIGALRM), status
        return None
    answer, error = pickle.loads(content)
    assert not error, error
    return answer


def checksums(lake):
    """For each table and source, as the manifest has them."""
    manifest, sums = json.loads((lake / "manifest.json").read_text()), {}
    with duckdb.connect(config={"threads": 1}) as database:
        for table, files in manifest["tables"].items():
            paths = [str(lake / file["path"]) for file in files if (lake / file["path"]).exists()]
            owner = "NULL" if files[0]["first_source"] is None else "source_id"
            query = f"""SELECT {owner}, count(*), sum(hash(row)) FROM (
                SELECT COLUMNS(lambda name: name <> '{OF_THE_MOMENT}') FROM read_parquet($1)) AS row
                GROUP BY ALL"""
            for source_id, *sum in database.execute(query, [paths]).fetchall() if paths else ():
                sums[table, source_id] = sum
    return manifest["format_version"], sums


class Scenario:
    def __init__(self, name, start, command, folder):
        self.name, self.start, self.command, self.lake = name, start, command, folder / "lake"
        self.before = in_fork(lambda: checksums(start))
        self.operations, self.seconds = self.run(moment=0)
        self.after = in_fork(lambda: checksums(self.lake))
        assert self.before != self.after or name == "compact"

    def run(self, moment, kill_after=None):
        shutil.rmtree(self.lake, ignore_errors=True)
        shutil.copytree(self.start, self.lake)

        def counted():
            operations, started = itertools.count(1), time.monotonic()

            def hook(event, details):
                is_counted = event in FILE_OPERATIONS and str(self.lake) in str(details[0])
                if is_counted and next(operations) == moment:
                    os.kill(os.getpid(), signal.SIGKILL)

            sys.addaudithook(hook)
            self.command(Lake(self.lake))
            return next(operations) - 1, time.monotonic() - started

        return in_fork(counted, kill_after)

    def kill(self, chance):
        """Says what state the lake was left in."""
        while True:
            moment = chance.randint(1, self.operations) if chance.randrange(2) else 0
            if not self.run(moment, None if moment else chance.uniform(0.001, self.seconds)):
                return in_fork(self.recover)

    def recover(self):
        lake, left = self.lake, checksums(self.lake)
        state = "after" if left == self.after else "before" if left == self.before else "between"
        if state == "between":
            assert self.name == "ingest", "a command of one commit was left half done"
            assert _of_sources(left) in (_of_sources(self.before), _of_sources(self.after))
        if self.name != "repair":
            with duckdb.connect(lake / "catalog.duckdb", read_only=True) as shell:
                orphans = "SELECT source_id FROM hotspots EXCEPT SELECT source_id FROM sources"
                assert shell.execute(orphans).fetchall() == []
        with suppress(*[QueryError] if self.name == "forget" and state == "after" else []):
            self.command(Lake(lake))
        assert Lake(lake).check().problems == []
        assert checksums(lake) == self.after, "running it again did not finish the job"
        on_disk = {str(file.relative_to(lake)) for file in lake.glob("batches/*/*")}
        assert on_disk <= Lake(lake)._store.manifest().named_paths()
        return state


def _of_sources(state):
    return {key: sum for key, sum in state[1].items() if key[1] and key[0] not in ADDED_LATER}


def scenarios(folder):
    inputs, start = folder / "in", folder / "start.lake"
    shutil.copytree(DATA / "rocprof", inputs / "rocprof")
    with tarfile.open(write(inputs, {"grows": profile(2)[:-10]}) / "llvm.tgz", "w:gz") as archive:
        archive.add(DATA / "llvm/versions/c18-ir.profraw", "c18.profraw")
    earlier = (
        (inputs / "grows", inputs / "rocprof/4242_counter_collection.csv"),
        (DATA / "llvm/runs/run1.profraw", DATA / "eu_stall/synthetic-xe2-dialect-d.csv"),
        (DATA / "iree/synthetic_amd_counters.ireeprof", DATA / "perf/shapes.perf.data"),
    )
    for number, paths in enumerate(earlier):
        in_fork(lambda p=paths, n=number: Lake(start).ingest(p, labels={"n": n % 2}, jobs=1))
    write(inputs, {"grows": 2, "bad": DAMAGED})
    new = [
        inputs,
        *(DATA / name for name in ("iree", "eu_stall", "llvm/runs", "perf/threads.perf.data")),
    ]

    old = folder / "old.lake"
    shutil.unpack_archive(ROOT / "tests/lake/released/format-1.tar.xz", old, filter="data")
    damaged = shutil.copytree(start, folder / "damaged.lake")
    manifest = (damaged / "manifest.json").read_bytes()
    in_fork(lambda: Lake(damaged).ingest(DATA / "iree/mlp_vulkan.ireeprof"))
    (damaged / "manifest.json").write_bytes(manifest)
    next(damaged.rglob("llvm_segments.parquet")).unlink()

    definitions = [DATA / "rocprof/definitions.yaml"]
    commands = {
        "ingest": lambda lake: lake.ingest(new, labels="a=b", binary=DATA / "perf/bin", jobs=1),
        "migrate": lambda lake: lake.sql("SELECT 1"),
        "compact": lambda lake: lake.compact(keep_hours=0),
        "forget": lambda lake: lake.forget(source_ids=[1, 3, 6], keep_hours=0),
        "label": lambda lake: lake.label({"n": 7, "x": "y"}),
        "derive": lambda lake: lake.derive(
            "L2HitPercent", definitions=definitions, select="source_id=2", save=True
        ),
        "repair": lambda lake: lake.check(repair=True),
    }
    for name, command in commands.items():
        yield Scenario(name, {"migrate": old, "repair": damaged}.get(name, start), command, folder)


def main(kills, seed):
    logging.disable()
    for module in ("polars", "arrowprof.migrations", "arrowprof.ingest.pipeline"):
        importlib.import_module(module)
    chance = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        everything = list(scenarios(Path(folder)))
        turns = itertools.cycle([everything[0], *everything])  # An ingest has the most to it.
        states = Counter(
            (scenario.name, scenario.kill(chance)) for scenario in itertools.islice(turns, kills)
        )
    for (name, state), count in sorted(states.items()):
        print(f"{name}: {count} left {state}")


if __name__ == "__main__":
    main(int(sys.argv[1]), seed=" ".join(sys.argv[2:]))
