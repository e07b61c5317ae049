"""The section on two sides: `diff`, with its default thresholds."""

from arrowprof.analysis.diff import Comparison
from arrowprof.core.text import counted
from arrowprof.viewers.page.parts import LIMITS, Finding, Panel, Section, amount
from arrowprof.viewers.queries import Row, as_records

_VERDICTS = (
    ("regressed", "regressed", "error"),
    ("new", "appeared", "warning"),
    ("improved", "improved", "good"),
    ("vanished", "vanished", ""),
)
"""Those that are stated at the top, each with its verb and its tone."""


def diff_section(comparison: Comparison) -> Section:
    cut_short = [gap.path for gap in comparison.gaps if gap.state == "cut short"]
    panels = []
    for noun, rows in (
        ("significant change", comparison.rows.filter("is_significant")),
        ("other figure", comparison.rows.filter("NOT is_significant")),
    ):
        shown = as_records(rows.limit(LIMITS["table_rows"]))
        notes = ["Each figure is the mean over a side's runs, less outliers."]
        if hidden := len(rows) - len(shown):
            notes.append(f"Not shown: {hidden:,} more. The diff command lists them.")
        if shown:
            panels.append(Panel("changes", counted(len(rows), noun), shown, notes, cut_short))
    notes = [f"Base: {comparison.base}. Head: {comparison.head}.", *comparison.notes]
    return Section("Diff", "Show", panels, _verdicts(comparison), notes, comparison.warnings)


def _verdicts(comparison: Comparison) -> list[Finding]:
    """The greatest change of each verdict, or else the count of other changes."""
    findings = []
    judged = comparison.rows.filter("is_significant AND worse IS NOT NULL")
    for verdict, verb, tone in _VERDICTS:
        rows = judged.filter(f"verdict = '{verdict}'")
        for row in as_records(rows.limit(1)):
            others = len(rows) - 1
            more = f" {counted(others, 'other figure')} {verb} too." if others else ""
            findings.append(Finding("Verdict", row["symbol"], verb + _change(row) + more, tone))
    return findings or [
        Finding("Verdict", None, f"No cost regressed or improved; {comparison.outcome}.")
    ]


def _change(row: Row) -> str:
    base, head = (amount(row[side] or 0, row["unit"]) for side in ("base", "head"))
    size = f" by {abs(row['change_percent']):,.1f}%" if row["base"] and row["head"] else ""
    workload = f" in {row['label']}" if row["label"] else ""
    runs = f"{counted(row['base_runs'], 'run')} against {row['head_runs']:,}"
    why = f"; {row['why']}" if row["why"] else ""
    return f"{size}{workload}: {row['metric']} {base} to {head}, in {runs}{why}."
