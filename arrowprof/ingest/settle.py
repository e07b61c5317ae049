"""All the rules together: what a commit does with its files. This is pure, as they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from arrowprof.ingest.facts import Facts
from arrowprof.ingest.growth import may_have_been_reset
from arrowprof.ingest.plan import Command, Copy, New, plan
from arrowprof.ingest.repeats import Repeats, find_repeats
from arrowprof.ingest.runs import Assignment, assign_runs

_MAY_CONTINUE = (
    "its process wrote the earlier profile at this path too, whose counts it may include. "
    "If it does, as in continuous mode, add --replace. If the counters were reset, rename it"
)


class Settlement(NamedTuple):
    sources: dict[Facts, Facts]
    """For each file that is entered, in order: itself, or the source that stands for it."""
    added: dict[Facts, New]
    """The new sources."""
    staying: list[Facts]
    successors: dict[Facts, Facts | None]
    """The sources that leave, each with the one that holds its content from now on, if one does."""
    repeats: Repeats
    runs: Assignment
    put_off: list[Facts]
    """Files that are new and yet were not converted, as the lake has changed meanwhile."""


def settle(known: Sequence[Facts], files: Sequence[Facts], command: Command) -> Settlement:
    decisions = plan(known, files, command)
    copies = {d.file: d.original for d in decisions if isinstance(d, Copy)}
    command = replace(command, found=command.found | {s.source_id for s in copies.values()})
    added = {d.file: d for d in decisions if isinstance(d, New) and d.file.source_id}
    doubts = {
        file: _MAY_CONTINUE
        for file, (_, earlier, continues) in added.items()
        if continues and not command.replace and any(may_have_been_reset(file, s) for s in earlier)
    }
    added = {file: decision for file, decision in added.items() if file not in doubts}

    def staying() -> list[Facts]:
        leaving = {source for decision in added.values() for source in decision.supersedes}
        return [source for source in known if source not in leaving]

    repeats = find_repeats(staying(), list(added), command.found | command.added)
    repeats.doubts |= doubts
    added = {file: decision for file, decision in added.items() if file not in repeats.doubts}
    successors = {
        source: file if decision.continues or source.digest == file.digest else None
        for file, decision in added.items()
        for source in decision.supersedes
    }
    heirs = {file: next((s.run_id for s in d.supersedes), 0) for file, d in added.items()}
    moved = {source: file.collection for file, source in copies.items() if file.collection}
    runs = assign_runs(staying(), heirs, repeats.same_run, moved, command)

    live = {*staying(), *added}
    sources, put_off = {}, []
    for file in files:
        original = copies.get(file, file)
        if (source := successors.get(original, original)) in live:
            sources[file] = source or file
        elif file not in repeats.doubts:
            put_off.append(file)
    return Settlement(sources, added, staying(), successors, repeats, runs, put_off)
