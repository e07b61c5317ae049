"""Telling which files are EU stall data.

Bare reports have no signature, and any 64 bytes decode. So they are taken only on the user's word:
from a file that was named, never from one that was met in a folder.
"""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import HEAD_BYTES, Candidate, Profile, Skip
from arrowprof.formats.eu_stall.containers import is_chunk, signed_container
from arrowprof.formats.eu_stall.csv_header import find_separator
from arrowprof.formats.eu_stall.generations import GROUP, REPORT_BYTES
from arrowprof.formats.eu_stall.kernel_properties import (
    PROPERTIES_NAME,
    RAW_NAME,
    find_kernel_properties,
)

_CSV_NAME = re.compile(r".+\.metrics(\.\d+){1,2}\.csv|metrics_\d+\.csv", re.IGNORECASE)
FILE_NAMES = rf"\.?\d+\.{GROUP}\.\d+\.t|{_CSV_NAME.pattern}"
LOG_SUFFIXES = (".log", ".out", ".txt")
"""A program may print any amount before unitrace does, so these files are searched to their end."""
SEARCHED_BYTES = 2**20

_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_ENDS_BEFORE_A_WHOLE_HEADER = re.compile(rb"\s*(?P<banner>=== Device #\d+ Metrics ===)?\s*[^\r\n]*")


def recognize(candidate: Candidate) -> Profile | Skip | None:
    file, head = candidate.file, candidate.head
    if raw := RAW_NAME.fullmatch(file.name):
        if raw["group"] != GROUP or not head:
            return None
        sidecars = find_kernel_properties(file, raw["device"], raw["pid"])
        return Profile(sidecars, collection=file.parent / raw["pid"], may_grow=True)
    if PROPERTIES_NAME.fullmatch(file.name):
        return Skip("unitrace's kernel properties, which are read with the raw file beside them")
    is_searched = candidate.size > len(head) and (candidate.named or file.suffix in LOG_SUFFIXES)
    if signed_container(head, candidate.size) or csv_separator(head, file if is_searched else None):
        return Profile(may_grow=True)
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and _is_text(head.replace(b"\0", b"")):
        return None
    return _other_text(candidate) if _is_text(head) else _guess(candidate)


def csv_separator(head: bytes, file: Path | None) -> str | None:
    """None unless there is a stall CSV's header in the head or, if that is text, in the file."""
    if b"\0" in head[:REPORT_BYTES]:
        return None
    if (separator := find_separator(head)) or not (file and _is_text(head)):
        return separator
    with file.open("rb") as stream:
        blocks = iter(lambda: stream.read(SEARCHED_BYTES) + stream.readline(HEAD_BYTES), b"")
        return next(filter(None, map(find_separator, blocks)), None)


def _is_text(head: bytes) -> bool:
    return not _CONTROL_CHARACTER.search(head)


def _other_text(candidate: Candidate) -> Skip | None:
    """unitrace's other metrics have the same file names, and so have other programs'."""
    has_csv_name = bool(candidate.head and _CSV_NAME.fullmatch(candidate.file.name))
    cut = _ENDS_BEFORE_A_WHOLE_HEADER.fullmatch(candidate.head)
    if cut and (has_csv_name or cut["banner"]):
        cause = "it ends before a header of stall counters (truncated file?)"
        raise BadInput("unitrace CSV", candidate.size, cause)
    if has_csv_name and not candidate.named:
        return Skip("CSV files of other metrics than EU stalls")
    return None


def _guess(candidate: Candidate) -> Profile | Skip | None:
    was_announced = bool(candidate.options["intel_gpu"])
    could_be = candidate.size % REPORT_BYTES == 0 or is_chunk(candidate.head, 0)
    if candidate.named:
        return Profile(guess=True, may_grow=True) if was_announced or could_be else None
    if was_announced and could_be:
        return Skip("no known format; bare EU stall reports are read only if named", guess=True)
    return None
