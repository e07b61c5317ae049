"""The summary of an ingest, folded from what its commits did."""

import json
from collections.abc import Collection, Sequence

from arrowprof.core import codes
from arrowprof.core.diagnostics import Finding
from arrowprof.core.labels import spell
from arrowprof.core.results import IngestSummary
from arrowprof.core.text import counted
from arrowprof.ingest.commit import Outcome
from arrowprof.ingest.request import Request
from arrowprof.lake.connection import Connection


def summarize(outcomes: Sequence[Outcome], request: Request) -> IngestSummary:
    summary = IngestSummary()
    for outcome in outcomes:
        for input, source, diagnostics, superseded, _ in outcome.added:
            summary.added[source.format] += 1
            summary.added_bytes += source.size_bytes
            summary.partial += source.status == "partial"
            summary.superseded += superseded
            serious = (diagnostic for diagnostic in diagnostics if diagnostic.severity != "info")
            summary.warnings += [Finding(input.path, d.code, d.message) for d in serious]
        unchanged = sum(input.path == source.path for input, source in outcome.found)
        summary.unchanged += unchanged
        summary.copies += len(outcome.found) - unchanged
        for path, reason in outcome.skipped:
            summary.skipped[reason] += 1
            summary.first_skipped.setdefault(reason, path)
        summary.failures += [Finding(f.input.path, f.code, f.message) for f in outcome.failures]
    added = {added.source.source_id for outcome in outcomes for added in outcome.added}
    summary.labelled = len(set().union(*(outcome.labelled for outcome in outcomes)) - added)
    summary.warnings += _remarks(outcomes, request)
    return summary


def _remarks(outcomes: Sequence[Outcome], request: Request) -> list[Finding]:
    remarks = []
    if identical := sum(added.is_identical for outcome in outcomes for added in outcome.added):
        message = (
            f"{counted(identical, 'new source')} with the same bytes as another counted as a "
            "separate run. If such files are copies, ingest with --skip-identical."
        )
        remarks.append(Finding(None, codes.IDENTICAL_RUNS.name, message))
    if refused := [pair for outcome in outcomes for pair in outcome.refused_labels.items()]:
        path, labels = refused[0]
        message = (
            f"{counted(len(refused), 'file')} turned out to be of runs that have other labels, and "
            f"those stay: {path} did not get {', '.join(map(spell, labels))}. To change a run's "
            "labels, use `arrowprof label`."
        )
        remarks.append(Finding(None, codes.LABELS_KEPT.name, message))
    if apart := [path for outcome in outcomes for path in outcome.kept_apart]:
        message = (
            "it was recorded over an hour from the passes beside it, so it is a run of its own. "
            "If they are one run, ingest them together with --replace."
        )
        remarks += [Finding(path, codes.SEPARATE_PASS.name, message) for path in apart]
    if layout := request.layout:
        inputs = (input for outcome in outcomes for input, _ in outcome.entered)
        if unmatched := [input for input in inputs if not request.layout_labels(input)]:
            message = (
                f"{counted(len(unmatched), 'file')} did not match {layout.pattern!r} and got no "
                f"labels from it, such as {unmatched[0].below or unmatched[0].path}. "
                "* is one name; ** is any."
            )
            remarks.append(Finding(None, codes.LAYOUT_MISMATCH.name, message))
    return remarks


def count_repeats(connection: Connection, outcomes: Sequence[Outcome]) -> int:
    """How many new sources are not counted. Only a query says which file of a capture counts."""
    new = {added.source.source_id for outcome in outcomes for added in outcome.added}
    repeats = connection.fetch("SELECT source_id FROM _repeated_sources") if new else []
    return sum(source_id in new for (source_id,) in repeats)


def stored_warnings(
    connection: Connection, options: Collection[tuple[str, object]]
) -> list[Finding]:
    """What queries find in the selected sources."""
    given = json.dumps({name: value for name, value in options if isinstance(value, str)})
    connection.fetch("SET VARIABLE ingest_options = $given", given=given)
    warnings = connection.fetch(
        """SELECT path, code, message FROM _summary_warnings JOIN sources USING (source_id)
           ORDER BY source_id, byte_offset, code, message"""
    )
    return list(map(Finding._make, warnings))
