"""The unit of work: some sources in, one batch out. It commits nothing, so it can be repeated."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple
from uuid import uuid4

import duckdb

from arrowprof.core.diagnostics import Diagnostic
from arrowprof.core.errors import LakeError
from arrowprof.core.process import release_memory
from arrowprof.formats import FORMATS
from arrowprof.formats.base import Options, Source
from arrowprof.ingest.fetch import Scratch
from arrowprof.ingest.identify import Identified, body_digests, content_digest, prefix_digest
from arrowprof.ingest.inputs import Changed, Failure
from arrowprof.io.scratch import ScratchFull
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.base import Store
from arrowprof.lake.write.batch import Batch, BatchWriter
from arrowprof.lake.write.derived import derive_batch, index_file, is_wanted
from arrowprof.lake.write.sink import Sink
from arrowprof.registry import DEFINITIONS

# Work is reckoned in input bytes, plus this much for each file.
FILE_COST = 48 * 2**10
LARGEST_TASK = 256 * 2**20
SMALLEST_TASK = 32 * 2**20
"""Less is not worth a process, or its own set of Parquet files."""
LOOKALIKE_SPEEDUP = 32
"""How much less a file counts after a lookalike, as each task would decode their layout anew."""
_NOT_THE_FILES_FAULT = (LakeError, ScratchFull, MemoryError)


class Job(NamedTuple):
    source_id: int
    file: Identified
    prefix_sizes: Sequence[int]
    wholes: Sequence[tuple[str, str]]
    """The path and digest of each source that may start with the file."""


class Converted(NamedTuple):
    source_id: int
    is_partial: bool
    body_digest: str | None
    """Set if the file may yet grow."""
    prefixes: dict[int, str]
    start_of: list[str]
    diagnostics: list[Diagnostic]


class Result(NamedTuple):
    batches: list[Batch]
    outcomes: dict[str, Converted | Failure]
    """By path."""
    failed_ids: list[int]
    """The batches have the rows that these wrote before they failed; the commit takes them out."""


@dataclass(frozen=True)
class ConvertTask:
    store: Store
    folder: str
    jobs: Sequence[Job]
    options: Options
    threads: int
    connection: Connection | None = None
    """The command's own, if the task runs in its process."""

    def __call__(self, scratch: Scratch) -> Result:
        outcomes: dict[int, Converted | Failure] = {}
        lost = {job.source_id: threading.Event() for job in self.jobs}
        shares: set[int] = set()
        with BatchWriter(
            self.store, self._new_folder(), self.threads, DEFINITIONS.indexes
        ) as writer:
            # A format at a time, while its reader is in the processor's caches.
            for job in sorted(self.jobs, key=lambda job: job.file.format):
                sink = Sink(writer, job.source_id, shares)
                outcomes[job.source_id] = self._convert(job, scratch, sink, lost[job.source_id])
            batch = writer.finish()
        for index in DEFINITIONS.indexes:
            if index.of.name in batch and index.table.name not in batch:
                context = filter(None, [batch.get(index.context.name)])
                rows = batch[index.of.name]
                batch |= index_file(self.store, index, rows, context, self._new_folder())
        # Only now is nothing left to be read: rows refer to their file until they are encoded.
        for source_id, file, *_ in self.jobs:
            if lost[source_id].is_set() or not _is_as_identified(file, scratch):
                outcomes[source_id] = Failure.of(file.input, file.format, Changed())
        if len(self.jobs) > 1:
            release_memory()
        derived = self._derive(batch, outcomes) if is_wanted(DEFINITIONS, batch) else []
        if not self.connection:
            release_memory()
        return Result(
            [batch, *derived],
            {job.file.input.path: outcomes[job.source_id] for job in self.jobs},
            [id for id, outcome in outcomes.items() if isinstance(outcome, Failure)],
        )

    def _new_folder(self) -> str:
        """A folder per attempt: a worker that was given up for lost may still be writing."""
        return f"{self.folder}-{uuid4().hex[:6]}"

    def _convert(
        self, job: Job, scratch: Scratch, sink: Sink, lost: threading.Event
    ) -> Converted | Failure:
        format, input, profile = FORMATS[job.file.format], job.file.input, job.file.profile
        try:
            file = input.place(scratch.root)
            if not input.file.is_absolute() and not file.exists():  # Fetched by another machine.
                scratch.files_of(input.origin or input)
            data = input.load(scratch.root, lost)
            sidecars = tuple(scratch.root / sidecar for sidecar in profile.sidecars)
            format.read(Source(file, data, sidecars, self.options), sink)
        except _NOT_THE_FILES_FAULT:
            raise
        except Exception as error:
            return Failure.of(input, format.name, error)
        body_digest = None
        if sink.partial or profile.may_grow:
            body_digest = job.file.digest
            if format.rewritten_header_bytes:
                body_digest = body_digests(format, data, [input.size])[input.size]
        prefixes = body_digests(format, data, job.prefix_sizes)
        start_of = [
            digest
            for path, digest in job.wholes
            if body_digest and prefix_digest(format, path, digest, input.size) == body_digest
        ]
        return Converted(
            job.source_id, sink.partial, body_digest, prefixes, start_of, sink.diagnostics
        )

    def _derive(self, batch: Batch, outcomes: dict[int, Converted | Failure]) -> list[Batch]:
        """A source on which a query fails is found by halving, and fails alone."""
        connection = self.connection or Connection(self.store, DEFINITIONS, self.threads)
        files = {job.source_id: job.file for job in self.jobs}
        groups = [sorted(id for id, outcome in outcomes.items() if isinstance(outcome, Converted))]
        batches = []
        while groups and (ids := groups.pop()):
            try:
                batches.append(
                    derive_batch(connection, batch, ids, self._new_folder(), self.threads)
                )
            except (duckdb.DataError, duckdb.InvalidInputException) as error:
                if len(ids) > 1:
                    groups += [ids[len(ids) // 2 :], ids[: len(ids) // 2]]
                else:
                    outcomes[ids[0]] = Failure.of(files[ids[0]].input, files[ids[0]].format, error)
        return batches


def _is_as_identified(file: Identified, scratch: Scratch) -> bool:
    """Whether the file still starts with the bytes of its digest. Growing does no harm."""
    input, journal, lost = file.input, file.profile.journal, threading.Event()
    try:
        if input.now() == input and not journal:
            return True
        data = input.load(scratch.root, lost)
        digest = content_digest(data, journal and scratch.root / journal)
    except (OSError, Changed):
        return False
    return digest == file.digest and not lost.is_set()


def bytes_to_convert(items: Sequence[Identified]) -> Iterator[int]:
    """Each file's size, less what an earlier lookalike will have decoded for it."""
    seen = set()
    for item in items:
        lookalike = item.profile.lookalike
        yield item.input.size // (LOOKALIKE_SPEEDUP if lookalike and lookalike in seen else 1)
        seen.add(lookalike)


def divide(sizes: Iterable[int], workers: int, smallest: int) -> Iterator[range]:
    """Split inputs, in order, into tasks of like cost that keep the workers busy."""
    costs = [size + FILE_COST for size in sizes]
    total = sum(costs)
    rounds = ceil(total / (LARGEST_TASK * workers))
    share = total / max(1, min(rounds * workers, total // smallest))
    start, spent, goal = 0, 0, share
    for index, cost in enumerate(costs, 1):
        spent += cost
        if spent >= goal or index == len(costs):
            yield range(start, index)
            start, goal = index, (spent // share + 1) * share
