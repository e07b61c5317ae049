"""Nsight Systems' traces, as `nsys export` writes them to SQLite."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.core.schema import Derived
from arrowprof.formats.base import KEEP_ARGUMENTS, Candidate, Format, Profile, Skip, Source
from arrowprof.formats.nsight_systems import recognition
from arrowprof.formats.nsight_systems.codes import ALL as CODES
from arrowprof.formats.nsight_systems.tables import TABLES
from arrowprof.models import counters, spans
from arrowprof.models.costs import HOTSPOTS
from arrowprof.models.runs import FORMAT_EVIDENCE

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink


class NsightSystems(Format):
    name = "nsight_systems"
    tables = TABLES
    derived = (
        Derived(
            counters.kernel_times_table(name), "FROM _kernel_times('_nsight_systems_dispatches')"
        ),
    )
    sql = ("dispatches", "spans", "evidence")
    codes = CODES
    file_names = recognition.FILE_NAMES
    ingest_options = (KEEP_ARGUMENTS,)
    feeds = {
        FORMAT_EVIDENCE: "_nsight_systems_evidence",
        HOTSPOTS: "_nsight_systems_hotspots",
        counters.DISPATCHES: "_nsight_systems_dispatches",
        counters.KERNEL_SUMS: "_nsight_systems_kernel_sums",
        counters.DISPATCH_DEVICES: "_nsight_systems_devices",
        spans.SPAN_RECORDS: "_nsight_systems_spans",
        spans.LAUNCH_RECORDS: "_nsight_systems_launches",
    }

    def neighbours(self, file: Path) -> str | None:
        return recognition.neighbours(file)

    def probe(self, candidate: Candidate) -> Profile | Skip | None:
        return recognition.recognize(candidate)

    def read(self, source: Source, sink: Sink) -> None:
        from arrowprof.formats.nsight_systems.reader import read_export

        read_export(source, sink)


FORMAT = NsightSystems()
