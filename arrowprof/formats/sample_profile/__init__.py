"""LLVM's sample profiles, as llvm-profgen, create_llvm_prof and arrowprof itself write them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from arrowprof.feedback.extbinary import BINARY_MAGIC, COMPACT_MAGIC, EXTBINARY_MAGIC
from arrowprof.formats.base import Candidate, Format, Profile, Source
from arrowprof.formats.sample_profile.tables import CODES, TABLES
from arrowprof.models.costs import CALL_TARGETS, HOTSPOTS
from arrowprof.models.feedback import LISTED_SYMBOLS, PROFILE_NODES, PROFILES

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink

_MAGICS = (EXTBINARY_MAGIC, BINARY_MAGIC, COMPACT_MAGIC)
_TEXT_START = re.compile(
    rb"(?>(?:\xef\xbb\xbf)?)%(gap)s(?>(?:[^\s#][^\r\n]*:\d++:\d++%(end)s%(gap)s)+)"
    rb"[ \t]++(?:[\d.]++: |!\w)"
    % {b"gap": rb"(?>(?:[ \t]*+(?>(?:\#[^\r\n]*+)?)[\r\n])*)", b"end": rb"[ \t]*+[\r\n]"}
)
"""Functions, as NAME:TOTAL:HEAD, up to one that has a body."""


class SampleProfiles(Format):
    name = "sample_profile"
    tables = TABLES
    sql = ("views",)
    codes = CODES
    feeds = {
        PROFILES: "sample_profile_headers",
        PROFILE_NODES: "sample_profile_nodes",
        LISTED_SYMBOLS: "_sample_profile_listed_symbols",
        HOTSPOTS: "_sample_profile_hotspots",
        CALL_TARGETS: "_sample_profile_call_targets",
    }

    def probe(self, candidate: Candidate) -> Profile | None:
        head = candidate.head
        return Profile() if head.startswith(_MAGICS) or _TEXT_START.match(head) else None

    def read(self, source: Source, sink: Sink) -> None:
        from arrowprof.formats.sample_profile.binary_reader import read_binary
        from arrowprof.formats.sample_profile.text_reader import read_text

        is_binary = source.data[: len(BINARY_MAGIC)].tobytes() in _MAGICS
        (read_binary if is_binary else read_text)(source, sink)


FORMAT = SampleProfiles()
