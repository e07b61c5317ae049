"""What `top`, `diff` and `trend` have in common: checking what was asked for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from arrowprof.errors import QueryError, did_you_mean

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

Globs = str | Iterable[str]


def as_list(globs: Globs) -> list[str]:
    return [globs] if isinstance(globs, str) else list(globs)


def require_label_key(connection: Connection, key: str | None) -> None:
    if key is None:
        return
    keys = [known for (known,) in connection.fetch("SELECT DISTINCT key FROM labels ORDER BY 1")]
    if key not in keys:
        hint = did_you_mean(key, keys) or f" Their keys are: {', '.join(keys) or 'none'}."
        raise QueryError(f"no source has a label with the key {key!r}.{hint}")


def require_metrics(connection: Connection, globs: list[str], rows: str) -> None:
    """Refuse a glob that matches no `metric` of the rows that a FROM clause names."""
    unmatched = connection.fetch(
        f"""WITH known AS (SELECT DISTINCT metric FROM {rows})
            SELECT pattern, (SELECT list(metric ORDER BY metric) FROM known)
            FROM unnest($globs::VARCHAR[]) AS _(pattern)
            ANTI JOIN known ON matches_glob(metric, pattern)""",
        globs=globs,
    )
    if unmatched:
        pattern, metrics = unmatched[0]
        known = metrics or []
        hint = did_you_mean(pattern, known) or f" There are: {', '.join(known) or 'none'}."
        raise QueryError(f"no metric here matches {pattern!r}.{hint}")
