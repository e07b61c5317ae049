"""Recognising unitrace's stall CSV by its header, without the libraries that reading it takes."""

import re

from arrowprof.io.text import SEPARATORS, separator_of

_CELL_END = rf"[\"' ]*(?:[{SEPARATORS}]|$)"
_OFFSET = re.compile(rf"\b(?:ip ?\[address\]|offset){_CELL_END}", re.IGNORECASE)
_COUNTER = re.compile(rf"(?:\bactive|stall) ?\[events\]{_CELL_END}", re.IGNORECASE)


def is_header(line: str) -> bool:
    return "[events]" in line.lower() and bool(_OFFSET.search(line) and _COUNTER.search(line))


def find_separator(head: bytes) -> str | None:
    """What separates the cells of the first header; None if there is no header."""
    if b"[events]" not in head.lower():
        return None
    header = next(filter(is_header, head.decode(errors="replace").splitlines()), None)
    return separator_of(header) if header else None
