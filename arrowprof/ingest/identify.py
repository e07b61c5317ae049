"""A first look at each file: its format, and the digests that identify it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import xxhash

from arrowprof.core.errors import BadInput
from arrowprof.formats import FORMATS
from arrowprof.formats.base import HEAD_BYTES, Candidate, Format, Options, Profile, Skip
from arrowprof.ingest.fetch import Scratch
from arrowprof.ingest.inputs import Failure, Input, Skipped
from arrowprof.io.gather import Bytes

UNKNOWN_FORMAT = "no known format"


class Unfinished(NamedTuple):
    """A partial source, which new content at its path may complete."""

    source_id: int
    size_bytes: int
    body_digest: str


class Surveyed(NamedTuple):
    input: Input
    format: str
    profile: Profile
    """Its paths are relative if they are in the scratch folder."""
    digest: str
    completes: tuple[int, ...]
    """The partial sources that this file continues."""


Verdict = Surveyed | Skipped | Failure


class Contents(NamedTuple):
    """What one input turned out to be, or to hold."""

    input: Input
    was_packed: bool
    verdicts: list[Verdict]


@dataclass(frozen=True)
class SurveyTask:
    inputs: Sequence[Input]
    unfinished: Mapping[str, Sequence[Unfinished]]
    """By path."""
    options: Options

    def __call__(self, scratch: Scratch) -> list[Contents]:
        return [self._contents(input, scratch) for input in self.inputs]

    def _contents(self, input: Input, scratch: Scratch) -> Contents:
        try:
            files = scratch.files_of(input)
        except (OSError, BadInput) as error:
            return Contents(input, False, [Failure.of(input, None, error)])
        verdicts = [self._probe(it, scratch.root) if isinstance(it, Input) else it for it in files]
        return Contents(input, files != [input], verdicts)

    def _probe(self, input: Input, scratch: Path) -> Verdict:
        format: Format | None = None
        try:
            data = input.load(scratch)
            head = data[:HEAD_BYTES].tobytes()
            candidate = Candidate(input.place(scratch), head, input.size, input.named, self.options)
            guesses, unknown = [], UNKNOWN_FORMAT
            for format in FORMATS.values():
                match format.probe(candidate):
                    case Skip(guess=True) as skip:
                        unknown = skip.reason
                    case Skip() as skip:
                        return Skipped(input.path, skip.reason)
                    case Profile(guess=True) as profile:
                        guesses.append((format, profile))
                    case Profile() as profile:
                        return self._identify(input, data, scratch, format, profile)
        except Exception as error:
            return Failure.of(input, format.name if format else None, error)
        if guesses:
            return self._identify(input, data, scratch, *guesses[0])
        if not input.named:
            return Skipped(input.path, unknown)
        found = f"it starts with {head[:8]!r}" if head else "the file is empty"
        message = f"{UNKNOWN_FORMAT} at offset 0x0: {found}. Formats: {', '.join(FORMATS)}"
        return Failure(input, None, "unknown_format", message, 0)

    def _identify(
        self, input: Input, data: Bytes, scratch: Path, format: Format, profile: Profile
    ) -> Surveyed:
        if not input.file.is_absolute():  # The task that converts it may have another scratch.
            profile = replace(
                profile,
                sidecars=tuple(sidecar.relative_to(scratch) for sidecar in profile.sidecars),
                collection=profile.collection and profile.collection.relative_to(scratch),
            )
        completes = tuple(
            source_id
            for source_id, size, digest in self.unfinished.get(input.path, ())
            if size <= input.size and digest == body_digest(format, data[:size])
        )
        digest = xxhash.xxh3_128_hexdigest(data.data)
        return Surveyed(input, format.name, profile, digest, completes)


def body_digest(format: Format, data: Bytes) -> str:
    """A digest that an unfinished file has in common with the same stretch of the finished one."""
    return xxhash.xxh3_128_hexdigest(data[format.rewritten_header_bytes :].data)
