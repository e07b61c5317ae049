"""Writing an output file whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from arrowprof.core.errors import ArrowprofError, cause_of


def save(file: Path, pieces: Iterable[bytes | memoryview]) -> None:
    try:
        if file.exists() and not file.is_file():  # A device or a pipe, such as /dev/stdout.
            _write(file, pieces)
            return
        target = Path(os.path.realpath(file))
        aside = target.with_name(f".{uuid4().hex}.tmp")
        try:
            _write(aside, pieces)
            aside.replace(target)
        finally:
            aside.unlink(missing_ok=True)
    except BrokenPipeError:  # The reader has had enough, as `head` does, which is no error.
        raise
    except OSError as error:
        raise ArrowprofError(f"cannot write {file}: {cause_of(error)}") from error


def _write(file: Path, pieces: Iterable[bytes | memoryview]) -> None:
    with file.open("wb") as stream:
        stream.writelines(pieces)
