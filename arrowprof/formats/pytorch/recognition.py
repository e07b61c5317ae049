"""Telling Kineto's traces from those of the many other tools that write Chrome's format."""

import re
from pathlib import Path

from arrowprof.formats.base import HEAD_BYTES, Candidate, Profile

FILE_NAMES = r".*\.pt\.trace\.json"
"""From torch.profiler.tensorboard_trace_handler."""

_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
_SIGNS = [
    [re.compile(pattern) for pattern in all_of]
    for all_of in (
        (rb'"schemaVersion"\s*:', rb'"deviceProperties"\s*:\s*\['),
        (rb'"cat"\s*:\s*"(?:cpu_op|cuda_runtime)"', rb'"(?:External id|correlation)"\s*:'),
        (rb'"traceName"\s*:', rb'"name"\s*:\s*"Record Window End"'),
    )
]
_RANK = re.compile(
    rb'"distributedInfo"\s*:\s*\{(?:[^{}]|\{[^{}]*\}){0,65536}?"rank"\s*:\s*"?(\d{1,9})'
)
_MEMBERS_FOLDER = re.compile(r"(?:global_?|local_?)?(?:rank|node|worker)[-_=]?\d+", re.IGNORECASE)


def recognize(candidate: Candidate) -> Profile | None:
    """The user's own keys may push Kineto's out of the head, and some come after the events."""
    if not _OBJECT.match(candidate.head):
        return None
    ends = candidate.head + _tail(candidate)
    if not any(all(sign.search(ends) for sign in signs) for signs in _SIGNS):
        return None
    if rank := _RANK.search(ends):
        return Profile(collection=_job_folder(candidate.file), slot=f"rank {int(rank[1])}")
    return Profile()


def _tail(candidate: Candidate) -> bytes:
    if candidate.size <= HEAD_BYTES:
        return b""
    with candidate.file.open("rb") as stream:
        stream.seek(max(HEAD_BYTES, candidate.size - HEAD_BYTES))
        return stream.read(HEAD_BYTES)


def _job_folder(file: Path) -> Path:
    """Each rank or node may have a folder of its own within the job's."""
    return next(folder for folder in file.parents if not _MEMBERS_FOLDER.fullmatch(folder.name))
