"""Writing an output file whole or not at all."""

from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from arrowprof.errors import ArrowprofError, cause_of


def save(file: Path, pieces: Iterable[bytes | memoryview]) -> None:
    # A device or a pipe, such as /dev/stdout, can only be written in place.
    in_place = file.exists() and not file.is_file()
    target = file.resolve()
    aside = file if in_place else target.with_name(f".{uuid4().hex}.tmp")
    try:
        with aside.open("wb") as stream:
            stream.writelines(pieces)
        if not in_place:
            aside.replace(target)
    except OSError as error:
        raise ArrowprofError(f"cannot write {file}: {cause_of(error)}") from error
    finally:
        if not in_place and aside.exists():
            aside.unlink()
