"""Checking conditions against a lake, and saying why they chose nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arrowprof.core.conditions import Conditions
from arrowprof.core.errors import QueryError, UsageError, choices_hint

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection


class NothingSelected(QueryError):
    """No source or failed input is as the user described."""


def meeting_sources(connection: Connection, conditions: Conditions) -> dict[int, int]:
    """The run of each source that meets the conditions, by the source's id."""
    _require_sense(connection, conditions)
    return dict(connection.fetch("FROM _meeting_sources($wanted)", wanted=list(conditions)))


def recent_labels(connection: Connection, conditions: Conditions) -> str:
    """Labels to suggest: the newest, with those of the conditions' keys first."""
    known = connection.fetch(
        """SELECT key || '=' || value FROM labels GROUP BY key, value
           ORDER BY list_contains(_condition_keys($wanted), key) DESC, max(source_id) DESC, 1
           LIMIT 20""",
        wanted=list(conditions),
    )
    return ", ".join(label for (label,) in known) or "none"


def _require_sense(connection: Connection, conditions: Conditions) -> None:
    doubtful = connection.fetch(
        """SELECT key, wanted, _is_time_key(key) FROM _conditions($wanted)
           WHERE CASE WHEN NOT _is_time_key(key) THEN operator = '!='
                      WHEN operator IN ('=', '!=') AND regexp_matches(wanted, '[*?]') THEN false
                      ELSE _as_time(wanted) IS NULL END""",
        wanted=list(conditions),
    )
    for key, wanted, is_time in doubtful:
        if is_time:
            raise UsageError(
                f"{wanted!r} is not a time, or could be read in two ways. Write the year first, "
                "as in 2026-12-01 or '2026-12-01 14:30+01:00', or give an age, such as 90d."
            )
        # With a typo in the key, every source would meet this.
        known = connection.fetch("SELECT DISTINCT key FROM _selectable([$key]) ORDER BY 1", key=key)
        if (key,) not in known:
            hint = choices_hint(key, [other for (other,) in known])
            raise QueryError(f"no source has a label with the key {key!r}.{hint}")
