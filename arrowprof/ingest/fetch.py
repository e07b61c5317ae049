"""Making plain local files of inputs that are remote or packed, so that readers see no difference.

A member lies below a folder named as its archive, and a decompressed or downloaded file has beside
it the neighbours that formats look for.
"""

from __future__ import annotations

import os
import re
import stat
import threading
from contextlib import suppress
from pathlib import Path

from arrowprof.core.errors import BadInput
from arrowprof.formats import FORMATS
from arrowprof.ingest.discover import remote_input
from arrowprof.ingest.inputs import Changed, Input
from arrowprof.ingest.mirror import folded, mirrored
from arrowprof.ingest.unpacking import Unpacked, Unpacking, spare_name, without_suffix
from arrowprof.io import s3
from arrowprof.io.archives import is_packed
from arrowprof.io.paths import path_text
from arrowprof.io.scratch import reporting_full_scratch

Folder = dict[str, Input]
"""Files by folded name: of those that share one, the first."""


class Scratch:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[str, Folder] = {}
        self._brought: set[tuple[str, str]] = set()
        self._lock = threading.RLock()

    def files_of(self, input: Input) -> list[Unpacked]:
        """The input itself if it is a plain file, or else what it holds, by sorted path."""
        if not input.is_remote and not is_packed(input.file):
            return [input]
        location = _location(input)
        folder, _, name = location.rpartition("/")
        plain = Path(f"{folder}/{without_suffix(name)}")
        patterns = [found for format in FORMATS.values() if (found := format.neighbours(plain))]
        # To list a prefix takes time and a permission, and most objects need nothing beside them.
        siblings = self._list(input) if patterns or not input.is_remote else {}
        first = siblings.get(folded(name))
        tree = f"{folder}/" if first and _location(first) == location else location
        with reporting_full_scratch():
            unpacked = self._stage(input, tree, siblings)
            if any(isinstance(file, Input) and file.path == input.path for file in unpacked):
                for pattern in patterns:
                    self._bring_neighbours(pattern, name, tree, siblings)
        return unpacked

    def _stage(self, input: Input, tree: str, siblings: Folder) -> list[Unpacked]:
        file = self._download(input) if input.is_remote else input.file
        if not is_packed(file):
            place = mirrored(_location(input), tree)
            (self.root / place).parent.mkdir(parents=True, exist_ok=True)
            if not input.is_remote:
                (file := spare_name(self.root)).symlink_to(input.file)
            file.replace(self.root / place)
            return [input._replace(file=place)]
        unpacked = Unpacking(self.root, input, _location(input), tree).run(file, siblings)
        if input.is_remote:
            file.unlink()
        return unpacked

    def _download(self, input: Input) -> Path:
        file = spare_name(self.root)
        with s3.client() as client:
            client.get_file(input.path, str(file))
        # A large object comes in several requests, and the lake is to note the version that it has.
        if not (now := s3.head(input.path)) or remote_input(now).stamp != input.stamp:
            raise Changed
        return file

    def _bring_neighbours(self, pattern: str, beside: str, tree: str, siblings: Folder) -> None:
        with self._lock:  # Held throughout, so that no thread reads before they are all there.
            if (tree, pattern) in self._brought:
                return
            for key, sibling in siblings.items():
                name = without_suffix(_location(sibling).rpartition("/")[2])
                is_archive = re.search(r"\.(tar|tgz|zip)$", name)
                is_wanted = re.fullmatch(pattern, name, re.IGNORECASE) and key != folded(beside)
                if is_wanted and not is_archive:
                    # A damaged or forbidden neighbour counts as missing, which its format reports.
                    # A dropped connection fails the input, so that a later ingest tries again.
                    with suppress(FileNotFoundError, PermissionError, BadInput):
                        self._stage(sibling, tree, siblings)
            self._brought.add((tree, pattern))

    def _list(self, beside: Input) -> Folder:
        folder = _location(beside).rpartition("/")[0]
        with self._lock:
            if folder not in self._listings:
                files: list[Input] = []
                with suppress(PermissionError):  # A file may be readable and its folder not.
                    files = _files_beside(beside)
                self._listings[folder] = {
                    folded(_location(file).rpartition("/")[2]): file
                    for file in sorted(files, key=_location, reverse=True)
                }
            return self._listings[folder]


def _location(input: Input) -> str:
    """Its URL, or the path by which it was reached: a link's neighbours are not its target's."""
    return input.path if input.is_remote else os.path.normpath(input.file)


def _files_beside(input: Input) -> list[Input]:
    if input.is_remote:
        objects, _ = s3.list_folder(input.path.rpartition("/")[0])
        return list(map(remote_input, objects))
    files = []
    for file in input.file.parent.iterdir():
        with suppress(OSError):  # A broken link, or a file that has just gone.
            if stat.S_ISREG((status := file.stat()).st_mode):
                files.append(Input(path_text(file), file, status.st_size, "", named=False))
    return files
