"""pprof's profiles, as Go, Java, Rust and continuous profilers write them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.formats.base import Candidate, Format, Profile, Source
from arrowprof.formats.pprof.codes import ALL as CODES
from arrowprof.formats.pprof.recognition import FILE_NAMES, recognize
from arrowprof.formats.pprof.tables import DERIVED, TABLES
from arrowprof.models.runs import FORMAT_EVIDENCE
from arrowprof.models.stacks import LOCATIONS, METRIC_ALIASES, SIGNED_TOTALS, STACK_SAMPLES, STACKS

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink


class Pprof(Format):
    name = "pprof"
    tables = TABLES
    derived = DERIVED
    sql = ("stacks", "kinds", "differences", "evidence")
    codes = CODES
    file_names = FILE_NAMES
    feeds = {
        STACK_SAMPLES: "_pprof_stack_samples",
        STACKS: "_pprof_stacks",
        LOCATIONS: "_pprof_frames",
        METRIC_ALIASES: "_pprof_metric_aliases",
        SIGNED_TOTALS: "_pprof_signed_totals",
        FORMAT_EVIDENCE: "_pprof_evidence",
    }

    def probe(self, candidate: Candidate) -> Profile | None:
        return recognize(candidate)

    def read(self, source: Source, sink: Sink) -> None:
        from arrowprof.formats.pprof.reader import read_profile

        read_profile(source, sink)


FORMAT = Pprof()
