"""Telling LLVM's files by their first bytes."""

import re

from arrowprof.formats.base import Candidate, Profile, Skip
from arrowprof.formats.llvm.gpu.files import is_log, list_folder, parse_name
from arrowprof.formats.llvm.signatures import DIRECTIVES, INDEXED_MAGIC, RAW_MAGICS

MERGED = Skip("merged LLVM profiles, which are read only when named")
MERGED_TEXT = Skip(MERGED.reason, guess=True)
LOG = Skip("logs of LLVM's runtime, which are read with device profiles beside them", guess=True)

RAW_SUFFIX = ".profraw"
MERGE_POOL = re.compile(r"\d{15,20}_\d")
"""What %m stands for in a name: the module's 64-bit signature, and a place in the pool."""
SIZES_BYTES = 64
"""This much of a raw header has the sizes of sections, and no address."""
_TEXT_START = re.compile(
    rb"%(gap)s(?:(?:%(directive)s)%(end)s|(?!\d+%(end)s).++(?:%(gap)s%(number)s%(end)s){3})"
    % {
        b"gap": rb"(?>(?:\s++|\xef\xbb\xbf|\#.*+)*)",
        b"directive": b"|".join(DIRECTIVES),
        b"number": rb"(?:0x[0-9a-f]++|\d++)",
        b"end": rb"[^\S\n]*+$",
    },
    re.IGNORECASE | re.MULTILINE,
)
"""A directive; or a name, a hash, a size and a counter."""


def recognize(candidate: Candidate) -> Profile | Skip | None:
    file, head = candidate.file, candidate.head
    if head[:8] in RAW_MAGICS:
        if device_file := parse_name(file):
            logs = list_folder(file.parent).logs
            return Profile(logs, collection=file.parent / device_file.host_name)
        # Each further write of a process appends a segment.
        return Profile(collection=file, may_grow=True, lookalike=head[:SIZES_BYTES])
    if head.startswith(INDEXED_MAGIC):
        return Profile() if candidate.named else MERGED
    if file.suffix == RAW_SUFFIX:
        return Profile(guess=True)  # Empty or damaged: it must fail, and not be passed over.
    has_text_name = file.suffix == ".proftext"
    is_text = _TEXT_START.match(head) and b"\0" not in head
    if candidate.named and (has_text_name or is_text):
        return Profile(guess=True)
    if is_text:
        return MERGED if has_text_name else MERGED_TEXT
    return LOG if is_log(head) else None
