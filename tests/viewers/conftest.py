import pytest

from arrowprof import Lake
from tests.support import DATA
from tests.viewers import captures


@pytest.fixture(scope="package")
def lake(tmp_path_factory):
    """data/ as set=data, and each folder of `captures` under its own name."""
    folder = tmp_path_factory.mktemp("viewers")
    lake = Lake(folder / "viewers.lake")
    samples = [DATA / name for name in ("eu_stall", "iree", "llvm/runs", "rocprof")]
    samples.append(DATA / "perf/threads.perf.data")
    lake.ingest(samples, labels="set=data", binary=DATA / "perf/bin", jobs=1)
    lake.ingest(captures.write(folder / "made"), layout="{set}/**", jobs=1)
    lake.ingest(captures.history(folder / "ci"), labels="set=history", layout="{commit}/*", jobs=1)
    return lake
