"""What a sample profile is made of, and what is said beside it. autofdo.sql makes it."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from arrowprof.binaries.paths import file_name, is_library
from arrowprof.core.diagnostics import Finding, Refusal
from arrowprof.core.errors import QueryError, UsageError, did_you_mean
from arrowprof.core.text import counted, listed
from arrowprof.feedback.sample_profile import SampleProfile
from arrowprof.lake.completeness import require_complete_inputs
from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)


class _Input(NamedTuple):
    """A row of _perf_profile_inputs."""

    path: str | None
    event: str
    binary_id: int | None
    identity: str | None
    was_given: bool | None
    is_flow_sensitive: bool | None
    has_dwarf: bool
    samples: int
    ranges: int
    source_ids: list[int]

    @property
    def name(self) -> str:
        return file_name(self.path or "[unknown]")

    @property
    def is_program(self) -> bool:
        return not (self.name.startswith("[") or is_library(self.name))

    @property
    def rank(self) -> tuple[bool, ...]:
        """How likely it is to be the one wanted, if the user does not say."""
        return (bool(self.was_given), self.has_dwarf, self.ranges > 0, self.is_program)


class _Given(NamedTuple):
    """What the files and folders of --binary came to."""

    named: set[str]
    """The identities of the files."""
    has: Callable[[str], bool] | None
    """Whether an identity is among the files or in the folders; None if there were neither."""
    notes: list[Finding]


def make_profile(
    connection: Connection,
    binary: Sequence[str],
    event: str | None,
    discriminators: str,
    call_counts: str,
    allow_incomplete: bool,
) -> SampleProfile:
    require_complete_inputs(connection, "perf", allow_incomplete)
    given = _read_given(connection, [Path(word) for word in binary if Path(word).exists()])
    inputs = _inputs(connection, event)
    chosen = _named(inputs, given, [word for word in binary if not Path(word).exists()])
    chosen = chosen or _only_program(inputs, given)
    chosen = _with_lines(connection, chosen, allow_incomplete)
    if len(kinds := {bool(row.is_flow_sensitive) for row in chosen}) > 1:
        raise QueryError("only some of the binaries have flow-sensitive discriminators")

    profile = SampleProfile(is_flow_sensitive=kinds.pop())
    if use_branches := any(row.ranges for row in chosen):
        chosen = _with_branches(chosen)
    profile.add_rows(
        connection.fetch(
            "FROM _perf_sample_profile($ids::UBIGINT[], $use_branches, $event, $mode, $calls)",
            ids=list({row.binary_id for row in chosen}),
            use_branches=use_branches,
            event=event,
            mode="flow_sensitive" if profile.is_flow_sensitive else discriminators,
            calls=call_counts,
        )
    )
    _report(profile, chosen, inputs, use_branches)
    return profile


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
    return _Given({elf.identity for elf in named}, given.has, notes)


def _inputs(connection: Connection, event: str | None) -> list[_Input]:
    inputs = [_Input(*row) for row in connection.fetch("FROM _perf_profile_inputs")]
    if not inputs:
        raise QueryError("the profile would be empty: there is no perf recording with samples")
    if event and event not in (events := sorted({row.event for row in inputs})):
        raise UsageError(f"there are no samples of {event!r}. The events are: {', '.join(events)}")
    return [row for row in inputs if event in (None, row.event)]


def _named(inputs: list[_Input], given: _Given, words: list[str]) -> list[_Input]:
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


def _only_program(inputs: list[_Input], given: _Given) -> list[_Input]:
    """Of the binaries in the folders given, if any. A library that was merely found is no guess."""
    candidates = [
        row
        for row in inputs
        if row.identity
        and (given.has(row.identity) if given.has else row.was_given or row.is_program)
    ]
    if not candidates:
        raise QueryError(
            f"the profile would be empty: {_whereabouts(inputs)}, and no program's binary has "
            "been read. Name it with --binary." + "".join(f"\n{note}" for note in given.notes)
        )
    best = max(row.rank for row in candidates)
    names = {row.name for row in candidates if row.rank == best}
    if len(names) > 1:
        raise UsageError(f"there are several binaries, so choose with --binary: {_listed(names)}")
    return [row for row in candidates if row.name in names]


def _with_lines(
    connection: Connection, chosen: list[_Input], allow_incomplete: bool
) -> list[_Input]:
    problems = connection.fetch(
        "SELECT DISTINCT message FROM _perf_unread_dwarf WHERE binary_id IN $ids ORDER BY 1",
        ids=[row.binary_id for row in chosen],
    )
    lacking = {row.name for row in chosen if not row.has_dwarf}
    problems = problems or [
        (f"{name} has no DWARF: give its debug file, or build with -g",) for name in lacking
    ]
    usable = [row for row in chosen if row.has_dwarf]
    message = _listed(problem for (problem,) in problems)
    if not usable:
        raise QueryError(f"the profile would be empty: {message}")
    if problems and not allow_incomplete:
        raise QueryError(f"{message}. To do without those lines, export with --allow-incomplete.")
    if problems:
        log.warning("%s", message)
    return usable


def _with_branches(chosen: list[_Input]) -> list[_Input]:
    """Plain samples and ranges are not of one scale, so they are not added together."""
    if left_out := [row for row in chosen if row.samples and not row.ranges]:
        samples = counted(sum(row.samples for row in left_out), "sample")
        events = _listed(row.event for row in left_out)
        log.warning("%s of %s have no branch stacks and are left out", samples, events)
    return [row for row in chosen if row.ranges]


def _report(
    profile: SampleProfile, chosen: list[_Input], inputs: list[_Input], use_branches: bool
) -> None:
    mapped, total = (sum(row.samples for row in rows) for rows in (chosen, inputs))
    share = f"{mapped:,} of {counted(total, 'sample')} ({mapped / total:.1%})"
    names = _listed(row.name for row in chosen)
    if not profile.functions:
        raise QueryError(
            f"the profile would be empty: {share} mapped to {names}, and no function with DWARF "
            "has a total above 10. Record for longer, or check that it was built with -g."
        )
    if not use_branches and len(events := {row.event for row in chosen}) > 1:
        log.warning("samples of %s are added together; --event keeps to one", _listed(events))
    recordings = counted(len({source for row in chosen for source in row.source_ids}), "recording")
    log.info(
        "%s mapped to %s. The profile has %s, from the %s of %s.",
        share,
        names,
        counted(len(profile.functions), "function"),
        "branch stacks" if use_branches else "plain samples",
        recordings,
    )


def _whereabouts(inputs: list[_Input]) -> str:
    busiest_first = (row.path or "no file" for row in inputs)
    return f"the samples are in {listed(busiest_first)}"


def _listed(names: Iterable[str]) -> str:
    return listed(sorted(names))
