"""Telling which files are EU stall data.

Bare reports have no signature, and any 64 bytes decode. So they are taken only on the user's word:
from a file that was named, never from one that was met in a folder.
"""

import codecs
import re

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Candidate, Profile, Skip
from arrowprof.formats.eu_stall.containers import is_chunk, signed_container
from arrowprof.formats.eu_stall.csv_header import find_separator
from arrowprof.formats.eu_stall.generations import GROUP, REPORT_BYTES
from arrowprof.formats.eu_stall.kernel_properties import (
    PROPERTIES_NAME,
    RAW_NAME,
    find_kernel_properties,
)

_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def recognize(candidate: Candidate) -> Profile | Skip | None:
    file, head = candidate.file, candidate.head
    if raw := RAW_NAME.fullmatch(file.name):
        if raw["group"] != GROUP:
            return None
        sidecars = find_kernel_properties(file, raw["device"], raw["pid"])
        return Profile(sidecars, collection=file.parent / raw["pid"], may_grow=True)
    if PROPERTIES_NAME.fullmatch(file.name):
        return Skip("unitrace's kernel properties, which are read with the raw file beside them")
    if signed_container(head, candidate.size) or csv_separator(head):
        return Profile(may_grow=True)
    if head.startswith(codecs.BOM_UTF16_LE) and csv_separator(head.replace(b"\0", b"")):
        raise BadInput("unitrace CSV", 0, "it is in UTF-16; save it as UTF-8")
    return None if _is_text(head) else _guess(candidate)


def csv_separator(head: bytes) -> str | None:
    """None unless this is the start of a stall CSV."""
    return None if b"\0" in head[:REPORT_BYTES] else find_separator(head)


def _is_text(head: bytes) -> bool:
    return not _CONTROL_CHARACTER.search(head)


def _guess(candidate: Candidate) -> Profile | Skip | None:
    was_announced = bool(candidate.options["intel_gpu"])
    could_be = candidate.size % REPORT_BYTES == 0 or is_chunk(candidate.head, 0)
    if candidate.named:
        return Profile(guess=True, may_grow=True) if was_announced or could_be else None
    if was_announced and could_be:
        return Skip("no known format; bare EU stall reports are read only if named", guess=True)
    return None
