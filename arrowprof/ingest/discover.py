"""Finding the files that paths stand for, in the order that gives sources their ids."""

import glob
import os
import stat
from collections.abc import Iterable, Iterator
from errno import ELOOP
from pathlib import Path
from typing import Any

from arrowprof.core.codes import NOT_FOUND, UNREADABLE
from arrowprof.core.errors import cause_of
from arrowprof.ingest.inputs import Failure, Input
from arrowprof.io import s3
from arrowprof.io.paths import holders, path_text
from arrowprof.lake.store.base import BATCHES, MANIFEST

_NO_MATCH = "no such file or folder, and no match as a glob"


def discover(paths: Iterable[str]) -> list[Input | Failure]:
    """Each file once: by argument, then by sorted path."""
    found: dict[str, Input | Failure] = {}
    folders_seen: set[str] = set()
    for argument in paths:
        is_url = argument.startswith(s3.SCHEME)
        for item in _list_objects(argument) if is_url else _expand(argument, folders_seen):
            path = item.path if isinstance(item, Input) else item.input.path
            first = found.setdefault(path, item)
            if isinstance(first, Input) and isinstance(item, Input) and item.named:
                found[path] = first._replace(named=True)
    return list(found.values())


def _expand(argument: str, seen: set[str]) -> Iterator[Input | Failure]:
    """A name that exists means itself, brackets and all. Any other is tried as a glob."""
    exists = os.path.lexists(argument)
    matches = [argument] if exists else sorted(glob.glob(argument, recursive=True))  # noqa: PTH207
    if not matches:
        yield _failure(path_text(Path(argument).absolute()), None, NOT_FOUND.name, _NO_MATCH)
    for match in matches:
        yield from _walk(Path(match).absolute(), seen)


def _walk(root: Path, seen: set[str]) -> Iterator[Input | Failure]:
    pending: list[tuple[Path, str, str | None]] = [(root, os.path.realpath(root), None)]
    while pending:
        file, real, below = pending.pop()
        path, named = path_text(real), below is None
        try:
            status = os.stat(real)  # noqa: PTH116
            if stat.S_ISREG(status.st_mode):
                yield Input(path, file, 0, "", named, below).as_of(status)
            elif stat.S_ISDIR(status.st_mode):
                if real not in seen:  # Links are followed, so this is what ends a loop of them.
                    seen.add(real)
                    prefix = f"{below}/" if below else ""
                    pending += [
                        (file / name, target, prefix + path_text(name))
                        for name, target in reversed(_children(real))
                    ]
            elif named:
                yield _failure(path, below, NOT_FOUND.name, "not a regular file or a folder")
        except OSError as error:
            code = _code_of(error)
            shown = path_text(file) if code == NOT_FOUND.name else path  # A broken link, as itself.
            yield _failure(shown, below, code, cause_of(error))


def _children(folder: str) -> list[tuple[str, str]]:
    """Names, and the paths that they resolve to."""
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda it: it.name + "/" * it.is_dir(follow_symlinks=False))
    if {MANIFEST, BATCHES} <= {entry.name for entry in entries}:
        return []  # A lake, quite possibly the one being written.
    return [(it.name, os.path.realpath(it) if it.is_symlink() else it.path) for it in entries]


def _list_objects(url: str) -> Iterator[Input | Failure]:
    url = url.rstrip("/")
    try:
        with s3.client() as client:
            listings = {url: client.find(url, detail=True)}
            if not listings[url] and glob.has_magic(url):
                matches = (s3.SCHEME + key for key in sorted(client.glob(url)))
                listings = {match: client.find(match, detail=True) for match in matches}
    except OSError as error:
        # Held against the folder, which a later ingest of anything in it will clear.
        folder = next(it for it in holders(url) if not glob.has_magic(it))
        yield _failure(folder, None, _code_of(error), cause_of(error))
        return
    if not any(listings.values()):
        yield _failure(url, None, NOT_FOUND.name, _NO_MATCH)
    for root, objects in listings.items():
        lakes = tuple(
            key.removesuffix(MANIFEST) + BATCHES for key in objects if key.endswith(MANIFEST)
        )
        for key in sorted(objects):
            if not (key.endswith("/") or key.startswith(lakes)):
                yield _object(root, s3.SCHEME + key, objects[key])


def _object(root: str, url: str, details: dict[str, Any]) -> Input:
    below = url.removeprefix(f"{root}/") if url != root else None
    stamp, written_ns = details["ETag"].strip('"'), int(details["LastModified"].timestamp()) * 10**9
    return Input(
        url, Path(url), details["size"], stamp, url == root, below, None, *[written_ns] * 2
    )


def _code_of(error: OSError) -> str:
    """What cannot be listed may well hold profiles, so the lake must know of the gap."""
    is_absent = isinstance(error, FileNotFoundError | NotADirectoryError) or error.errno == ELOOP
    return NOT_FOUND.name if is_absent else UNREADABLE.name


def _failure(path: str, below: str | None, code: str, message: str) -> Failure:
    return Failure(Input(path, Path(path), 0, "", below is None, below), None, code, message)
