"""The sections on the inputs: what they are, and what is wrong with them."""

from arrowprof.core.text import counted
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.parts import Finding, Panel, Section
from arrowprof.viewers.queries import Row, records


def source_section(connection: Connection) -> Section:
    formats = records(connection, "FROM _page_formats")
    sources = records(connection, "FROM _page_sources")
    remarks = records(connection, "FROM _page_diagnostics_of(['info'])")
    panels = [Panel("formats", "By format", formats)]
    panels += _listing("sources", sources, "source", "the troubled, then the latest. See sources")
    panels += _listing("diagnostics", remarks, "remark", "the latest. See diagnostics")
    return Section("Sources", "Show", panels)


def problem_section(connection: Connection) -> Section:
    rows = records(connection, "FROM _page_diagnostics_of(['error', 'warning'])")
    panels = _listing("diagnostics", rows, "problem", "errors, then the latest. See diagnostics")
    [(partial, failed)] = connection.fetch("SELECT sum(partial), sum(failed) FROM _page_formats")
    gaps = [f"{counted(partial, 'input was', 'inputs were')} cut short"] if partial else []
    gaps += [f"{counted(failed, 'input')} could not be read"] if failed else []
    findings = [Finding("Incomplete", None, f"{', and '.join(gaps)}.", "warning")] if gaps else []
    return Section("Problems", "Show", panels, findings)


def _listing(kind: str, rows: list[Row], noun: str, order: str) -> list[Panel]:
    if not rows:
        return []
    total = counted(rows[0]["total"], noun)
    notes = [f"{len(rows)} of {total}: {order} for all."] if len(rows) < rows[0]["total"] else []
    return [Panel(kind, total, rows, notes)]
