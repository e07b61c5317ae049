"""What to say of the files that were read, and of those that are missing or could not be used."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from arrowprof.binaries import codes, host
from arrowprof.binaries.given import Given
from arrowprof.binaries.hit_files import HitFile
from arrowprof.binaries.matching import Matcher
from arrowprof.binaries.paths import is_library
from arrowprof.binaries.sources import MappedFile
from arrowprof.core.diagnostics import Code, Finding, Refusal
from arrowprof.core.text import listed

log = logging.getLogger(__name__)


def report(matcher: Matcher, hit: Sequence[HitFile], named: set[HitFile]) -> None:
    if named:
        names = listed(sorted(_shown(file.mapped) for file in named))
        log.info("Read the names in %s%s", names, "" if names.endswith("...") else ".")
    samples: Counter[str] = Counter()
    for file in hit:
        samples[file.mapped.path] += file.samples
    busiest = max(samples, key=samples.__getitem__, default=None)
    lacking = (file for file in _unnamed(hit, named) if file not in matcher.finder.replaced)
    if wanted := next((_wanted_file(file) for file in lacking if file.path == busiest), None):
        log.info(
            "The busiest file, %s, was not found, so its samples have no names. "
            "Give it with --binary FILE, which `arrowprof ingest` also takes alone.",
            wanted,
        )


def findings(matcher: Matcher, hit: Sequence[HitFile], named: set[HitFile]) -> list[Finding]:
    """One for each file at most. `named` are those that have just got names."""
    finder, given = matcher.finder, matcher.finder.given
    files, unnamed = [file.mapped for file in hit], _unnamed(hit, named)
    identities = {file.linked.identity for file in hit if file.linked}
    used = matcher.used | finder.claimed
    used.update(*(binary.supplements.used for binary in matcher.binaries.values()))
    used.update(elf.path for identity in identities for elf in given.files_of(identity))
    said: dict[Path, Finding] = {}

    def say(path: Path, code: Code, message: str, is_failure: bool) -> None:
        said.setdefault(path, (Refusal if is_failure else Finding)(str(path), code.name, message))

    for path, cause in (given.unreadable | matcher.problems).items():
        is_given = path in given.unreadable or path in given.named or path in given.elves
        say(path, codes.BAD_BINARY, cause, is_given)
    for file, samples in unnamed.items():
        if (new := finder.replaced.get(file)) and (samples or new in given.named):
            message = (
                "refused: the recording has no build id for it, and it was replaced since. "
                "If a copy of the recorded build is at hand, give that with --binary."
            )
            say(new, codes.REPLACED_BINARY, message, new in given.named and new not in used)
    for path, kernel in matcher.other_kernels.items():
        if path in given.named and path not in used:
            message = f"refused: its kernel is not the recorded one, of {kernel.size_bytes:,} bytes"
            say(path, codes.WRONG_BUILD_ID, message, is_failure=True)
    for file in files:
        for elf in given.binaries_called(file.name):
            is_named = elf.path in given.named
            if host.is_at_recorded_path(file, elf.path) and not file.build_id:
                used.add(elf.path)  # Perhaps before it was replaced.
            elif file.build_id and not elf.build_id:
                used.add(elf.path)  # Matched by name, for want of a build id.
            elif file.build_id and elf.path not in used and (is_named or file in unnamed):
                ids = f"{elf.build_id}, but {file.path} was recorded with {file.build_id}"
                say(elf.path, codes.WRONG_BUILD_ID, f"refused: its build id is {ids}", is_named)
    for path in given.named:
        if path not in used and (reason := _why_unused(path, given, files)):
            say(path, codes.UNUSED_BINARY, f"not used: {reason}", is_failure=False)
    servers = finder.debuginfod.failures.items()
    return [
        *said.values(),
        *(Finding(url, codes.DEBUGINFOD_FAILED.name, why) for url, why in servers),
    ]


def _unnamed(hit: Sequence[HitFile], named: set[HitFile]) -> dict[MappedFile, int]:
    """The files that still have no names, with the number of samples in each."""
    return {file.mapped: file.samples for file in hit if not (file.linked or file in named)}


def _shown(file: MappedFile) -> str:
    return "generated code" if file.pids else "the kernel" if file.is_kernel else file.name


def _wanted_file(file: MappedFile) -> str | None:
    if file.pids:
        return file.jit_dumps[-1] or f"perf-{file.pids[-1]}.map"
    if file.is_kernel:
        return "kallsyms or vmlinux"
    return file.path if file.path.startswith("/") else None


def _why_unused(path: Path, given: Given, files: Sequence[MappedFile]) -> str | None:
    """None for a .dwo file, whose unit may not have been hit, or a kallsyms beside a vmlinux."""
    if path in given.jit:
        return "no recording has samples in code that its process generated"
    if path in given.kallsyms:
        return None if any(file.is_kernel for file in files) else "no sample is in the kernel"
    if not (elf := given.elves[path]).segments:
        return None
    its_id = f"its build id is {elf.build_id}" if elf.build_id else "it has no build id"
    return f"{its_id}, and {_recorded(files)}"


def _recorded(files: Sequence[MappedFile]) -> str:
    """What the recordings do have, programs first."""
    named = [file for file in files if file.path.startswith("/") and not file.pids]
    named.sort(key=lambda file: (is_library(file.path), file.path))
    spelled = [f"{file.path} ({file.build_id or 'no build id'})" for file in named]
    if not spelled:
        return "there is no recording with a sample in any file"
    return f"the recordings have samples only in {listed(spelled)}"
