"""Comparing our rows with what `iree-profile` prints."""

import gzip
from collections import defaultdict
from functools import cache

import pytest

from tests.support import json_lines

NONE = 0xFFFF_FFFF
REPORTS = {
    "counter": {"iree-counter": "counter_group"},
    "dispatch": {"iree-dispatch": "dispatch_group", "iree-host-dispatch": "host_dispatch_group"},
}
# The other commands: the choice of --rows for each type of row that the tool prints.
ROWS = {
    "summary": {"summary": "summary", "device_summary": "device"},
    "executable": {
        "executable": "executable",
        "executable_function": "function",
        "executable_function_dispatch_group": "dispatch",
        "executable_function_host_dispatch_group": "host-dispatch",
        "executable_summary": "summary",
    },
    "command": {
        "command_buffer": "buffer",
        "command_operation": "operation",
        "command_execution": "execution",
        "command_host_execution": "host-execution",
        "command_summary": "summary",
    },
    "queue": {
        "queue": "queue",
        "queue_event": "event",
        "queue_device_event": "device-event",
        "host_execution_event": "host-execution",
        "queue_submission": "submission",
        "queue_summary": "summary",
    },
    "memory": {
        "memory_event": "event",
        "memory_device": "device",
        "memory_pool": "pool",
        "memory_allocation": "allocation",
        "memory_summary": "summary",
    },
    "statistics": {"statistics_row": "row", "statistics_summary": "summary"},
}
# Constant words about the row, which we have in the column comments, and the tool's own options.
NOT_DATA = {
    "timing_source",
    "time_domain",
    "host_time_domain",
    "duration_time_domain",
    "device_tick_domain",
    "filter",
    "id_filter",
}
# The tool's square root gives up after 32 steps, which is too few from here on.
LARGEST_SOUND_STDDEV = 5e8


class Corpus:
    """A folder of bundles in one lake. Each query runs once, for all of them."""

    def __init__(self, lake, folder):
        self.lake, self.folder = lake, folder
        self.summary = lake.ingest(sorted(folder.glob("*.ireeprof")), jobs=1)
        with lake._opened() as connection:
            self.connection = connection
        names = "SELECT parse_filename(path, true), source_id FROM sources"
        self.ids = dict(connection.fetch(names))
        self._by_source = cache(self._by_source)

    def rows(self, bundle, query):
        return self._by_source(query)[self.ids[bundle]]

    def reference(self, bundle, command):
        return load(self.folder / f"{bundle}.{command}.jsonl")

    def exported(self, bundle, record_type):
        return [
            row for row in self.reference(bundle, "export") if row["record_type"] == record_type
        ]

    def _by_source(self, query):
        by_source = defaultdict(list)
        for row in self.connection.sql(query).to_arrow_table().to_pylist():
            by_source[row["source_id"]].append(row)
        return by_source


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
        for name in their.keys() - (NOT_DATA - our.keys()) - {"type", *ignore}:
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
