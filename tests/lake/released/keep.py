"""Keep a lake of the present format version, with what it holds: `just keep-lake`.

Run it once for each new format version. A kept lake is never written again. Its sources are the
samples of data/ and of the tests, whose READMEs say which are synthetic.
"""

import hashlib
import json
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from arrowprof import Lake
from arrowprof.lake.store.manifest import FORMAT_VERSION
from arrowprof.registry import DEFINITIONS
from tests.formats.iree.random_bundles import random_bundle
from tests.samples import DAMAGED, write
from tests.support import DATA, ROOT

HERE = Path(__file__).parent
VIEWS = ("call_targets", "counter_values", "dispatches", "hotspots", "iree_counter_samples")


def fingerprint(rows):
    """A table's size, and a digest that no order of its rows changes."""
    lines = sorted(map(repr, rows.to_pylist()))
    return [len(lines), hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]]


def fill(lake, inputs):
    """Sources of every format, and each of the things that a lake can remember about them."""
    shutil.copytree(DATA, inputs)
    shutil.copytree(ROOT / "tests/formats/eu_stall/samples/unitrace", inputs / "eu_stall/unitrace")
    shutil.make_archive(inputs / "iree/copies", "gztar", inputs / "iree", "mlp_cpu.ireeprof")
    write(inputs / "iree", {"damaged": DAMAGED, "forgotten": 1, "random": random_bundle(0)})
    lake.ingest(inputs, layout="{kind}/**", binary=inputs / "perf/bin", intel_gpu="xe2")
    lake.ingest(inputs / "llvm/reference/runs.profdata", labels="kind=merged")
    definitions = [inputs / "rocprof/definitions.yaml"]
    lake.derive("L2HitPercent", definitions=definitions, select="kind=rocprof", save=True)
    lake.forget(inputs / "iree/forgotten")
    lake.compact(keep_hours=0)


def main():
    with TemporaryDirectory() as scratch:
        lake = Lake(Path(scratch, "kept.lake"))
        fill(lake, Path(scratch, "inputs"))
        public = "SELECT COLUMNS('^[^_]') FROM {}"
        tables = {name: lake.sql(public.format(name)) for name in (*DEFINITIONS.tables, *VIEWS)}
        entries = (
            f"{json.dumps(name)}: {json.dumps([*fingerprint(rows), rows.column_names])}"
            for name, rows in tables.items()
        )
        with (HERE / f"format-{FORMAT_VERSION}.json").open("x") as held:
            held.write("{\n" + ",\n".join(entries) + "\n}\n")
        with tarfile.open(HERE / f"format-{FORMAT_VERSION}.tar.xz", "x:xz") as archive:
            archive.add(lake.location, ".")


if __name__ == "__main__":
    main()
