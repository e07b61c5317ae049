"""The unit of work: some sources in, one batch out. It commits nothing, so it can be repeated."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple
from uuid import uuid4

from arrowprof.core.diagnostics import Diagnostic
from arrowprof.core.errors import LakeError
from arrowprof.formats import FORMATS
from arrowprof.formats.base import Options, Source
from arrowprof.ingest.fetch import Scratch
from arrowprof.ingest.identify import Surveyed, body_digest
from arrowprof.ingest.inputs import Failure
from arrowprof.ingest.unpacking import ScratchFull
from arrowprof.lake.store.base import Store
from arrowprof.lake.write.batch import Batch, BatchWriter
from arrowprof.lake.write.sink import Sink

# Work is reckoned in input bytes, plus this much for each file.
FILE_COST = 48 * 2**10
LARGEST_TASK = 256 * 2**20
SMALLEST_TASK = 32 * 2**20
"""Less is not worth a process, or its own set of Parquet files."""
LOOKALIKE_SPEEDUP = 32
"""How much less a file counts after a lookalike, as each task would decode their layout anew."""


class Converted(NamedTuple):
    source_id: int
    body_digest: str | None
    """Set if the source is partial."""
    diagnostics: list[Diagnostic]


class Result(NamedTuple):
    batch: Batch
    outcomes: dict[str, Converted | Failure]
    """By path."""
    failed_ids: list[int]
    """The batch has the rows that these wrote before they failed; the commit takes them out."""


@dataclass(frozen=True)
class ConvertTask:
    store: Store
    folder: str
    sources: dict[int, Surveyed]
    options: Options
    threads: int

    def __call__(self, scratch: Scratch) -> Result:
        outcomes: dict[str, Converted | Failure] = {}
        failed_ids = []
        shares: set[int] = set()
        # A folder per attempt: a worker that was given up for lost may still be writing.
        folder = f"{self.folder}-{uuid4().hex[:6]}"
        with BatchWriter(self.store, folder, self.threads) as writer:
            # A format at a time, while its reader is in the processor's caches.
            for source_id, item in sorted(self.sources.items(), key=lambda it: it[1].format):
                sink = Sink(writer, source_id, shares)
                outcome = outcomes[item.input.path] = self._convert(source_id, item, scratch, sink)
                if isinstance(outcome, Failure):
                    failed_ids.append(source_id)
            return Result(writer.finish(), outcomes, failed_ids)

    def _convert(
        self, source_id: int, item: Surveyed, scratch: Scratch, sink: Sink
    ) -> Converted | Failure:
        format, input = FORMATS[item.format], item.input
        try:
            file = input.place(scratch.root)
            if not input.file.is_absolute() and not file.exists():  # Surveyed on another machine.
                scratch.files_of(input.origin or input)
            data = input.load(scratch.root)
            sidecars = tuple(scratch.root / sidecar for sidecar in item.profile.sidecars)
            format.read(Source(file, data, sidecars, self.options), sink)
        except (LakeError, ScratchFull):
            raise
        except Exception as error:
            return Failure.of(input, item.format, error)
        digest = body_digest(format, data) if sink.partial else None
        return Converted(source_id, digest, sink.diagnostics)


def bytes_to_convert(items: Sequence[Surveyed]) -> Iterator[int]:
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
