"""Comparing our rows with what `iree-profile` prints."""

import gzip

import pytest

from tests.support import json_lines

NONE = 0xFFFF_FFFF
REPORTS = {
    "counter": {"iree-counter": "counter_group"},
    "dispatch": {"iree-dispatch": "dispatch_group", "iree-host-dispatch": "host_dispatch_group"},
}
# Constant words about the row, which we have in the column comments.
NOT_DATA = {"type", "timing_source", "time_domain", "duration_time_domain", "device_tick_domain"}
# The tool's square root gives up after 32 steps, which is too few from here on.
LARGEST_SOUND_STDDEV = 5e8


def load(file):
    if file.exists():
        return json_lines(file.read_text())
    return json_lines(gzip.decompress(file.with_name(f"{file.name}.gz").read_bytes()))


def of_type(rows, kind):
    return [row for row in rows if row["type"] == kind]


def sentinel(name):
    """What the tool prints where we have NULL."""
    if name.endswith("region_index"):
        return -1
    return NONE if name.endswith(("_ordinal", "command_index", "result", "status_code")) else 0


def assert_same_rows(ours, theirs, ignore=()):
    """Every field of theirs, in their order: integers and text exactly, floats as printed."""
    assert len(ours) == len(theirs)
    for our, their in zip(ours, theirs, strict=True):
        for name in their.keys() - NOT_DATA - set(ignore):
            expected = their[name]
            actual = sentinel(name) if our[name] is None and expected is not None else our[name]
            if name.startswith("stddev"):
                slack = 0.001 + 1e-15 * their[name.replace("stddev", "max")]
                if expected < LARGEST_SOUND_STDDEV:
                    assert actual == pytest.approx(expected, abs=slack, rel=1e-9), (name, their)
            elif isinstance(expected, float):
                assert float(actual) == pytest.approx(expected, abs=0.001, rel=1e-9), (name, their)
            else:
                assert actual == expected, (name, their)
