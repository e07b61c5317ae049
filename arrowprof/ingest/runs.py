"""Which sources are one run.

Content decides where it can: files that hold one capture are one run. Otherwise the files of one
command are a run if they have a collection in common, and each its own slot in it, as the passes
over a process have. They join a run of an earlier command only if nothing speaks against it.
Under one --run, passes are told by their content, wherever they lie.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from arrowprof.formats import FORMATS
from arrowprof.ingest.facts import Facts
from arrowprof.ingest.plan import Command

LONGEST_PAUSE_NS = 3600 * 10**9
"""Between the passes of one run. What comes later than that is another run's."""
LONGEST_LATENCY_NS = 10**8
"""From a process's last call of the GPU's runtime to the start of the work that it launched."""
LONGEST_SKEW_NS = 60 * 10**9
"""Between the ranks of one job, whose hosts' clocks may differ."""


@dataclass(eq=False)
class _Run:
    sources: list[Facts] = field(default_factory=list)
    id: int = 0
    """0 if it is new."""

    @property
    def slots(self) -> set[str | None]:
        return {source.slot for source in self.sources if source.collection}

    @property
    def launches(self) -> frozenset[str]:
        return frozenset(filter(None, (source.evidence.launches for source in self.sources)))

    @property
    def counters(self) -> frozenset[str | None]:
        """A plain trace has only None."""
        digests = frozenset(source.evidence.counters for source in self.sources)
        return digests - {None} or digests

    @property
    def span(self) -> tuple[int, int] | None:
        timed = [s.evidence for s in self.sources if s.evidence.began_ns is not None]
        if not timed:
            return None
        return min(e.began_ns or 0 for e in timed), max(e.ended_ns or 0 for e in timed)

    @property
    def spans_process(self) -> bool:
        return any(s.evidence.spans_process and s.status == "complete" for s in self.sources)

    @property
    def order(self) -> tuple[int, str, int]:
        """Ranks are launched in order, and so get rising process ids, which are in their names."""
        first = min(self.sources, key=lambda source: source.source_id)
        name = first.path.rpartition("/")[2]
        return len(name) - len(name.lstrip("0123456789")), name, first.source_id


class Assignment(NamedTuple):
    run_ids: dict[Facts, int]
    kept_apart: list[Facts]
    """New passes that an earlier run lacks, and that only the time between them keeps out of it."""


def assign_runs(
    known: Sequence[Facts],
    new: Mapping[Facts, int],
    same_run: Iterable[tuple[Facts, Facts]],
    moved: Mapping[Facts, str],
    command: Command,
) -> Assignment:
    """The run of each new source.

    `new` has with each the run of what it supersedes, or 0. `moved` has the collection in which the
    command has met a copy of a known source.
    """
    runs = _Runs(known, new)
    for source, other in same_run:
        runs.join(runs.of[source], runs.of[other])

    collections: dict[tuple[str | None, str | None], list[Facts]] = defaultdict(list)
    for source in runs.of:
        for collection in {source.collection, moved.get(source)} - {None}:
            collections[collection, source.run_name].append(source)
    own = command.added.union(source.source_id for source in new)
    kept_apart = []
    for sources in collections.values():
        ours = runs.among(source for source in sources if source.source_id in own)
        earlier = sorted(set(runs.among(sources)).difference(ours), key=lambda run: run.id)
        runs.join_all(_join_slots(ours))
        if earlier and (fresh := [run for run in runs.among(sources) if not run.id]):
            runs.join_all(_join_earlier(fresh, earlier, command.found))
            for run in (run for run in fresh if runs.of[run.sources[0]] is run):
                if any(_is_further_pass(run, old, command.found) for old in earlier[-1:]):
                    kept_apart += run.sources

    named = defaultdict(list)
    for source in runs.of:
        if source.run_name is not None and source.evidence.launches:
            named[source.run_name, source.evidence.launches].append(source)
    for sources in named.values():
        runs.join_all(_join_counter_sets(runs.among(sources)))
    return Assignment(runs.numbered(new), kept_apart)


