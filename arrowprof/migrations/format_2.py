"""Format 2 knows which sources are one run, and which repeat others.

The ingests that made the lake are played again through today's rules. No row is removed: a source
that those rules would have left out, or superseded, is only no longer counted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from arrowprof.core.labels import conflicts
from arrowprof.formats.rocprof.recognition import in_pass
from arrowprof.ingest.commit import record_facts
from arrowprof.ingest.facts import Facts
from arrowprof.ingest.known import with_their_runs
from arrowprof.ingest.plan import Command
from arrowprof.ingest.settle import settle
from arrowprof.ingest.unpacking import without_suffix
from arrowprof.lake.connection import Connection
from arrowprof.lake.store.manifest import Manifest
from arrowprof.lake.tables import INPUTS, SOURCES
from arrowprof.lake.write.draft import Draft
from arrowprof.lake.write.files import row_groups

_TEXT_FORMATS = ("rocprof", "eu_stall")
"""Those whose files have no end mark."""
_COUNTS, _MERGE = object(), object()


def assign_runs_anew(connection: Connection, change: Draft, old: Manifest) -> None:
    ingests, body_digests = {}, {}
    for batch in old.files(SOURCES.name):
        lease = batch.path.split("/")[1].partition("-")[0]
        for rows in row_groups(connection.store, batch, ["source_id", "body_digest"]):
            for source_id, body_digest in zip(*rows.to_pydict().values(), strict=True):
                ingests[source_id], body_digests[source_id] = lease, body_digest
    sources = with_their_runs(change, ingests)
    _recall_arrivals(change, sources)

    index = _Index()
    originals: dict[Facts, set[Facts]] = defaultdict(set)
    for files in _commands(sources, ingests):
        settled = settle(index.related(files), files, Command())
        for source, others in settled.repeats.originals.items():
            originals[source] |= others
        for earlier, successor in settled.successors.items():
            originals[earlier].update(filter(None, [successor]))
        for file in files:
            if (source := settled.sources.get(file, file)) is not file:
                originals[file].add(source)
            file.run_id = source.run_id or file.source_id
        for source in (*settled.repeats.originals, *settled.successors):
            source.original_ids = frozenset(other.source_id for other in originals[source])
        index.update(settled.added, settled.successors)

    for source in sources:
        may_grow = source.format in _TEXT_FORMATS and ".csv" in source.path.rpartition("/")[2]
        source.body_digest = body_digests[source.source_id] or (source.digest if may_grow else None)
    change.files[SOURCES.name] = []
    record_facts(change, sources, originals)


def _recall_arrivals(change: Draft, sources: list[Facts]) -> None:
    """Format 1 kept no times, but a local file's stamp has those of the file system."""
    by_id = {source.source_id: source for source in sources}
    now = datetime.now(UTC).replace(tzinfo=None)
    for source_id, path, stamp, *_ in reversed(change.read(INPUTS, source_id=by_id)):
        if path == by_id[source_id].path and stamp.count(":") == 2:
            by_id[source_id].modified_ns = int(stamp.split(":")[1])
    for source in sources:
        source.run_id, source.ingested_at = 0, now
        folder, _, name = source.path.rpartition("/")
        if source.collection:
            source.slot = without_suffix(name)
        if source.format == "rocprof" and source.collection not in (None, folder):
            profile = in_pass(Path("/", folder, without_suffix(name)))
            if profile.collection and source.collection:
                place = source.collection.rpartition("/")[0]
                source.collection = f"{place}/{profile.collection.name}"
                source.slot = profile.slot


def _commands(sources: list[Facts], ingests: dict[int, str]) -> Iterator[list[Facts]]:
    """The files of each ingest. Compaction blurs those, so a change of labels ends one too."""
    command: list[Facts] = []
    paths: set[str] = set()
    firsts: dict[str | None, Facts] = {}
    for source in sources:
        first = firsts.setdefault(source.collection, source)
        is_another = command and ingests[source.source_id] != ingests[command[0].source_id]
        if is_another or source.path in paths or (source.collection and _differ(source, first)):
            yield command
            command, paths, firsts = [], set(), {source.collection: source}
        command.append(source)
        paths.add(source.path)
    yield command


def _differ(source: Facts, other: Facts) -> bool:
    """In labels other than those that --layout can have read off the name of a pass."""
    own = f"{source.slot}/{source.path.rpartition('/')[2]}"
    return any(value not in own for _, value in conflicts(source.labels, other.labels))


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
    yield from filter(None, (source.digest, source.path, source.collection))
    yield from source.evidence.captures
    if source.evidence.totals:
        yield _COUNTS
    if source.evidence.is_merge:
        yield _MERGE
