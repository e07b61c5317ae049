"""Keep a lake of the present format version, for later ones to open: `just keep-lake`."""

import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from arrowprof import Lake
from arrowprof.lake.store.manifest import FORMAT_VERSION
from tests.formats.iree.random_bundles import random_bundle
from tests.samples import DAMAGED, write
from tests.support import DATA, ROOT

HERE = Path(__file__).parent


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
        with tarfile.open(HERE / f"format-{FORMAT_VERSION}.tar.xz", "x:xz") as archive:
            archive.add(lake.location, ".")


if __name__ == "__main__":
    main()
