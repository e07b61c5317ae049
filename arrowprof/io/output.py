"""Writing an output: a file whole or not at all, and a stream from where it stands."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from arrowprof.core.errors import ArrowprofError, cause_of

Pieces = Iterable[bytes | memoryview]

_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(\d+)(?:/task/\d+)?)/fd/(\d+)")
_MOST_LINKS = 40
"""Linux's MAXSYMLINKS."""


class Descriptor(NamedTuple):
    number: int
    is_ours: bool


def save(file: Path, pieces: Pieces) -> None:
    with _reporting_errors(str(file)):
        descriptor = descriptor_at(file)
        if descriptor and descriptor.is_ours:
            # Opened anew, a job's log would have another position, and be written over.
            with os.fdopen(descriptor.number, "wb", closefd=False) as stream:
                stream.writelines(pieces)
        elif descriptor or (file.exists() and not file.is_file()):  # Or a device, or a pipe.
            with file.open("ab") as stream:
                stream.writelines(pieces)
        else:
            _replace(Path(os.path.realpath(file)), pieces)


def write_to_stdout(pieces: Pieces) -> None:
    with _reporting_errors("to standard output"):
        if sys.stdout is None:
            raise OSError("it is closed")
        for piece in pieces:
            sys.stdout.buffer.write(piece)
            sys.stdout.buffer.flush()


def descriptor_at(file: Path) -> Descriptor | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MOST_LINKS):
        file = Path(os.path.realpath(file.parent), file.name)
        if match := _DESCRIPTOR.fullmatch(str(file)):
            return Descriptor(int(match[2]), match[1] in (None, str(os.getpid())))
        try:
            file = file.parent / file.readlink()
        except OSError:  # Not a link.
            break
    return None


def _replace(file: Path, pieces: Pieces) -> None:
    aside = file.with_name(f".{uuid4().hex}.tmp")
    try:
        with aside.open("wb") as stream:
            stream.writelines(pieces)
        aside.replace(file)
    finally:
        aside.unlink(missing_ok=True)


@contextmanager
def _reporting_errors(target: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader has had enough, as `head` does, which is no error.
        raise
    except OSError as error:
        raise ArrowprofError(f"cannot write {target}: {cause_of(error)}") from error
