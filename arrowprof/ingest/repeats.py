"""Which sources hold measurements that others hold too, in another file format or merged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, product, starmap, zip_longest
from operator import le, sub

from arrowprof.core.text import listed
from arrowprof.formats import FORMATS
from arrowprof.ingest.facts import Facts
from arrowprof.ingest.growth import late_starts, starts_among, stops_before

MOST_INPUTS_COMBINED = 20
"""Up to this many profiles, every subset is tried as the inputs of a merge."""
COPYING_NS = 2 * 10**9
"""Files that are this close in time may only have been copied in that order."""

_IF_APART = "If it is apart from that, ingest it by itself with --run NAME"


@dataclass
class Repeats:
    originals: dict[Facts, set[Facts]] = field(default_factory=lambda: defaultdict(set))
    """For a source that is not to be counted, those that count before it."""
    twins: set[Facts] = field(default_factory=set)
    """The sources that have exactly the captures of another. A query chooses among those."""
    same_run: list[tuple[Facts, Facts]] = field(default_factory=list)
    """Each new source that is of the same run as another, with that other."""
    doubts: dict[Facts, str] = field(default_factory=dict)
    """The new sources whose content cannot settle it, with the reason."""

    def pairs(self) -> set[tuple[int, int]]:
        """The rows of `repeats`."""
        originals = self.originals.items()
        return {(one.source_id, other.source_id) for one, others in originals for other in others}


def find_repeats(known: Sequence[Facts], new: Sequence[Facts], named: Collection[int]) -> Repeats:
    """`named` has the ids of the known sources that the command has met too."""
    repeats = Repeats(doubts=dict(_doubt_excerpts(known, new, named)))
    new = [source for source in new if source not in repeats.doubts]
    _match_captures(known, new, repeats)
    _match_cut_files(known, new, repeats)
    _match_starts(known, new, repeats)
    _match_parts(known, new, repeats)
    while True:  # A source in doubt stays out, so it may be no merge's input: then start over.
        merges = Repeats(doubts=dict(repeats.doubts))
        _match_merges(known, new, named, merges)
        if len(merges.doubts) == len(repeats.doubts):
            break
        repeats.doubts = merges.doubts
    repeats.originals.update(merges.originals)
    repeats.same_run += merges.same_run
    return repeats


def _doubt_excerpts(
    known: Sequence[Facts], new: Sequence[Facts], named: Collection[int]
) -> Iterator[tuple[Facts, str]]:
    """A few rows that were printed of a report may as well be of another run that counted alike."""
    reports = [source for source in (*known, *new) if source.evidence.original_keys]
    arriving = set(new)
    together = {*arriving, *(source for source in known if source.source_id in named)}
    for excerpt in (source for source in (*known, *new) if source.evidence.excerpt_keys):
        suspects = [
            report
            for report in reports
            if (excerpt in arriving or report in arriving)
            and excerpt.evidence.excerpt_keys & report.evidence.original_keys
            and excerpt.run_name == report.run_name
            and excerpt.agrees_with(report)
            and (_is_near(excerpt, report) or {excerpt, report} <= together)
        ]
        if not suspects or any(_is_printed_of(report, excerpt) for report in reports):
            continue
        if excerpt in arriving:
            paths = listed(report.path for report in suspects)
            yield excerpt, f"it may be an excerpt of {paths}, which counts already. {_IF_APART}"
        else:
            reason = (
                f"{excerpt.path} may be an excerpt of it. If so, forget that first. {_IF_APART}"
            )
            yield from ((report, reason) for report in suspects)


def _is_printed_of(report: Facts, excerpt: Facts) -> bool:
    return bool(excerpt.evidence.captures & report.evidence.captures) or _holds(report, excerpt)


def _match_captures(known: Sequence[Facts], new: Sequence[Facts], repeats: Repeats) -> None:
    """Timestamps identify each process's capture. A merged file holds several."""
    sizes = {source.source_id: len(source.evidence.captures) for source in known}
    holders: dict[str, dict[frozenset[str], list[Facts]]] = defaultdict(lambda: defaultdict(list))

    def hold(source: Facts) -> None:
        for capture in source.evidence.captures:
            holders[capture][source.evidence.captures].append(source)

    for source in known:  # A merge that gave way to its parts holds nothing.
        if all(sizes.get(id, 0) >= sizes[source.source_id] for id in source.original_ids):
            hold(source)
    for source in sorted(new, key=lambda source: len(source.evidence.captures)):
        own = source.evidence.captures
        others = {held: files for capture in own for held, files in holders[capture].items()}
        twins = others.pop(own, [])
        parts = [file for held in others if held < own for file in others[held]]
        wholes = [file for held in others if held > own for file in others[held]]
        covered = frozenset().union(*(part.evidence.captures for part in parts))
        if parts and covered == own and not (twins or wholes):
            repeats.originals[source].update(parts)  # Its processes stay the runs that they are.
            continue
        overlaps = any(not (held < own or held > own) for held in others)
        spans_runs = parts and not (twins or wholes) and covered not in others
        if overlaps or spans_runs:
            paths = listed(file.path for files in others.values() for file in files)
            repeats.doubts[source] = (
                f"some of its processes are in {paths} too, and others are not. "
                "Ingest each process's own file instead, or forget those sources"
            )
            continue
        for part in parts:
            repeats.originals[part].add(source)
        if wholes:
            repeats.originals[source].update(wholes)
        if twins:
            repeats.twins.update((source, twins[0]))
        repeats.same_run += [(source, other) for other in (twins or wholes or parts)[:1]]
        hold(source)


