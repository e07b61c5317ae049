"""What `top`, `diff` and `trend` have in common: checking what was asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.core.errors import QueryError, choices_hint

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection


def require_label_key(connection: Connection, key: str | None, or_property: bool = False) -> None:
    if key is None:
        return
    properties = "UNION SELECT key FROM _source_properties" if or_property else ""
    found = connection.fetch(f"SELECT DISTINCT key FROM labels {properties} ORDER BY 1")
    keys = [known for (known,) in found]
    if key not in keys:
        raise QueryError(f"no source has a label with the key {key!r}.{choices_hint(key, keys)}")


def require_metrics(connection: Connection, globs: list[str], rows: str) -> None:
    """Refuse a glob that matches no `metric` of the rows that a FROM clause names."""
    if not globs:
        return
    unmatched = connection.fetch(
        f"""WITH known AS (SELECT DISTINCT metric FROM {rows})
            SELECT pattern, (SELECT list(metric ORDER BY metric) FROM known)
            FROM unnest($globs::VARCHAR[]) AS _(pattern)
            ANTI JOIN known ON matches_glob(metric, pattern)""",
        globs=globs,
    )
    if unmatched:
        pattern, metrics = unmatched[0]
        hint = choices_hint(pattern, metrics or [])
        raise QueryError(f"no metric here matches {pattern!r}.{hint}")
