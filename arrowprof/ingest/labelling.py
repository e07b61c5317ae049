"""The labels that an ingest gives. A run gains those that it lacks, and keeps those that it has."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from arrowprof.core.labels import Label, conflicts
from arrowprof.ingest.facts import Facts


class Offer(NamedTuple):
    """The labels with which a file has arrived, for the source that it is or stands for."""

    path: str
    source: Facts
    labels: frozenset[Label]


class Labelling(NamedTuple):
    labels: dict[Facts, set[Label]]
    """All that each source of the runs concerned is to have."""
    refused: dict[str, list[Label]]
    """By path, those for whose keys the run has another value."""


def label_runs(
    stored: Iterable[tuple[Facts, Collection[Label]]],
    offers: Iterable[Offer],
    twins: Iterable[tuple[Facts, Facts]],
) -> Labelling:
    """`stored` has every source of the runs concerned, with its run id and the labels that it had.

    Only the passes of one command can differ in a label, as `--layout '{pass}/*'` makes them.
    """
    labels = {source: set(had) for source, had in stored}
    members: dict[int, list[Facts]] = defaultdict(list)
    settled: dict[int, set[Label]] = defaultdict(set)
    for source, had in labels.items():
        members[source.run_id].append(source)
        settled[source.run_id] |= had
    same = defaultdict(list)
    for source, twin in twins:
        same[source].append(twin)
        same[twin] = same[twin] or [source]

    refused, offered = {}, set()
    for path, source, given in offers:
        if not (given or settled[source.run_id]):
            continue
        held = settled[source.run_id].union(*(labels[s] for s in (source, *same[source])))
        keys = {key for key, _ in held}
        labels[source] |= {label for label in given if label[0] not in keys or label in held}
        if disputed := conflicts(given, held):
            refused[path] = sorted(disputed)
        offered.add(source.run_id)

    for sources in (members[run_id] for run_id in offered if len(members[run_id]) > 1):
        everyones = set().union(*(labels[source] for source in sources))
        disputed_keys = {
            key
            for source in sources
            for key, value in everyones - labels[source]
            if any(key == own for own, _ in labels[source])
        }
        for source in sources:
            labels[source] |= {label for label in everyones if label[0] not in disputed_keys}
    return Labelling(labels, refused)
