"""Intel GPU EU stall sampling: Level Zero's raw reports, and unitrace's files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arrowprof.core.diagnostics import Finding
from arrowprof.formats.base import HEAD_BYTES, Candidate, Format, Options, Profile, Skip, Source
from arrowprof.formats.eu_stall.containers import CONTAINERS
from arrowprof.formats.eu_stall.generations import CHOICES, GENERATIONS
from arrowprof.formats.eu_stall.kernel_properties import PROPERTIES_NAME, RAW_NAME
from arrowprof.formats.eu_stall.recognition import csv_separator, recognize
from arrowprof.formats.eu_stall.reports import REPORTS
from arrowprof.formats.eu_stall.tables import TABLES
from arrowprof.models.costs import HOTSPOTS

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection
    from arrowprof.lake.write.sink import Sink


class EuStall(Format):
    name = "eu_stall"
    tables = TABLES
    sql = ("calculate", "attribution", "reports")
    feeds = {HOTSPOTS: "_eu_stall_hotspots"}
    reports = REPORTS
    ingest_options = (
        click.Option(
            ["--intel-gpu"],
            type=click.Choice(list(GENERATIONS), case_sensitive=False),
            metavar="GEN",
            help=f"The GPU that raw EU stall reports are from: {CHOICES}. A file of bare reports "
            "must be named; in a folder it is skipped.",
        ),
        click.Option(
            ["--intel-container"],
            type=click.Choice(CONTAINERS, case_sensitive=False),
            help="What holds the raw EU stall reports. Default: told by content.",
        ),
    )

    def neighbours(self, file: Path) -> str | None:
        return PROPERTIES_NAME.pattern if RAW_NAME.fullmatch(file.name) else None

    def probe(self, candidate: Candidate) -> Profile | Skip | None:
        return recognize(candidate)

    def read(self, source: Source, sink: Sink) -> None:
        if separator := csv_separator(source.data[:HEAD_BYTES].tobytes()):
            from arrowprof.formats.eu_stall.csv_reader import read_csv

            read_csv(source, separator, sink)
        else:
            from arrowprof.formats.eu_stall.raw_reader import read_raw

            read_raw(source, sink)

    def finish_ingest(self, connection: Connection, options: Options) -> list[Finding]:
        """A file that the lake has is not read again, so another choice would go unheeded."""
        if not options["intel_gpu"]:
            return []
        earlier = connection.fetch(
            """SELECT path, generation, container
               FROM eu_stall_streams JOIN sources USING (source_id)
               WHERE generation <> $generation OR container <> $container ORDER BY source_id""",
            generation=options["intel_gpu"],
            container=options["intel_container"],
        )
        advice = "to decode it again, add --replace"
        return [
            Finding(path, "kept_decoding", f"it stays in the lake as {gpu}, {container}; {advice}")
            for path, gpu, container in earlier
        ]


FORMAT = EuStall()
