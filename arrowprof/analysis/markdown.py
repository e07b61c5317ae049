"""A comparison as a comment for a pull request."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from arrowprof.analysis.redaction import without_folders
from arrowprof.core.quantities import quantity
from arrowprof.core.text import counted, printable

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from arrowprof.analysis.diff import Comparison

_LONGEST_TEXT = 300
"""Template names run to kilobytes, and GitHub takes 65,536 characters."""


def markdown(comparison: Comparison, limit: int) -> str:
    """The outcome, and the changes that matter, those that fail first. A limit of 0 is none."""
    rows = comparison.rows
    mattering = _mattering(rows)
    shown = mattering.limit(limit) if limit else mattering
    changes = [dict(zip(shown.columns, row, strict=True)) for row in shown.fetchall()]
    for change in changes:
        change["name"] = ": ".join(filter(None, (change["label"], change["symbol"])))
    sides = str(comparison.base), str(comparison.head)
    texts = [*sides, *comparison.warnings, *comparison.notes]
    texts += [text for change in changes for text in (change["name"], change["why"]) if text]
    shortened = without_folders(texts, _known_paths(comparison))

    def code(text: str | None) -> str:
        return _code(shortened.get(text, text)) if text else ""

    lines = [f"### {comparison.outcome}", ""]
    if changes:
        lines += [
            "| Symbol | Metric | Base | Head | Change | 95% interval | Runs | Verdict | Why |",
            "|---|---|--:|--:|--:|--:|--:|---|---|",
        ]
        for change in changes:
            cells = (code(change["name"]), *_figures(change), code(change["why"]))
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        lines.append("")
    lines += [f"Base: {code(sides[0])}. Head: {code(sides[1])}.", ""]
    lines.append(f"Showing {len(changes):,} of {counted(len(rows), 'comparison')}.{_churn(rows)}")
    for note in comparison.notes:
        lines += ["", f"> **Note:** {code(note)}"]
    for warning in comparison.warnings:
        lines += ["", f"> **Warning:** {code(warning)}"]
    return "\n".join(lines) + "\n"


def _known_paths(comparison: Comparison) -> list[str]:
    """In `diff BASE HEAD`, each side's label is its path."""
    values = (label.partition("=")[2] for label in comparison.base.labels + comparison.head.labels)
    return [gap.path for gap in comparison.gaps] + [path for path in values if path.startswith("/")]


def _mattering(rows: DuckDBPyRelation) -> DuckDBPyRelation:
    """A symbol that has a cost is told by that, unless another of its figures gates."""
    has_cost = "bool_or(kind = 'cost') OVER (PARTITION BY label, format, symbol)"
    return (
        rows.project(f"*, {has_cost} AS has_cost")
        .filter("is_significant AND (kind = 'cost' OR worse IS NOT NULL OR NOT has_cost)")
        .order(
            """fails_gate DESC, is_total, kind <> 'cost', abs(impact_percent) DESC NULLS LAST,
               label, metric, symbol"""
        )
    )


def _churn(rows: DuckDBPyRelation) -> str:
    slight = rows.filter("kind = 'cost' AND NOT is_significant AND NOT is_total")
    counts = "count(DISTINCT symbol) FILTER (verdict = '{}')"
    [(new, vanished)] = slight.aggregate(
        f"{counts.format('new')}, {counts.format('vanished')}"
    ).fetchall()
    if not (new or vanished):
        return ""
    return f" {counted(new, 'new symbol')} and {vanished:,} vanished are too small to matter."


def _figures(change: dict[str, Any]) -> tuple[str, ...]:
    unit, low, high = change["unit"], change["change_low_percent"], change["change_high_percent"]
    verdict = change["verdict"]
    return (
        _code(change["metric"]),
        quantity(change["base"], unit),
        quantity(change["head"], unit),
        _percent(change["change_percent"]),
        "" if low is None else f"{_percent(low)} to {_percent(high)}",
        f"{change['base_runs'] or 0}, {change['head_runs'] or 0}",
        f"**{verdict}, fails the gate**" if change["fails_gate"] else verdict,
    )


def _percent(percent: float | None) -> str:
    return "" if percent is None else f"{percent:+.1f}%"


def _code(text: str) -> str:
    """A code span, in which no markup, link or mention is live."""
    text = printable(" ".join(text.split()))
    if len(text) > _LONGEST_TEXT:
        text = text[:_LONGEST_TEXT] + "…"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
