"""What the methods of `Lake` that change or check it return."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from arrowprof.core.diagnostics import Finding


@dataclass
class IngestSummary:
    """The outcome of `Lake.ingest`. Each input file is counted in exactly one of `added`,
    `unchanged`, `copies`, `skipped` and `failures`."""

    added: Counter[str] = field(default_factory=Counter)
    """New sources, by format."""
    added_bytes: int = 0
    partial: int = 0
    """How many of the new sources were cut short."""
    repeats: int = 0
    """How many of the new sources are not counted, as others hold the same measurements."""
    superseded: int = 0
    """Earlier sources that left the lake for new ones."""
    unchanged: int = 0
    """Files that were in the lake already."""
    copies: int = 0
    """Files whose content was in the lake under another path."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Files that are no sources, by reason. The reasons are for people, and may be reworded."""
    first_skipped: dict[str, str] = field(default_factory=dict)
    """For each reason, the path of one such file."""
    labelled: int = 0
    """Sources that were in the lake already, and got new labels."""
    failures: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    seconds: float = 0.0

    def as_json(self) -> str:
        findings = {
            "failures": [failure._asdict() for failure in self.failures],
            "warnings": [warning._asdict() for warning in self.warnings],
        }
        return json.dumps(vars(self) | findings)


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
    repairs: list[str] = field(default_factory=list)
    """What a repair did, in words."""
    dropped: list[str] = field(default_factory=list)
    """The paths of the sources that a repair dropped. Ingesting them again restores the lake."""
