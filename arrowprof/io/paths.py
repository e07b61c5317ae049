"""Paths as the lake records them."""

import os
from collections.abc import Iterator


def path_text(path: str | os.PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def holders(path: str) -> Iterator[str]:
    """The path and those above it, any of which may be an archive."""
    while path:
        yield path
        path = path.rpartition("/")[0]
