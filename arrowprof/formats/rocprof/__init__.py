"""AMD's counters and traces, from rocprofv3, legacy rocprof and rocprofiler-compute."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.formats.base import KEEP_ARGUMENTS, Candidate, Format, Profile, Skip, Source
from arrowprof.formats.rocprof import recognition
from arrowprof.formats.rocprof.codes import ALL as CODES
from arrowprof.formats.rocprof.instruction_tables import INSTRUCTION_TABLES
from arrowprof.formats.rocprof.tables import DERIVED, TABLES
from arrowprof.formats.rocprof.trace_tables import DERIVED_CONTENTS, TRACE_TABLES
from arrowprof.formats.rocprof.workloads import ROOFS
from arrowprof.io import sqlite
from arrowprof.models import counters as model
from arrowprof.models import spans
from arrowprof.models.costs import HOTSPOTS
from arrowprof.models.diagnostics import QUERY_DIAGNOSTICS, SUMMARY_WARNINGS
from arrowprof.models.runs import FORMAT_EVIDENCE
from arrowprof.models.stalls import INSTRUCTION_SAMPLES

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink


class Rocprof(Format):
    name = "rocprof"
    tables = (*TABLES, *TRACE_TABLES, *INSTRUCTION_TABLES, ROOFS)
    derived = (*DERIVED, DERIVED_CONTENTS)
    sql = (
        "identity",
        "contents",
        "statistics",
        "dispatches",
        "gpus",
        "counters",
        "instructions",
        "hotspots",
        "spans",
        "memory",
        "evidence",
        "diagnostics",
    )
    codes = CODES
    file_names = recognition.FILE_NAMES
    ingest_options = (KEEP_ARGUMENTS,)
    feeds = {
        FORMAT_EVIDENCE: "_rocprof_evidence",
        SUMMARY_WARNINGS: "_rocprof_warnings",
        QUERY_DIAGNOSTICS: "_rocprof_warnings",
        HOTSPOTS: "_rocprof_hotspots",
        INSTRUCTION_SAMPLES: "_rocprof_instruction_samples",
        model.DISPATCHES: "_rocprof_model_dispatches",
        model.KERNEL_SUMS: "_rocprof_kernel_sums",
        model.COUNTER_VALUES: "_rocprof_model_counter_values",
        model.DISPATCH_DEVICES: "_rocprof_model_devices",
        model.COUNTER_DEFINITIONS: "_rocprof_model_counter_definitions",
        spans.SPAN_RECORDS: "_rocprof_spans",
        spans.LAUNCH_RECORDS: "_rocprof_launches",
        spans.SPAN_SUMMARIES: "_rocprof_span_summaries",
        spans.MEMORY_USAGE: "_rocprof_memory_usage",
    }

    def neighbours(self, file: Path) -> str | None:
        return recognition.neighbours(file)

    def probe(self, candidate: Candidate) -> Profile | Skip | None:
        return recognition.recognize(candidate)

    def read(self, source: Source, sink: Sink) -> None:
        start = source.data[: recognition.SIGNATURE_BYTES].tobytes()
        if recognition.is_v1_json(start):
            from arrowprof.formats.rocprof.v1_reader import read_v1_json

            read_v1_json(source, sink)
        elif start.startswith(sqlite.MAGIC) and recognition.is_v1_database(source.file):
            from arrowprof.formats.rocprof.v1_reader import read_v1_database

            read_v1_database(source, sink)
        elif start.startswith(sqlite.MAGIC):
            from arrowprof.formats.rocprof.rocpd_reader import read_rocpd

            read_rocpd(source, sink)
        elif recognition.is_results_json(start):
            from arrowprof.formats.rocprof.json_reader import read_json

            read_json(source, sink)
        else:
            from arrowprof.formats.rocprof.csv.reader import read_csv

            read_csv(source, sink)


FORMAT = Rocprof()
