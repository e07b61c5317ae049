"""An ingest, from top to bottom: discover, fetch, identify, plan, convert, commit.

Files whose stamp the lake knows are done without being read. The others are taken a wave at a time,
which bounds memory and scratch space, and each wave is one commit.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from arrowprof.binaries import BINARY_OPTION
from arrowprof.core import codes
from arrowprof.core.diagnostics import Finding, Refusal
from arrowprof.core.results import IngestSummary
from arrowprof.formats import FORMATS
from arrowprof.ingest import commit, convert
from arrowprof.ingest.commit import Outcome
from arrowprof.ingest.convert import ConvertTask, Job, Result, bytes_to_convert, divide
from arrowprof.ingest.discover import discover
from arrowprof.ingest.facts import Facts
from arrowprof.ingest.fetch import Scratch
from arrowprof.ingest.identify import Contents, Identified, IdentifyTask
from arrowprof.ingest.inputs import Failure, Input, Skipped
from arrowprof.ingest.known import related_sources
from arrowprof.ingest.plan import Command, New, plan, prefix_sizes
from arrowprof.ingest.progress import progress_bar
from arrowprof.ingest.request import Request
from arrowprof.ingest.summary import stored_warnings, summarize
from arrowprof.ingest.unchanged import drop_unchanged
from arrowprof.ingest.workers import Workers, new_scratch, start_workers
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.lease import Lease, take_lease
from arrowprof.lake.write.transaction import transaction
from arrowprof.models.addresses import WANTED_ADDRESSES

WAVE_FILES_PER_WORKER = 10_000
WAVE_BYTES_PER_WORKER = 2**30
SMALLEST_IDENTIFY_TASK = 2**20


def ingest(
    open_lake: Callable[[], Connection], paths: Sequence[str], request: Request
) -> IngestSummary:
    started = time.perf_counter()
    found = discover(paths)
    inputs = [item for item in found if isinstance(item, Input)]
    unreadable = [item for item in found if isinstance(item, Failure)]
    if unreadable and not inputs and all(f.code == codes.NOT_FOUND.name for f in unreadable):
        return summarize([Outcome(failures=unreadable)], request)  # A typo makes no empty lake.

    connection = open_lake()
    with take_lease(connection.store) as lease:
        outcomes = list(_Ingest(connection, lease, request).take_in(inputs, unreadable))
    summary = summarize(outcomes, request)
    for finding in _finish(connection, outcomes, request, is_for_all=not paths):
        (summary.failures if isinstance(finding, Refusal) else summary.warnings).append(finding)
    if paths and not any(outcome.entered or outcome.failures for outcome in outcomes):
        message = f"found no profile in {', '.join(paths[:3])}. Formats: {', '.join(FORMATS)}"
        summary.failures.append(Finding(None, codes.NO_PROFILES.name, message))
    summary.seconds = time.perf_counter() - started
    return summary


@dataclass
class _Ingest:
    connection: Connection
    lease: Lease
    request: Request

    def __post_init__(self) -> None:
        self._command = Command(self.request.replace, self.request.skip_identical)

    def take_in(self, inputs: list[Input], unreadable: list[Failure]) -> Iterator[Outcome]:
        """The outcome of each commit, once it is made."""
        request = self.request
        if not request.replace:
            with transaction(self.lease, self.connection.catalog) as change:
                inputs, outcome = drop_unchanged(change, inputs, request)
            yield self._noted(outcome)
        if not (inputs or unreadable):
            return
        with (
            start_workers(request.jobs, request.scheduler) as workers,
            progress_bar(sum(input.size for input in inputs), request.progress) as advance,
        ):
            for wave in _waves(inputs, workers):
                with new_scratch() as scratch:
                    contents = self._fetch_and_identify(wave, workers, scratch)
                    yield from self._enter(contents, unreadable, workers, scratch)
                advance(sum(input.size for input in wave))
                unreadable = []

    def _enter(
        self,
        contents: list[Contents],
        unreadable: list[Failure],
        workers: Workers,
        scratch: Scratch,
    ) -> Iterator[Outcome]:
        verdicts = [verdict for _, _, verdicts in contents for verdict in verdicts]
        yield Outcome(skipped=[verdict for verdict in verdicts if isinstance(verdict, Skipped)])
        failures = [*unreadable, *(verdict for verdict in verdicts if isinstance(verdict, Failure))]
        waiting = [verdict for verdict in verdicts if isinstance(verdict, Identified)]
        while waiting or failures or contents:
            waiting, later = _one_per_path(waiting)
            files = {self.request.facts_of(file): file for file in waiting}
            jobs = self._plan(files)
            results = self._convert(jobs, workers, scratch)
            with transaction(self.lease, self.connection.catalog) as change:
                outcome = commit.enter(change, files, results, self._command)
                outcome.failures[:0] = failures
                commit.record_archives(change, contents)
                commit.record_failures(change, outcome.failures, contents, self.request)
            yield self._noted(outcome)
            waiting, failures, contents = outcome.put_off + later, [], []

    def _fetch_and_identify(
        self, inputs: list[Input], workers: Workers, scratch: Scratch
    ) -> list[Contents]:
        # Many small tasks, as what an archive costs is not known beforehand.
        parts = divide((input.size for input in inputs), 8 * workers.count, SMALLEST_IDENTIFY_TASK)
        tasks = [IdentifyTask(inputs[p.start : p.stop], self.request.options) for p in parts]
        return [contents for part in workers.identify(tasks, scratch) for contents in part]

    def _plan(self, files: dict[Facts, Identified]) -> list[Job]:
        """The files that seem new. Whether they are is decided again when they are committed."""
        with transaction(self.lease, self.connection.catalog) as change:
            known = related_sources(change, list(files))
        new = [d.file for d in plan(known, list(files), self._command) if isinstance(d, New)]
        if not new:
            return []
        sizes, ids = prefix_sizes(known, new), self.lease.reserve_source_ids(len(new))
        return [Job(id, files[file], sizes[file]) for id, file in zip(ids, new, strict=True)]

    def _convert(self, jobs: list[Job], workers: Workers, scratch: Scratch) -> list[Result]:
        sizes = bytes_to_convert([job.file for job in jobs])
        parts = list(divide(sizes, workers.count, convert.SMALLEST_TASK))
        is_here = workers.would_run_here(len(parts))
        if parts and not is_here:
            self.connection.refresh()  # Or each worker might build the views for itself.
        tasks = [
            ConvertTask(
                self.lease.store,
                self.lease.new_folder(),
                jobs[part.start : part.stop],
                self.request.options,
                # Cores that have no task of their own help to encode Parquet.
                threads=max(1, min(4, workers.count // len(parts))),
                connection=self.connection if is_here else None,
            )
            for part in parts
        ]
        return list(workers.convert(tasks, scratch))

    def _noted(self, outcome: Outcome) -> Outcome:
        self._command.added.update(added.source.source_id for added in outcome.added)
        self._command.found.update(source.source_id for _, source in outcome.found)
        return outcome


def _one_per_path(files: list[Identified]) -> tuple[list[Identified], list[Identified]]:
    """And the others. A commit tells files by path, and on S3 a member can have an object's."""
    first = {file.input.path: file for file in reversed(files)}
    return [*reversed(first.values())], [f for f in files if first[f.input.path] is not f]


