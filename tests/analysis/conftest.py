import pytest

from tests.analysis.stand_in import new_database


@pytest.fixture(scope="session")
def schema():
    return new_database()


@pytest.fixture
def database(schema):
    schema.begin()
    yield schema
    schema.rollback()
