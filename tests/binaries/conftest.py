import pytest

from arrowprof.binaries import finder, host, matching


@pytest.fixture(scope="module", autouse=True)
def nothing_of_this_machine(tmp_path_factory):
    """Its debug files, kernel, caches and /tmp would name what the tests do not give."""
    empty = tmp_path_factory.mktemp("machine")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finder, "DEBUG_FOLDER", empty / "debug")
        patch.setattr(matching, "MAP_FOLDER", empty)
        patch.setattr(host, "KALLSYMS", empty / "kallsyms")
        patch.setenv("PERF_BUILDID_DIR", str(empty / "cache"))
        yield empty
