"""Looking through a folder once, however many of its files ask what lies beside them."""

from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def once_per_folder(look: Callable[[Path], T]) -> Callable[[Path], T]:
    """Keep what `look` finds in a folder, until a file is added to it or removed."""

    @lru_cache(maxsize=64)
    def look_at_version(folder: Path, _modified_ns: int) -> T:
        return look(folder)

    @wraps(look)
    def cached(folder: Path) -> T:
        return look_at_version(folder, folder.stat().st_mtime_ns)

    return cached
