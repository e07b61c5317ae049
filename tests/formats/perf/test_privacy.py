"""A program's arguments reach the lake only when asked for."""

import struct
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from arrowprof.formats.perf.arguments import without_arguments
from tests.formats.perf import writer as w
from tests.support import cli, rows

CMDLINE, FEATURE_RECORD, SAMPLE, UNWINDING_RESULT = 11, 80, 9, 32776
KEPT = "/usr/bin/perf record -e cycles -- app"
WHOLE = f"{KEPT} --password=hunter2"


def recordings():
    words = [w.text(word) for word in WHOLE.split()]
    feature = b"".join(struct.pack("<I", len(word)) + word for word in words)
    feature = struct.pack("<I", len(words)) + feature
    stack = w.text("hunter2")
    events = [w.Event(w.IDENTIFIER | w.STACK_USER, ids=(id,)) for id in (1, 2)]
    return [
        w.file([w.sample(1)], {CMDLINE: feature}),
        w.pipe([w.record(FEATURE_RECORD, w.words(CMDLINE) + feature), w.sample(1)]),
        w.pipe([w.record(SAMPLE, w.words(99, len(stack)) + stack + w.words(len(stack)))], events),
        w.file([w.record(UNWINDING_RESULT, stack)]),
    ]


def sources_with_the_secret(lake):
    files = Path(lake.location).rglob("*.parquet")
    stored = (row for file in files for row in pq.read_table(file).to_pylist())
    return {row["source_id"] for row in stored if "hunter2" in str(row)}


@pytest.mark.parametrize(
    ("flags", "line", "sources"), [([], KEPT, set()), (["--keep-arguments"], WHOLE, {1, 2, 3, 4})]
)
def test_arguments_are_stored_only_when_asked(lake, tmp_path, flags, line, sources):
    cli(lake, "ingest", str(w.save(tmp_path / "in", recordings())), *flags)
    assert rows(lake, "SELECT value FROM perf_features") == [(line,), (line,)]
    assert sources_with_the_secret(lake) == sources


@pytest.mark.parametrize(
    ("kept", "cut"),
    [
        ("perf record -a", ""),
        ("perf record -g -o out -F 99 ./app", "--token x"),
        ("perf record ./app", "-p secret -- more"),
        ("perf record -b -- sh", "-c secret"),
        ("perf record -- -odd-name", "--token=x"),
        ("perf record --event=cycles env", "TOKEN=x app"),
        ("perf record --unheard-of value", "app --token=x"),
        ("/system/bin/simpleperf record --duration 1 app", "x"),
        ("perf mem", "record -u app --token=x"),
        ("app", "secret"),
        ("", ""),
    ],
)
def test_a_command_line_ends_at_the_program_or_before(kept, cut):
    assert without_arguments([*kept.split(), *cut.split()]) == kept.split()
