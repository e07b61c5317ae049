"""Telling a report by its signature, and a CSV page by its header."""

import re
from typing import NamedTuple

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Candidate, Profile

MAGIC = b"NVR\0"
FILE_NAMES = r".*\.(ncu-repz?|nsight-cuprof-report)"
LOG_MARK = b"==PROF=="
"""Starts ncu's own lines in a live run, where they and the program's precede the header."""
LOG_BYTES = 64 * 2**20
"""How far into such a log the header may be."""

_KERNEL_NAME = re.compile(rb"kernel[ _]name[^\r\n]*")
_CELL = rb"""(?:^|[,;\t|])[" ]{0,9}(?:%b)[" ]{0,9}(?:[,;\t|]|$)"""
_OTHER_COLUMNS = [
    re.compile(_CELL % names, re.IGNORECASE)
    for names in (rb"(\xef\xbb\xbf)?\"?id|process[ _]id", rb"host[ _]name|metric[ _]unit")
]


class Header(NamedTuple):
    offset: int
    line: bytes


def recognize(candidate: Candidate) -> Profile | None:
    head = candidate.head
    if head.startswith(MAGIC):
        return Profile()
    if b"\0" in head[: len(MAGIC)]:
        return None
    if not (header := find_header(head)) and LOG_MARK in head:
        with candidate.file.open("rb") as stream:
            header = find_header(stream.read(LOG_BYTES))
    if header and b"invocations" in header.line.lower():
        cause = "it is a summary, which has no launches. Export it without --print-summary"
        raise BadInput("header", header.offset, cause)
    return Profile(may_grow=True) if header else None


def find_header(data: bytes) -> Header | None:
    end, lower_case = 0, data.lower()  # A search that ignores case is far slower.
    while match := _KERNEL_NAME.search(lower_case, end):
        start = end + max(data[end : match.start()].rfind(mark) for mark in b"\r\n") + 1
        end = match.end()
        if all(column.search(data[start:end]) for column in _OTHER_COLUMNS):
            return Header(start, data[start:end])
    return None
