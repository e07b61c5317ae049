"""A profile has no magic number, and its fields come in any order, so it is told by their shape."""

import re
from collections import Counter
from contextlib import suppress

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Candidate, Profile
from arrowprof.formats.pprof.framing import LENGTH_DELIMITED, TAGS, VARINT, records, section_of
from arrowprof.formats.pprof.proto import MESSAGES, PROFILE

FILE_NAMES = r".*\.pprof"
FEWEST_RECORDS = 3
"""A sample type, the empty string and the type's name."""
ENOUGH_RECORDS = 16

_TEXT_FORM = re.compile(rb"\w+ profile: (total )?\d|--- (mutex|contention):")
_LIKELY_NAME = re.compile(r"prof|\.pb\b", re.IGNORECASE)
_FIRST_BYTES = {
    name: {
        number << 3 | (LENGTH_DELIMITED if type in MESSAGES else wire_type)
        for number, type, is_repeated in MESSAGES[field.type].values()
        for wire_type in (VARINT, LENGTH_DELIMITED if is_repeated else VARINT)
    }
    for name, field in PROFILE.items()
    if field.type in MESSAGES
}
"""The tags with which the content of each kind of record may start."""


def recognize(candidate: Candidate) -> Profile | None:
    head, counts = candidate.head, Counter[str]()
    has_its_name = re.fullmatch(FILE_NAMES, candidate.file.name, re.IGNORECASE)
    if (has_its_name or candidate.named) and _TEXT_FORM.match(head):
        cause = (
            "it is a profile in text form. Fetch it without debug=1, or run `pprof -proto` on it"
        )
        raise BadInput("header", 0, cause)
    if has_its_name and head and head[0] in TAGS:
        return Profile(guess=True)
    with suppress(BadInput):  # The head ends anywhere, and damage is for the reader to report.
        for tag, _, content, end in records(head):
            kind, is_empty = section_of(tag), content == end
            if tag not in TAGS:
                break
            if kind in _FIRST_BYTES and not is_empty and head[content] not in _FIRST_BYTES[kind]:
                return None
            if kind == "string_table" and kind not in counts and not is_empty:
                return None
            if kind == "string_table" or not is_empty:
                counts[kind] += 1
            if counts.total() >= ENOUGH_RECORDS and _has_a_beginning(counts):
                break
    if counts.total() >= FEWEST_RECORDS and _has_a_beginning(counts):
        return Profile(guess=True)
    # A writer may stream more samples or strings than the head holds. Those alone prove little.
    is_meant = candidate.named or _LIKELY_NAME.search(candidate.file.name)
    is_streamed = counts.total() >= ENOUGH_RECORDS and candidate.size > len(head)
    return Profile(guess=True) if is_streamed and is_meant else None


def _has_a_beginning(counts: Counter[str]) -> bool:
    return len(counts) > 1 and ("sample_type" in counts or "string_table" in counts)
