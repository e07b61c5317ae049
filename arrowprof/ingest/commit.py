"""Entering files in the lake's own tables, under the commit lock."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, NamedTuple

from arrowprof.core import codes
from arrowprof.core.diagnostics import Diagnostic
from arrowprof.core.errors import LakeError
from arrowprof.core.labels import Label, conflicts, spell
from arrowprof.ingest.convert import Converted, Result
from arrowprof.ingest.facts import ANY_HEAD, HEAD_DIGEST_BYTES, Facts
from arrowprof.ingest.identify import Contents, Identified
from arrowprof.ingest.inputs import Failure, Input, Skipped
from arrowprof.ingest.known import read_evidence, related_sources, with_their_runs
from arrowprof.ingest.labelling import Labelling, Offer, label_runs
from arrowprof.ingest.plan import Command, New
from arrowprof.ingest.repeats import find_repeats
from arrowprof.ingest.request import Request
from arrowprof.ingest.settle import Settlement, settle
from arrowprof.io.paths import holders
from arrowprof.lake.tables import (
    ARCHIVES,
    ARRIVALS,
    FAILURES,
    INPUTS,
    LABELS,
    REPEATS,
    SOURCES,
    TWINS,
)
from arrowprof.lake.write.draft import Draft


class Added(NamedTuple):
    input: Input
    source: Facts
    diagnostics: list[Diagnostic]
    superseded: int
    is_identical: bool
    """Whether it counts beside another source that has the same bytes."""


@dataclass
class Outcome:
    """What one commit did with its files."""

    added: list[Added] = field(default_factory=list)
    found: list[tuple[Input, Facts]] = field(default_factory=list)
    """Files that are no new source, with the source that each is or is a copy of."""
    skipped: list[Skipped] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    labelled: set[int] = field(default_factory=set)
    refused_labels: dict[str, list[Label]] = field(default_factory=dict)
    kept_apart: list[str] = field(default_factory=list)
    put_off: list[Identified] = field(default_factory=list)
    """Files that were not converted, as they were taken for copies of what has since left."""

    def noted_in(self, command: Command) -> Outcome:
        """Have the command's later commits know of this one."""
        command.added.update(added.source.source_id for added in self.added)
        command.found.update(source.source_id for _, source in self.found)
        return self

    @property
    def entered(self) -> list[tuple[Input, Facts]]:
        return [*((added.input, added.source) for added in self.added), *self.found]


def enter(
    change: Draft,
    files: Mapping[Facts, Identified],
    results: Sequence[Result],
    command: Command,
) -> Outcome:
    """Decide what each file is, with the lake as it stands now, and record that."""
    converted, failures = _take_in(change, files, results)
    failed = {failure.input.path for failure in failures}
    sound = [file for file in files if file.path not in failed]
    settled = settle(related_sources(change, sound), sound, command)

    for file, decision in settled.added.items():
        file.run_id = settled.runs.run_ids[file]
        file.ingested_at = next((source.ingested_at for source in decision.supersedes), None)

    outcome = Outcome(
        kept_apart=[file.path for file in settled.runs.kept_apart],
        failures=failures,
        put_off=[files[file] for file in settled.put_off],
    )
    for file, doubt in settled.repeats.doubts.items():
        failures.append(Failure(files[file].input, file.format, codes.MAY_REPEAT.name, doubt))
    digests = {source.digest for source in settled.staying}
    for file, source in settled.sources.items():
        if new := settled.added.get(file):
            superseded, diagnostics = len(new.supersedes), converted[file].diagnostics
            is_identical = file.digest in digests and not superseded
            outcome.added.append(
                Added(files[file].input, file, diagnostics, superseded, is_identical)
            )
            digests.add(file.digest)
        else:
            outcome.found.append((files[file].input, source))

    leaving = [*settled.successors, *(file for file in converted if file not in settled.added)]
    failed_ids = [source_id for result in results for source_id in result.failed_ids]
    inputs, repeats = _inputs(change, files, settled), _repeats(change, settled)
    change.remove_sources({*failed_ids, *(source.source_id for source in leaving)})
    record_sources(change, settled.added)
    change.insert(REPEATS, sorted(repeats))
    record_twins(change, settled.repeats.twins)
    _record_inputs(change, inputs, [file.path for file in settled.sources])
    stored = {source: source.labels for source in settled.staying}
    stored |= {file: _inherited(decision) for file, decision in settled.added.items()}
    offers = [Offer(file.path, source, file.labels) for file, source in settled.sources.items()]
    labelling = label_runs(stored.items(), offers, settled.repeats.same_run)
    record_labels(change, labelling, outcome, new=settled.added)
    return outcome


