"""A page is mailed and published, so it has no absolute path of the machine that made it."""

from collections.abc import Callable
from dataclasses import is_dataclass, replace
from typing import Any

from arrowprof.analysis.redaction import without_folders
from arrowprof.lake.connection import Connection


def with_short_paths(connection: Connection, content: dict[str, Any]) -> dict[str, Any]:
    """The template's variables, with every text in them shortened, wherever it came from."""
    texts: list[str] = []
    _map_texts(content, texts.append)
    known = connection.fetch("SELECT path FROM sources UNION ALL SELECT path FROM failures")
    shortened = without_folders(texts, (path for (path,) in known))
    return dict(_map_texts(content, lambda text: shortened.get(text, text)))


def _map_texts(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {key: _map_texts(item, change) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **_map_texts(vars(value), change))
    return value
