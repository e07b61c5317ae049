import os

import hypothesis
import pytest

from arrowprof import Lake

pytest.register_assert_rewrite("tests.support")

# Under a coding agent, a piped DuckDB shell would answer in Markdown.
os.environ["DUCKDB_AGENT_MODE"] = "0"
os.environ.pop("ARROWPROF_LAKE", None)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "test.lake")
