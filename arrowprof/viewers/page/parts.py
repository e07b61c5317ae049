"""What a section of the page is made of, and how much of each it shows."""

from dataclasses import dataclass, field
from typing import Any

from arrowprof.core.quantities import SCALED_UNITS, quantity
from arrowprof.core.text import counted
from arrowprof.lake.connection import Connection
from arrowprof.viewers.queries import run_script

LIMITS = {
    "table_rows": 200,
    "symbols": 20,
    "panels": 12,
    "spans": 3_000_000,
    "memory_steps": 400,
    "stack_frames": 2_000_000,
}
"""The most that is shown of each. The SQL has them as variables."""


@dataclass(frozen=True)
class Panel:
    """One table or chart. Its `kind` names a macro of tables.html, or else a chart of start.js."""

    kind: str
    title: str
    content: Any
    notes: list[str] = field(default_factory=list)
    cut_short: list[str] = field(default_factory=list)
    """The paths of those of its inputs that were."""


@dataclass(frozen=True)
class Finding:
    """A line at the top of the page: a sentence that starts with a name, if it has one."""

    topic: str
    name: str | None
    text: str
    tone: str = ""
    """A class of page.css: error, warning or good."""


@dataclass(frozen=True)
class Section:
    """Panels of one subject, of which the reader sees one at a time."""

    title: str
    menu: str
    """What its panels differ in."""
    panels: list[Panel]
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def anchor(self) -> str:
        return self.title.lower().replace(" ", "-")


def run_page_script(connection: Connection, name: str, **variables: Any) -> None:
    run_script(connection, f"page/{name}", **variables)


def amount(value: float, unit: str) -> str:
    """A quantity, with its unit even where that is no time or size."""
    return quantity(value, unit) if unit in SCALED_UNITS else f"{quantity(value)} {unit}"


def latest_of(shown: int, total: int, noun: str) -> list[str]:
    if shown == total:
        return []
    return [f"The latest {shown} of {counted(total, noun)}; --select picks others."]
