"""Taking in a group of inputs.

They are unpacked and surveyed. Those that seem new get ids, and workers convert them into batches.
Every few seconds the finished batches are committed, in order. What is new is decided again then,
under the lock, since other ingests may have run meanwhile.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace

from arrowprof.ingest.commit import Recorder, record_failures
from arrowprof.ingest.convert import (
    SMALLEST_TASK,
    ConvertTask,
    Result,
    bytes_to_convert,
    divide,
)
from arrowprof.ingest.discover import NOT_FOUND
from arrowprof.ingest.fetch import Scratch
from arrowprof.ingest.identify import Contents, Surveyed, SurveyTask, Unfinished
from arrowprof.ingest.inputs import Failure, Input, Skipped
from arrowprof.ingest.plan import Ledger, identity_of, read_sources
from arrowprof.ingest.request import Request
from arrowprof.ingest.tally import Tally
from arrowprof.ingest.unchanged import record_archives
from arrowprof.ingest.workers import Workers
from arrowprof.lake.store.lease import Lease
from arrowprof.lake.write.transaction import transaction
from arrowprof.registry import DEFINITIONS

COMMIT_EVERY_SECONDS = 10.0
SMALLEST_SURVEY = 2**20


class Wave:
    def __init__(
        self,
        lease: Lease,
        workers: Workers,
        scratch: Scratch,
        request: Request,
        tally: Tally,
        failures: list[Failure],
    ) -> None:
        self._lease, self._workers, self._scratch = lease, workers, scratch
        self._request, self._tally = request, tally
        self._failures = failures
        """Those that are still to be recorded."""
        self._surveyed: list[Contents] = []
        self._failed: dict[Hashable, Failure] = {}

    def run(self, inputs: list[Input], advance: Callable[[float], object]) -> None:
        """`advance` is told of progress, in the inputs' bytes."""
        items = self._convert(self._survey(inputs), sum(input.size for input in inputs), advance)
        while items:
            items = self._convert(items, 0, advance)

    def _survey(self, inputs: list[Input]) -> list[Surveyed]:
        unfinished = defaultdict(list)
        with transaction(self._lease, DEFINITIONS) as change:
            for it in read_sources(change, status=["partial"]):
                unfinished[it.path].append(
                    Unfinished(it.source_id, it.size_bytes, it.body_digest or "")
                )
        # Many small tasks, as what an archive costs is not known beforehand.
        tasks = [
            SurveyTask(inputs[part.start : part.stop], unfinished, self._request.options)
            for part in divide((it.size for it in inputs), 8 * self._workers.count, SMALLEST_SURVEY)
        ]
        self._surveyed = [it for part in self._workers.survey(tasks, self._scratch) for it in part]
        items = []
        for verdict in (verdict for contents in self._surveyed for verdict in contents.verdicts):
            if isinstance(verdict, Surveyed):
                items.append(verdict)
            elif isinstance(verdict, Skipped):
                self._tally.skipped(*verdict)
            else:
                self._failures.append(verdict)
        return items

    def _convert(
        self, items: list[Surveyed], size: int, advance: Callable[[float], object]
    ) -> list[Surveyed]:
        """Returns the files that were taken for copies of a source that has left since."""
        positions = self._seemingly_new(items)
        tasks = self._tasks([items[position] for position in positions])
        results: list[Result] = []
        orphans: list[Surveyed] = []
        committed, converted, last_commit = 0, 0, time.monotonic()
        for result in self._workers.convert(tasks, self._scratch):
            advance(size / len(tasks))
            results.append(result)
            converted += len(result.outcomes)
            if converted < len(positions) and time.monotonic() - last_commit > COMMIT_EVERY_SECONDS:
                orphans += self._commit(items[committed : positions[converted]], results)
                results, committed, last_commit = [], positions[converted], time.monotonic()
        return orphans + self._commit(items[committed:], results)

    def _seemingly_new(self, items: list[Surveyed]) -> list[int]:
        """The positions of the files to convert: the first of each identity that the lake lacks."""
        with transaction(self._lease, DEFINITIONS) as change:
            ledger = Ledger(change, items, self._request)
        firsts: dict[Hashable, int] = {}
        for position, item in enumerate(items):
            known = ledger.original(item)
            if not known or (self._request.replace and not self._tally.has_added(known)):
                firsts.setdefault(identity_of(item, self._request), position)
        return list(firsts.values())

    def _tasks(self, items: list[Surveyed]) -> list[ConvertTask]:
        if not items:
            return []
        lease, source_ids = self._lease, self._lease.reserve_source_ids(len(items))
        parts = [
            {source_ids[index]: items[index] for index in part}
            for part in divide(bytes_to_convert(items), self._workers.count, SMALLEST_TASK)
        ]
        # Cores that have no task of their own help to encode Parquet.
        threads = max(1, min(4, self._workers.count // len(parts)))
        options = self._request.options
        return [ConvertTask(lease.store, lease.new_folder(), it, options, threads) for it in parts]

    def _commit(self, items: list[Surveyed], results: list[Result]) -> list[Surveyed]:
        with transaction(self._lease, DEFINITIONS) as change:
            recorder = Recorder(change, items, self._request, self._tally)
            for result in results:
                recorder.add_batch(result)
            orphans = self._enter(items, results, recorder)
            recorder.write()
            record_archives(change, self._surveyed)
            lasting = [failure for failure in self._failures if failure.code != NOT_FOUND]
            record_failures(change, lasting, self._surveyed, self._request)
        self._tally.failed(self._failures)
        self._failures, self._surveyed = [], []
        return orphans

    def _enter(
        self, items: list[Surveyed], results: list[Result], recorder: Recorder
    ) -> list[Surveyed]:
        """Each file becomes a source, a copy or a failure, or else is returned for another try."""
        outcomes = {path: outcome for it in results for path, outcome in it.outcomes.items()}
        orphans = []
        for item in items:
            identity, outcome = identity_of(item, self._request), outcomes.get(item.input.path)
            outcome = self._failed.get(identity, outcome)  # A copy of a bad file is as bad.
            if isinstance(outcome, Failure):
                self._failed[identity] = outcome
                self._failures.append(replace(outcome, input=item.input))
            elif not recorder.enter(item, outcome):
                orphans.append(item)
        return orphans
