"""The catalog of an empty lake, which takes seconds to build. A wheel has one for its own SQL."""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import duckdb
import xxhash

SHIPPED = Path(__file__).parent
CATALOGS_KEPT = 16
"""In the user's cache. Each version of sql/ or of DuckDB has its own, of about 4 MB."""


def cached(fingerprint: str) -> bytes | None:
    return _read(SHIPPED, fingerprint) or _read(_user_folder(), fingerprint)


def keep(fingerprint: str, content: bytes) -> None:
    folder = _user_folder()
    with suppress(OSError):  # A home that is read-only or full costs time, and nothing else.
        folder.mkdir(parents=True, exist_ok=True)
        aside = folder / f"{uuid4().hex}.duckdb"
        aside.write_bytes(content)
        aside.replace(folder / file_name(fingerprint, content))
        newest_first = sorted(folder.glob("*.duckdb"), key=lambda file: -file.stat().st_mtime)
        for old in newest_first[CATALOGS_KEPT:]:
            old.unlink()


def _user_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("arrowprof")


def file_name(fingerprint: str, content: bytes) -> str:
    """The name ends in the content's digest, so that a damaged file is built again."""
    return f"{_stem(fingerprint)}-{xxhash.xxh3_64_hexdigest(content)}.duckdb"


def _stem(fingerprint: str) -> str:
    """DuckDB's storage changes only between minor versions."""
    major, minor, *_ = duckdb.__version__.split(".")
    return f"{fingerprint}-{major}.{minor}"


def _read(folder: Path, fingerprint: str) -> bytes | None:
    with suppress(OSError):
        for file in folder.glob(f"{_stem(fingerprint)}-*.duckdb"):
            content = file.read_bytes()
            if file.name == file_name(fingerprint, content):
                return content
    return None