def _take_in(
    change: Draft, files: Mapping[Facts, Identified], results: Sequence[Result]
) -> tuple[dict[Facts, Converted], list[Failure]]:
    """Add the batches, and complete the facts of the files that they hold."""
    outcomes = {path: outcome for result in results for path, outcome in result.outcomes.items()}
    converted, failures = {}, []
    damaged: dict[str, Failure] = {}
    for file, identified in files.items():
        match outcomes.get(file.path) or damaged.get(file.digest):  # A bad file's copy is as bad.
            case Converted() as done:
                converted[file] = done
            case Failure() as failure:
                failures.append(replace(failure, input=identified.input))
                if failure.code != codes.CHANGED.name:
                    damaged[file.digest] = failure
    ids = [done.source_id for done in converted.values()]
    if change.read(SOURCES, source_id=ids):
        raise LakeError("another command took this one's source ids as it stalled. Run it again.")
    for batch in (batch for result in results for batch in result.batches):
        change.add(batch)
    evidence = read_evidence(change, ids)
    for file, done in converted.items():
        file.source_id, file.prefixes = done.source_id, done.prefixes
        file.start_of = done.start_of
        file.status = "partial" if done.is_partial else "complete"
        file.body_digest = done.body_digest
        file.evidence = evidence.get(done.source_id, file.evidence)
    return converted, failures


def record_sources(change: Draft, sources: Collection[Facts]) -> None:
    now = datetime.now(UTC).replace(tzinfo=None)
    for source in sources:
        source.ingested_at = source.ingested_at or now
        if not source.body_digest:
            source.head_digest = None
        elif source.status == "partial" or source.size_bytes < HEAD_DIGEST_BYTES:
            source.head_digest = source.head_digest or ANY_HEAD
    for table in (SOURCES, ARRIVALS):
        change.insert(table, list(map(attrgetter(*table.types), sources)))


def record_twins(change: Draft, sources: Collection[Facts]) -> None:
    rows = {
        (source.source_id, " ".join(sorted(source.evidence.captures)), source.evidence.detail)
        for source in sources
    }
    stored = change.read(TWINS, source_id=[source.source_id for source in sources])
    change.insert(TWINS, sorted(rows.difference(stored)))


def recount(change: Draft, source_ids: Collection[int]) -> None:
    """Find the repeats between the lake and sources that have joined it without an ingest."""
    runs = with_their_runs(change, source_ids)
    late = [s for s in runs if s.source_id in source_ids and not s.original_ids]
    related = related_sources(change, late)
    known = [s for s in related if not (s.source_id in source_ids or s.original_ids)]
    repeats = find_repeats(known, late, named=())
    change.insert(REPEATS, sorted(repeats.pairs()))
    record_twins(change, repeats.twins)


def _repeats(change: Draft, settled: Settlement) -> set[tuple[int, int]]:
    """The new rows. What repeated a source goes on to repeat the one that takes its place."""
    pairs, successors = settled.repeats.pairs(), settled.successors.items()
    heirs = {old.source_id: new and new.source_id for old, new in successors}
    redone = {
        old.source_id: new.source_id for old, new in successors if new and new.digest == old.digest
    }
    stored = {*change.read(REPEATS, original_id=heirs), *change.read(REPEATS, source_id=redone)}
    for source_id, original_id in stored:
        source_id = redone.get(source_id) if source_id in heirs else source_id
        original_id = heirs.get(original_id, original_id)
        if source_id and original_id and (original_id, source_id) not in pairs:
            pairs.add((source_id, original_id))
    return pairs


