"""Which sources `label` and `forget` are to act on."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyRelation

from arrowprof.core.conditions import Conditions
from arrowprof.io import s3
from arrowprof.io.paths import path_text
from arrowprof.lake.connection import Connection
from arrowprof.lake.selection import NothingSelected

_CHOSEN = """
    WITH entries AS (
        SELECT source_id, path, format, status FROM sources
        UNION ALL SELECT NULL, path, format, 'failed' FROM failures
        UNION ALL SELECT source_id, copies.path, format, 'copy'
                  FROM copies JOIN sources USING (source_id)
    ),
    chosen AS (
        FROM entries
        WHERE (len($source_ids) = 0 OR list_contains($source_ids, source_id))
            AND (len($paths) = 0 OR path IN (
                SELECT path FROM entries, unnest($paths) AS _(given)
                WHERE starts_with(path || '/', given || '/')
                    OR (list_contains($globs, given) AND path || '/' GLOB given || '/*')))
    )
    -- A source's copies go with it.
    FROM chosen
    UNION FROM entries WHERE source_id IN (SELECT source_id FROM chosen WHERE status <> 'copy')
    ORDER BY source_id, status = 'copy', path"""
NOTHING_CHOSEN = "SELECT source_id, path, format, status FROM sources WHERE false"


@dataclass(frozen=True)
class Choice:
    """Sources, copies and failed inputs. Each kind of condition that is given must hold."""

    paths: Sequence[str]
    """Files, folders, archives or globs."""
    conditions: Conditions
    source_ids: Sequence[int]

    @property
    def is_everything(self) -> bool:
        return not (self.paths or self.conditions or self.source_ids)


def choose(connection: Connection, choice: Choice) -> DuckDBPyRelation:
    """A row for each: its source_id, path, format and status."""
    connection.select(choice.conditions)
    paths = [_as_recorded(path) for path in choice.paths]
    # A name that exists means itself, brackets and all.
    globs = [path for path in paths if not os.path.lexists(path)]
    chosen = connection.compute(_CHOSEN, paths=paths, globs=globs, source_ids=[*choice.source_ids])
    if not len(chosen):
        raise NothingSelected(
            "no source, copy or failed input matches. To see what there is, run: "
            'arrowprof sql "SELECT source_id, path FROM sources"'
        )
    return chosen


def _as_recorded(path: str) -> str:
    return (path if path.startswith(s3.SCHEME) else path_text(Path(path).resolve())).rstrip("/")
