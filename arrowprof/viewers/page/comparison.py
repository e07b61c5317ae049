"""The section on two sides: `diff`, with its default thresholds."""

from arrowprof.analysis.diff import Comparison
from arrowprof.core.text import counted
from arrowprof.viewers.page.parts import LIMITS, Finding, Panel, Section, amount
from arrowprof.viewers.queries import Row, as_records

_TONES = {"regressed": "error", "improved": "good"}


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
    """The greatest regression and the greatest improvement, or else the count of other changes."""
    findings = []
    for verdict, tone in _TONES.items():
        rows = comparison.rows.filter(f"is_significant AND verdict = '{verdict}'")
        for row in as_records(rows.limit(1)):
            others = len(rows) - 1
            more = f" {counted(others, 'other figure')} {verdict} too." if others else ""
            findings.append(Finding("Verdict", row["symbol"], _change(row) + more, tone))
    return findings or [
        Finding("Verdict", None, f"No cost regressed or improved; {comparison.outcome}.")
    ]


def _change(row: Row) -> str:
    base, head = (amount(row[side], row["unit"]) for side in ("base", "head"))
    size = "" if row["change_percent"] is None else f" by {abs(row['change_percent']):,.1f}%"
    workload = f" in {row['label']}" if row["label"] else ""
    runs = f"{counted(row['base_runs'], 'run')} against {row['head_runs']:,}"
    why = f"; {row['why']}" if row["why"] else ""
    return f"{row['verdict']}{size}{workload}: {row['metric']} {base} to {head}, in {runs}{why}."
