"""What the upkeep methods of `Lake` return."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Relabelled(NamedTuple):
    sources: int
    failures: int


class Compaction(NamedTuple):
    files_before: int
    files_after: int


@dataclass
class Checkup:
    files: int = 0
    rows: int = 0
    leftovers_cleared: int = 0
    problems: list[str] = field(default_factory=list)
    """Empty if the lake is sound."""
