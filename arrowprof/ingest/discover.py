"""Finding the files that paths stand for, in the order that gives sources their ids."""

import glob
import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from errno import ELOOP
from pathlib import Path

from arrowprof.core.codes import NOT_FOUND, UNREADABLE
from arrowprof.core.errors import cause_of
from arrowprof.ingest.inputs import Failure, Input
from arrowprof.io import s3
from arrowprof.io.paths import holders, path_text
from arrowprof.lake.store.base import BATCHES, CATALOG, COMMIT_LOCK, HISTORY, LEASES, MANIFEST

_NO_MATCH = "no such file or folder, and no match as a glob"
_NOT_A_FILE = (
    "not a regular file or a folder. A pipe cannot be read twice, as a profile is: "
    "save it to a file first"
)
_LAKE_NAMES = {MANIFEST, CATALOG, BATCHES, HISTORY, LEASES, COMMIT_LOCK}
_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/self/")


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
        # To a worker, the name of a descriptor would mean another file.
        is_own = match.startswith(_DESCRIPTORS) and Path(match).is_file()
        yield from _walk(Path(match).resolve() if is_own else Path(match).absolute(), seen)


def _walk(root: Path, seen: set[str]) -> Iterator[Input | Failure]:
    pending: list[tuple[Path, str, str | None]] = [(root, os.path.realpath(root), None)]
    while pending:
        file, real, below = pending.pop()
        path, named = path_text(real), below is None
        try:
            status = os.stat(file if named else real)  # noqa: PTH116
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
                yield _failure(path_text(file), below, NOT_FOUND.name, _NOT_A_FILE)
        except OSError as error:
            code = _code_of(error)
            shown = path_text(file) if code == NOT_FOUND.name else path  # A broken link, as itself.
            yield _failure(shown, below, code, cause_of(error))


def _children(folder: str) -> list[tuple[str, str]]:
    """Names, and the paths that they resolve to."""
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=_as_in_paths)
    if _is_lake({entry.name for entry in entries}):
        return []
    return [
        (entry.name, os.path.realpath(entry) if entry.is_symlink() else entry.path)
        for entry in entries
    ]


def _as_in_paths(entry: os.DirEntry[str]) -> str:
    return f"{entry.name}/" if entry.is_dir(follow_symlinks=False) else entry.name


def _is_lake(names: Set[str]) -> bool:
    """A lake is not searched. Three of its names are needed, as other tools have some too."""
    return len(names & _LAKE_NAMES) >= 3 and not names.isdisjoint({CATALOG, COMMIT_LOCK, LEASES})


def _list_objects(argument: str) -> Iterator[Input | Failure]:
    url = path_text(argument).rstrip("/")
    try:
        listings = {url: _objects_at(url, may_be_object=not argument.endswith("/"))}
        if not listings[url] and glob.has_magic(url):
            with s3.client() as client:
                matches = [s3.SCHEME + key for key in sorted(client.glob(url))]
            listings = {match: _objects_at(match) for match in matches}
    except OSError as error:
        # Held against the folder, which a later ingest of anything in it will clear.
        folder = next(holder for holder in holders(url) if not glob.has_magic(holder))
        yield _failure(folder, None, _code_of(error), cause_of(error))
        return
    if not any(listings.values()):
        yield _failure(url, None, NOT_FOUND.name, _NO_MATCH)
    for root, objects in listings.items():
        lakes = _lakes_among(objects)
        for found in objects:
            if found.url == root:
                yield remote_input(found)._replace(named=True)
            elif not found.url.startswith(lakes):
                yield remote_input(found)._replace(below=found.url.removeprefix(f"{root}/"))


def _objects_at(url: str, may_be_object: bool = True) -> list[s3.Object]:
    """The object of that name and those below it: S3 can have both."""
    objects: list[s3.Object] = []
    if may_be_object and "/" in url.removeprefix(s3.SCHEME):
        with suppress(PermissionError):  # Also the answer for a missing key, to one who can't list.
            objects += filter(None, [s3.head(url)])
    try:
        return sorted([*objects, *s3.objects_under(f"{url}/")])
    except PermissionError:
        if not objects:
            raise
        return objects


def _lakes_among(objects: Iterable[s3.Object]) -> tuple[str, ...]:
    names: dict[str, set[str]] = defaultdict(set)
    for found in objects:
        for holder in holders(found.url):
            folder, _, name = holder.rpartition("/")
            if name in _LAKE_NAMES:
                names[folder].add(name)
    return tuple(f"{folder}/" for folder in names if _is_lake(names[folder]))


def remote_input(found: s3.Object) -> Input:
    """The stamp has the time as well as the ETag: a run may leave the same bytes as the last."""
    seconds = int(found.written.timestamp())
    stamp = "{}:{}".format(found.tag.strip('"'), seconds)
    input = Input(found.url, Path(found.url), found.size, stamp, named=False)
    return input._replace(modified_ns=seconds * 10**9, appeared_ns=seconds * 10**9)


def _code_of(error: OSError) -> str:
    """What cannot be listed may well hold profiles, so the lake must know of the gap."""
    is_absent = isinstance(error, FileNotFoundError | NotADirectoryError) or error.errno == ELOOP
    return NOT_FOUND.name if is_absent else UNREADABLE.name


def _failure(path: str, below: str | None, code: str, message: str) -> Failure:
    return Failure(Input(path, Path(path), 0, "", below is None, below), None, code, message)