def _inputs(
    change: Draft, files: Mapping[Facts, Identified], settled: Settlement
) -> list[tuple[Any, ...]]:
    """The rows for the files, and for those that a superseded source stood for."""
    rows: list[tuple[Any, ...]] = []
    for file, source in settled.sources.items():
        input, earlier = files[file].input, None if file.digest == source.digest else file.digest
        # A journal can change while its file does not, so such a file is always read.
        stamp = "" if files[file].profile.journal else input.stamp
        rows.append(
            (source.source_id, file.path, stamp, input.origin and input.origin.path, earlier)
        )
    kept = {old.source_id: (old, new) for old, new in settled.successors.items() if new}
    for source_id, *place, earlier in change.read(INPUTS, source_id=kept):
        old, new = kept[source_id]
        earlier = earlier or (None if old.digest == new.digest else old.digest)
        rows.append((new.source_id, *place, earlier))
    return rows


def _record_inputs(change: Draft, rows: list[tuple[Any, ...]], paths: list[str]) -> None:
    change.delete(FAILURES, path=paths)
    stored = set(change.read(INPUTS, path=paths))
    change.insert(INPUTS, [row for row in dict.fromkeys(rows) if row not in stored])


def _inherited(decision: New) -> frozenset[Label]:
    labels: frozenset[Label] = frozenset()
    for source in decision.supersedes:
        labels |= source.labels.difference(conflicts(source.labels, labels))
    return labels


def record_labels(
    change: Draft, labelling: Labelling, outcome: Outcome, new: Container[Facts] = ()
) -> None:
    rows = []
    for source, labels in labelling.labels.items():
        if gained := labels if source in new else labels - source.labels:
            rows += [(source.source_id, *label) for label in gained]
            outcome.labelled.add(source.source_id)
    change.insert(LABELS, sorted(rows))
    outcome.refused_labels |= labelling.refused


def record_archives(change: Draft, contents: Iterable[Contents]) -> None:
    rows = {
        (input.path, input.stamp, sum(not isinstance(verdict, Skipped) for verdict in verdicts))
        for input, was_packed, verdicts in contents
        if was_packed
    }
    rows -= set(change.read(ARCHIVES, path=[path for path, *_ in rows]))
    change.delete(ARCHIVES, path=[path for path, *_ in rows])
    change.insert(ARCHIVES, sorted(rows))


def record_failures(
    change: Draft, failures: Iterable[Failure], contents: Iterable[Contents], request: Request
) -> None:
    """A path has one row, for its latest failure. Failing the same way again changes nothing."""
    rows = {
        failure.input.path: (
            failure.input.path,
            failure.format,
            failure.code,
            failure.byte_offset,
            failure.message,
            sorted(map(spell, request.labels_of(failure.input))),
            failure.input.modified_ns,
        )
        for failure in failures
        if failure.code != codes.NOT_FOUND.name  # There is no file to hold that against.
    }
    # A profile's failure goes when it is entered. That of a folder, an archive or some other file
    # goes when it could be opened after all.
    opened = set()
    for input, _, verdicts in contents:
        profiles = {verdict.input.path for verdict in verdicts if isinstance(verdict, Identified)}
        opened |= {*holders(input.path)} - profiles
    stored = change.read(FAILURES, path=opened | rows.keys())
    change.delete(FAILURES, path=[row[0] for row in stored if rows.get(row[0]) != row])
    same = {row[0] for row in stored if rows.get(row[0]) == row}
    change.insert(FAILURES, [row for path, row in rows.items() if path not in same])
