"""An ingest, from top to bottom: discover, fetch, identify, plan, convert, commit.

Files whose stamp the lake knows are done without being read. The others are taken a wave at a time,
which bounds memory and scratch space, and each wave is one commit.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from arrowprof.binaries import OPTIONS as BINARY_OPTIONS
from arrowprof.core import codes
from arrowprof.core.diagnostics import Finding, Refusal
from arrowprof.core.process import release_memory
from arrowprof.core.results import IngestSummary
from arrowprof.formats import FORMATS
from arrowprof.ingest import commit, convert, expired
from arrowprof.ingest.commit import Outcome
from arrowprof.ingest.convert import ConvertTask, Job, bytes_to_convert, divide
from arrowprof.ingest.discover import discover
from arrowprof.ingest.facts import Facts
from arrowprof.ingest.identify import Identified, IdentifyTask, sort_out
from arrowprof.ingest.inputs import Failure, Input
from arrowprof.ingest.known import related_sources
from arrowprof.ingest.plan import Command, New, plan, questions
from arrowprof.ingest.progress import progress_bar
from arrowprof.ingest.request import Request
from arrowprof.ingest.summary import Tally, stored_warnings
from arrowprof.ingest.unchanged import drop_unchanged
from arrowprof.ingest.workers import Workers, new_scratch, start_workers, worker_count
from arrowprof.lake.connection import Connection
from arrowprof.lake.engine import allowance
from arrowprof.lake.store.lease import Lease, take_lease
from arrowprof.lake.tables import EXPIRED
from arrowprof.lake.upkeep.unlisted import require_all_listed
from arrowprof.lake.write.transaction import transaction
from arrowprof.models.addresses import WANTED_ADDRESSES

if TYPE_CHECKING:
    from arrowprof.binaries.finder import Finder

WAVE_FILES_PER_WORKER = 10_000
WAVE_BYTES_PER_WORKER = 2**30
SMALLEST_IDENTIFY_TASK = 2**20


def ingest(
    open_lake: Callable[[], Connection], paths: Sequence[str], request: Request
) -> IngestSummary:
    started = time.perf_counter()
    tally, (inputs, unreadable) = Tally(request), _discover(paths)
    if unreadable and not inputs and all(f.code == codes.NOT_FOUND.name for f in unreadable):
        tally.add(Outcome(failures=unreadable))
        return tally.summary()  # A typo makes no empty lake.

    connection = open_lake()
    if inputs:
        require_all_listed(connection.store, connection.definitions)
    count = worker_count(request.jobs, allowance(connection.database))
    with start_workers(count, request.scheduler) as workers:
        with take_lease(connection.store) as lease:
            for outcome in _take_in(connection, lease, workers, inputs, unreadable, request):
                tally.add(outcome)
                del outcome  # It holds a wave's files, and the next is as large.
        workers.rest()
        connection.refresh()  # This also mends a catalog that a killed ingest left stale.
        summary = tally.summary()
        summary.repeats = tally.count_repeats(connection)
        is_any_met = bool(tally.runs or summary.failures)
        for finding in _finish(connection, workers, tally, request, is_for_all=not paths):
            (summary.failures if isinstance(finding, Refusal) else summary.warnings).append(finding)
    if paths and not (is_any_met or expired.REASON in summary.skipped):
        message = f"found no profile in {', '.join(paths[:3])}. Formats: {', '.join(FORMATS)}"
        summary.failures.append(Finding(None, codes.NO_PROFILES.name, message))
    summary.seconds = time.perf_counter() - started
    return summary


def _discover(paths: Sequence[str]) -> tuple[deque[Input], list[Failure]]:
    found = discover(paths)
    inputs = deque(item for item in found if isinstance(item, Input))
    return inputs, [item for item in found if isinstance(item, Failure)]


def _take_in(
    connection: Connection,
    lease: Lease,
    workers: Workers,
    inputs: deque[Input],
    failures: list[Failure],
    request: Request,
) -> Iterator[Outcome]:
    """The outcome of each commit, once it is made. `inputs` is emptied meanwhile."""
    command = Command(request.replace, request.skip_identical)
    if not request.replace:
        with transaction(lease, connection.catalog) as change:
            outcome = drop_unchanged(change, inputs, request)
        yield outcome.noted_in(command)
    if not (inputs or failures):
        return
    with progress_bar(sum(input.size for input in inputs), request.progress) as advance:
        for wave in _waves(inputs, workers):
            with new_scratch() as scratch:
                # Fetch and identify.
                parts = workers.identify(_identify_tasks(wave, workers, request), scratch)
                contents = [contents for part in parts for contents in part]
                verdicts = [verdict for _, _, verdicts in contents for verdict in verdicts]
                if connection.store.manifest().files(EXPIRED.name):
                    with transaction(lease, connection.catalog) as change:
                        verdicts = expired.skip_expired(change, verdicts, request)
                waiting, skipped, failed = sort_out(verdicts)
                yield Outcome(skipped=skipped)
                failures, size = failures + failed, sum(input.size for input in wave)
                # Once, unless the commit finds new what the plan took for a copy.
                while waiting or failures or contents:
                    waiting, later = _one_per_path(waiting)
                    files = {request.facts_of(file): file for file in waiting}
                    # Plan and convert.
                    jobs = _plan(connection, lease, files, command)
                    tasks = _convert_tasks(connection, lease, jobs, workers, request)
                    results = []
                    release_memory()
                    for result in workers.convert(tasks, scratch):
                        results.append(result)
                        advance(size / len(tasks))
                    # Commit. For so many files, that needs the memory of the idle workers.
                    if len(files) >= WAVE_FILES_PER_WORKER:
                        workers.rest()
                    with transaction(lease, connection.catalog) as change:
                        outcome = commit.enter(change, files, results, command)
                        outcome.failures[:0] = failures
                        commit.record_archives(change, contents)
                        commit.record_failures(change, outcome.failures, contents, request)
                    yield outcome.noted_in(command)
                    waiting, failures, contents, size = outcome.put_off + later, [], [], 0
                    del files, jobs, tasks, results, outcome  # Or the next round's would join them.


def _identify_tasks(inputs: list[Input], workers: Workers, request: Request) -> list[IdentifyTask]:
    """Many small tasks, as what an archive costs is not known beforehand."""
    parts = divide((input.size for input in inputs), 8 * workers.count, SMALLEST_IDENTIFY_TASK)
    return [IdentifyTask(inputs[part.start : part.stop], request.options) for part in parts]


def _plan(
    connection: Connection, lease: Lease, files: dict[Facts, Identified], command: Command
) -> list[Job]:
    """The files that seem new. Whether they are is decided again when they are committed."""
    with transaction(lease, connection.catalog) as change:
        known = related_sources(change, list(files))
    new = [d.file for d in plan(known, list(files), command) if isinstance(d, New)]
    if not new:
        return []
    asked = zip(lease.reserve_source_ids(len(new)), questions(known, new).items(), strict=True)
    return [
        Job(id, files[file], sizes, [(whole.path, whole.digest) for whole in wholes])
        for id, (file, (sizes, wholes)) in asked
    ]


def _convert_tasks(
    connection: Connection, lease: Lease, jobs: list[Job], workers: Workers, request: Request
) -> list[ConvertTask]:
    sizes = bytes_to_convert([job.file for job in jobs])
    parts = list(divide(sizes, workers.count, convert.SMALLEST_TASK))
    is_here = workers.would_run_here(len(parts))
    if parts and not is_here:
        connection.catalog.empty()  # Or each worker might build the views for itself.
    return [
        ConvertTask(
            lease.store,
            lease.new_folder(),
            jobs[part.start : part.stop],
            request.options,
            # Cores that have no task of their own help to encode Parquet.
            threads=max(1, min(4, workers.count // len(parts))),
            connection=connection if is_here else None,
        )
        for part in parts
    ]


def _one_per_path(files: list[Identified]) -> tuple[list[Identified], list[Identified]]:
    """The first file at each path, and the rest, which wait for another commit.

    A commit tells files apart by path, and on S3 an archive's member can have that of an object.
    """
    first = {file.input.path: file for file in reversed(files)}
    return [*reversed(first.values())], [f for f in files if first[f.input.path] is not f]


def _waves(inputs: deque[Input], workers: Workers) -> Iterator[list[Input]]:
    """The inputs of each commit. Without inputs there is one empty wave, to record failures."""
    wave: list[Input] = []
    size = 0
    while inputs:
        is_full = len(wave) >= WAVE_FILES_PER_WORKER * workers.count
        if is_full or size >= WAVE_BYTES_PER_WORKER * workers.count:
            yield wave
            wave, size = [], 0
        wave.append(inputs.popleft())
        size += wave[-1].size
    yield wave


def _finish(
    connection: Connection,
    workers: Workers,
    met: Tally,
    request: Request,
    is_for_all: bool,
) -> Iterator[Finding]:
    """Give the runs that were met their binaries' names, and gather what queries find in them."""
    binaries = any(request.options[str(option.name)] for option in BINARY_OPTIONS)
    if met.runs:
        connection.keep_to(connection.sources_of_runs(met.runs))
    elif not (is_for_all and any(request.options.values())):
        return

    @cache
    def finder() -> "Finder":
        from arrowprof.binaries.finder import Finder

        return Finder.of(request.options)

    for format in FORMATS.values():
        if binaries or format.name in met.formats:
            yield from format.read_binaries(connection, finder)
    if binaries or any(WANTED_ADDRESSES in FORMATS[name].feeds for name in met.formats):
        from arrowprof.binaries.attach import attach

        yield from attach(connection, finder(), workers.spread)
    yield from stored_warnings(connection, request.options.items())
