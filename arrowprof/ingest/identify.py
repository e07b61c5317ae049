"""A first look at each file: its format, and the digests that identify it."""

import re
import threading
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import xxhash

from arrowprof.core import codes
from arrowprof.core.errors import BadInput
from arrowprof.formats import FORMATS
from arrowprof.formats.base import HEAD_BYTES, Candidate, Format, Options, Profile, Skip
from arrowprof.ingest.facts import HEAD_DIGEST_BYTES
from arrowprof.ingest.fetch import Scratch
from arrowprof.ingest.inputs import Changed, Failure, Input, Skipped
from arrowprof.ingest.unpacking import without_suffix
from arrowprof.io.archives import is_apple_double
from arrowprof.io.gather import Bytes

UNKNOWN_FORMAT = "no known format"


class Identified(NamedTuple):
    input: Input
    format: str
    profile: Profile
    """The profile's paths are relative if they are in the scratch folder."""
    digest: str
    head_digest: str | None


Verdict = Identified | Skipped | Failure


class Contents(NamedTuple):
    """What one input turned out to be, or to hold."""

    input: Input
    was_packed: bool
    verdicts: list[Verdict]


def sort_out(verdicts: Sequence[Verdict]) -> tuple[list[Identified], list[Skipped], list[Failure]]:
    return (
        [verdict for verdict in verdicts if isinstance(verdict, Identified)],
        [verdict for verdict in verdicts if isinstance(verdict, Skipped)],
        [verdict for verdict in verdicts if isinstance(verdict, Failure)],
    )


@dataclass(frozen=True)
class IdentifyTask:
    """Fetches its inputs too, so that on a cluster they go straight to the worker."""

    inputs: Sequence[Input]
    options: Options

    def __call__(self, scratch: Scratch) -> list[Contents]:
        return [self._contents(input, scratch) for input in self.inputs]

    def _contents(self, input: Input, scratch: Scratch) -> Contents:
        try:
            files = scratch.files_of(input)
        except (OSError, BadInput, Changed) as error:
            return Contents(input, False, [Failure.of(input, None, error)])
        verdicts = [
            self._probe(file, scratch.root) if isinstance(file, Input) else file for file in files
        ]
        is_plain = any(isinstance(file, Input) and not file.origin for file in files)
        return Contents(input, not is_plain, verdicts)

    def _probe(self, input: Input, scratch: Path) -> Verdict:
        format: Format | None = None
        try:
            input, lost = input.now(), threading.Event()
            data = input.load(scratch, lost)
            head = data[:HEAD_BYTES].tobytes()
            if is_apple_double(head):
                return Skipped(input.path, "macOS's `._` files, which hold another's attributes")
            candidate = Candidate(input.place(scratch), head, input.size, input.named, self.options)
            found, unknown = None, UNKNOWN_FORMAT
            for format in FORMATS.values():
                match format.probe(candidate):
                    case Skip(guess=True) as skip:
                        unknown = skip.reason
                    case Skip() as skip:
                        return Skipped(input.path, skip.reason)
                    case Profile(guess=True) as profile:
                        found = found or (format, profile)
                    case Profile() as profile:
                        found = format, profile
                        break
            if found:
                format, profile = found
                identified = _identify(input, data, scratch, format, profile)
                if lost.is_set():
                    raise Changed
                return identified
        except Exception as error:
            return Failure.of(input, format.name if format else None, error)
        return _unrecognized(input, candidate, unknown)


def _unrecognized(input: Input, candidate: Candidate, reason: str) -> Skipped | Failure:
    """What a profiler wrote, by its name or its header, fails rather than being passed over."""
    head, name = candidate.head, without_suffix(candidate.file.name)
    start = f"it starts with {head[:8]!r}" if head else "the file is empty"
    is_utf16 = head.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if is_utf16:
        candidate = replace(candidate, head=head.decode("utf-16", "ignore").encode(), named=False)
    for format in FORMATS.values():
        has_its_name = re.fullmatch(format.file_names, name, re.IGNORECASE)
        if is_utf16 and (has_its_name or _would_read(format, candidate)):
            cause = "it is in UTF-16. Save it as UTF-8"
        elif has_its_name:
            cause = f"{start}, though its name is a profile's" + (
                "" if head else ". Did the profiler die before writing it?"
            )
        else:
            continue
        return Failure.of(input, format.name, BadInput("header", 0, cause))
    if not input.named:
        return Skipped(input.path, reason)
    message = f"{UNKNOWN_FORMAT} at offset 0x0: {start}. Formats: {', '.join(FORMATS)}"
    return Failure(input, None, codes.UNKNOWN_FORMAT.name, message, 0)


def _would_read(format: Format, candidate: Candidate) -> bool:
    with suppress(BadInput, OSError):
        verdict = format.probe(candidate)
        return isinstance(verdict, Profile) or (verdict is not None and not verdict.guess)
    return False


def _identify(
    input: Input, data: Bytes, scratch: Path, format: Format, profile: Profile
) -> Identified:
    digest = content_digest(data, profile.journal)
    if not input.file.is_absolute():  # The task that converts it may have another scratch.
        profile = replace(
            profile,
            sidecars=tuple(sidecar.relative_to(scratch) for sidecar in profile.sidecars),
            journal=profile.journal and profile.journal.relative_to(scratch),
            collection=profile.collection and profile.collection.relative_to(scratch),
        )
    head = data[format.rewritten_header_bytes :][:HEAD_DIGEST_BYTES]
    head_digest = xxhash.xxh3_64_hexdigest(head.data) if len(head) == HEAD_DIGEST_BYTES else None
    return Identified(input, format.name, profile, digest, head_digest)


def content_digest(data: Bytes, journal: Path | None) -> str:
    digest = xxhash.xxh3_128(data.data)
    if journal:
        with journal.open("rb") as stream:
            while piece := stream.read(2**20):
                digest.update(piece)
    return digest.hexdigest()


def body_digests(format: Format, data: Bytes, sizes: Sequence[int]) -> dict[int, str]:
    """For each size, ascending, a digest that the file shares with itself when it had that size."""
    digests, digest, start = {}, xxhash.xxh3_128(), format.rewritten_header_bytes
    for size in sizes:
        digest.update(data[start:size].data)
        digests[size], start = digest.hexdigest(), max(start, size)
    return digests


def prefix_digest(format: Format, path: str, digest: str, size: int) -> str | None:
    """What `body_digests` gives for a source's own file, if that is still there as it was."""
    input, lost = Input(path, Path(path), 0, "", False), threading.Event()
    with suppress(OSError, Changed):
        if input.file.is_absolute() and input.file.is_file():
            data = input.now().load(Path(), lost)
            prefix = body_digests(format, data, [size])[size]
            if content_digest(data, None) == digest and not lost.is_set():
                return prefix
    return None
