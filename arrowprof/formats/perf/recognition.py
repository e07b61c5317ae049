"""Telling a recording by its first bytes, and finding the files of `perf record --threads`."""

import re
from pathlib import Path

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Candidate, Profile, Skip
from arrowprof.formats.perf.features import Feature

FILE_HEADER_BYTES = 104
THREAD_FILE = re.compile(r"data\.([0-9]+)")

_MAGIC = b"PERFILE2"
_FEATURE_BITMAP = slice(72, FILE_HEADER_BYTES)
_THREAD_FILES = Skip("files of `perf record --threads`, which go in with the `data` beside them")


def recognize(candidate: Candidate) -> Profile | Skip | None:
    head = candidate.head
    if head.startswith(b"2ELIFREP"):
        raise BadInput("header", 0, "recordings from big-endian machines are not read")
    if head.startswith(b"PERFFILE"):
        raise BadInput("header", 0, "recordings in perf's first format, of 2009, are not read")
    if not head.startswith(_MAGIC):
        return _THREAD_FILES if _is_thread_file(candidate.file) else None
    if _has_thread_files(head):
        return Profile(sidecars=_thread_files(candidate.file.parent))
    return Profile(may_grow=not _is_file_mode(head))  # A recording to a pipe has no end mark.


def _is_file_mode(head: bytes) -> bool:
    return int.from_bytes(head[8:16], "little") >= FILE_HEADER_BYTES


def _has_thread_files(head: bytes) -> bool:
    features = int.from_bytes(head[_FEATURE_BITMAP], "little")
    return _is_file_mode(head) and bool(features >> Feature.DIR_FORMAT & 1)


def _is_thread_file(file: Path) -> bool:
    if not (THREAD_FILE.fullmatch(file.name) and (main := file.with_name("data")).is_file()):
        return False
    with main.open("rb") as stream:
        head = stream.read(FILE_HEADER_BYTES)
    return head.startswith(_MAGIC) and _has_thread_files(head)


def _thread_files(folder: Path) -> tuple[Path, ...]:
    matches = filter(None, (THREAD_FILE.fullmatch(file.name) for file in folder.iterdir()))
    return tuple(folder / match[0] for match in sorted(matches, key=lambda match: int(match[1])))
