"""Nsight Compute's metrics, from its reports and from its CSV pages."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.formats.base import KEEP_ARGUMENTS, Candidate, Format, Profile, Source
from arrowprof.formats.nsight_compute import recognition
from arrowprof.formats.nsight_compute.codes import ALL as CODES
from arrowprof.formats.nsight_compute.tables import TABLES
from arrowprof.models import counters
from arrowprof.models.costs import HOTSPOTS
from arrowprof.models.runs import FORMAT_EVIDENCE
from arrowprof.models.spans import SPAN_RECORDS

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink


class NsightCompute(Format):
    name = "nsight_compute"
    tables = TABLES
    sql = ("dispatches", "evidence")
    codes = CODES
    file_names = recognition.FILE_NAMES
    ingest_options = (KEEP_ARGUMENTS,)
    feeds = {
        FORMAT_EVIDENCE: "_nsight_compute_evidence",
        HOTSPOTS: "_nsight_compute_hotspots",
        SPAN_RECORDS: "_nsight_compute_spans",
        counters.DISPATCHES: "_nsight_compute_dispatches",
        counters.KERNEL_SUMS: "_nsight_compute_kernel_sums",
        counters.COUNTER_VALUES: "_nsight_compute_counter_values",
        counters.DISPATCH_DEVICES: "_nsight_compute_devices",
    }

    def probe(self, candidate: Candidate) -> Profile | None:
        return recognition.recognize(candidate)

    def read(self, source: Source, sink: Sink) -> None:
        if source.data[: len(recognition.MAGIC)].tobytes() == recognition.MAGIC:
            from arrowprof.formats.nsight_compute.report_reader import read_report

            read_report(source, sink)
        else:
            from arrowprof.formats.nsight_compute.csv_reader import read_csv

            read_csv(source, sink)


FORMAT = NsightCompute()
