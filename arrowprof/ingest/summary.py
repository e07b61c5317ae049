"""The summary of an ingest, folded from what its commits did."""

import json
from collections.abc import Collection, Iterator

from arrowprof.core import codes
from arrowprof.core.diagnostics import Finding
from arrowprof.core.labels import Label, spell
from arrowprof.core.results import IngestSummary
from arrowprof.core.text import counted
from arrowprof.ingest.commit import Outcome
from arrowprof.ingest.request import Request
from arrowprof.lake.connection import Connection


class Tally:
    """Takes each outcome as it comes, and keeps none: a million files' would fill the memory."""

    def __init__(self, request: Request) -> None:
        self._request, self._summary = request, IngestSummary()
        self.runs: set[int] = set()
        self.formats: set[str] = set()
        """Of the sources that the files are, or are copies of."""
        self._added: set[int] = set()
        self._labelled: set[int] = set()
        self._identical = 0
        self._refused: list[tuple[str, list[Label]]] = []
        self._apart: list[str] = []
        self._unmatched: list[str] = []

    def add(self, outcome: Outcome) -> None:
        summary = self._summary
        for input, source, diagnostics, superseded, is_identical in outcome.added:
            summary.added[source.format] += 1
            summary.added_bytes += source.size_bytes
            summary.partial += source.status == "partial"
            summary.superseded += superseded
            serious = (diagnostic for diagnostic in diagnostics if diagnostic.severity != "info")
            summary.warnings += [Finding(input.path, d.code, d.message) for d in serious]
            self._added.add(source.source_id)
            self._identical += is_identical
        unchanged = sum(input.path == source.path for input, source in outcome.found)
        summary.unchanged += unchanged
        summary.copies += len(outcome.found) - unchanged
        for path, reason in outcome.skipped:
            summary.skipped[reason] += 1
            summary.first_skipped.setdefault(reason, path)
        summary.failures += [Finding(f.input.path, f.code, f.message) for f in outcome.failures]
        for input, source in outcome.entered:
            self.runs.add(source.run_id)
            self.formats.add(source.format)
            if self._request.layout and not self._request.layout_labels(input):
                self._unmatched.append(input.below or input.path)
        self._labelled |= outcome.labelled
        self._refused += outcome.refused_labels.items()
        self._apart += outcome.kept_apart

    def summary(self) -> IngestSummary:
        self._summary.labelled = len(self._labelled - self._added)
        self._summary.warnings += self._remarks()
        return self._summary

    def count_repeats(self, connection: Connection) -> int:
        """How many new sources are not counted. Only a query says which of a capture's counts."""
        repeats = connection.fetch("SELECT source_id FROM _repeated_sources") if self._added else []
        return sum(source_id in self._added for (source_id,) in repeats)

    def _remarks(self) -> Iterator[Finding]:
        if self._identical:
            message = (
                f"{counted(self._identical, 'new source')} with the same bytes as another counted "
                "as a separate run. If such files are copies, ingest with --skip-identical."
            )
            yield Finding(None, codes.IDENTICAL_RUNS.name, message)
        if self._refused:
            path, labels = self._refused[0]
            message = (
                f"{counted(len(self._refused), 'file')} turned out to be of runs that have other "
                f"labels, and those stay: {path} did not get {', '.join(map(spell, labels))}. "
                "To change a run's labels, use `arrowprof label`."
            )
            yield Finding(None, codes.LABELS_KEPT.name, message)
        message = (
            "it was recorded over an hour from the passes beside it, so it is a run of its own. "
            "If they are one run, ingest them together with --replace."
        )
        yield from (Finding(path, codes.SEPARATE_PASS.name, message) for path in self._apart)
        if (layout := self._request.layout) and self._unmatched:
            message = (
                f"{counted(len(self._unmatched), 'file')} did not match {layout.pattern!r} and got "
                f"no labels from it, such as {self._unmatched[0]}. * is one name; ** is any."
            )
            yield Finding(None, codes.LAYOUT_MISMATCH.name, message)


def stored_warnings(
    connection: Connection, options: Collection[tuple[str, object]]
) -> list[Finding]:
    """What queries find in the selected sources."""
    given = json.dumps({name: value for name, value in options if isinstance(value, str)})
    connection.fetch("SET VARIABLE ingest_options = $given", given=given)
    warnings = connection.fetch(
        """SELECT path, code, message FROM _summary_warnings JOIN sources USING (source_id)
           ORDER BY source_id, byte_offset, code, message"""
    )
    return list(map(Finding._make, warnings))
