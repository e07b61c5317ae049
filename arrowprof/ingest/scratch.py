"""Making plain local files of inputs that are remote or packed, so that readers see no difference.

The scratch folder mirrors the inputs' own paths. A member lies below a folder named as its
archive, and a decompressed or downloaded file has its sidecars beside it.
"""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from arrowprof import s3
from arrowprof.errors import BadInput
from arrowprof.formats import FORMATS
from arrowprof.ingest.archives import is_packed
from arrowprof.ingest.inputs import Input
from arrowprof.ingest.unpacking import Unpacked, Unpacking, spare_name, without_suffix

_SIDECAR_NAMES = [pattern for format in FORMATS.values() for pattern in format.sidecar_names]


def path_of(file: Path) -> Path:
    """The input's own path for one that is relative to the scratch folder; any other as it is."""
    return file if file.parts[0] == s3.SCHEME.rstrip("/") else "/" / file


class Scratch:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[Path, set[str]] = {}
        self._folders_with_sidecars: set[Path] = set()
        self._lock = threading.RLock()

    def files_of(self, input: Input) -> list[Unpacked]:
        """The input itself if it is a plain file, or else what it holds, by sorted path."""
        if not input.is_remote and not is_packed(input.file):
            return [input]
        unpacked = self._stage(input)
        if any(isinstance(it, Input) and it.path == input.path for it in unpacked):
            self._stage_sidecars(input)
        return unpacked

    def _stage(self, input: Input) -> list[Unpacked]:
        if input.is_remote and ".." in input.file.parts:
            raise BadInput("path", None, "an object whose key has '..' cannot be mirrored")
        place = self.root / (input.file if input.is_remote else os.path.normpath(input.file)[1:])
        place.parent.mkdir(parents=True, exist_ok=True)
        file = input.file
        if input.is_remote:
            file = spare_name(self.root)
            with s3.client() as client:
                client.get_file(input.path, str(file))
            if not is_packed(file):
                file.replace(place)
                return [input]
        unpacking = Unpacking(self.root, input)
        unpacking.unpack(file, place, "", self._siblings(input), depth=1)
        if input.is_remote:
            file.unlink()
        return unpacking.results()

    def _stage_sidecars(self, beside: Input) -> None:
        with self._lock:  # Held throughout, so that no thread reads before they are all there.
            if beside.file.parent in self._folders_with_sidecars:
                return
            self._folders_with_sidecars.add(beside.file.parent)
            for name in self._siblings(beside):
                if any(fnmatchcase(without_suffix(name).lower(), it) for it in _SIDECAR_NAMES):
                    path = f"{beside.path.rpartition('/')[0]}/{name}"
                    # One that cannot be had is missing, which is for its format to say.
                    with suppress(OSError, BadInput):
                        self._stage_sidecar(Input(path, beside.file.with_name(name), 0, "", False))

    def _stage_sidecar(self, sidecar: Input) -> None:
        if sidecar.is_remote or is_packed(sidecar.file):
            self._stage(sidecar)
        else:
            (self.root / os.path.normpath(sidecar.file)[1:]).symlink_to(sidecar.file)

    def _siblings(self, input: Input) -> set[str]:
        folder = input.file.parent
        with self._lock:
            if folder not in self._listings:
                self._listings[folder] = set()
                with suppress(PermissionError):  # A file may be readable and its folder not.
                    self._listings[folder] = _names_beside(input)
            return self._listings[folder]


def _names_beside(input: Input) -> set[str]:
    if not input.is_remote:
        return {entry.name for entry in input.file.parent.iterdir()}
    with s3.client() as client:
        return {key.rpartition("/")[2] for key in client.ls(input.path.rpartition("/")[0])}
