"""What the path of a mapped file tells, and how messages list such files."""

from collections.abc import Iterable

MOST_LISTED = 5


def file_name(recorded_path: str) -> str:
    return recorded_path.removesuffix(" (deleted)").rpartition("/")[2]


def is_library(recorded_path: str) -> bool:
    return "so" in file_name(recorded_path).split(".")[1:]


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:MOST_LISTED]) + ", ..." * (len(distinct) > MOST_LISTED)
