"""A comparison as a comment for a pull request."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from arrowprof.analysis.redaction import without_folders
from arrowprof.core.text import counted

if TYPE_CHECKING:
    from arrowprof.analysis.diff import Comparison

_LONGEST_TEXT = 300
"""Template names run to kilobytes, and GitHub takes 65,536 characters."""


def markdown(comparison: Comparison, limit: int) -> str:
    """The significant changes, and whatever else is new or has vanished. A limit of 0 is none."""
    rows = comparison.rows.filter("is_significant OR verdict IN ('new', 'vanished')")
    columns = """concat(label || ': ', symbol), metric, unit, base, base_stddev, head, head_stddev,
                 change_percent, impact_percent, verdict, fails_gate"""
    shown = (rows.limit(limit) if limit else rows).project(columns).fetchall()
    sides = str(comparison.base), str(comparison.head)
    texts = [*sides, *comparison.warnings, *(symbol for symbol, *_ in shown)]
    shortened = without_folders(texts, (gap.path for gap in comparison.gaps))

    def code(text: str) -> str:
        return _code(shortened.get(text, text))

    lines = [
        f"### {comparison.outcome}",
        "",
        f"Base: {code(sides[0])}. Head: {code(sides[1])}.",
        "",
    ]
    if shown:
        lines += [
            "| Symbol | Metric | Base | Head | Change | Impact | Verdict |",
            "|---|---|--:|--:|--:|--:|---|",
        ]
    for symbol, metric, unit, *figures, change, impact, verdict, fails in shown:
        cells = (
            code(symbol),
            f"{_code(metric)} ({unit})",
            _figure(*figures[:2]),
            _figure(*figures[2:]),
            _percent(change),
            _percent(impact),
            f"**{verdict}, fails the gate**" if fails else verdict,
        )
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    lines += ["", f"Showing {len(shown):,} of {counted(len(comparison.rows), 'comparison')}."]
    for warning in comparison.warnings:
        lines += ["", f"> **Warning:** {code(warning)}"]
    return "\n".join(lines) + "\n"


def _percent(percent: float | None) -> str:
    return "" if percent is None else f"{percent:+.1f}%"


def _figure(mean: float | None, stddev: float | None) -> str:
    if mean is None:
        return ""
    style = ",.0f" if abs(mean) >= 1000 else ".4g"
    return f"{mean:{style}}" + ("" if stddev is None else f" ± {stddev:{style}}")


def _code(text: str) -> str:
    """A code span, in which no markup, link or mention is live."""
    text = " ".join(text.split())
    if len(text) > _LONGEST_TEXT:
        text = text[:_LONGEST_TEXT] + "…"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
