"""Reading from the lake the facts of the sources that some files could meet."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeVar

from arrowprof.core.schema import Table
from arrowprof.formats import FORMATS
from arrowprof.ingest.facts import ANY_HEAD, Evidence, Facts
from arrowprof.lake.tables import ARRIVALS, INPUTS, LABELS, REPEATS, SOURCES
from arrowprof.lake.write.draft import Draft
from arrowprof.models.runs import EVIDENCE

T = TypeVar("T")
_NOTHING: frozenset[Any] = frozenset()


def related_sources(change: Draft, files: Sequence[Facts]) -> list[Facts]:
    """All sources of the runs that share content, a path, a collection or a capture with a file."""

    def ids(table: Table, **values: set[Any]) -> set[int]:
        wanted = {name: given - {None} for name, given in values.items()}
        return change.column(table, "source_id", **wanted)

    digests = {file.digest for file in files}
    paths = {path for file in files for path in (file.path, file.final_path)}
    # A file that accumulates also continues a source that it was a copy of.
    growing = {file.path for file in files if FORMATS[file.format].accumulates(file.name)}
    related = {
        *ids(SOURCES, digest=digests),
        *ids(SOURCES, path=paths),
        *ids(INPUTS, path=growing),
        *ids(SOURCES, collection={file.collection for file in files}),
        *ids(SOURCES, run_name={file.run_name for file in files}),
        *ids(INPUTS, earlier_digest=digests),
        *ids(ARRIVALS, head_digest={ANY_HEAD, *(file.head_digest for file in files)}),
        *ids(EVIDENCE, captures={capture for file in files for capture in file.evidence.captures}),
        *ids(EVIDENCE, parts={part for file in files for part in file.evidence.parts}),
        *ids(EVIDENCE, began_ns={file.evidence.began_ns for file in files}),
    }
    kinds = {file.evidence.is_merge for file in files if file.evidence.totals}
    if kinds:  # A merged profile may be the sum of any.
        merges = ids(EVIDENCE, is_merge={True})
        if True in kinds or merges - ids(REPEATS, source_id=merges):
            related |= merges | ids(EVIDENCE, is_merge={False})
    return with_their_runs(change, related)


def with_their_runs(
    change: Draft, source_ids: Collection[int], in_full: bool = True
) -> list[Facts]:
    """These sources, and the others of their runs, in the order of their ids.

    Unless `in_full`, they have only their labels and the columns of `sources`.
    """
    runs = change.column(SOURCES, "run_id", source_id=source_ids)
    sources = {row["source_id"]: Facts(**row) for row in change.records(SOURCES, run_id=runs)}
    for source_id, key, value in change.read(LABELS, source_id=sources):
        sources[source_id].labels |= {(key, value)}
    if in_full:
        _complete(change, sources)
    return [sources[id] for id in sorted(sources)]


def _complete(change: Draft, sources: dict[int, Facts]) -> None:
    for arrival in change.records(ARRIVALS, source_id=sources):
        for name, value in arrival.items():
            setattr(sources[arrival["source_id"]], name, value)
    earlier, copy_paths, originals = defaultdict(set), defaultdict(set), defaultdict(set)
    for source_id, path, *_, digest in change.read(INPUTS, source_id=sources):
        if digest:
            earlier[source_id].add(digest)
        elif path != sources[source_id].path:
            copy_paths[source_id].add(path)
    for source_id, original_id in change.read(REPEATS, source_id=sources):
        originals[source_id].add(original_id)
    evidence = read_evidence(change, sources)
    for id, source in sources.items():
        source.evidence = evidence.get(id, source.evidence)
        source.earlier_digests = _frozen(earlier.get(id))
        source.copy_paths = _frozen(copy_paths.get(id))
        source.original_ids = _frozen(originals.get(id))


def _frozen(items: Iterable[T] | None) -> frozenset[T]:
    """Most are empty, and each new one would take 216 bytes."""
    return frozenset(items) if items else _NOTHING


def read_evidence(change: Draft, source_ids: Collection[int]) -> dict[int, Evidence]:
    return {
        row["source_id"]: Evidence(
            began_ns=row["began_ns"],
            ended_ns=row["ended_ns"],
            spans_process=bool(row["spans_process"]),
            captures=_frozen(row["captures"]),
            parts=_frozen(row["parts"]),
            excerpt_keys=_frozen(row["excerpt_keys"]),
            original_keys=_frozen(row["original_keys"]),
            detail=row["detail"] or 0,
            launches=row["launches"],
            counters=row["counters"],
            totals=tuple(row["totals"] or ()),
            repeated_totals=tuple(row["repeated_totals"] or ()),
            functions=_frozen(row["functions"]),
            is_merge=bool(row["is_merge"]),
            live_address=row["live_address"],
        )
        for row in change.records(EVIDENCE, source_id=source_ids)
    }
