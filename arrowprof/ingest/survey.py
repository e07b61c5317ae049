"""A first look at each file: its format, and the digests that identify it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import xxhash

from arrowprof.binary import Bytes
from arrowprof.formats import FORMATS
from arrowprof.formats.base import HEAD_BYTES, Candidate, Format, Options, Profile, Skip
from arrowprof.ingest.inputs import Failure, Input

UNKNOWN_FORMAT = "no known format"


class Unfinished(NamedTuple):
    """A partial source, which new content at its path may complete."""

    source_id: int
    size_bytes: int
    body_digest: str


@dataclass(frozen=True, slots=True)
class Surveyed:
    input: Input
    format: str
    profile: Profile
    digest: str
    completes: tuple[int, ...]
    """The partial sources that this file continues."""


def survey(
    input: Input, unfinished: Sequence[Unfinished], options: Options
) -> Surveyed | Skip | Failure:
    format: Format | None = None
    try:
        data = input.load()
        head = data[:HEAD_BYTES].tobytes()
        candidate = Candidate(input.file, head, input.size, input.named, options)
        guesses, unknown = [], Skip(UNKNOWN_FORMAT)
        for format in FORMATS.values():
            match format.probe(candidate):
                case Skip(guess=True) as skip:
                    unknown = skip
                case Skip() as skip:
                    return skip
                case Profile(guess=True) as profile:
                    guesses.append((format, profile))
                case Profile() as profile:
                    return _identify(input, data, format, profile, unfinished)
    except Exception as error:
        return Failure.of(input, format.name if format else None, error)
    if guesses:
        return _identify(input, data, *guesses[0], unfinished)
    if not input.named:
        return unknown
    found = f"it starts with {head[:8]!r}" if head else "the file is empty"
    message = f"{UNKNOWN_FORMAT} at offset 0x0: {found}. Formats: {', '.join(FORMATS)}"
    return Failure(input.path, input.labels, None, "unknown_format", message, 0)


def body_digest(format: Format, data: Bytes) -> str:
    """A digest that an unfinished file has in common with the same stretch of the finished one."""
    return xxhash.xxh3_128_hexdigest(data[format.rewritten_header_bytes :].data)


def _identify(
    input: Input, data: Bytes, format: Format, profile: Profile, unfinished: Sequence[Unfinished]
) -> Surveyed:
    completes = tuple(
        source_id
        for source_id, size, digest in unfinished
        if size <= input.size and digest == body_digest(format, data[:size])
    )
    return Surveyed(input, format.name, profile, xxhash.xxh3_128_hexdigest(data.data), completes)