class _Runs:
    def __init__(self, known: Sequence[Facts], new: Mapping[Facts, int]) -> None:
        self._old: dict[int, _Run] = {}
        self.of: dict[Facts, _Run] = {}
        for source in known:
            self.of[source] = self._old.setdefault(source.run_id, _Run(id=source.run_id))
        # A run that is superseded whole is put together anew.
        self.of |= {source: self._old.get(run_id) or _Run() for source, run_id in new.items()}
        for source, run in self.of.items():
            run.sources.append(source)

    def among(self, sources: Iterable[Facts]) -> list[_Run]:
        return list(dict.fromkeys(self.of[source] for source in sources))

    def join(self, run: _Run, into: _Run) -> None:
        """Two runs that the lake has already stay two."""
        if run.id:
            run, into = into, run
        if run is not into and not run.id:
            into.sources += run.sources
            self.of.update(dict.fromkeys(run.sources, into))

    def join_all(self, pairs: Iterable[tuple[_Run, _Run]]) -> None:
        for run, into in pairs:
            self.join(run, into)

    def numbered(self, new: Mapping[Facts, int]) -> dict[Facts, int]:
        """A new run takes the id of one that it supersedes, or else that of its first source."""
        for run in self.among(new):
            if not run.id:
                freed = (new[s] for s in run.sources if new[s] and new[s] not in self._old)
                run.id = min(freed, default=min(source.source_id for source in run.sources))
                self._old[run.id] = run
        return {source: self.of[source].id for source in new}


def _join_slots(runs: list[_Run]) -> Iterator[tuple[_Run, _Run]]:
    """Slot after slot, each new source joins a run of this command that lacks its slot."""
    begun = [run for run in runs if run.id]
    by_slots: dict[tuple[str | None, ...], list[_Run]] = defaultdict(list)
    for run in runs:
        if not run.id:
            by_slots[tuple(sorted(run.slots, key=str))].append(run)
    for slots in sorted(by_slots, key=lambda slots: (len(str(slots[0])), str(slots))):
        new = by_slots[slots]
        open_runs = [
            old
            for old in begun
            if old.slots.isdisjoint(slots)
            and not (old.spans_process and all(_is_left_over(run, old) for run in new))
        ]
        pairs = _pair(new, open_runs)
        pairs = {run: old for run, old in pairs.items() if not _is_left_over(run, old)}
        yield from pairs.items()
        begun += [run for run in new if run not in pairs]


def _is_left_over(run: _Run, other: _Run) -> bool:
    """Whether traces with one name are too far apart in time to be of one execution."""
    longest = LONGEST_LATENCY_NS if run.spans_process or other.spans_process else LONGEST_PAUSE_NS
    return not any(run.counters | other.counters) and _pause(run, other) > longest


def _join_counter_sets(runs: list[_Run]) -> Iterator[tuple[_Run, _Run]]:
    """Of runs that have one name and did the same work, those with other counters are passes."""
    begun = [run for run in runs if run.id]
    by_counters: dict[frozenset[str | None], list[_Run]] = defaultdict(list)
    for run in (run for run in runs if not run.id):
        by_counters[run.counters].append(run)
    for counters, alike in by_counters.items():
        pairs = _pair(alike, [run for run in begun if run.counters.isdisjoint(counters)])
        yield from pairs.items()
        begun += [run for run in alike if run not in pairs]


def _join_earlier(
    runs: list[_Run], earlier: list[_Run], found: Collection[int]
) -> Iterator[tuple[_Run, _Run]]:
    def may_join(run: _Run, old: _Run) -> bool:
        is_named = run.sources[0].run_name is not None
        is_soon = _pause(run, old) <= LONGEST_PAUSE_NS and not _is_left_over(run, old)
        return _is_further_pass(run, old, found) and (is_named or is_soon)

    open_runs = [old for old in earlier if any(may_join(run, old) for run in runs)]
    return ((run, old) for run, old in _pair(runs, open_runs).items() if may_join(run, old))


