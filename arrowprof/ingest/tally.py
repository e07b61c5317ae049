"""Counting what an ingest does, as it goes."""

from collections import defaultdict
from collections.abc import Iterable

from arrowprof.core.diagnostics import Diagnostic, Finding
from arrowprof.core.results import IngestSummary
from arrowprof.ingest.inputs import Failure, Input
from arrowprof.ingest.plan import Known
from arrowprof.ingest.request import Request


class Tally:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._added: set[int] = set()
        self._labelled: set[int] = set()
        self.summary = IngestSummary()
        self.source_ids: dict[str, set[int]] = defaultdict(set)
        """The sources that the inputs turned out to be, new or known, by format."""
        self.joined_runs: set[int] = set()
        """The runs in which those are not the first."""
        self.identical = 0
        """New sources whose bytes the lake had already."""
        self.unlabelled: list[str] = []
        """Files that the layout did not match."""

    def added(self, input: Input, source: Known, diagnostics: Iterable[Diagnostic]) -> None:
        self._met(input, source)
        self._added.add(source.source_id)
        self.summary.added[source.format] += 1
        self.summary.added_bytes += source.size_bytes
        self.summary.partial += source.status == "partial"
        self.summary.warnings += [
            Finding(input.path, it.code, it.message) for it in diagnostics if it.severity != "info"
        ]

    def has_added(self, source: Known) -> bool:
        return source.source_id in self._added

    def found(self, input: Input, source: Known) -> None:
        self._met(input, source)
        if input.path == source.path:
            self.summary.unchanged += 1
        else:
            self.summary.copies += 1

    def labelled(self, source_ids: Iterable[int]) -> None:
        self._labelled.update(it for it in source_ids if it not in self._added)
        self.summary.labelled = len(self._labelled)

    def skipped(self, path: str, reason: str) -> None:
        self.summary.skipped[reason] += 1
        self.summary.first_skipped.setdefault(reason, path)

    def failed(self, failures: Iterable[Failure]) -> None:
        self.summary.failures += [Finding(it.input.path, it.code, it.message) for it in failures]

    def _met(self, input: Input, source: Known) -> None:
        self.source_ids[source.format].add(source.source_id)
        if source.run_id != source.source_id:
            self.joined_runs.add(source.run_id)
        if self._request.layout and not self._request.layout_labels(input):
            self.unlabelled.append(input.below or input.path)
