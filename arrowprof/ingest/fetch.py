"""Making plain local files of inputs that are remote or packed, so that readers see no difference.

The scratch folder mirrors the inputs' own paths. A member lies below a folder named as its
archive, and a decompressed or downloaded file has beside it the neighbours that formats look for.
"""

from __future__ import annotations

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from arrowprof.core.errors import BadInput
from arrowprof.formats import FORMATS
from arrowprof.ingest.inputs import Input
from arrowprof.ingest.unpacking import (
    Unpacked,
    Unpacking,
    reporting_full_scratch,
    spare_name,
    without_suffix,
)
from arrowprof.io import s3
from arrowprof.io.archives import is_packed


def path_of(file: Path) -> Path:
    """The input's own path for one that is relative to the scratch folder; any other as it is."""
    return file if file.parts[0] == s3.SCHEME.rstrip("/") else "/" / file


class Scratch:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[Path, dict[str, int]] = {}
        self._brought: set[tuple[Path, str]] = set()
        self._lock = threading.RLock()

    def files_of(self, input: Input) -> list[Unpacked]:
        """The input itself if it is a plain file, or else what it holds, by sorted path."""
        if not input.is_remote and not is_packed(input.file):
            return [input]
        unpacked = self._stage(input)
        if any(isinstance(it, Input) and it.path == input.path for it in unpacked):
            plain = input.file.with_name(without_suffix(input.file.name))
            for format in FORMATS.values():
                if pattern := format.neighbours(plain):
                    self._bring_neighbours(input, pattern)
        return unpacked

    def _stage(self, input: Input) -> list[Unpacked]:
        with reporting_full_scratch(self.root):
            return self._fetch_and_unpack(input)

    def _fetch_and_unpack(self, input: Input) -> list[Unpacked]:
        file, place = input.file, self._make_place(input)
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

    def _bring_neighbours(self, beside: Input, pattern: str) -> None:
        with self._lock:  # Held throughout, so that no thread reads before they are all there.
            if (beside.file.parent, pattern) in self._brought:
                return
            self._brought.add((beside.file.parent, pattern))
            for name, size in self._siblings(beside).items():
                is_archive = re.search(r"\.(tar|tgz|zip)$", without_suffix(name))
                if re.fullmatch(pattern, without_suffix(name), re.IGNORECASE) and not is_archive:
                    path = f"{beside.path.rpartition('/')[0]}/{name}"
                    # One that cannot be had is missing, which is for its format to say.
                    with suppress(OSError, BadInput):
                        self._bring(Input(path, beside.file.with_name(name), size, "", False))

    def _bring(self, neighbour: Input) -> None:
        if neighbour.is_remote or is_packed(neighbour.file):
            self._stage(neighbour)
        else:
            self._make_place(neighbour).symlink_to(neighbour.file)

    def _make_place(self, input: Input) -> Path:
        if input.is_remote and ".." in input.file.parts:
            raise BadInput("path", None, "an object whose key has '..' cannot be mirrored")
        place = self.root / os.path.normpath(input.file).lstrip("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def _siblings(self, input: Input) -> dict[str, int]:
        """The sizes of the files in an input's folder, by name."""
        folder = input.file.parent
        with self._lock:
            if folder not in self._listings:
                self._listings[folder] = {}
                with suppress(PermissionError):  # A file may be readable and its folder not.
                    self._listings[folder] = _files_beside(input)
            return self._listings[folder]


def _files_beside(input: Input) -> dict[str, int]:
    if input.is_remote:
        with s3.client() as client:
            objects = client.ls(input.path.rpartition("/")[0], detail=True)
        return {it["name"].rpartition("/")[2]: it["size"] for it in objects if it["type"] == "file"}
    with os.scandir(input.file.parent) as entries:
        regular = (entry for entry in entries if os.path.isfile(entry))  # noqa: PTH113
        return {entry.name: entry.stat().st_size for entry in regular}
