"""Our answers against those of Intel's driver and of unitrace, as listed in a cases.json."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from arrowprof import Lake
from arrowprof.formats.eu_stall import reports
from arrowprof.formats.eu_stall.generations import GENERATIONS
from arrowprof.lake.connection import Connection
from tests.support import corpus

SAMPLES = Path(__file__).parent / "samples"
GROUP = ("EuStallSampling",)
DAMAGE_OFFSETS = {
    "xe2-partial-report.bin": 5 * 64,
    "xe-hpc-bad-second-magic.bin": 16 + 4 * 64,
    "xe-hpc-frame-size-not-64n.bin": 16 + 4 * 64,
    "xe-hpc-frame-past-end.bin": 16 + 4 * 64,
    "xe-hpc-partial-header.bin": 16 + 4 * 64,
}


@dataclass
class Reference:
    folder: Path
    cases: list[dict]
    connection: Connection
    source_ids: dict[str, int]

    def path(self, case):
        return str((self.folder / case["file"]).resolve())

    def each(self, wanted):
        """The cases of a kind, with the connection kept to one at a time."""
        cases = list(filter(wanted, self.cases))
        assert cases
        for case in cases:
            self.connection.keep_to([self.source_ids[self.path(case)]])
            yield case

    def expected(self, name):
        with (self.folder / name).open(newline="") as file:
            return list(csv.reader(file))


@pytest.fixture(scope="module", params=["samples", "corpus"])
def reference(request, tmp_path_factory):
    folder = SAMPLES if request.param == "samples" else corpus("intel-eu-stall")
    cases = json.loads((folder / "cases.json").read_text())
    lake = Lake(tmp_path_factory.mktemp("reference"))
    for generation in GENERATIONS:
        files = [folder / case["file"] for case in cases if case["generation"] == generation]
        lake.ingest(files, intel_gpu=generation)
    with lake._opened() as connection:
        source_ids = dict(connection.fetch("SELECT path, source_id FROM inputs"))
        yield Reference(folder, cases, connection, source_ids)


def as_csv(relation):
    table = relation.to_arrow_table().drop_columns("source_id")
    cells = [
        ["" if cell is None else str(cell) for cell in row.values()] for row in table.to_pylist()
    ]
    return [table.column_names, *cells]


def is_raw(case):
    return "reports" in case


def test_sums_per_tile(reference):
    for case in reference.each(is_raw):
        ours = reports.calculate(reference.connection, GROUP, "tile", None)
        assert as_csv(ours) == reference.expected(case["expected"]), case["file"]


def test_sums_per_device(reference):
    for case in reference.each(lambda case: "aggregated" in case):
        ours = reports.calculate(reference.connection, GROUP, "device", None)
        assert as_csv(ours) == reference.expected(case["aggregated"]), case["file"]


def test_selected_metrics(reference):
    for case in reference.each(lambda case: "selection" in case):
        ours = reports.calculate(reference.connection, case["selection"]["metrics"], "tile", None)
        assert as_csv(ours) == reference.expected(case["selection"]["expected"]), case["file"]


def test_every_report_is_a_row_and_only_real_trouble_is_diagnosed(reference):
    for case in reference.each(is_raw):
        rows, container, codes = reference.connection.fetch(
            """SELECT (SELECT count(*) FROM eu_stall_reports), container,
                      array(SELECT code FROM reader_diagnostics) FROM eu_stall_streams"""
        )[0]
        assert (rows, container) == (case["reports"], case["container"].removesuffix("-raw"))
        expected = {"unknown_bits": "noise" in case["file"], "dropped_data": case["dropped"]}
        assert codes == [code for code, applies in expected.items() if applies], case["file"]


def test_raw_samples_fall_in_unitraces_kernels(reference):
    for case in reference.each(lambda case: "kernels" in case):
        ours = as_csv(reports.kernels(reference.connection, GROUP, None))
        in_kernels = [row for row in ours if row[1]]
        assert in_kernels == reference.expected(case["kernels"]), case["file"]
        assert len(ours) == len({row[1] for row in reference.expected(case["expected"])})


def test_unitrace_csv(reference):
    for case in reference.each(lambda case: "dialect" in case):
        ours = reports.kernels(reference.connection, GROUP, None)
        assert as_csv(ours) == reference.expected(case["expected"]), case["file"]


def test_invalid_files_are_refused_with_their_offsets(reference):
    invalid = [reference.path(case) for case in reference.cases if "error" in case]
    reference.connection.keep_to([], invalid)
    failures = "SELECT parse_filename(path), byte_offset FROM failures WHERE code = 'damaged'"
    assert dict(reference.connection.fetch(failures)) == DAMAGE_OFFSETS
    assert not reference.source_ids.keys() & invalid