def _match_cut_files(known: Sequence[Facts], new: Sequence[Facts], repeats: Repeats) -> None:
    """A file that stops early has only its first timestamp in common with the whole database."""
    by_start: dict[int, dict[int, list[Facts]]] = defaultdict(lambda: defaultdict(list))
    for source in (*known, *new):
        if source.evidence.began_ns is not None and source not in repeats.doubts:
            by_start[source.evidence.began_ns][source.evidence.detail].append(source)
    arriving = set(new)
    for by_detail in by_start.values():
        plainest, *others = (by_detail[detail] for detail in sorted(by_detail))
        for cut, whole in product(plainest, chain.from_iterable(others)):
            if arriving & {cut, whole} and stops_before(cut, whole):
                repeats.originals[cut].add(whole)
                repeats.same_run.append((cut, whole) if cut in arriving else (whole, cut))


def _match_starts(known: Sequence[Facts], new: Sequence[Facts], repeats: Repeats) -> None:
    """A shorter copy of a file, unless its labels say that it is another run."""
    new = [source for source in new if source not in repeats.doubts]
    for start, whole in (*starts_among(new), *late_starts(known, new)):
        if start.agrees_with(whole) and not start.evidence.captures & whole.evidence.captures:
            if start not in repeats.originals:
                repeats.same_run.append((start, whole))
            repeats.originals[start].add(whole)


def _match_parts(known: Sequence[Facts], new: Sequence[Facts], repeats: Repeats) -> None:
    """A CSV has one kind of the records in a database, and a statistics file their totals."""
    sources = [s for s in (*known, *new) if s.evidence.parts and s not in repeats.doubts]
    holders: dict[str, list[Facts]] = defaultdict(list)
    for source in sources:
        if not (source.original_ids or source in repeats.originals):
            for part in source.evidence.parts:
                holders[part].append(source)
    arriving = set(new)
    for source in sources:
        by_part = [holders[part] for part in source.evidence.parts]
        if source.evidence.began_ns is None and not source.evidence.captures:
            # Totals by category may be of several files.
            by_part = [[w for w in files if _says_more(w, source)] for files in by_part]
            wholes = list(chain.from_iterable(by_part)) if all(by_part) else []
        else:
            wholes = [whole for whole in min(by_part, key=len) if _holds(whole, source)]
        if met := [whole for whole in wholes if arriving & {source, whole}]:
            repeats.originals[source].update(wholes)
            whole = min(met, key=lambda w: (w.collection != source.collection, _fullness(w)))
            repeats.same_run.append((source, whole) if source in arriving else (whole, source))


