"""What Python calls accept. Wherever they take several of a thing, they take one too."""

import os
from collections.abc import Iterable, Mapping

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Texts = str | Iterable[str]
Constants = Mapping[str, float] | Texts
"""A mapping, or NAME=NUMBER strings."""


def as_list(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def path_list(*groups: Paths) -> list[str]:
    lists = ([group] if isinstance(group, str | os.PathLike) else group for group in groups)
    return [os.fspath(path) for paths in lists for path in paths]
