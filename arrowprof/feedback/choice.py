"""Which binaries, recordings and events a profile is made of, and what is said of that."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.binaries.paths import KERNEL, file_name, is_library
from arrowprof.core.diagnostics import Finding, Refusal
from arrowprof.core.errors import QueryError, UsageError, did_you_mean
from arrowprof.core.schema import Model
from arrowprof.core.text import counted, listed
from arrowprof.lake.completeness import require_complete_inputs
from arrowprof.lake.connection import Connection
from arrowprof.models.feedback import SAMPLED_CODE

if TYPE_CHECKING:
    from arrowprof.binaries.builds import Build
    from arrowprof.binaries.finder import Finder

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    """A row of _fdo_candidates."""

    path: str | None
    event: str
    binary_id: int | None
    identity: str | None
    binary_path: str | None
    debug_path: str | None
    was_given: bool | None
    is_flow_sensitive: bool | None
    has_pseudo_probes: bool | None
    samples: int
    ranges: int

    @property
    def is_kernel(self) -> bool:
        return (self.path or "").startswith(KERNEL)

    @property
    def name(self) -> str:
        return "vmlinux" if self.is_kernel else file_name(self.path or "[unknown]")

    @property
    def is_program(self) -> bool:
        is_module = "ko" in self.name.split(".")[1:]
        return not ((self.path or "[").startswith("[") or is_library(self.name) or is_module)

    @property
    def rank(self) -> tuple[bool, ...]:
        """How likely it is to be the one wanted, if the user does not say."""
        has_locations = bool(self.debug_path or self.has_pseudo_probes)
        return (bool(self.was_given), has_locations, self.ranges > 0, self.is_program)


class _Given(NamedTuple):
    """What the files and folders of --binary came to."""

    named: set[str]
    """The identities of the files."""
    finder: Finder | None
    """None if there were neither."""
    notes: list[Finding]


@dataclass(frozen=True)
class Choice:
    binaries: list[Candidate]
    table: str
    """The name of a table with the rows of _fdo_inputs to use."""
    use_branches: bool
    events: list[str]
    summary: str
    """How much of what was recorded is in the binaries."""
    origin: str
    finder: Finder | None

    @property
    def names(self) -> str:
        return sorted_list(binary.name for binary in self.binaries)

    def files_of(self, binary: Candidate) -> Build:
        """Those that are still at hand: among --binary, or where the ingest found them."""
        from arrowprof.binaries.builds import Build
        from arrowprof.binaries.elf import read_elves

        given = self.finder.given.files_of(binary.identity or "") if self.finder else []
        known = read_elves(Path(path) for path in (binary.binary_path, binary.debug_path) if path)
        return Build((*given, *(elf for elf in known if elf.identity == binary.identity)))

    def report(self, size: str) -> None:
        log.info("%s. The profile has %s, from %s.", self.summary, size, self.origin)


def choose(
    connection: Connection, binary: Sequence[str], event: str | None, allow_incomplete: bool
) -> Choice:
    require_complete(connection, SAMPLED_CODE, allow_incomplete)
    given = _read_given(connection, [Path(word) for word in binary if Path(word).exists()])
    inputs = connection.compute("FROM _fdo_inputs").alias
    candidates = _candidates(connection, inputs, event)
    binaries = _named(candidates, given, [word for word in binary if not Path(word).exists()])
    binaries = binaries or _only_program(candidates, given)
    judged = connection.compute(
        f"FROM _fdo_choose_events('{inputs}', $ids::UBIGINT[], $event)",
        ids=list({row.binary_id for row in binaries}),
        event=event,
    ).alias
    _warn_of_unused(connection, judged)
    table = connection.compute(f"FROM {judged} WHERE is_used").alias
    [(use_branches, events, ids, recordings, samples, ranges)] = connection.fetch(
        f"""SELECT bool_or(use_branches), list(DISTINCT event ORDER BY event), list(binary_id),
                   count(DISTINCT source_id), sum(samples), sum(ranges) FROM {table}"""
    )
    binaries = [*{row.binary_id: row for row in binaries if row.binary_id in ids}.values()]
    total = sum(row.samples for row in candidates)
    share = counted(ranges, "range")
    if samples:
        share = f"{samples:,} of {counted(total, 'sample')} ({samples / total:.1%})"
    summary = f"{share} mapped to {sorted_list(row.name for row in binaries)}"
    kind = "branch stacks" if use_branches else "plain samples"
    origin = f"the {kind} of {counted(recordings, 'recording')} ({listed(events)})"
    return Choice(binaries, table, use_branches, events, summary, origin, given.finder)


def require_complete(connection: Connection, model: Model, allow_incomplete: bool) -> None:
    """Of the formats that feed a model."""
    for format in connection.definitions.models[model]:
        require_complete_inputs(connection, format.name, allow_incomplete)


def missing_file(binary: Candidate, need: str) -> QueryError:
    return QueryError(
        f"{need}, and {binary.binary_path or binary.name} is gone or has changed. "
        f"Give the build {binary.identity} with --binary."
    )


def _read_given(connection: Connection, paths: list[Path]) -> _Given:
    if not paths:
        return _Given(set(), None, [])
    # An export that reads no binary is spared these imports, which take longer than its queries.
    from arrowprof.binaries.attach import attach
    from arrowprof.binaries.finder import Finder

    finder = Finder(paths)
    notes = attach(connection, finder)
    if refusals := [
        note for note in notes if isinstance(note, Refusal) or note.code == "unused_binary"
    ]:
        raise QueryError("\n".join(map(str, refusals)))
    given = finder.given
    named = (elf for path in given.named if (elf := given.elves.get(path)) and elf.segments)
    return _Given({elf.identity for elf in named}, finder, notes)


def _candidates(connection: Connection, table: str, event: str | None) -> list[Candidate]:
    inputs = [Candidate(*row) for row in connection.fetch(f"FROM _fdo_candidates('{table}')")]
    if not inputs:
        raise QueryError("the profile would be empty: there is no recording with samples")
    if event and event not in (events := sorted({row.event for row in inputs})):
        raise UsageError(f"there are no samples of {event!r}. The events are: {', '.join(events)}")
    return [row for row in inputs if event in (None, row.event)]


def _named(inputs: list[Candidate], given: _Given, words: list[str]) -> list[Candidate]:
    """Those that --binary singles out: as files, or by name or build id."""
    known = [row for row in inputs if row.identity]
    for word in words:
        if not any(word in (row.path, row.name, row.identity) for row in known):
            raise UsageError(
                f"--binary {word} is no file, nor a binary that the lake has samples and names "
                f"for.{did_you_mean(word, {row.name for row in known})}"
            )
    chosen = [row for row in known if {row.path, row.name, row.identity} & {*words, *given.named}]
    if given.named and not chosen:
        raise QueryError(f"the profile would be empty: {_whereabouts(inputs)}")
    return chosen


def _only_program(inputs: list[Candidate], given: _Given) -> list[Candidate]:
    """Of the binaries in the folders given, if any. A library that was merely found is no guess.

    Nor is the kernel, unless it is what was recorded.
    """
    is_of_kernel = inputs[0].is_kernel and not any(row.is_program for row in inputs)
    candidates = [
        row
        for row in inputs
        if row.identity
        and (
            given.finder.given.has(row.identity)
            if given.finder
            else row.was_given or row.is_program or (row.is_kernel and is_of_kernel)
        )
    ]
    if not candidates:
        raise QueryError(
            f"the profile would be empty: {_whereabouts(inputs)}, and no program's binary has "
            "been read. Name it with --binary." + "".join(f"\n{note}" for note in given.notes)
        )
    best = max(row.rank for row in candidates)
    names = {row.name for row in candidates if row.rank == best}
    if len(names) > 1:
        raise UsageError(
            f"there are several binaries, so choose with --binary: {sorted_list(names)}"
        )
    return [row for row in candidates if row.name in names]


def _warn_of_unused(connection: Connection, judged: str) -> None:
    unused = connection.fetch(
        f"""SELECT has_ranges = use_branches, sum(samples), list(DISTINCT event) FROM {judged}
            WHERE NOT is_used AND samples > 0 GROUP BY ALL ORDER BY 1"""
    )
    for is_alike, samples, events in unused:
        reason = "are left out, as events do not add up; --event chooses another"
        if not is_alike:
            reason = "have no branch stacks and are left out"
        log.warning("%s of %s %s", counted(samples, "sample"), sorted_list(events), reason)


def _whereabouts(inputs: list[Candidate]) -> str:
    busiest_first = (row.path or "no file" for row in inputs)
    return f"the samples are in {listed(busiest_first)}"


def sorted_list(names: Iterable[str]) -> str:
    return listed(sorted(names))
