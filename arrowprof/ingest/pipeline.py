"""An ingest, step by step.

1. Files whose stamp the lake knows are done without being read.
2. The others are surveyed: format and digest.
3. Those that seem new get ids, and are converted by workers into batches.
4. Every few seconds the finished batches are committed, in order. What is new is decided again
   then, under the lock, since other ingests may have run meanwhile.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from arrowprof.formats import FORMATS
from arrowprof.formats.base import Skip
from arrowprof.ingest.convert import Converted, Result, Task, divide
from arrowprof.ingest.discover import NOT_FOUND, discover
from arrowprof.ingest.inputs import Failure, Input
from arrowprof.ingest.ledger import Ledger, identity_of, read_sources
from arrowprof.ingest.record import LabelBook, Recorder, Tally, record_failures
from arrowprof.ingest.request import Request
from arrowprof.ingest.summary import Finding, IngestSummary
from arrowprof.ingest.survey import Surveyed, Unfinished, survey
from arrowprof.ingest.workers import run_tasks
from arrowprof.lake.connection import Connection, reporting_query_errors
from arrowprof.lake.lease import Lease, take_lease
from arrowprof.lake.store import Store
from arrowprof.lake.transaction import Transaction, transaction
from arrowprof.registry import DEFINITIONS
from arrowprof.tables import INPUTS

COMMIT_EVERY_SECONDS = 5.0
SURVEY_CHUNK_FILES = 32


def ingest(store: Store, paths: Sequence[str], request: Request) -> IngestSummary:
    started, tally = time.perf_counter(), Tally()
    found = discover(paths, request.labels)
    inputs = [item for item in found if isinstance(item, Input)]
    failures = [item for item in found if isinstance(item, Failure)]
    if failures and not inputs:  # A mistyped path should not leave an empty lake behind.
        return IngestSummary(failures=[_finding(failure) for failure in failures])
    if paths:
        store.initialize()
        with take_lease(store) as lease:
            while inputs or failures:
                inputs, failures = _Round(lease, request, tally, failures).run(inputs), []
    _finish(store, request, tally, everything=not paths)
    tally.summary.seconds = time.perf_counter() - started
    return tally.summary


class _Round:
    def __init__(
        self, lease: Lease, request: Request, tally: Tally, failures: list[Failure]
    ) -> None:
        self._lease, self._request, self._tally = lease, request, tally
        self._failures = failures
        self._failed: dict[Hashable, Failure] = {}
        self._again: list[Input] = []

    def run(self, inputs: list[Input]) -> list[Input]:
        """Ingest the files, and return any that need another round."""
        with self._transaction() as change:
            if not self._request.replace:
                inputs = self._drop_unchanged(change, inputs)
            unfinished = _unfinished_sources(change, inputs)
        items = self._survey(inputs, unfinished)
        if items or self._failures:
            self._convert(items)
        return self._again

    def _transaction(self) -> AbstractContextManager[Transaction]:
        return transaction(self._lease, DEFINITIONS)

    def _drop_unchanged(self, change: Transaction, inputs: list[Input]) -> list[Input]:
        seen = change.read(INPUTS, path=[input.path for input in inputs])
        sources = {
            it.source_id: it for it in read_sources(change, source_id=[row[0] for row in seen])
        }
        stamps = {
            (path, stamp): sources[source_id]
            for source_id, path, stamp in seen
            if sources[source_id].is_of_run(self._request.run)
        }
        book, changed = LabelBook(change, sources), []
        for input in inputs:
            if known := stamps.get((input.path, input.stamp)):
                book.labels[known.source_id].update(input.labels)
                self._tally.found(input, known)
            else:
                changed.append(input)
        book.write()
        return changed

    def _survey(
        self, inputs: list[Input], unfinished: dict[str, list[Unfinished]]
    ) -> list[Surveyed]:
        def survey_chunk(start: int) -> list[Surveyed | Skip | Failure]:
            chunk = inputs[start : start + SURVEY_CHUNK_FILES]
            return [survey(it, unfinished.get(it.path, ()), self._request.options) for it in chunk]

        items = []
        with ThreadPoolExecutor(self._request.jobs) as pool:
            for chunk in pool.map(survey_chunk, range(0, len(inputs), SURVEY_CHUNK_FILES)):
                for verdict in chunk:
                    if isinstance(verdict, Surveyed):
                        items.append(verdict)
                    elif isinstance(verdict, Skip):
                        self._tally.summary.skipped[verdict.reason] += 1
                    else:
                        self._failures.append(verdict)
        return items

    def _convert(self, items: list[Surveyed]) -> None:
        positions = self._seemingly_new(items)
        tasks = self._tasks([items[position] for position in positions])
        sizes = [sum(item.input.size for item in task.sources.values()) for task in tasks]
        results: list[Result] = []
        committed, converted, last_commit = 0, 0, time.monotonic()
        with _progress(sum(sizes), self._request.progress) as advance:
            for result, size in zip(run_tasks(tasks, self._request.jobs), sizes, strict=True):
                advance(size)
                results.append(result)
                converted += len(result.outcomes)
                due = time.monotonic() - last_commit > COMMIT_EVERY_SECONDS
                if due and converted < len(positions):
                    self._commit(items[committed : positions[converted]], results)
                    results, committed, last_commit = [], positions[converted], time.monotonic()
        self._commit(items[committed:], results)

    def _seemingly_new(self, items: list[Surveyed]) -> list[int]:
        """The positions of the files to convert: the first of each identity that the lake lacks."""
        with self._transaction() as change:
            ledger = Ledger(change, items, self._request)
        firsts: dict[Hashable, int] = {}
        for position, item in enumerate(items):
            if self._request.replace or not ledger.original(item):
                firsts.setdefault(identity_of(item, self._request), position)
        return list(firsts.values())

    def _tasks(self, items: list[Surveyed]) -> list[Task]:
        lease, jobs = self._lease, self._request.jobs
        source_ids = lease.reserve_source_ids(len(items))
        parts = [{source_ids[i]: items[i] for i in part} for part in divide(items, jobs)]
        threads = max(1, jobs // max(1, len(parts)))
        options = self._request.options
        return [Task(lease.store, lease.new_folder(), part, options, threads) for part in parts]

    def _commit(self, items: list[Surveyed], results: list[Result]) -> None:
        with self._transaction() as change:
            recorder = Recorder(change, items, self._request, self._tally)
            outcomes: dict[str, Converted | Failure] = {}
            for result in results:
                change.add(result.batch)
                for source_id, outcome in result.outcomes.items():
                    outcomes[outcome.path] = outcome
                    if isinstance(outcome, Failure):
                        recorder.discard(source_id)
            for item in items:
                self._enter(recorder, item, outcomes.get(item.input.path))
            recorder.write()
            record_failures(change, [it for it in self._failures if it.code != NOT_FOUND])
        self._tally.summary.failures += map(_finding, self._failures)
        self._failures = []

    def _enter(
        self, recorder: Recorder, item: Surveyed, outcome: Converted | Failure | None
    ) -> None:
        identity = identity_of(item, self._request)
        if isinstance(outcome, Failure):
            self._failed[identity] = outcome
        if failure := self._failed.get(identity):  # A copy of a bad file is as bad.
            self._failures.append(replace(failure, path=item.input.path, labels=item.input.labels))
        elif not recorder.enter(item, outcome if isinstance(outcome, Converted) else None):
            self._again.append(item.input)


def _unfinished_sources(change: Transaction, inputs: list[Input]) -> dict[str, list[Unfinished]]:
    by_path = defaultdict(list)
    for it in read_sources(change, status=["partial"], path=[input.path for input in inputs]):
        by_path[it.path].append(Unfinished(it.source_id, it.size_bytes, it.body_digest or ""))
    return by_path


def _finish(store: Store, request: Request, tally: Tally, everything: bool) -> None:
    warnings = tally.summary.warnings
    if tally.identical:
        message = (
            f"{tally.identical} of the new sources have the same bytes as another, and count as "
            "separate runs. If they are moved or repacked copies, use --skip-identical."
        )
        warnings.append(Finding(None, "identical_runs", message))
    with reporting_query_errors():
        # Connecting also mends a catalog that a killed ingest left stale.
        connection = Connection(store, DEFINITIONS)
        for name, format in FORMATS.items():
            if source_ids := tally.source_ids.get(name):
                connection.keep_to(source_ids)
            elif not (everything and any(request.options[o.name] for o in format.ingest_options)):
                continue
            warnings += format.finish_ingest(connection, request.options)


def _finding(failure: Failure) -> Finding:
    return Finding(failure.path, failure.code, failure.message)


@contextmanager
def _progress(total_bytes: int, shown: bool) -> Iterator[Callable[[int], object]]:
    if not shown:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc="Converting", total=total_bytes, unit="B", unit_scale=True, leave=False) as bar:
        yield bar.update
