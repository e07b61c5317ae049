"""Whether one file is an earlier state of another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import ge

from arrowprof.formats import FORMATS
from arrowprof.ingest.facts import Evidence, Facts

NEIGHBOURS_TRIED = 4
"""Of the files that begin as one does, this many on each side. A long header makes that all."""


def starts_with(file: Facts, start: Facts) -> bool:
    return (
        start.body_digest is not None and file.prefixes.get(start.size_bytes) == start.body_digest
    )


def has_added_to(file: Facts, source: Facts) -> bool:
    """For files that are rewritten as they grow, so that only their content can tell."""
    new, old = file.evidence, source.evidence
    is_one_process = new.live_address is not None and new.live_address == old.live_address
    if new.totals and (is_one_process or FORMATS[file.format].accumulates(file.name)):
        return bool(new.functions & old.functions) and all(map(ge, new.totals, old.totals))
    return (
        source.body_digest is None
        and old.began_ns is not None
        and new.began_ns == old.began_ns
        and (new.ended_ns or 0) > (old.ended_ns or 0)
        and new.launches != old.launches
    )


def may_have_been_reset(file: Facts, source: Facts) -> bool:
    """Of a file that `has_added_to` a source. Dumps between resets can grow as well, by chance."""
    is_sure = starts_with(file, source) or FORMATS[file.format].accumulates(file.name)
    return bool(file.evidence.totals) and not is_sure


def unfinished_beside(files: Sequence[Facts]) -> dict[Facts, Facts]:
    """Each file such as `a.csv.part`, with the longer `a.csv` that arrives beside it."""
    by_path = {file.path: file for file in files}
    pairs = ((file, by_path.get(file.final_path)) for file in files)
    return {part: whole for part, whole in pairs if whole and part.size_bytes < whole.size_bytes}


def pairs_to_compare(files: Sequence[Facts]) -> Iterator[tuple[Facts, Facts]]:
    """Pairs of files that arrive together, of which the first may be the start of the second."""
    yield from unfinished_beside(files).items()
    alike: dict[tuple[str, str | None], list[Facts]] = defaultdict(list)
    for file in files:
        if not FORMATS[file.format].runs_can_be_identical:
            for head in {file.head_digest, None}:  # A file too short to have a head may start any.
                alike[file.format, head].append(file)
    for (_, head), group in alike.items():
        for place, file in enumerate(group):
            if file.head_digest == head:
                near = group[max(0, place - NEIGHBOURS_TRIED) : place + NEIGHBOURS_TRIED + 1]
                yield from ((file, other) for other in near if file.size_bytes < other.size_bytes)


def starts_among(files: Sequence[Facts]) -> Iterator[tuple[Facts, Facts]]:
    """The pairs of converted files of which the first has been found to start the second."""
    by_body = {(file.size_bytes, file.body_digest): file for file in files}
    for whole in files:
        for start in filter(None, map(by_body.get, whole.prefixes.items())):
            if start.size_bytes < whole.size_bytes and _identifies(start, whole):
                yield start, whole


def late_starts(known: Sequence[Facts], new: Sequence[Facts]) -> Iterator[tuple[Facts, Facts]]:
    """Where a source's file is gone, its first bytes and first timestamp still tell its start."""
    timed = (source for source in known if source.head_digest and source.evidence.began_ns)
    wholes = {(source.head_digest, source.evidence.began_ns): source for source in timed}
    for start in new:
        whole = wholes.get((start.head_digest, start.evidence.began_ns))
        if whole and start.size_bytes < whole.size_bytes and stops_before(start, whole):
            yield start, whole


def stops_before(cut: Facts, whole: Facts) -> bool:
    """Of two files with the same first timestamp."""
    ours, theirs = cut.evidence, whole.evidence
    is_shorter = ours.launches != theirs.launches and (ours.ended_ns or 0) < (theirs.ended_ns or 0)
    return (cut.status == "partial" or is_shorter) and not ours.captures & theirs.captures


def _identifies(start: Facts, whole: Facts) -> bool:
    """Whether no other run could begin with these bytes, as each does with a bare header."""
    if FORMATS[start.format].runs_can_be_identical:
        return False
    if whole.evidence == Evidence():  # Its format has none, so go by size.
        return start.head_digest is not None
    return start.evidence.began_ns is not None  # Counts alone can repeat exactly.
