"""The fuzzer's targets reach their parsers, and what it once found stays fixed."""

from pathlib import Path

import pytest

from arrowprof import ArrowprofError
from tests.fuzz.targets import TARGETS, CheckingWriter

FOUND = Path(__file__).parent / "found"
WITHOUT_ROWS = {
    "archive",
    "call-frames",
    "definitions",
    "expression",
    "perf-stacks",
    "pseudo-probes",
}


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_reads_a_seed_and_whatever_was_found(name, tmp_path, monkeypatch):
    for file in sorted(FOUND.glob(f"{name}/*")):
        TARGETS[name](file.read_bytes(), tmp_path)
    tables = []
    monkeypatch.setattr(CheckingWriter, "write", lambda _, table, rows: tables.append(table))
    for seed in TARGETS[name].seeds():
        try:
            TARGETS[name].parse(seed, tmp_path)
        except ArrowprofError:
            continue
        assert tables or name in WITHOUT_ROWS
        return
    pytest.fail("every seed was refused")
