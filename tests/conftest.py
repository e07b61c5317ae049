import gc
import os

import hypothesis
import pytest

from arrowprof import Lake
from arrowprof.core import process

pytest.register_assert_rewrite("tests.support")

# Under a coding agent, a piped DuckDB shell would answer in Markdown.
os.environ["DUCKDB_AGENT_MODE"] = "0"
os.environ.pop("ARROWPROF_LAKE", None)

# As in a command's process, which spares the tests a tenth of their time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
process.keep_freed_memory()
gc.set_threshold(100_000)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "test.lake")
