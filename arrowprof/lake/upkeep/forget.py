"""`forget`: removing sources and failed inputs."""

from duckdb import DuckDBPyRelation

from arrowprof.core.errors import UsageError
from arrowprof.io.paths import holders
from arrowprof.lake.connection import Connection
from arrowprof.lake.tables import ARCHIVES, FAILURES, INPUTS
from arrowprof.lake.upkeep.choice import Choice, choose


def forget(
    connection: Connection, choice: Choice, dry_run: bool, keep_hours: float
) -> DuckDBPyRelation:
    """Remove what is chosen, and list it. To forget a copy leaves its original."""
    if not (choice.paths or choice.labels or choice.source_ids):
        raise UsageError("say what to forget: a path, a label or a source id")
    if dry_run:
        return choose(connection, choice)
    with connection.amend() as change:
        change.retention_hours = keep_hours
        chosen = choose(connection, choice)
        entries = connection.fetch(f"SELECT source_id, path, status FROM {chosen.alias}")
        change.remove_sources({id for id, _, status in entries if status not in ("copy", "failed")})
        copies = [(id, path) for id, path, status in entries if status == "copy"]
        change.delete(INPUTS, source_id={id for id, _ in copies}, path={path for _, path in copies})
        change.delete(FAILURES, path=[path for _, path, status in entries if status == "failed"])
        change.delete(ARCHIVES, path={holder for _, path, _ in entries for holder in holders(path)})
    return chosen
