"""The catalog of an empty lake, which takes seconds to build, kept in the user's cache."""

from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

import duckdb
import xxhash
from platformdirs import user_cache_path

CATALOGS_KEPT = 16
"""Each version of arrowprof, of sql/ or of DuckDB has its own, of about 1 MB."""


def cached(fingerprint: str, build: Callable[[], bytes]) -> bytes:
    """A file's name ends in the digest of its content, so a damaged one is built again."""
    folder, stem = user_cache_path("arrowprof"), f"{fingerprint}-{duckdb.__version__}"
    with suppress(OSError):
        for file in folder.glob(f"{stem}-*.duckdb"):
            content = file.read_bytes()
            if file.name == _name(stem, content):
                return content
            file.unlink()
    content = build()
    with suppress(OSError):  # A home that is read-only or full costs time, and nothing else.
        folder.mkdir(parents=True, exist_ok=True)
        aside = folder / f"{uuid4().hex}.duckdb"
        aside.write_bytes(content)
        aside.replace(folder / _name(stem, content))
        newest_first = sorted(folder.glob("*.duckdb"), key=lambda file: -file.stat().st_mtime)
        for old in newest_first[CATALOGS_KEPT:]:
            old.unlink()
    return content


def _name(stem: str, content: bytes) -> str:
    return f"{stem}-{xxhash.xxh3_64_hexdigest(content)}.duckdb"
