"""Changing which sources a lake has, and what they are called: `label` and `forget`."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyRelation

from arrowprof.core.errors import QueryError, UsageError
from arrowprof.core.labels import Label, spell
from arrowprof.core.results import Relabelled
from arrowprof.io import s3
from arrowprof.io.paths import holders, path_text
from arrowprof.lake.connection import Connection
from arrowprof.lake.tables import ARCHIVES, FAILURES, INPUTS, LABELS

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


@dataclass(frozen=True)
class Choice:
    """Sources, copies and failed inputs. Each kind of condition that is given must hold."""

    paths: Sequence[str]
    """Files, folders, archives or globs."""
    labels: Collection[Label]
    source_ids: Sequence[int]


def forget(connection: Connection, choice: Choice, dry_run: bool) -> DuckDBPyRelation:
    """Remove what is chosen, and list it. To forget a copy leaves its original."""
    if not (choice.paths or choice.labels or choice.source_ids):
        raise UsageError("say what to forget: a path, a label or a source id")
    if dry_run:
        return _chosen(connection, choice)
    with connection.amend() as change:
        chosen = _chosen(connection, choice)
        entries = connection.fetch(f"SELECT source_id, path, status FROM {chosen.alias}")
        change.remove_sources({id for id, _, status in entries if status not in ("copy", "failed")})
        copies = [(id, path) for id, path, status in entries if status == "copy"]
        change.delete(INPUTS, source_id={id for id, _ in copies}, path={it for _, it in copies})
        change.delete(FAILURES, path=[path for _, path, status in entries if status == "failed"])
        change.delete(ARCHIVES, path={it for _, path, _ in entries for it in holders(path)})
    return chosen


def label(
    connection: Connection,
    choice: Choice,
    labels: Collection[Label],
    remove: Collection[str],
    add: bool,
) -> Relabelled:
    """Give labels, in place of their keys' other values unless `add`; `remove` keys or labels."""
    dropped = {*remove, *(() if add else (key for key, _ in labels))}

    def revised(old: Collection[Label]) -> list[Label]:
        kept = (it for it in old if it[0] not in dropped and spell(it) not in dropped)
        return sorted({*kept, *labels})

    with connection.amend() as change:
        entries = connection.fetch(
            f"SELECT source_id, path FROM {_chosen(connection, choice).alias}"
        )
        sources: dict[int, list[Label]] = {id: [] for id, _ in entries if id is not None}
        for source_id, key, value in change.read(LABELS, source_id=sources):
            sources[source_id].append((key, value))
        change.delete(LABELS, source_id=sources)
        change.insert(LABELS, [(id, *it) for id, old in sources.items() for it in revised(old)])

        paths = [path for id, path in entries if id is None]
        failures = [
            (*row, [spell(it) for it in revised([text.partition("=")[::2] for text in texts])])
            for *row, texts in change.read(FAILURES, path=paths)
        ]
        change.delete(FAILURES, path=paths)
        change.insert(FAILURES, failures)
    return Relabelled(len(sources), len(failures))


def _chosen(connection: Connection, choice: Choice) -> DuckDBPyRelation:
    connection.select(choice.labels)
    paths = [_as_recorded(path) for path in choice.paths]
    # A name that exists means itself, brackets and all.
    globs = [path for path in paths if not os.path.lexists(path)]
    chosen = connection.compute(_CHOSEN, paths=paths, globs=globs, source_ids=[*choice.source_ids])
    if not len(chosen):
        raise QueryError(
            "no source, copy or failed input matches. To see what there is, run: "
            'arrowprof sql "SELECT source_id, path FROM sources"'
        )
    return chosen


def _as_recorded(path: str) -> str:
    return (path if path.startswith(s3.SCHEME) else path_text(Path(path).resolve())).rstrip("/")
