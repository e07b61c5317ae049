"""Linux perf recordings (`perf.data`), and the sample profiles that compilers take from them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arrowprof.binaries.tables import TABLES as BINARY_TABLES
from arrowprof.core.diagnostics import Finding
from arrowprof.formats.base import Candidate, Format, Options, Profile, Source
from arrowprof.formats.perf.autofdo.exports import EXPORTS
from arrowprof.formats.perf.autofdo.folding import Frame, fold_counts
from arrowprof.formats.perf.autofdo.profile_writers import as_text
from arrowprof.formats.perf.derived_tables import DERIVED_TABLES
from arrowprof.formats.perf.recognition import FILE_HEADER_BYTES, THREAD_FILE, recognize
from arrowprof.formats.perf.tables import RECORD_TABLES
from arrowprof.models.costs import CALL_TARGETS, HOTSPOTS
from arrowprof.models.diagnostics import QUERY_DIAGNOSTICS

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection
    from arrowprof.lake.write.sink import Sink

__all__ = ["FORMAT", "Frame", "as_text", "fold_counts"]


class Perf(Format):
    name = "perf"
    tables = (*RECORD_TABLES, *DERIVED_TABLES, *BINARY_TABLES)
    sql = (
        *("mappings", "tallies", "symbols", "fold", "autofdo"),
        *("hot", "calls", "stacks", "diagnostics"),
    )
    feeds = {
        QUERY_DIAGNOSTICS: "_perf_diagnostics",
        HOTSPOTS: "_perf_hotspots",
        CALL_TARGETS: "_perf_call_targets",
    }
    exports = EXPORTS
    ingest_options = (
        click.Option(
            ["--binary"],
            type=click.Path(exists=True, path_type=Path),
            metavar="ELF",
            multiple=True,
            help="A binary, a debug file or a folder of them, for perf recordings. "
            "Without a PATH, it is for those already in the lake.",
        ),
    )
    rewritten_header_bytes = FILE_HEADER_BYTES

    def neighbours(self, file: Path) -> str | None:
        return THREAD_FILE.pattern if file.name == "data" else None

    def probe(self, candidate: Candidate) -> Profile | None:
        return recognize(candidate)

    def read(self, source: Source, sink: Sink) -> None:
        from arrowprof.formats.perf.reader import read_recording

        read_recording(source, sink)

    def finish_ingest(self, connection: Connection, options: Options) -> list[Finding]:
        from arrowprof.binaries.attach import symbolize
        from arrowprof.binaries.finder import Finder
        from arrowprof.formats.perf.tallying import tally

        tally(connection)
        findings = symbolize(connection, Finder(options["binary"]))
        noted = "SELECT path, code, message FROM _perf_warnings JOIN sources USING (source_id)"
        return findings + [Finding(*row) for row in connection.fetch(f"{noted} ORDER BY ALL")]


FORMAT = Perf()
