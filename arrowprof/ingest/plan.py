"""The rules of identity: what is a new source, what a copy, and what supersedes what."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

from arrowprof.formats import FORMATS
from arrowprof.ingest.fetch import path_of
from arrowprof.ingest.identify import Surveyed
from arrowprof.ingest.request import Request
from arrowprof.io.paths import path_text
from arrowprof.lake.tables import SOURCES
from arrowprof.lake.write.transaction import Transaction


class Known(NamedTuple):
    """A row of `sources`."""

    source_id: int
    run_id: int
    path: str
    format: str
    size_bytes: int
    status: str
    run_name: str | None
    collection: str | None
    digest: str
    body_digest: str | None

    def is_of_run(self, run: str | None) -> bool:
        """Whether --run leaves it the same source: it only tells apart runs that look alike."""
        return self.run_name == run or not FORMATS[self.format].runs_can_be_identical


def read_sources(change: Transaction, **values: Collection[object]) -> list[Known]:
    return list(map(Known._make, change.read(SOURCES, **values)))


def identity(format: str, digest: str, path: str, run: str | None, request: Request) -> Hashable:
    """Files that agree in this are one source."""
    if FORMATS[format].runs_can_be_identical and not request.skip_identical:
        return digest, path, run
    return digest


def identity_of(item: Surveyed, request: Request) -> Hashable:
    return identity(item.format, item.digest, item.input.path, request.run, request)


def collection_of(item: Surveyed) -> str | None:
    return path_text(path_of(item.profile.collection)) if item.profile.collection else None


class Ledger:
    """The sources that some files could meet, kept up to date as those files are entered."""

    def __init__(self, change: Transaction, items: Sequence[Surveyed], request: Request) -> None:
        self._request = request
        self._by_identity: dict[Hashable, Known] = {}
        self._by_path: dict[str, dict[int, Known]] = defaultdict(dict)
        self._digests: set[str] = set()
        self._latest_runs: dict[tuple[str, str | None], int] = {}
        self._run_paths: set[tuple[int, str]] = set()
        related = {
            *read_sources(change, digest={item.digest for item in items}),
            *read_sources(change, path={item.input.path for item in items}),
            *read_sources(change, collection={collection_of(item) for item in items} - {None}),
        }
        self.source_ids = [known.source_id for known in related]
        for known in sorted(related):
            self.add(known)

    def original(self, item: Surveyed) -> Known | None:
        """The source that this file is, or is a copy of."""
        at_path = (known for known in self._at_path(item) if known.digest == item.digest)
        return next(at_path, None) or self._by_identity.get(identity_of(item, self._request))

    def superseded(self, item: Surveyed) -> list[Known]:
        """The sources at this file's path that give way to it."""
        return [
            known
            for known in self._at_path(item)
            if known.digest != item.digest
            and (self._request.replace or known.source_id in item.completes)
        ]

    def has_content(self, item: Surveyed) -> bool:
        return item.digest in self._digests

    def run_to_join(self, item: Surveyed) -> int | None:
        """The latest run of its collection, unless that has this path: then it ran again."""
        if (collection := collection_of(item)) is None:
            return None
        run_id = self._latest_runs.get((collection, self._request.run))
        return None if (run_id, item.input.path) in self._run_paths else run_id

    def add(self, known: Known) -> None:
        self._by_identity.setdefault(self._identity(known), known)
        self._by_path[known.path][known.source_id] = known
        self._digests.add(known.digest)
        self._run_paths.add((known.run_id, known.path))
        if known.collection:
            key = (known.collection, known.run_name)
            self._latest_runs[key] = max(known.run_id, self._latest_runs.get(key, 0))

    def remove(self, known: Known) -> None:
        del self._by_path[known.path][known.source_id]
        if self._by_identity.get(self._identity(known)) == known:
            del self._by_identity[self._identity(known)]

    def _at_path(self, item: Surveyed) -> Iterable[Known]:
        at_path = self._by_path[item.input.path].values()
        return (known for known in at_path if known.is_of_run(self._request.run))

    def _identity(self, known: Known) -> Hashable:
        return identity(known.format, known.digest, known.path, known.run_name, self._request)