def _holds(whole: Facts, source: Facts) -> bool:
    ours, theirs = source.evidence, whole.evidence
    has_all = ours.parts <= theirs.parts and not ours.captures & theirs.captures
    return has_all and _fullness(source) < _fullness(whole)


def _says_more(other: Facts, totals: Facts) -> bool:
    """Whether a file with the same totals says more. A distant one may agree by chance."""

    def rank(source: Facts) -> tuple[bool, int, int]:
        return source.evidence.began_ns is not None, source.evidence.detail, -source.source_id

    return _is_near(other, totals) and totals.agrees_with(other) and rank(totals) < rank(other)


def _fullness(source: Facts) -> tuple[int, int, int]:
    return len(source.evidence.parts), source.evidence.detail, -source.source_id


def _match_merges(
    known: Sequence[Facts], new: Sequence[Facts], named: Collection[int], repeats: Repeats
) -> None:
    """Counts have no timestamps. But those of a merged profile are the sums of its inputs'."""
    counted = [s for s in (*known, *new) if any(s.evidence.totals) and not s.original_ids]
    arriving = set(new)
    together = {*arriving, *(source for source in known if source.source_id in named)}
    at_hand = [source for source in counted if source in arriving]
    merges = (source for source in counted if source.evidence.is_merge)
    # The largest first, and of equals the latest, which is the one to give way.
    for merge in sorted(merges, key=lambda s: (sum(s.evidence.totals), s.source_id), reverse=True):
        if merge in repeats.doubts:
            continue
        pool = counted
        if merge not in arriving:  # A lake may have thousands, so most must cost next to nothing.
            if not any(_could_be_input(source, merge) for source in at_hand):
                continue
            pool = [s for s in counted if s in together or _could_be_input(s, merge)]
        related = [
            source
            for source in pool
            if source.digest != merge.digest  # Equal bytes are for `plan` to judge.
            and source not in repeats.originals
            and source not in repeats.doubts
            # What --layout reads off the files of one folder says nothing of their runs.
            and (
                source.agrees_with(merge)
                or ({source, merge} <= arriving and _is_beside(source, merge))
            )
        ]
        possible = [s for s in related if all(map(le, _distinct_totals(s), merge.evidence.totals))]
        if merge not in arriving and arriving.isdisjoint(related):
            continue
        if inputs := _inputs_of(merge, possible, together):
            repeats.originals[merge].update(inputs)
            if len(inputs) == 1:
                repeats.same_run.append(
                    (merge, inputs[0]) if merge in arriving else (inputs[0], merge)
                )
        else:
            grown = [s for s in related if FORMATS[s.format].accumulates(s.name)]
            suspects = [
                s for s in dict.fromkeys((*possible, *grown)) if _may_be_in(s, merge, together)
            ]
            _doubt(merge, suspects, arriving, repeats)
    repeats.same_run = [(source, other) for source, other in repeats.same_run if source in arriving]


def _could_be_input(source: Facts, merge: Facts) -> bool:
    is_later = (source.modified_ns or 0) > (merge.modified_ns or 0)
    is_kin = not source.evidence.functions.isdisjoint(merge.evidence.functions)
    return is_kin and not (is_later and source.evidence.is_merge)


