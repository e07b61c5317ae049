"""The unit of work: some sources in, one batch out. It commits nothing, so it can be repeated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple
from uuid import uuid4

from arrowprof.errors import LakeError
from arrowprof.formats import FORMATS
from arrowprof.formats.base import Options, Source
from arrowprof.ingest.inputs import Failure
from arrowprof.ingest.survey import Surveyed, body_digest
from arrowprof.lake.batch import Batch, BatchWriter
from arrowprof.lake.sink import Diagnostic, Sink
from arrowprof.lake.store import Store

# Work is reckoned in input bytes, plus this much for each file.
FILE_COST = 64 * 2**10
LARGEST_TASK = 256 * 2**20
SMALLEST_TASK = 32 * 2**20
"""Less is not worth a process, or its own set of Parquet files."""


class Converted(NamedTuple):
    source_id: int
    path: str
    body_digest: str | None
    """Set if the source is partial."""
    diagnostics: list[Diagnostic]


class Result(NamedTuple):
    batch: Batch
    """Has the rows that failed sources wrote before they failed; the commit takes them out."""
    outcomes: dict[int, Converted | Failure]


@dataclass(frozen=True)
class Task:
    store: Store
    folder: str
    sources: dict[int, Surveyed]
    options: Options
    threads: int

    def __call__(self) -> Result:
        outcomes: dict[int, Converted | Failure] = {}
        shares: set[int] = set()
        # A folder per attempt: a worker that was given up for lost may still be writing.
        folder = f"{self.folder}-{uuid4().hex[:6]}"
        with BatchWriter(self.store, folder, self.threads) as writer:
            for source_id, item in self.sources.items():
                outcomes[source_id] = self._convert(
                    source_id, item, Sink(writer, source_id, shares)
                )
            return Result(writer.finish(), outcomes)

    def _convert(self, source_id: int, item: Surveyed, sink: Sink) -> Converted | Failure:
        format = FORMATS[item.format]
        try:
            data = item.input.load()
            format.read(Source(item.input.file, data, item.profile.sidecars, self.options), sink)
        except LakeError:
            raise
        except Exception as error:
            return Failure.of(item.input, item.format, error)
        digest = body_digest(format, data) if sink.partial else None
        return Converted(source_id, item.input.path, digest, sink.diagnostics)


def divide(sources: Sequence[Surveyed], jobs: int) -> Iterator[range]:
    """Split sources, in order, into tasks of like cost that keep `jobs` workers busy."""
    costs = [item.input.size + FILE_COST for item in sources]
    total = sum(costs)
    rounds = ceil(total / (LARGEST_TASK * jobs))
    share = total / max(1, min(rounds * jobs, total // SMALLEST_TASK))
    start, spent, goal = 0, 0, share
    for index, cost in enumerate(costs, 1):
        spent += cost
        if spent >= goal or index == len(costs):
            yield range(start, index)
            start, goal = index, (spent // share + 1) * share
