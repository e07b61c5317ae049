"""AutoFDO's text of range, address and branch counts, as `simpleperf inject` writes it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from arrowprof.formats.autofdo.tables import TABLES
from arrowprof.formats.base import Candidate, Format, Profile, Source
from arrowprof.models.addresses import MAPPED_FILES, WANTED_ADDRESSES
from arrowprof.models.feedback import SAMPLED_CODE, TAKEN_BRANCHES

if TYPE_CHECKING:
    from arrowprof.lake.write.sink import Sink

_START = re.compile(
    rb"%(gap)s(?:\d++%(end)s%(gap)s%(hex)s-|0%(end)s%(gap)s\d++%(end)s%(gap)s)%(hex)s:\d++%(end)s"
    % {
        b"gap": rb"(?>(?:\s++|\xef\xbb\xbf|//[^\r\n]*+)*)",
        b"hex": rb"(?>(?:0x)?)[0-9a-f]++",
        b"end": rb"[ \t]*+[\r\n]",
    },
    re.IGNORECASE,
)
"""A number of ranges and the first; or none, a number of addresses and the first."""


class Autofdo(Format):
    name = "autofdo"
    tables = TABLES
    needs = ("core", "binaries")
    sql = ("feeds",)
    feeds = {
        MAPPED_FILES: "_autofdo_files",
        WANTED_ADDRESSES: "_autofdo_hits",
        SAMPLED_CODE: "_autofdo_sampled_code",
        TAKEN_BRANCHES: "_autofdo_taken_branches",
    }

    def probe(self, candidate: Candidate) -> Profile | None:
        return Profile() if _START.match(candidate.head) else None

    def read(self, source: Source, sink: Sink) -> None:
        from arrowprof.formats.autofdo.reader import read_counts

        read_counts(source, sink)


FORMAT = Autofdo()
