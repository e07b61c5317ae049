"""LLVM instrumentation profiles: `.profraw`, `.proftext` and `.profdata`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from arrowprof.formats.base import Candidate, Format, Profile, Skip, Source
from arrowprof.formats.llvm import overlap
from arrowprof.formats.llvm.codes import ALL as CODES
from arrowprof.formats.llvm.coverage import questions
from arrowprof.formats.llvm.coverage.tables import TABLES as COVERAGE_TABLES
from arrowprof.formats.llvm.exports import EXPORTS
from arrowprof.formats.llvm.gpu.files import DEVICE_NAME, parse_name
from arrowprof.formats.llvm.recognition import MERGE_POOL, RAW_SUFFIX, recognize
from arrowprof.formats.llvm.signatures import INDEXED_MAGIC, RAW_MAGICS
from arrowprof.formats.llvm.tables import TABLES
from arrowprof.models.costs import CALL_TARGETS, COVERAGE_UNITS, HOTSPOTS
from arrowprof.models.diagnostics import QUERY_DIAGNOSTICS, SUMMARY_WARNINGS
from arrowprof.models.runs import FORMAT_EVIDENCE, PROPERTIES

if TYPE_CHECKING:
    from arrowprof.binaries.finder import Finder
    from arrowprof.core.diagnostics import Finding
    from arrowprof.lake.connection import Connection
    from arrowprof.lake.write.sink import Sink

PROFILE_SQL = ("constants", "rows", "targets", "dedup", "merge", "versions", "feeds", "evidence")
COVERAGE_SQL = ("choice", "regions", "lines", "views", "summary", "lost")


class Llvm(Format):
    name = "llvm"
    tables = (*TABLES, *COVERAGE_TABLES)
    sql = (*PROFILE_SQL, "overlap", *(f"coverage/{name}" for name in COVERAGE_SQL))
    codes = CODES
    file_names = r".*\.(profraw|profdata|proftext)"
    feeds = {
        FORMAT_EVIDENCE: "_llvm_evidence",
        PROPERTIES: "_llvm_properties",
        SUMMARY_WARNINGS: "_llvm_drain_warnings",
        QUERY_DIAGNOSTICS: "_llvm_diagnostics",
        CALL_TARGETS: "_llvm_call_targets",
        HOTSPOTS: "_llvm_hotspots",
        COVERAGE_UNITS: "_llvm_coverage_units",
    }
    reports = (overlap.REPORT, *questions.REPORTS)
    exports = (*EXPORTS, *questions.EXPORTS)
    runs_can_be_identical = True

    def accumulates(self, name: str) -> bool:
        # A GPU's drain overwrites its file, even under %m.
        return bool(MERGE_POOL.search(name)) and not DEVICE_NAME.fullmatch(name)

    def neighbours(self, file: Path) -> str | None:
        # A log may have any name, and is tied to its device profiles only if all of them are there.
        return ".*" if parse_name(file) else None

    def probe(self, candidate: Candidate) -> Profile | Skip | None:
        return recognize(candidate)

    def read(self, source: Source, sink: Sink) -> None:
        magic = source.data[:8].tobytes()
        if magic == INDEXED_MAGIC:
            from arrowprof.formats.llvm.indexed_reader import read_indexed

            read_indexed(source.data, sink)
        elif magic in RAW_MAGICS or source.file.suffix == RAW_SUFFIX:
            from arrowprof.formats.llvm.raw_reader import read_raw

            read_raw(source, sink)
        else:
            from arrowprof.formats.llvm.text_reader import read_text

            read_text(source.data, sink)

    def read_binaries(self, connection: Connection, finder: Callable[[], Finder]) -> list[Finding]:
        if not connection.fetch("FROM llvm_segments WHERE NOT llvm_has_flag(flags, 'ir') LIMIT 1"):
            return []
        from arrowprof.formats.llvm.coverage.attach import attach

        return attach(connection, finder()).findings


FORMAT = Llvm()
