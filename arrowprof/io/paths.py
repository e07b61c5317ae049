"""Paths as the lake records them."""

import os
from collections.abc import Iterator
from pathlib import Path

_open_folders: dict[tuple[int, int, int], int] = {}


def path_text(path: str | os.PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def utf8_name(folder: str) -> str:
    """A name for the folder that DuckDB, Arrow and Polars take, as they refuse all but UTF-8.

    Only Linux lets a name be anything else, and there /proc has a name for whatever is open.
    """
    if path_text(folder) == folder:
        return folder
    status = Path(folder).stat()
    identity = os.getpid(), status.st_dev, status.st_ino
    if identity not in _open_folders:
        _open_folders[identity] = os.open(folder, os.O_RDONLY)
    return f"/proc/{os.getpid()}/fd/{_open_folders[identity]}"


def holders(path: str) -> Iterator[str]:
    """The path and those above it, any of which may be an archive."""
    while path:
        yield path
        path = path.rpartition("/")[0]
