import pytest

from arrowprof import Lake
from tests.formats.iree.reference import Corpus
from tests.support import DATA, corpus


@pytest.fixture(scope="session")
def iree(tmp_path_factory):
    return Corpus(Lake(tmp_path_factory.mktemp("lake")), corpus("iree"))


@pytest.fixture(scope="session")
def captures(tmp_path_factory):
    """The captures in data/, each labelled with its name."""
    lake = Lake(tmp_path_factory.mktemp("lake"))
    for file in sorted((DATA / "iree").glob("*.ireeprof")):
        lake.ingest(file, labels={"name": file.stem})
    return lake
