"""IREE HAL profile bundles (`.ireeprof`)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.formats.base import Candidate, Format, Profile, Source
from arrowprof.formats.iree.codes import ALL as CODES
from arrowprof.formats.iree.derived_tables import DERIVED, INDEXES
from arrowprof.formats.iree.reports import REPORTS
from arrowprof.formats.iree.tables import TABLES
from arrowprof.models.costs import HOTSPOTS
from arrowprof.models.counters import COUNTER_DEFINITIONS, COUNTER_VALUES, DISPATCHES, KERNEL_SUMS
from arrowprof.models.diagnostics import QUERY_DIAGNOSTICS, SUMMARY_WARNINGS
from arrowprof.models.spans import LAUNCH_RECORDS, MEMORY_USAGE, SPAN_RECORDS

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink


class Iree(Format):
    name = "iree"
    tables = TABLES
    derived = DERIVED
    indexes = INDEXES
    sql = (
        "flags",
        "enums",
        "records",
        "functions",
        "clocks",
        "devices",
        "dispatches",
        "counters",
        "counter_model",
        "sums",
        "executables",
        "commands",
        "queues",
        "balances",
        "memory",
        "spans",
        "statistics",
        "summary",
        "diagnostics",
    )
    codes = CODES
    file_names = r".*\.ireeprof"
    feeds = {
        SUMMARY_WARNINGS: "_iree_warnings",
        QUERY_DIAGNOSTICS: "_iree_diagnostics",
        HOTSPOTS: "_iree_hotspots",
        DISPATCHES: "_iree_model_dispatches",
        KERNEL_SUMS: "_iree_kernel_sums",
        COUNTER_VALUES: "_iree_model_counter_values",
        COUNTER_DEFINITIONS: "_iree_model_counter_definitions",
        SPAN_RECORDS: "_iree_spans",
        LAUNCH_RECORDS: "_iree_launches",
        MEMORY_USAGE: "_iree_memory_usage",
    }
    reports = REPORTS
    rewritten_header_bytes = 24

    def probe(self, candidate: Candidate) -> Profile | None:
        return Profile() if candidate.head.startswith(b"IRPF") else None

    def read(self, source: Source, sink: Sink) -> None:
        from arrowprof.formats.iree.reader import read_bundle

        read_bundle(source.data, sink)


FORMAT = Iree()
