"""Format 2 knows which sources are one run, and which repeat others.

The ingests that made the lake are played again through today's rules. No row is removed: a source
that those rules would have left out, or superseded, is only no longer counted.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from arrowprof.core.labels import conflicts
from arrowprof.formats import FORMATS
from arrowprof.formats.rocprof.recognition import in_pass
from arrowprof.ingest.commit import Outcome, record_labels, record_sources, record_twins
from arrowprof.ingest.facts import Facts
from arrowprof.ingest.identify import prefix_digest
from arrowprof.ingest.known import with_their_runs
from arrowprof.ingest.labelling import Offer, label_runs
from arrowprof.ingest.plan import Command
from arrowprof.ingest.repeats import Repeats
from arrowprof.ingest.settle import settle
from arrowprof.ingest.unpacking import without_suffix
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.manifest import Manifest
from arrowprof.lake.tables import INPUTS, REPEATS, SOURCES
from arrowprof.lake.write.draft import Draft
from arrowprof.lake.write.files import row_groups

_COUNTS, _MERGE = object(), object()
"""Keys of `_Index` for every profile of counts, and for the merged ones."""


def assign_runs_anew(connection: Connection, change: Draft, old: Manifest) -> None:
    batches, body_digests = {}, {}
    for batch in old.files(SOURCES.name):
        for rows in row_groups(connection.store, batch, ["source_id", "body_digest"]):
            for source_id, body_digest in zip(*rows.to_pydict().values(), strict=True):
                batches[source_id], body_digests[source_id] = batch.path, body_digest
    sources = with_their_runs(change, batches)
    times = {path: _written_at(connection.store.locate(path)) for path in set(batches.values())}
    modified = _modification_times(change, batches)
    for source in sources:
        source.run_id, source.ingested_at = 0, times[batches[source.source_id]]
        source.modified_ns = modified.get((source.source_id, source.path))
        _place_in_collection(source)

    _find_finished_parts(sources, body_digests)
    repeats = _play_again(_commands(sources, batches))
    for source in sources:  # Only now: the starts of files that grew cannot be hashed any more.
        is_csv = ".csv" in source.path.rpartition("/")[2].lower()
        source.body_digest = body_digests[source.source_id] or (source.digest if is_csv else None)
    change.files[SOURCES.name] = []
    record_sources(change, sources)
    change.insert(REPEATS, sorted(repeats.pairs()))
    record_twins(change, repeats.twins)
    offers = (Offer(source.path, source, frozenset()) for source in sources)
    labels = label_runs(((source, source.labels) for source in sources), offers, ())
    record_labels(change, labels, Outcome())


def _find_finished_parts(sources: list[Facts], body_digests: dict[int, str | None]) -> None:
    """Whether `a` continues `a.part` can still be seen, if `a` is where it was."""
    by_path = {source.path: source for source in sources}
    for part in sources:
        whole, size = by_path.get(part.final_path), part.size_bytes
        if whole and body_digests[part.source_id]:
            part.body_digest = body_digests[part.source_id]
            prefix = prefix_digest(FORMATS[whole.format], whole.path, whole.digest, size)
            whole.prefixes = {**whole.prefixes, size: prefix or ""}
            part.start_of = [whole.digest] if prefix == part.body_digest else []


def _play_again(commands: Iterable[list[Facts]]) -> Repeats:
    """Give each source its run, and find those that repeat others."""
    index, repeats = _Index(), Repeats()
    for files in commands:
        settled = settle(index.related(files), files, Command())
        for file in files:
            source = settled.sources.get(file, file)
            file.run_id = settled.runs.run_ids.get(source) or source.run_id or file.source_id
            if source is not file:
                settled.repeats.originals[file].add(source)
        for earlier, successor in settled.successors.items():
            settled.repeats.originals[earlier].update(filter(None, [successor]))
        for source, originals in settled.repeats.originals.items():
            source.original_ids |= {original.source_id for original in originals}
            repeats.originals[source] |= originals
        repeats.twins |= settled.repeats.twins
        index.update(settled.added, settled.successors)
    return repeats


def _written_at(file: str) -> datetime | None:
    """Format 1 kept no times. That of the file that has a source's row is the nearest thing."""
    with suppress(OSError):
        return datetime.fromtimestamp(Path(file).stat().st_mtime, UTC).replace(tzinfo=None)
    return None


def _modification_times(change: Draft, source_ids: Collection[int]) -> dict[tuple[int, str], int]:
    """By source and path, from the first stamp of each. Only a local file's is SIZE:MTIME:CTIME."""
    return {
        (source_id, path): int(stamp.split(":")[1])
        for source_id, path, stamp, *_ in reversed(change.read(INPUTS, source_id=source_ids))
        if stamp.count(":") == 2
    }


def _place_in_collection(source: Facts) -> None:
    """AMD's passes were named by rank, which is now found when they are paired."""
    folder, _, name = source.path.rpartition("/")
    if not source.collection:
        return
    source.slot = without_suffix(name)
    if source.format == "rocprof" and source.collection != folder:
        profile = in_pass(Path("/", folder, source.slot))
        if profile.collection:
            source.collection = f"{source.collection.rpartition('/')[0]}/{profile.collection.name}"
            source.slot = profile.slot


def _commands(sources: list[Facts], batches: dict[int, str]) -> Iterator[list[Facts]]:
    """The files of each ingest. Compaction blurs those, so a change of labels ends one too."""
    command: list[Facts] = []
    paths: set[str] = set()
    firsts: dict[str | None, Facts] = {}
    for source in sources:
        first = firsts.setdefault(source.collection, source)
        is_another = command and _lease(batches[source.source_id]) != _lease(
            batches[command[0].source_id]
        )
        if is_another or source.path in paths or (source.collection and _differ(source, first)):
            yield command
            command, paths, firsts = [], set(), {source.collection: source}
        command.append(source)
        paths.add(source.path)
    yield command


def _lease(path: str) -> str:
    """Batches are named after the lease of the command that wrote them."""
    return path.partition("-")[0]


def _differ(source: Facts, other: Facts) -> bool:
    """In labels other than those that --layout can have read off the name of a pass."""
    return any(
        value not in (source.slot, source.name) and not re.search("pass|pmc", key, re.IGNORECASE)
        for key, value in conflicts(source.labels, other.labels)
    )


class _Index:
    """The sources so far, by all that can relate a file to them."""

    def __init__(self) -> None:
        self._sources: dict[object, set[Facts]] = defaultdict(set)

    def update(self, added: Iterable[Facts], gone: Iterable[Facts]) -> None:
        for source in added:
            for key in (*_keys(source), source.run_id):
                self._sources[key].add(source)
        for source in gone:
            for key in (*_keys(source), source.run_id):
                self._sources[key].discard(source)

    def related(self, files: list[Facts]) -> list[Facts]:
        keys = {key for file in files for key in _keys(file)} - {_COUNTS}
        has_counts = any(file.evidence.totals for file in files)
        if _MERGE in keys or (has_counts and self._sources[_MERGE]):
            keys.add(_COUNTS)
        runs = {source.run_id for key in keys for source in self._sources[key]}
        members = (source for run_id in runs for source in self._sources[run_id])
        return sorted(members, key=lambda source: source.source_id)


def _keys(source: Facts) -> Iterator[object]:
    yield from filter(None, (source.digest, source.path, source.collection, source.run_name))
    if source.body_digest:
        yield source.final_path
    if source.evidence.began_ns:
        yield "began", source.evidence.began_ns
    yield from source.evidence.captures
    if source.evidence.totals:
        yield _COUNTS
    if source.evidence.is_merge:
        yield _MERGE
