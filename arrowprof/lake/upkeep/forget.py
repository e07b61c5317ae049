"""`forget`: removing sources and failed inputs."""

from dataclasses import replace

from duckdb import DuckDBPyRelation

from arrowprof.core.conditions import parse
from arrowprof.core.errors import UsageError
from arrowprof.io.paths import holders
from arrowprof.lake.connection import Connection
from arrowprof.lake.selection import NothingSelected
from arrowprof.lake.tables import ARCHIVES, EXPIRED, FAILURES, INPUTS
from arrowprof.lake.upkeep.choice import NOTHING_CHOSEN, Choice, choose

_EXPIRING = """
    WITH source_labels AS (
        SELECT source_id, list(key || '=' || value) AS labels FROM labels GROUP BY source_id
    )
    SELECT path, stamp, archive, coalesce(earlier_digest, digest), modified_ns,
           coalesce(labels, [])
    FROM inputs
    SEMI JOIN {chosen} USING (source_id, path)
    JOIN (SELECT source_id, digest FROM sources) USING (source_id)
    LEFT JOIN arrivals USING (source_id)
    LEFT JOIN source_labels USING (source_id)
    UNION ALL
    SELECT path, NULL, NULL, NULL, modified_ns, labels
    FROM failures SEMI JOIN (FROM {chosen} WHERE status = 'failed') USING (path)"""


def forget(
    connection: Connection, choice: Choice, before: str | None, dry_run: bool, keep_hours: float
) -> DuckDBPyRelation:
    """Remove what is chosen, and list it. To forget a copy leaves its original.

    What goes for its age would come back with the next ingest of its folder, so a note of it stays.
    """
    if choice.is_everything and before is None:
        raise UsageError("say what to forget: a path, a label, a source id or --before")
    if dry_run:
        return _choose(connection, choice, before)
    with connection.amend() as change:
        change.retention_hours = keep_hours
        chosen = _choose(connection, choice, before)
        entries = connection.fetch(f"SELECT source_id, path, status FROM {chosen.alias}")
        if before is None:
            archives = {holder for _, path, _ in entries for holder in holders(path)}
            change.delete(ARCHIVES, path=archives)
        else:
            change.insert(EXPIRED, connection.fetch(_EXPIRING.format(chosen=chosen.alias)))
        change.remove_sources({id for id, _, status in entries if status not in ("copy", "failed")})
        copies = [(id, path) for id, path, status in entries if status == "copy"]
        change.delete(INPUTS, source_id={id for id, _ in copies}, path={path for _, path in copies})
        change.delete(FAILURES, path=[path for _, path, status in entries if status == "failed"])
    return chosen


def _choose(connection: Connection, choice: Choice, before: str | None) -> DuckDBPyRelation:
    if before is None:
        return choose(connection, choice)
    if not choice.is_everything:
        choose(connection, choice)  # A typo is an error, though on most days nothing is old enough.
    is_old = parse(f"recorded_at<{before}")
    try:
        return choose(connection, replace(choice, conditions=choice.conditions + is_old))
    except NothingSelected:
        return connection.compute(NOTHING_CHOSEN)
