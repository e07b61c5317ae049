"""Numbers and lists in messages."""

from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import Any

MOST_LISTED = 5


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def megabytes(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.1f} MB" if size_bytes >= 1e5 else f"{size_bytes / 1e3:.1f} kB"


def common_start(texts: Sequence[str]) -> str:
    return commonprefix(texts)  # noqa: RUF071 - The texts are not paths.


def printable(text: str, keep: str = "") -> str:
    """Anyone's text, with an escape such as `\\x1b` for each character that steers a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def listed(names: Iterable[str], total: int | None = None) -> str:
    """The first few distinct names, and an ellipsis if there are more, or `total` says so."""
    distinct = list(dict.fromkeys(names))
    shown = distinct[:MOST_LISTED]
    return ", ".join([*shown, "..."] if len(shown) < (total or len(distinct)) else shown)


def examples_of(rows: Sequence[tuple[Any, ...]], noun: str) -> str:
    """Rows of an example and the count of all, as `5 inputs: a, b, c, ...`."""
    total = rows[0][1]
    return f"{counted(total, noun)}: {listed((name for name, _ in rows), total)}"
