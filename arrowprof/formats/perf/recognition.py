"""Telling a recording by its first bytes, and finding the files of `perf record --threads`."""

import re
from pathlib import Path

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Candidate, Profile
from arrowprof.formats.perf.features import Feature

FILE_HEADER_BYTES = 104
THREAD_FILE = re.compile(r"data\.([0-9]+)")

_FEATURE_BITMAP = slice(72, FILE_HEADER_BYTES)


def recognize(candidate: Candidate) -> Profile | None:
    head = candidate.head
    if head.startswith(b"2ELIFREP"):
        raise BadInput("header", 0, "recordings from big-endian machines are not read")
    if head.startswith(b"PERFFILE"):
        raise BadInput("header", 0, "recordings in perf's first format, of 2009, are not read")
    if not head.startswith(b"PERFILE2"):
        return None
    is_file = int.from_bytes(head[8:16], "little") >= FILE_HEADER_BYTES
    if is_file and int.from_bytes(head[_FEATURE_BITMAP], "little") >> Feature.DIR_FORMAT & 1:
        return Profile(sidecars=_thread_files(candidate.file.parent))
    return Profile(may_grow=not is_file)  # A recording to a pipe has no end mark.


def _thread_files(folder: Path) -> tuple[Path, ...]:
    matches = filter(None, (THREAD_FILE.fullmatch(file.name) for file in folder.iterdir()))
    return tuple(folder / match[0] for match in sorted(matches, key=lambda match: int(match[1])))
