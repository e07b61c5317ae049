"""The parsers of AMD's traces, with seeds from the synthetic step."""

import tempfile
from functools import partial
from pathlib import Path

from tests.formats.rocprof import trace_writer as traces

RECORDS = traces.in_ns(traces.STEP)


def written_by(write):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        return [file.read_bytes() for file in sorted(Path(folder).iterdir())]


def csv_files(folder):
    traces.write_statistics(traces.write_traces(folder, RECORDS), RECORDS)


def json_files(folder):
    traces.write_json(folder / "7_results.json", RECORDS)
    traces.write_v1(folder, RECORDS, ".json")


def databases(folder):
    traces.write_rocpd(folder / "7_results.db", RECORDS)
    traces.write_v1(folder, RECORDS, ".db")


SEEDS = {
    "rocprof-trace-csv": partial(written_by, csv_files),
    "rocprof-trace-json": partial(written_by, json_files),
    "rocprof-trace-db": partial(written_by, databases),
}
"""By target. Each is read as a profile of the format rocprof."""
