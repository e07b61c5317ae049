"""Telling, without reading them, which inputs the lake has already."""

from collections import defaultdict, deque
from pathlib import Path

from arrowprof.core.codes import UNREADABLE
from arrowprof.ingest import expired
from arrowprof.ingest.commit import Outcome, record_labels
from arrowprof.ingest.facts import Facts
from arrowprof.ingest.inputs import Input, Skipped
from arrowprof.ingest.known import with_their_runs
from arrowprof.ingest.labelling import Offer, label_runs
from arrowprof.ingest.request import Request
from arrowprof.io.paths import holders
from arrowprof.lake.tables import ARCHIVES, EXPIRED, FAILURES, INPUTS
from arrowprof.lake.write.draft import Draft


def drop_unchanged(change: Draft, inputs: deque[Input], request: Request) -> Outcome:
    """Leave in `inputs` those that have to be read. The others get the labels that their runs lack.

    This also clears the `unreadable` failures of the folders that hold them.
    """
    paths = [input.path for input in inputs]
    archives = {(path, stamp): count for path, stamp, count in change.read(ARCHIVES, path=paths)}
    seen = {
        *change.read(INPUTS, path=paths),
        *change.read(INPUTS, archive=[path for path, _ in archives]),
    }
    sources = {
        s.source_id: s for s in with_their_runs(change, {row[0] for row in seen}, in_full=False)
    }
    held: dict[tuple[str, str], dict[str, Facts]] = defaultdict(dict)
    for source_id, path, stamp, archive, _ in sorted(seen, key=lambda row: row[0]):
        held[archive or path, stamp][path] = sources[source_id]
    gone: dict[tuple[str, str], set[str]] = defaultdict(set)
    for column, wanted in (("path", paths), ("archive", [path for path, _ in archives])):
        for path, stamp, archive, *_ in change.read(EXPIRED, **{column: wanted}):
            gone[archive or path, stamp].add(path)

    outcome, changed = Outcome(), []
    for input in inputs:
        found = held.get((input.path, input.stamp), {})
        old = gone.get((input.path, input.stamp), set()) - found.keys()
        profiles = len(found) + len(old)
        # An archive is done when every profile in it is in or has expired.
        if profiles != archives.get((input.path, input.stamp), 1) or (input.named and not profiles):
            changed.append(input)
        elif not profiles:
            reason = "an archive or compressed file with no profile"
            outcome.skipped.append(Skipped(input.path, reason))
        else:
            outcome.skipped += [Skipped(path, expired.REASON) for path in sorted(old)]
            outcome.found += [
                (input.unpacked(path[len(input.path) + 1 :], Path(), 0), source)
                for path, source in found.items()
            ]
    offers = (Offer(file.path, source, request.labels_of(file)) for file, source in outcome.found)
    stored = ((source, source.labels) for source in sources.values())
    record_labels(change, label_runs(stored, offers, ()), outcome)
    if change.read(FAILURES, code=[UNREADABLE.name]):
        unchanged = {*paths} - {input.path for input in changed}
        reached = {holder for path in unchanged for holder in holders(path)}
        change.delete(FAILURES, path=reached, code=[UNREADABLE.name])
    inputs.clear()
    inputs += changed
    return outcome
