"""An ingest, step by step.

1. Files whose stamp the lake knows are done without being read.
2. The others are taken a wave at a time, which bounds memory and scratch space.
3. Formats finish what needs the stored rows.
"""

import time
from collections import deque
from collections.abc import Sequence

from arrowprof.core.diagnostics import Finding, Refusal
from arrowprof.core.results import IngestSummary
from arrowprof.core.text import counted
from arrowprof.formats import FORMATS
from arrowprof.ingest.discover import NOT_FOUND, discover
from arrowprof.ingest.inputs import Failure, Input
from arrowprof.ingest.progress import progress_bar
from arrowprof.ingest.request import Request
from arrowprof.ingest.tally import Tally
from arrowprof.ingest.unchanged import drop_unchanged
from arrowprof.ingest.wave import Wave
from arrowprof.ingest.workers import new_scratch, start_workers
from arrowprof.lake.store.base import Store
from arrowprof.lake.store.lease import Lease, take_lease
from arrowprof.lake.write.transaction import transaction
from arrowprof.registry import DEFINITIONS

WAVE_FILES_PER_WORKER = 10_000
WAVE_BYTES_PER_WORKER = 2**30


def ingest(store: Store, paths: Sequence[str], request: Request) -> IngestSummary:
    started, tally = time.perf_counter(), Tally(request)
    found = discover(paths)
    inputs = [item for item in found if isinstance(item, Input)]
    failures = [item for item in found if isinstance(item, Failure)]
    if not inputs and failures and all(failure.code == NOT_FOUND for failure in failures):
        tally.failed(failures)  # A mistyped path should not leave an empty lake behind.
        return tally.summary
    store.initialize()
    with take_lease(store) as lease:
        _take_in(lease, inputs, failures, request, tally)
    _finish(store, request, tally, everything=not paths)
    tally.summary.seconds = time.perf_counter() - started
    return tally.summary


def _take_in(
    lease: Lease, inputs: list[Input], failures: list[Failure], request: Request, tally: Tally
) -> None:
    if not request.replace:
        with transaction(lease, DEFINITIONS) as change:
            inputs = drop_unchanged(change, inputs, request, tally)
    if not (inputs or failures):
        return
    waiting = deque(inputs)
    with (
        start_workers(request.jobs, request.scheduler) as workers,
        progress_bar(sum(input.size for input in inputs), request.progress) as advance,
    ):
        while waiting or failures:
            wave = _next_wave(waiting, workers.count)
            with new_scratch() as scratch:
                Wave(lease, workers, scratch, request, tally, failures).run(wave, advance)
            failures = []


def _next_wave(waiting: deque[Input], workers: int) -> list[Input]:
    wave: list[Input] = []
    room = WAVE_BYTES_PER_WORKER * workers
    while waiting and room > 0 and len(wave) < WAVE_FILES_PER_WORKER * workers:
        wave.append(waiting.popleft())
        room -= wave[-1].size
    return wave


def _finish(store: Store, request: Request, tally: Tally, everything: bool) -> None:
    from arrowprof.lake.connection import Connection, reporting_query_errors

    warnings = tally.summary.warnings
    if tally.identical:
        message = (
            f"{counted(tally.identical, 'new source')} with the same bytes as another counted as "
            "a separate run. For moved or repacked archives, use --skip-identical."
        )
        warnings.append(Finding(None, "identical_runs", message))
    if tally.unlabelled and request.layout:
        message = (
            f"{counted(len(tally.unlabelled), 'file')} did not match {request.layout.pattern!r} "
            f"and got no labels from it, such as {tally.unlabelled[0]}. * is one name; ** is any."
        )
        warnings.append(Finding(None, "layout_mismatch", message))
    with reporting_query_errors():
        # Connecting also mends a catalog that a killed ingest left stale.
        connection = Connection(store, DEFINITIONS)
        if tally.joined_runs:
            for source_id, name in connection.sources_of_runs(tally.joined_runs).items():
                tally.source_ids[name].add(source_id)
        for name, format in FORMATS.items():
            if source_ids := tally.source_ids.get(name):
                connection.keep_to(source_ids)
            elif not (
                everything and any(request.options[str(it.name)] for it in format.ingest_options)
            ):
                continue
            for finding in format.finish_ingest(connection, request.options):
                (tally.summary.failures if isinstance(finding, Refusal) else warnings).append(
                    finding
                )