def _waves(inputs: list[Input], workers: Workers) -> Iterator[list[Input]]:
    """One at least, even if it is empty."""
    wave: list[Input] = []
    size = 0
    for input in inputs:
        is_full = len(wave) >= WAVE_FILES_PER_WORKER * workers.count
        if is_full or size >= WAVE_BYTES_PER_WORKER * workers.count:
            yield wave
            wave, size = [], 0
        wave.append(input)
        size += input.size
    yield wave


def _finish(
    connection: Connection, outcomes: list[Outcome], request: Request, is_for_all: bool
) -> Iterator[Finding]:
    """Give the runs that were met their binaries' names, and gather what queries find in them."""
    connection.refresh()  # This also mends a catalog that a killed ingest left stale.
    met = [source for outcome in outcomes for _, source in outcome.entered]
    binaries = request.options[str(BINARY_OPTION.name)]
    if met:
        connection.keep_to(connection.sources_of_runs({source.run_id for source in met}))
    elif not (is_for_all and any(request.options.values())):
        return
    if binaries or any(WANTED_ADDRESSES in FORMATS[source.format].feeds for source in met):
        from arrowprof.binaries.attach import attach
        from arrowprof.binaries.finder import Finder

        yield from attach(connection, Finder(binaries))
    yield from stored_warnings(connection, request.options.items())