def _is_further_pass(run: _Run, old: _Run, found: Collection[int]) -> bool:
    """Whether it can be one of an earlier command's run, leaving aside when it was."""
    ours, theirs = run.sources, old.sources
    if not (
        run.slots.isdisjoint(old.slots) and all(a.agrees_with(b) for a in ours for b in theirs)
    ):
        return False
    if ours[0].run_name is not None or all(s.source_id in found for s in theirs if s.collection):
        return True
    # By itself, it needs the same labels, and to have done the same work or run at the same time.
    is_related = bool(run.span and run.launches & old.launches) or _pause(run, old) < 0
    return ours[0].labels == theirs[0].labels and is_related


def _pause(run: _Run, other: _Run) -> int:
    ours, theirs = run.span, other.span
    return max(ours[0] - theirs[1], theirs[0] - ours[1]) if ours and theirs else 0


def _pair(runs: list[_Run], open_runs: list[_Run]) -> dict[_Run, _Run]:
    """For each pass, the run that it continues: one that did the same work, if any did."""
    pairs: dict[_Run, _Run] = {}
    by_work: dict[frozenset[str], tuple[list[_Run], list[_Run]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((runs, open_runs)):
        for run in members:
            by_work[run.launches][side].append(run)
    are_ranks = all(FORMATS[run.sources[0].format].slots_are_ranks for run in runs)
    for alike in by_work.values():
        pairs |= _pair_ranks(*alike) if are_ranks else _pair_in_time(*alike)
    taken = set(pairs.values())
    others = [run for run in runs if run not in pairs], [r for r in open_runs if r not in taken]
    return pairs if are_ranks else pairs | _pair_in_time(*others)


def _pair_ranks(runs: list[_Run], open_runs: list[_Run]) -> dict[_Run, _Run]:
    """Each rank joins the job that ran at its time: of neighbours in time, the closest go first."""
    spans = {run: span for run in (*open_runs, *runs) if (span := run.span)}
    pairs: dict[_Run, _Run] = {}
    new, taken = set(runs), set[_Run]()
    neighbours = pairwise(sorted(spans, key=spans.__getitem__))
    for one, other in sorted(neighbours, key=lambda pair: _pause(*pair)):
        if (one in new) != (other in new) and taken.isdisjoint((one, other)):
            taken.update((one, other))
            if _pause(one, other) <= LONGEST_SKEW_NS:
                pairs |= {one: other} if one in new else {other: one}
    return pairs


def _pair_in_time(runs: list[_Run], open_runs: list[_Run]) -> dict[_Run, _Run]:
    """Passes that follow each other continue those just before them, in the order of their ranks.

    open runs   a   b c     e f
    passes              B C     E F
    """
    pairs: dict[_Run, _Run] = {}
    spans = {run: span for run in (*open_runs, *runs) if (span := run.span)}
    waiting: list[_Run] = []
    for is_open, group in groupby(
        sorted(spans, key=spans.__getitem__), set(open_runs).__contains__
    ):
        if is_open:
            waiting += group
            continue
        passes = sorted(group, key=lambda run: run.order)
        first = max(0, len(waiting) - len(passes))
        while first and spans[waiting[first - 1]][1] >= spans[waiting[first]][0]:
            first -= 1  # Ranks run side by side, and not all of them need have this pass.
        nearest = sorted(waiting[first:], key=lambda run: run.order)
        pairs.update(zip(passes, nearest, strict=False))
        waiting[first:] = nearest[len(passes) :]
    # Some have no times, and passes that were run by hand need not be in order.
    taken = {*pairs, *pairs.values()}
    rest = (sorted(set(side) - taken, key=lambda run: run.order) for side in (runs, open_runs))
    return pairs | dict(zip(*map(reversed, rest), strict=False))
