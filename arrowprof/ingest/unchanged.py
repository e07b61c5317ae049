"""Telling, without reading them, which inputs the lake has already."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from arrowprof.ingest.commit import LabelBook
from arrowprof.ingest.identify import Contents
from arrowprof.ingest.inputs import UNREADABLE, Input, Skipped
from arrowprof.ingest.plan import Known, read_sources
from arrowprof.ingest.request import Request
from arrowprof.ingest.tally import Tally
from arrowprof.io.paths import holders
from arrowprof.lake.tables import ARCHIVES, FAILURES, INPUTS
from arrowprof.lake.write.transaction import Transaction


def drop_unchanged(
    change: Transaction, inputs: Sequence[Input], request: Request, tally: Tally
) -> list[Input]:
    """The inputs that have to be read. The others are counted, and get their labels.

    They also show that the folders above them can be read again.
    """
    paths = [input.path for input in inputs]
    archives = {(path, stamp): count for path, stamp, count in change.read(ARCHIVES, path=paths)}
    seen = {
        *change.read(INPUTS, path=paths),
        *change.read(INPUTS, archive=[it for it, _ in archives]),
    }
    sources = {it.source_id: it for it in read_sources(change, source_id={row[0] for row in seen})}
    held: dict[tuple[str, str], dict[str, Known]] = defaultdict(dict)
    for source_id, path, stamp, archive in seen:
        if sources[source_id].is_of_run(request.run):
            held[archive or path, stamp][path] = sources[source_id]

    book, changed = LabelBook(change, sources), []
    for input in inputs:
        found = held.get((input.path, input.stamp), {})
        # An archive is done when every profile in it is in: none failed, and none was forgotten.
        if len(found) != archives.get((input.path, input.stamp), 1) or (input.named and not found):
            changed.append(input)
            continue
        if not found:
            tally.skipped(input.path, "an archive or compressed file with no profile")
        for path, known in found.items():
            file = input.unpacked(path[len(input.path) + 1 :], Path(), 0)
            book.label(known, request.labels_of(file))
            tally.found(file, known)
    book.write(tally)
    if change.read(FAILURES, code=[UNREADABLE]):
        unchanged = {*paths} - {input.path for input in changed}
        reached = {holder for path in unchanged for holder in holders(path)}
        change.delete(FAILURES, path=reached, code=[UNREADABLE])
    return changed


def record_archives(change: Transaction, surveyed: Iterable[Contents]) -> None:
    rows = {
        (input.path, input.stamp, sum(not isinstance(verdict, Skipped) for verdict in verdicts))
        for input, was_packed, verdicts in surveyed
        if was_packed
    }
    rows -= set(change.read(ARCHIVES, path=[path for path, *_ in rows]))
    change.delete(ARCHIVES, path=[path for path, *_ in rows])
    change.insert(ARCHIVES, sorted(rows))
