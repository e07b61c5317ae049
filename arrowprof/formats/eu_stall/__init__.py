"""Intel GPU EU stall sampling: Level Zero's raw reports, and unitrace's files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arrowprof.formats.base import HEAD_BYTES, Candidate, Format, Profile, Skip, Source
from arrowprof.formats.eu_stall.codes import ALL as CODES
from arrowprof.formats.eu_stall.containers import CONTAINERS
from arrowprof.formats.eu_stall.generations import CHOICES, GENERATIONS
from arrowprof.formats.eu_stall.kernel_properties import PROPERTIES_NAME, RAW_NAME
from arrowprof.formats.eu_stall.recognition import FILE_NAMES, csv_separator, recognize
from arrowprof.formats.eu_stall.reports import REPORTS
from arrowprof.formats.eu_stall.tables import TABLES
from arrowprof.models.costs import HOTSPOTS
from arrowprof.models.diagnostics import SUMMARY_WARNINGS
from arrowprof.models.stalls import INSTRUCTION_SAMPLES

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink


class EuStall(Format):
    name = "eu_stall"
    tables = TABLES
    sql = ("calculate", "attribution", "reports")
    codes = CODES
    file_names = FILE_NAMES
    feeds = {
        SUMMARY_WARNINGS: "_eu_stall_kept_decodings",
        HOTSPOTS: "_eu_stall_hotspots",
        INSTRUCTION_SAMPLES: "_eu_stall_instruction_samples",
    }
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
        if separator := csv_separator(source.data[:HEAD_BYTES].tobytes(), source.file):
            from arrowprof.formats.eu_stall.csv_reader import read_csv

            read_csv(source, separator, sink)
        else:
            from arrowprof.formats.eu_stall.raw_reader import read_raw

            read_raw(source, sink)


FORMAT = EuStall()
