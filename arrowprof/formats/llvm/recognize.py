"""Telling LLVM's files by their first bytes."""

import re

from arrowprof.formats.base import Candidate, Profile, Skip
from arrowprof.formats.llvm.device_files import folder_of, is_log, parse_name
from arrowprof.formats.llvm.signatures import DIRECTIVES, INDEXED_MAGIC, RAW_MAGICS

MERGED = Skip("merged LLVM profiles, which are read only when named")
MERGED_TEXT = Skip(MERGED.reason, guess=True)
LOG = Skip("logs of LLVM's runtime, which are read with device profiles beside them", guess=True)

RAW_SUFFIX = ".profraw"
SIZES_BYTES = 64
"""This much of a raw header has the sizes of sections, and no address."""
_FIRST_LINES = re.compile(rb"^(?:\xef\xbb\xbf)?+[ \t]*+([^#\s].*)", re.MULTILINE)
_NUMBER = re.compile(rb"\d+|0x[0-9a-f]+")


def recognize(candidate: Candidate) -> Profile | Skip | None:
    file, head = candidate.file, candidate.head
    if head[:8] in RAW_MAGICS:
        if device_file := parse_name(file):
            return Profile(folder_of(file).logs, collection=file.parent / device_file.host_name)
        return Profile(collection=file, lookalike=head[:SIZES_BYTES])
    if head.startswith(INDEXED_MAGIC):
        return Profile() if candidate.named else MERGED
    if file.suffix == RAW_SUFFIX:
        return Profile(guess=True)  # Empty or damaged: it must fail, and not be passed over.
    if file.suffix == ".proftext" or _is_text_profile(head):
        return Profile(guess=True) if candidate.named else MERGED_TEXT
    return LOG if is_log(head) else None


def _is_text_profile(head: bytes) -> bool:
    """Whether it starts with a directive, or with a name, a hash, a size and a counter."""
    if b"\0" in head:
        return False
    matches = zip(range(4), _FIRST_LINES.finditer(head), strict=False)
    first, *rest = [match[1].strip().lower() for _, match in matches] or [b""]
    is_function = len(rest) == 3 and not first.isdigit() and all(map(_NUMBER.fullmatch, rest))
    return first in DIRECTIVES or is_function
