"""Which sources are one run.

Content decides where it can: files that hold one capture are one run. Otherwise the files of one
command are a run if they have a collection in common, and each its own slot in it, as the passes
over a process have. They join a run of an earlier command only if nothing speaks against it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from arrowprof.ingest.facts import Facts
from arrowprof.ingest.plan import Command

LONGEST_PAUSE_NS = 3600 * 10**9
"""Between the passes of one run. What comes later than that is another run's."""


@dataclass(eq=False)
class _Run:
    sources: list[Facts] = field(default_factory=list)
    id: int = 0
    """0 if it is new."""

    @property
    def slots(self) -> set[str | None]:
        return {source.slot for source in self.sources if source.collection}

    @property
    def span(self) -> tuple[int, int] | None:
        timed = [s.evidence for s in self.sources if s.evidence.began_ns is not None]
        if not timed:
            return None
        return min(e.began_ns or 0 for e in timed), max(e.ended_ns or 0 for e in timed)

    @property
    def order(self) -> tuple[int, str, int]:
        """Ranks are launched in order, and so get rising process ids, which are in their names."""
        first = min(self.sources, key=lambda source: source.source_id)
        name = first.path.rpartition("/")[2]
        return len(name) - len(name.lstrip("0123456789")), name, first.source_id


def assign_runs(
    known: Sequence[Facts],
    new: Sequence[Facts],
    twins: Iterable[tuple[Facts, Facts]],
    command: Command,
) -> dict[Facts, int]:
    """The run id of each new source. One that has an id already, by superseding, keeps it."""
    old_runs: dict[int, _Run] = {}
    run_of: dict[Facts, _Run] = {}
    for source in (*known, *new):
        run = (
            old_runs.setdefault(source.run_id, _Run(id=source.run_id)) if source.run_id else _Run()
        )
        run.sources.append(source)
        run_of[source] = run

    def join(run: _Run, into: _Run) -> None:
        if run.id:
            run, into = into, run
        if run is not into and not run.id:
            into.sources += run.sources
            run_of.update(dict.fromkeys(run.sources, into))

    for source, twin in twins:
        join(run_of[source], run_of[twin])

    collections: dict[tuple[str, str | None], dict[Facts, None]] = defaultdict(dict)
    for source in run_of:
        if source.collection:
            collections[source.collection, source.run_name][source] = None
    own = command.added.union(source.source_id for source in new)
    for sources in collections.values():
        runs = list(dict.fromkeys(run_of[source] for source in sources))
        ours = [run for run in runs if any(source.source_id in own for source in run.sources)]
        earlier = [run for run in runs if run not in ours]
        for run, into in _join_slots(ours):
            join(run, into)
        still_new = [run for run in dict.fromkeys(run_of[s] for s in sources) if not run.id]
        for run, into in _join_earlier(still_new, earlier, command.found):
            join(run, into)

    for run in {run_of[source] for source in new}:
        run.id = run.id or min(member.source_id for member in run.sources)
    return {source: run_of[source].id for source in new}


def _join_slots(runs: list[_Run]) -> Iterator[tuple[_Run, _Run]]:
    """Slot after slot, each new source joins a run of this command that lacks its slot."""
    begun = [run for run in runs if run.id]
    by_slots: dict[tuple[str | None, ...], list[_Run]] = defaultdict(list)
    for run in runs:
        if not run.id:
            by_slots[tuple(sorted(run.slots, key=str))].append(run)
    for slots in sorted(by_slots, key=lambda slots: (len(str(slots[0])), str(slots))):
        pairs = _pair(by_slots[slots], [run for run in begun if run.slots.isdisjoint(slots)])
        yield from pairs.items()
        begun += [run for run in by_slots[slots] if run not in pairs]


def _join_earlier(
    runs: list[_Run], earlier: list[_Run], found: Collection[int]
) -> Iterator[tuple[_Run, _Run]]:
    if runs:
        open_runs = [old for old in earlier if _may_join(runs[0], old, found)]
        pairs = _pair(runs, open_runs).items()
        yield from ((run, old) for run, old in pairs if _may_join(run, old, found))


def _may_join(run: _Run, old: _Run, found: Collection[int]) -> bool:
    """Whether these are further passes of an earlier command's run, and no later run's."""
    if not run.slots.isdisjoint(old.slots):
        return False
    if not all(source.agrees_with(other) for source in run.sources for other in old.sources):
        return False
    if run.sources[0].run_name is not None:
        return True
    is_named = all(source.source_id in found for source in old.sources if source.collection)
    if not ((ours := run.span) and (theirs := old.span)):
        return is_named
    pause = max(ours[0] - theirs[1], theirs[0] - ours[1])
    launches = {source.evidence.launches for source in old.sources}
    is_same_work = any(source.evidence.launches in launches for source in run.sources)
    return pause <= LONGEST_PAUSE_NS and (is_named or is_same_work)


def _pair(runs: list[_Run], open_runs: list[_Run]) -> dict[_Run, _Run]:
    """In order if there are as many of each, as with ranks. If not, each with the one before."""
    runs, open_runs = (sorted(side, key=lambda run: run.order) for side in (runs, open_runs))
    spans = {run: run.span for run in (*runs, *open_runs)}
    if len(runs) == len(open_runs) or None in spans.values():
        return dict(zip(reversed(runs), reversed(open_runs), strict=False))
    pairs, waiting, is_open = {}, [], set(open_runs)
    for run in sorted(spans, key=lambda run: (spans[run], run not in is_open)):
        if run in is_open:
            waiting.append(run)
        elif waiting:
            pairs[run] = waiting.pop()
    # Passes that were run by hand need not be in order.
    rest = [run for run in runs if run not in pairs]
    return pairs | dict(zip(rest, waiting, strict=False))
