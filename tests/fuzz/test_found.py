"""What the fuzzer once found stays fixed, and its targets keep working."""

from pathlib import Path

import pytest

from tests.fuzz.targets import TARGETS

FOUND = sorted(Path(__file__).parent.glob("found/*/*"))


@pytest.mark.parametrize("file", FOUND, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_it_is_read_or_refused_with_a_message(file, tmp_path):
    TARGETS[file.parent.name](file.read_bytes(), tmp_path)
