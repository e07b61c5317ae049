"""Fetching files by build id from debuginfod servers, which happens only when asked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from arrowprof.binaries.elf import MAGIC
from arrowprof.core.errors import ArrowprofError, UsageError
from arrowprof.io.output import save

TIMEOUT_SECONDS = 90
"""How long a server may be silent, as in elfutils' client: it may have to unpack a package."""
LARGEST_FILE_BYTES = 16 * 2**30


class Debuginfod:
    def __init__(self, urls: Iterable[str]) -> None:
        """One of the `urls` may be several with spaces between, as DEBUGINFOD_URLS is."""
        self.urls = [url.rstrip("/") for words in urls for url in words.split()]
        self.failures: dict[str, str] = {}
        """Why each server failed, by URL. A server that has failed is not asked again."""
        for url in self.urls:
            if not re.match("https?://", url):
                raise UsageError(f"--debuginfod {url} does not start with https:// or http://")

    def fetch(self, build_id: str, kind: str) -> Iterator[Path]:
        """The `debuginfo` or `executable` of a build, if any server has it. Files are kept."""
        if not (self.urls and re.fullmatch("[0-9a-f]+", build_id)):
            return
        path = user_cache_path("arrowprof") / "debuginfod" / build_id / kind
        downloads = (self._download(url, build_id, kind, path) for url in self.urls)
        if path.exists() or any(downloads):
            yield path

    def _download(self, url: str, build_id: str, kind: str, path: Path) -> bool:
        from http import HTTPStatus
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import urlopen

        if url in self.failures:
            return False
        try:
            with urlopen(f"{url}/buildid/{build_id}/{kind}", timeout=TIMEOUT_SECONDS) as reply:
                path.parent.mkdir(parents=True, exist_ok=True)
                pieces = iter(partial(reply.read, 2**20), b"")
                save(path, _checked(pieces, reply.length, build_id))
        except (OSError, ValueError, HTTPException, ArrowprofError) as error:
            if not (isinstance(error, HTTPError) and error.code == HTTPStatus.NOT_FOUND):
                self.failures[url] = str(error)
            return False
        return True


def _checked(pieces: Iterable[bytes], promised: int | None, build_id: str) -> Iterator[bytes]:
    """Pass the pieces on, and raise unless they are a whole ELF file, so that none is kept."""
    size = 0
    for piece in pieces:
        if not (size or piece.startswith(MAGIC)):
            raise ArrowprofError(f"its answer for {build_id} is no ELF file")
        if (size := size + len(piece)) > LARGEST_FILE_BYTES:
            raise ArrowprofError(f"its file for {build_id} is over {LARGEST_FILE_BYTES >> 30} GiB")
        yield piece
    if not size or promised not in (None, size):
        raise ArrowprofError(f"its file for {build_id} was cut short")
