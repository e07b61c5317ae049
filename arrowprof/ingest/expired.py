"""Passing over the files that `forget --before` removed, wherever they lie now."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from arrowprof.core.labels import unspell
from arrowprof.formats import FORMATS
from arrowprof.ingest.identical import is_same_time
from arrowprof.ingest.identify import Identified, Verdict
from arrowprof.ingest.inputs import Skipped
from arrowprof.ingest.request import Request
from arrowprof.lake.tables import EXPIRED
from arrowprof.lake.write.draft import Draft

REASON = "removed by `forget --before`, which `ingest --replace` undoes"

Note = dict[str, Any]


def skip_expired(change: Draft, verdicts: Sequence[Verdict], request: Request) -> list[Verdict]:
    """The same verdicts, but that expired files are skipped. With --replace they are revived."""
    paths = {verdict.input.path for verdict in verdicts if not isinstance(verdict, Skipped)}
    digests = {verdict.digest for verdict in verdicts if isinstance(verdict, Identified)}
    if request.replace:
        change.delete(EXPIRED, path=paths, digest={*digests, None})
        return list(verdicts)
    failed = {
        (note["path"], note["modified_ns"])
        for note in change.records(EXPIRED, path=paths, digest=[None])
    }
    notes = defaultdict(list)
    for note in change.records(EXPIRED, digest=digests):
        notes[note["digest"]].append(note)

    def revised(verdict: Verdict) -> Verdict:
        if isinstance(verdict, Skipped):
            return verdict
        is_expired = (verdict.input.path, verdict.input.modified_ns) in failed or (
            isinstance(verdict, Identified)
            and any(_is_that_run(verdict, note, request) for note in notes[verdict.digest])
        )
        return Skipped(verdict.input.path, REASON) if is_expired else verdict

    return list(map(revised, verdicts))


def _is_that_run(file: Identified, note: Note, request: Request) -> bool:
    """Whether a file is the run of a note that has its digest."""
    if not FORMATS[file.format].runs_can_be_identical:
        return True
    input = file.input
    if is_same_time(input.modified_ns, note["modified_ns"]):
        return True
    had = list(map(unspell, note["labels"]))
    return input.path == note["path"] and request.labels_of(input).issubset(had)
