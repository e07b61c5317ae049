"""What an answer may be missing: inputs that failed, were cut short or lost records."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from posixpath import dirname
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.core.codes import UNKNOWN_FORMAT
from arrowprof.core.conditions import Conditions
from arrowprof.core.errors import QueryError
from arrowprof.core.schema import SOURCE_ID
from arrowprof.core.text import examples_of
from arrowprof.io.paths import holders
from arrowprof.lake.tables import FAILURES

if TYPE_CHECKING:
    from datetime import datetime

    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

EXAMPLES = 3


class Gap(NamedTuple):
    path: str
    state: str
    format: str | None
    """None if the input may be of any format."""
    run_id: int | None = None
    labels: tuple[str, ...] = ()
    """Those of a failed input, as KEY=VALUE."""
    modified_at: datetime | None = None


def spell_gaps(gaps: Sequence[Gap], noun: str) -> str:
    examples = sorted(f"{gap.path} ({gap.state})" for gap in gaps)[:EXAMPLES]
    return examples_of([(example, len(gaps)) for example in examples], noun)


def warn_of_incomplete_inputs(connection: Connection, format: str | None = None) -> None:
    """Log the inputs of one format, or of all, that failed or were cut short."""
    if problem := _incomplete_inputs(connection, format):
        log.warning("%s", problem)


def require_complete_inputs(connection: Connection, format: str, allow_incomplete: bool) -> None:
    """A compiler trusts its profile, so one is not made over a gap unless the user says so."""
    if allow_incomplete:
        warn_of_incomplete_inputs(connection, format)
    elif problem := _incomplete_inputs(connection, format):
        raise QueryError(
            f"{problem}. Mend or `arrowprof forget` them, or export with --allow-incomplete."
        )


def warn_of_findings(connection: Connection, view: str) -> None:
    """Log the first few rows of a view that has the columns of `_query_diagnostics`."""
    findings = connection.fetch(
        f"""SELECT source_id, message, count(*) OVER () FROM {view}
            ORDER BY source_id, byte_offset, message LIMIT {EXAMPLES}"""
    )
    for source_id, message, _ in findings:
        log.warning("source %d: %s", source_id, message)
    if findings and (more := findings[0][2] - len(findings)):
        log.warning("and %d more like that; see the diagnostics view", more)


def lossy_sources(connection: Connection) -> list[Gap]:
    """The sources that count, and were cut short or have a finding that `loses_data`."""
    # Two formats may give one name to different findings.
    codes = [
        f"{module.name} {code.name}"
        for module in connection.definitions.modules
        for code in module.codes
        if code.loses_data
    ]
    query = """
        WITH losses AS (
            SELECT source_id, string_agg(DISTINCT code, ', ' ORDER BY code) AS codes
            FROM diagnostics JOIN sources USING (source_id)
            WHERE severity <> 'info'
                AND list_has_any($codes, [format || ' ' || code, 'core ' || code])
            GROUP BY source_id)
        SELECT path, if(status = 'partial', 'cut short', codes), format, run_id
        FROM counted_sources LEFT JOIN losses USING (source_id)
        WHERE status = 'partial' OR codes IS NOT NULL"""
    return [Gap(*row) for row in connection.fetch(query, codes=codes)]


def failed_inputs(
    connection: Connection, wanted: Conditions = (), *, with_strangers: bool = True
) -> Iterator[Gap]:
    """The inputs that, had they been read, might be selected and meet the conditions `wanted`.

    One with another value for a key would not. One that lacks the key might have come by it:
    --layout labels the files in an archive or a folder, and a pass has the labels of its run.
    Strangers are files of no known format.
    """
    if not connection.manifest.files(FAILURES.name):
        return
    # Only its content could have told a file's properties.
    failures = connection.fetch(
        """SELECT path, format, code, labels, make_timestamp(modified_ns // 1000), list_filter(
                      list_sort(list_distinct(selected.lacking || chosen.lacking)),
                      lambda key: NOT list_contains(properties, key))
           FROM _possible_failures($selection) AS selected
           JOIN (SELECT path, lacking FROM _possible_failures($wanted)) AS chosen USING (path),
           (SELECT coalesce(list(DISTINCT key), []) AS properties FROM _source_properties)""",
        selection=list(connection.selection),
        wanted=list(wanted),
    )
    is_any_lacking = any(lacking for *_, lacking in failures)
    is_beside_a_run = _neighbourhood(connection) if is_any_lacking else lambda path: False
    for path, format, code, labels, modified_at, lacking in failures:
        is_stranger = code == UNKNOWN_FORMAT.name
        if is_stranger and not with_strangers:
            continue
        may_hold_any = format is None and not is_stranger
        if lacking and (SOURCE_ID.name in lacking or not (may_hold_any or is_beside_a_run(path))):
            continue
        state = f"failed, with no {' or '.join(lacking)} label" if lacking else "failed"
        yield Gap(path, state, format, None, tuple(labels), modified_at)


def _neighbourhood(connection: Connection) -> Callable[[str], bool]:
    """Whether a path is in a source's folder, or among the passes of a run."""
    places = connection.fetch(
        "SELECT DISTINCT parse_dirpath(path), parse_dirpath(collection) FROM sources"
    )
    folders, collections = {place[0] for place in places}, {place[1] for place in places}
    return lambda path: dirname(path) in folders or not collections.isdisjoint(holders(path))


def _incomplete_inputs(connection: Connection, format: str | None) -> str | None:
    partial = "SELECT path, 'cut short', format FROM counted_sources WHERE status = 'partial'"
    gaps = [Gap(*row) for row in connection.fetch(partial)]
    gaps += failed_inputs(connection, with_strangers=False)
    if format:
        gaps = [gap for gap in gaps if gap.format in (format, None)]
    noun = f"incomplete {format} input" if format else "incomplete input"
    return spell_gaps(gaps, noun) if gaps else None
