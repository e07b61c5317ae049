"""Linux perf recordings (`perf.data`)."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.feedback.folding import Frame, fold_counts
from arrowprof.feedback.text_writer import as_text
from arrowprof.formats.base import KEEP_ARGUMENTS, Candidate, Format, Profile, Skip, Source
from arrowprof.formats.perf.codes import ALL as CODES
from arrowprof.formats.perf.derived_tables import DERIVED
from arrowprof.formats.perf.recognition import FILE_HEADER_BYTES, THREAD_FILE, recognize
from arrowprof.formats.perf.reports import REPORTS
from arrowprof.formats.perf.tables import RECORD_TABLES
from arrowprof.models.addresses import MAPPED_FILES, RECORDED_SYMBOLS, WANTED_ADDRESSES
from arrowprof.models.costs import CALL_TARGETS
from arrowprof.models.diagnostics import QUERY_DIAGNOSTICS, SUMMARY_WARNINGS
from arrowprof.models.feedback import SAMPLED_CODE, TAKEN_BRANCHES
from arrowprof.models.runs import FORMAT_EVIDENCE
from arrowprof.models.stacks import LOCATIONS, STACK_SAMPLES, STACKS

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink

__all__ = ["FORMAT", "Frame", "as_text", "fold_counts"]


class Perf(Format):
    name = "perf"
    tables = RECORD_TABLES
    derived = DERIVED
    needs = ("core", "binaries", "folding")
    sql = (
        "flags",
        "periods",
        "callchains",
        "tracepoints",
        "evidence",
        "files",
        "spaces",
        "mappings",
        "threads",
        "stacks",
        "tallies",
        "symbols",
        "feedback",
        "hot",
        "calls",
        "frames",
        "diagnostics",
    )
    codes = CODES
    file_names = r"(.*\.)?perf\.data(\.old)?"
    feeds = {
        SUMMARY_WARNINGS: "_perf_warnings",
        QUERY_DIAGNOSTICS: "_perf_diagnostics",
        STACK_SAMPLES: "_perf_stack_samples",
        STACKS: "_perf_stacks",
        LOCATIONS: "_perf_locations",
        MAPPED_FILES: "_perf_files_to_name",
        RECORDED_SYMBOLS: "_perf_recorded_symbols",
        WANTED_ADDRESSES: "_perf_hits",
        SAMPLED_CODE: "_perf_sampled_code",
        TAKEN_BRANCHES: "_perf_taken_branches",
        CALL_TARGETS: "_perf_call_targets",
        FORMAT_EVIDENCE: "_perf_evidence",
    }
    reports = REPORTS
    ingest_options = (KEEP_ARGUMENTS,)
    rewritten_header_bytes = FILE_HEADER_BYTES

    def neighbours(self, file: Path) -> str | None:
        return THREAD_FILE.pattern if file.name == "data" else None

    def probe(self, candidate: Candidate) -> Profile | Skip | None:
        return recognize(candidate)

    def read(self, source: Source, sink: Sink) -> None:
        from arrowprof.formats.perf.reader import read_recording

        read_recording(source, sink)


FORMAT = Perf()
