import pytest


@pytest.fixture(autouse=True)
def no_rocm(monkeypatch, tmp_path):
    """The definitions of an installation would change what is refused."""
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
