"""Linux perf recordings (`perf.data`), and the sample profiles that compilers take from them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arrowprof.errors import BadInput
from arrowprof.findings import Finding
from arrowprof.formats.base import Candidate, Format, Options, Profile, Source
from arrowprof.formats.perf.derived_tables import DERIVED_TABLES
from arrowprof.formats.perf.exports import EXPORTS
from arrowprof.formats.perf.tables import RECORD_TABLES
from arrowprof.tables import CALL_TARGETS, HOTSPOTS, QUERY_DIAGNOSTICS

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection
    from arrowprof.lake.sink import Sink

_FILE_HEADER_BYTES = 104
_FEATURE_BITMAP = slice(72, _FILE_HEADER_BYTES)
_DIRECTORY_FEATURE = 24


class Perf(Format):
    name = "perf"
    tables = (*RECORD_TABLES, *DERIVED_TABLES)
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
    rewritten_header_bytes = _FILE_HEADER_BYTES

    def neighbours(self, file: Path) -> str | None:
        return r"data\.\d+" if file.name == "data" else None

    def probe(self, candidate: Candidate) -> Profile | None:
        head = candidate.head
        if head.startswith(b"2ELIFREP"):
            raise BadInput("header", 0, "recordings from big-endian machines are not read")
        if head.startswith(b"PERFFILE"):
            raise BadInput("header", 0, "recordings in perf's first format, of 2009, are not read")
        if not head.startswith(b"PERFILE2"):
            return None
        is_file = int.from_bytes(head[8:16], "little") >= _FILE_HEADER_BYTES
        if is_file and int.from_bytes(head[_FEATURE_BITMAP], "little") >> _DIRECTORY_FEATURE & 1:
            return Profile(sidecars=tuple(sorted(candidate.file.parent.glob("data.[0-9]*"))))
        return Profile()

    def read(self, source: Source, sink: Sink) -> None:
        from arrowprof.formats.perf.reader import read_recording

        read_recording(source, sink)

    def finish_ingest(self, connection: Connection, options: Options) -> list[Finding]:
        from arrowprof.formats.perf.finding import Finder
        from arrowprof.formats.perf.symbolizing import symbolize
        from arrowprof.formats.perf.tallying import tally

        tally(connection)
        findings = symbolize(connection, Finder(options["binary"]))
        noted = "SELECT path, code, message FROM _perf_warnings JOIN sources USING (source_id)"
        return findings + [Finding(*row) for row in connection.fetch(f"{noted} ORDER BY ALL")]


FORMAT = Perf()