def _inputs_of(merge: Facts, possible: list[Facts], together: set[Facts]) -> list[Facts]:
    """Profiles that add up to the merged one: the likeliest such, if there are any."""
    possible = sorted(possible, key=lambda source: (source.modified_ns or 0, source.source_id))
    kin = [source for source in possible if source.evidence.functions & merge.evidence.functions]
    by_folder = defaultdict(list)
    for source in possible:
        by_folder[_folder(source)].append(source)
    groups = (
        [source for source in kin if source in together],
        [source for source in possible if source in together],
        [source for source in possible if _is_beside(source, merge)],
        kin,
        *by_folder.values(),
    )
    raw_groups = [[source for source in group if not source.evidence.is_merge] for group in groups]
    whole = {source: _as_one_number(source.evidence.totals) for source in possible}
    distinct = {source: _as_one_number(_distinct_totals(source)) for source in possible}
    wanted = _as_one_number(merge.evidence.totals)
    found = (
        inputs
        for numbers in ([whole] if whole == distinct else [whole, distinct])
        for group in dict.fromkeys(map(tuple, (*raw_groups, *groups)))
        for inputs in _adding_up_to(wanted, group, numbers)
    )
    # Unrelated programs can have equal totals, if they are tiny.
    return next((inputs for inputs in found if not set(kin).isdisjoint(inputs)), [])


def _adding_up_to(
    wanted: int, group: Sequence[Facts], numbers: dict[Facts, int]
) -> Iterator[list[Facts]]:
    """Subsets with that sum: of profiles written in a row or, in a small group, of any."""
    sums, total = {0: 0}, 0
    for end, source in enumerate(group, 1):
        total += numbers[source]
        sums[total] = end
        if (start := sums.get(total - wanted)) is not None:
            yield list(group[start:end])
    if len(group) <= MOST_INPUTS_COMBINED:
        first, second = (_subsets(half, numbers) for half in (group[::2], group[1::2]))
        yield from (first[sum] + second[wanted - sum] for sum in first if wanted - sum in second)


def _subsets(group: Sequence[Facts], numbers: dict[Facts, int]) -> dict[int, list[Facts]]:
    """For each sum that some of them have, one such subset."""
    subsets: dict[int, list[Facts]] = {0: []}
    for source in group:
        larger = {sum + numbers[source]: [*subset, source] for sum, subset in subsets.items()}
        subsets = larger | subsets
    return subsets


def _distinct_totals(source: Facts) -> Iterator[int]:
    evidence = source.evidence
    return starmap(sub, zip_longest(evidence.totals, evidence.repeated_totals, fillvalue=0))


def _as_one_number(totals: Iterable[int]) -> int:
    """The totals side by side, with room for any sum of them."""
    return sum(total << 96 * place for place, total in enumerate(totals))


def _may_be_in(source: Facts, merge: Facts, together: set[Facts]) -> bool:
    """A raw profile of the same program came with the merged one, and was there before it."""
    is_later = (source.modified_ns or 0) > (merge.modified_ns or 0) + COPYING_NS
    return (
        not source.evidence.is_merge
        and source.run_name == merge.run_name
        and (_is_beside(source, merge) or {source, merge} <= together)
        and (not is_later or FORMATS[source.format].accumulates(source.name))
        and bool(source.evidence.functions & merge.evidence.functions)
    )


def _doubt(merge: Facts, suspects: list[Facts], arriving: set[Facts], repeats: Repeats) -> None:
    if suspects and merge in arriving:
        repeats.doubts[merge] = (
            f"it is a merged profile, and may hold what is counted already in "
            f"{listed(source.path for source in suspects)}, though it is not their sum. {_IF_APART}"
        )
        return
    for source in arriving.intersection(suspects):
        repeats.doubts[source] = (
            f"it may be counted already in the merged {merge.path}. {_IF_APART}"
        )


def _is_near(one: Facts, other: Facts) -> bool:
    return _is_beside(one, other) or _is_beside(other, one)


def _is_beside(source: Facts, other: Facts) -> bool:
    """In its folder, or below that."""
    return source.path.startswith(_folder(other))


def _folder(source: Facts) -> str:
    return source.path.rpartition("/")[0] + "/"
