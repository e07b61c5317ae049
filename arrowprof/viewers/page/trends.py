"""The section on costs over time: `trend`, marked with the steps that `changes` finds."""

from arrowprof.analysis.trend import follow
from arrowprof.core.errors import UsageError
from arrowprof.core.options import PathLike
from arrowprof.core.text import counted
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.overhearing import overheard_warnings
from arrowprof.viewers.page.parts import LIMITS, Finding, Panel, Section, amount, run_page_script
from arrowprof.viewers.queries import Row, records

_FEWEST_POINTS = 3
"""Two revisions are a diff, and no trend."""


def trend_section(
    connection: Connection, along: str | None, sort_labels: bool, git: PathLike | None
) -> Section:
    along = along or _revision_key(connection)
    if along is None:
        if sort_labels or git is not None:
            raise UsageError("--sort-labels and --git order the values of a label: give --along")
        return Section("Trends", "Show", [])
    with overheard_warnings() as warnings:
        history = follow(connection, along, sort_labels=sort_labels, git=git)
    run_page_script(
        connection,
        "trends",
        history_runs=history.runs.alias,
        history_points=history.points.alias,
        steps=history.steps.alias,
    )
    series = records(connection, "FROM _page_trends")
    if not series:
        return Section("Trends", "Show", [], notes=[f"No run with a {along} label has a cost."])
    steps = records(connection, f"FROM _page_steps LIMIT {LIMITS['table_rows']}")
    panels = [_charts(connection, along, series)]
    if total := len(history.steps):
        notes = ["The greatest first. Each is named by the first value after it."]
        if hidden := total - len(steps):
            notes.append(f"Not shown: {hidden:,} more. The changes command lists them.")
        panels.append(Panel("steps", counted(total, "change point"), steps, notes))
    return Section("Trends", "Show", panels, [_greatest_step(along, steps)], warnings=warnings)


def _revision_key(connection: Connection) -> str | None:
    """Of the labels that say what was built, that with the most values."""
    keys = connection.fetch(
        """SELECT key FROM labels WHERE _is_revision_key(key)
           GROUP BY key HAVING count(DISTINCT value) >= $fewest
           ORDER BY count(DISTINCT value) DESC, key""",
        fewest=_FEWEST_POINTS,
    )
    return keys[0][0] if keys else None


def _charts(connection: Connection, along: str, series: list[Row]) -> Panel:
    places = records(connection, "SELECT point, is_cut_short FROM _page_points ORDER BY side")
    cut_short = connection.fetch(
        """SELECT path FROM _page_cut_short
           SEMI JOIN query_table(getvariable('history_runs')) USING (run_id) ORDER BY source_id"""
    )
    notes = ["The median of each value's runs, within one standard deviation."]
    if hidden := series[0]["series"] - len(series):
        notes.append(f"Not shown: {hidden:,} more series. The trend command has them all.")
    content = {"along": along, "places": places, "series": series}
    return Panel("trends", f"Along {along}", content, notes, [path for (path,) in cut_short])


def _greatest_step(along: str, steps: list[Row]) -> Finding:
    if not steps:
        return Finding("Trend", None, f"No cost changed and stayed so, along {along}.")
    step = steps[0]
    before, after = (amount(step[side], step["unit"]) for side in ("before", "after"))
    workload = f" in {step['workload']}" if step["workload"] else ""
    text = (
        f"went from {before} to {after} of {step['metric']}{workload} at {along} {step['label']}."
    )
    return Finding("Trend", step["symbol"], text)
