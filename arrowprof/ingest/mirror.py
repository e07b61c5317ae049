"""Where in the scratch folder a file goes: at its own path, below one of several trees.

    TREE/ci/job.tar/pmc_1/a.csv    TREE/s3:/bucket/run/a.csv

Formats read meaning into names, and look for sidecars, so paths are kept. But S3 and archives hold
paths that no one folder can: `run` beside `run/a`, `a//b` beside `a/b`, and on macOS `A` beside
`a`. Those go to different trees. Nothing here depends on the machine, as one worker may identify a
file and another convert it.
"""

import unicodedata
from functools import lru_cache
from itertools import count
from pathlib import Path

import xxhash

from arrowprof.io import s3
from arrowprof.io.paths import holders, path_text

LONGEST_NAME_BYTES = 255
LONGEST_PATH_BYTES = 800
"""With the scratch folder's own, within macOS's 1,024."""
MOST_NAMES = 100
"""Deleting a tree takes a descriptor for each level."""
KEPT_NAMES = 3
"""Of a path that is too long: as many as any format looks at."""
_S3_FOLDER = s3.SCHEME.rstrip("/")


def mirrored(path: str, tree: str) -> Path:
    """The place of an absolute path or a URL, relative to the scratch folder."""
    is_remote = path.startswith(s3.SCHEME)
    names = [_S3_FOLDER, *path.split("/")[2:]] if is_remote else path.split("/")[1:]
    names = [_storable(name) for name in names]
    if len(names) > MOST_NAMES or len("/".join(names).encode()) > LONGEST_PATH_BYTES:
        names[1:-KEPT_NAMES] = [_digest("/".join(names[:-KEPT_NAMES]))]
    return Path("/".join([_digest(tree), *names]))


def path_of(file: Path) -> Path:
    """The input's own path for one that is relative to the scratch folder; any other as it is."""
    if file.is_absolute():
        return file
    path = Path(*file.parts[1:])
    return path if path.parts[:1] == (_S3_FOLDER,) else "/" / path


def folded(name: str) -> str:
    """Equal for any two names or paths that some file system takes for one."""
    return unicodedata.normalize("NFD", path_text(name)).casefold()


class Trees:
    """Places for the members of one archive, no two of which collide."""

    def __init__(self, first_tree: str) -> None:
        self._first_tree = first_tree
        self._files: set[str] = set()
        """The folded paths of the files that have been placed."""
        self._folders: dict[str, str] = {}
        """The folders of those files, by folded path."""
        self._numbers = count()

    def place(self, path: str) -> Path:
        """In the first tree if it can be, or else with the others of its folder, or else alone."""
        for tree in (self._first_tree, f"{self._first_tree}\0{path.rpartition('/')[0]}"):
            if self._take(place := mirrored(path, tree)):
                return place
        return mirrored(path, f"{self._first_tree}\0{next(self._numbers)}\0{path}")

    def free(self, place: Path) -> None:
        self._files.discard(folded(str(place)))

    def _take(self, place: Path) -> bool:
        file, folders = folded(str(place)), {}
        for folder in holders(str(place).rpartition("/")[0]):
            key = folded(folder)
            if self._folders.get(key) == folder:
                break
            if key in self._files or key in self._folders:
                return False
            folders[key] = folder
        if file in self._files or file in self._folders:
            return False
        self._files.add(file)
        self._folders |= folders
        return True


@lru_cache  # Folders' names come again for each of their files.
def _storable(name: str) -> str:
    name = path_text(name).replace("\0", r"\x00")
    if name in ("", ".", ".."):
        return f"({name})"
    if len(name.encode()) > LONGEST_NAME_BYTES:  # What formats go by is at its two ends.
        return name[:24] + _digest(name) + name[-32:]
    return name


def _digest(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(path_text(text).encode())
