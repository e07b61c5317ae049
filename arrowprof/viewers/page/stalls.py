"""The section on what GPU kernels wait for."""

from arrowprof.core.text import counted
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.parts import Finding, Panel, Section, latest_of, run_page_script
from arrowprof.viewers.queries import Row, records


def stall_section(connection: Connection) -> Section:
    run_page_script(connection, "stalls")
    sources = records(connection, "FROM _page_stalls")
    if not sources:
        return Section("Stall reasons", "Source", [])
    # A reason has one colour in every panel.
    reasons = sorted({each["reason"] for source in sources for each in source["reasons"]})
    panels = [_panel(source | {"colour_order": reasons}) for source in sources]
    findings = [_main_reason(max(sources, key=lambda source: source["total"]))]
    notes = latest_of(len(sources), sources[0]["sources"], "source")
    return Section("Stall reasons", "Source", panels, findings, notes)


def _panel(source: Row) -> Panel:
    notes = ["Stalled samples, summed over the source's devices."]
    if hidden := source["all_kernels"] - len(source["kernels"]):
        notes.append(f"Not shown: {counted(hidden, 'kernel')} with fewer.")
    return Panel("stalls", source["title"], source, notes, source["cut_short"])


def _main_reason(source: Row) -> Finding:
    first = source["reasons"][0]
    text = f"is the reason for {first['samples'] / source['total']:.1%} of the stalls"
    return Finding("Main stall", first["reason"], f"{text} in {source['title']}.")
