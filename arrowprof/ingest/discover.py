"""Finding the files that paths stand for, in the order that gives sources their ids."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from arrowprof.ingest.inputs import Failure, Input, path_text
from arrowprof.labels import Label
from arrowprof.lake.store import BATCHES, MANIFEST

NOT_FOUND = "not_found"


def discover(paths: Iterable[str], labels: tuple[Label, ...]) -> list[Input | Failure]:
    """Each file once: by argument, then by sorted path."""
    found: dict[str, Input | Failure] = {}
    folders_seen: set[str] = set()
    for argument in paths:
        given = Path(argument).absolute()
        for item in _walk(given, labels, folders_seen):
            first = found.setdefault(item.path, item)
            if isinstance(first, Input) and isinstance(item, Input) and item.named:
                found[item.path] = replace(first, named=True)
    return list(found.values())


def _walk(root: Path, labels: tuple[Label, ...], seen: set[str]) -> Iterator[Input | Failure]:
    pending = [(root, os.path.realpath(root))]
    while pending:
        file, real = pending.pop()
        path, named = path_text(real), file is root
        try:
            status = file.stat()
            if stat.S_ISREG(status.st_mode):
                yield Input(path, file, status.st_size, _stamp(status), named, labels)
            elif stat.S_ISDIR(status.st_mode):
                if real not in seen:  # Links are followed, so this is what ends a loop of them.
                    seen.add(real)
                    pending += reversed(_children(file, real))
            elif named:
                yield Failure(path, labels, None, NOT_FOUND, "not a regular file or a folder")
        except OSError as error:
            code = "unreadable" if isinstance(error, PermissionError) else NOT_FOUND
            yield Failure(path, labels, None, code, error.strerror or str(error))


def _children(folder: Path, real: str) -> list[tuple[Path, str]]:
    with os.scandir(real) as scan:
        entries = sorted(
            scan, key=lambda entry: entry.name + "/" * entry.is_dir(follow_symlinks=False)
        )
    if {MANIFEST, BATCHES} <= {entry.name for entry in entries}:
        return []  # A lake, quite possibly the one being written.
    return [
        (folder / entry.name, os.path.realpath(entry) if entry.is_symlink() else entry.path)
        for entry in entries
    ]


def _stamp(status: os.stat_result) -> str:
    # The change time catches a rewrite that kept the size and restored the modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
