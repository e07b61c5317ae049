"""The page's section on two sides: `diff`, with its default thresholds."""

from arrowprof.analysis.diff import compare
from arrowprof.core.conditions import Conditions
from arrowprof.core.text import counted
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.sections import LIMITS, Panel, Section
from arrowprof.viewers.queries import as_records


def changes(connection: Connection, base: Conditions, head: Conditions) -> Section:
    comparison = compare(connection, base, head)
    panels = []
    for noun, rows in (
        ("significant change", comparison.rows.filter("is_significant")),
        ("other figure", comparison.rows.filter("NOT is_significant")),
    ):
        shown = as_records(rows.limit(LIMITS["table_rows"]))
        notes = ["Each figure is the mean over a side's runs, less outliers."]
        if hidden := len(rows) - len(shown):
            notes.append(f"Not shown: {hidden:,} more. The diff command lists them.")
        panels.append(Panel("changes", counted(len(rows), noun), shown, notes))
    notes = [f"Base: {comparison.base}. Head: {comparison.head}.", *comparison.notes]
    return Section("Diff", panels, notes, comparison.warnings)
