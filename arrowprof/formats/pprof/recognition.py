"""A profile has no magic number, and its fields come in any order, so it is told by their shape."""

from contextlib import suppress
from itertools import islice

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Candidate, Profile
from arrowprof.formats.pprof.framing import LENGTH_DELIMITED, TAGS, VARINT, records, section_of
from arrowprof.formats.pprof.proto import MESSAGES, PROFILE

FEWEST_RECORDS = 3
"""A sample type, the empty string and the type's name."""
ENOUGH_RECORDS = 16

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
    head, kinds = candidate.head, []
    with suppress(BadInput):  # The head ends anywhere, and damage is for the reader to report.
        for tag, _, content, end in islice(records(head), ENOUGH_RECORDS):
            kind, is_empty = section_of(tag), content == end
            if tag not in TAGS:
                break
            if kind in _FIRST_BYTES and not is_empty and head[content] not in _FIRST_BYTES[kind]:
                return None
            if kind == "string_table" and kind not in kinds and not is_empty:
                return None
            if kind == "string_table" or not is_empty:
                kinds.append(kind)
    has_a_beginning = "sample_type" in kinds or "string_table" in kinds
    is_profile = len(set(kinds)) > 1 and has_a_beginning and len(kinds) >= FEWEST_RECORDS
    # Some writers stream their samples, functions or strings before anything else.
    is_streamed = len(kinds) == ENOUGH_RECORDS and candidate.named
    return Profile(guess=True) if is_profile or is_streamed else None
