"""Entering files in the lake's own tables, under the commit lock."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from arrowprof.core.labels import Label, spell
from arrowprof.ingest.convert import Converted, Result
from arrowprof.ingest.identify import Contents, Surveyed
from arrowprof.ingest.inputs import Failure
from arrowprof.ingest.plan import Known, Ledger, collection_of
from arrowprof.ingest.request import Request
from arrowprof.ingest.tally import Tally
from arrowprof.io.paths import holders
from arrowprof.lake.tables import FAILURES, INPUTS, LABELS, SOURCES
from arrowprof.lake.write.transaction import Transaction


class LabelBook:
    """The labels of some sources, with the additions that are still to be written."""

    def __init__(self, change: Transaction, source_ids: Collection[int]) -> None:
        self._change = change
        self._stored = set(change.read(LABELS, source_id=source_ids))
        self._labels: dict[int, set[Label]] = defaultdict(set)
        for source_id, key, value in self._stored:
            self._labels[source_id].add((key, value))

    def label(
        self, source: Known, given: Sequence[Label], superseded: Iterable[Known] = ()
    ) -> None:
        """It inherits the labels of the sources that it supersedes, but for the keys given."""
        labels = self._labels[source.source_id]
        for earlier in superseded:
            inherited = self._labels.pop(earlier.source_id, ())
            labels.update((key, value) for key, value in inherited if key not in dict(given))
        labels.update(given)

    def write(self, tally: Tally) -> None:
        rows = {(source_id, *label) for source_id, has in self._labels.items() for label in has}
        self._change.insert(LABELS, sorted(rows - self._stored))
        tally.labelled(source_id for source_id, *_ in rows - self._stored)


class Recorder:
    """Decides what each file is, with the lake as it stands now, and records that."""

    def __init__(
        self, change: Transaction, items: Sequence[Surveyed], request: Request, tally: Tally
    ) -> None:
        self._change, self._request, self._tally = change, request, tally
        self._ledger = Ledger(change, items, request)
        self._book = LabelBook(change, self._ledger.source_ids)
        self._sources: list[Known] = []
        self._inputs: dict[str, tuple[int, str, str, str | None]] = {}
        self._leaving: set[int] = set()
        self._converted_again: dict[int, int] = {}

    def add_batch(self, result: Result) -> None:
        self._change.add(result.batch)
        self._leaving.update(result.failed_ids)

    def enter(self, item: Surveyed, converted: Converted | None) -> bool:
        """False if the file was taken for a copy, and its original has since left the lake."""
        original, superseded = self._ledger.original(item), self._ledger.superseded(item)
        if converted and not original:
            source = self._add(item, converted, superseded)
        elif converted and original and self._request.replace:
            superseded.append(original)
            self._converted_again[original.source_id] = converted.source_id
            source = self._add(item, converted, superseded)
        elif original:
            source = original
            self._tally.found(item.input, original)
            self._supersede(superseded)
            if converted:  # Another ingest got there first.
                self._leaving.add(converted.source_id)
        else:
            return False
        self._book.label(source, self._request.labels_of(item.input), superseded)
        input = item.input
        archive = input.origin.path if input.origin else None
        self._inputs[input.path] = (source.source_id, input.path, input.stamp, archive)
        return True

    def write(self) -> None:
        change, paths = self._change, self._inputs.keys()
        # What was a copy of a source stays one when that same content is converted again.
        copies = [
            (self._converted_again[source_id], path, *rest)
            for source_id, path, *rest in change.read(INPUTS, source_id=self._converted_again)
            if path not in paths
        ]
        change.remove_sources(self._leaving)
        change.delete(FAILURES, path=paths)
        if self._request.replace:
            change.delete(INPUTS, path=paths)
        stored = set(change.read(INPUTS, path=paths))
        change.insert(INPUTS, [it for it in (*self._inputs.values(), *copies) if it not in stored])
        change.insert(SOURCES, self._sources)
        self._book.write(self._tally)

    def _add(self, item: Surveyed, converted: Converted, superseded: list[Known]) -> Known:
        run_id = max(known.run_id for known in superseded) if superseded else None
        source = Known(
            source_id=converted.source_id,
            run_id=run_id or self._ledger.run_to_join(item) or converted.source_id,
            path=item.input.path,
            format=item.format,
            size_bytes=item.input.size,
            status="partial" if converted.body_digest else "complete",
            run_name=self._request.run,
            collection=collection_of(item),
            digest=item.digest,
            body_digest=converted.body_digest,
        )
        self._tally.identical += not superseded and self._ledger.has_content(item)
        self._supersede(superseded)
        self._ledger.add(source)
        self._sources.append(source)
        self._tally.added(item.input, source, converted.diagnostics)
        return source

    def _supersede(self, sources: list[Known]) -> None:
        for known in sources:
            self._ledger.remove(known)
            self._leaving.add(known.source_id)
        self._tally.summary.superseded += len(sources)


def record_failures(
    change: Transaction, failures: Iterable[Failure], surveyed: Iterable[Contents], request: Request
) -> None:
    """A path has one row, for its latest failure. Failing the same way again changes nothing."""
    rows = {}
    for it in failures:
        labels = sorted(map(spell, request.labels_of(it.input)))
        rows[it.input.path] = (
            it.input.path,
            it.format,
            it.code,
            it.byte_offset,
            it.message,
            labels,
        )
    # A profile's failure goes when it is entered. That of a folder, an archive or some other file
    # goes when it could be opened after all.
    opened = set()
    for input, _, verdicts in surveyed:
        profiles = {it.input.path for it in verdicts if isinstance(it, Surveyed)}
        opened |= {*holders(input.path)} - profiles
    stored = change.read(FAILURES, path=opened | rows.keys())
    change.delete(FAILURES, path=[row[0] for row in stored if rows.get(row[0]) != row])
    same = {row[0] for row in stored if rows.get(row[0]) == row}
    change.insert(FAILURES, [row for path, row in rows.items() if path not in same])
