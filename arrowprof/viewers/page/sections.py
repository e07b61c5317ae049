"""What the page shows, and what it says of the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from arrowprof.core.errors import QueryError
from arrowprof.core.quantities import quantity
from arrowprof.core.text import counted
from arrowprof.lake.connection import Connection
from arrowprof.viewers.queries import Row, load_costs, load_timed, records, run_script

LIMITS = {
    "table_rows": 200,
    "symbols": 20,
    "panels": 12,
    "queues": 32,
    "bars": 2000,
    "memory_steps": 400,
    "flame_frames": 4000,
    "flame_depth": 64,
}
"""The most that is shown of each, whatever the lake holds."""
_NO_TIME = "no time on the host's clock"


@dataclass(frozen=True)
class Panel:
    """One table or chart. Its `kind` names a macro of page.html, or else a chart of page.js."""

    kind: str
    title: str
    content: Any
    notes: list[str]


@dataclass(frozen=True)
class Section:
    """Panels of one subject, of which the reader sees one at a time."""

    title: str
    panels: list[Panel]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def anchor(self) -> str:
        return self.title.lower().replace(" ", "-")


def gather(connection: Connection) -> Iterator[Section]:
    if not connection.fetch("SELECT path FROM sources UNION ALL SELECT path FROM failures LIMIT 1"):
        raise QueryError("nothing to show: the lake has no sources")
    load_costs(connection)
    load_timed(connection)
    run_script(connection, "page", **LIMITS)
    for section in (_sources, _problems, _top_symbols, _timelines, _memory, _stalls, _flames):
        yield section(connection)


def _sources(connection: Connection) -> Section:
    formats = Panel("formats", "By format", records(connection, "FROM _page_formats"), [])
    sources = records(connection, "FROM _page_sources")
    remarks = records(connection, "FROM _page_findings(['info'])")
    panels = _listing("sources", sources, "source", "the troubled, then the latest. See sources")
    panels += _listing("findings", remarks, "remark", "the latest. See diagnostics")
    return Section("Sources", [formats, *panels])


def _problems(connection: Connection) -> Section:
    rows = records(connection, "FROM _page_findings(['error', 'warning'])")
    order = "errors, then the latest. See diagnostics"
    return Section("Problems", _listing("findings", rows, "problem", order))


def _listing(kind: str, rows: list[Row], noun: str, order: str) -> list[Panel]:
    if not rows:
        return []
    total = counted(rows[0]["total"], noun)
    notes = [f"{len(rows)} of {total}: {order} for all."] if len(rows) < rows[0]["total"] else []
    return [Panel(kind, total, rows, notes)]


def _top_symbols(connection: Connection) -> Section:
    panels = []
    for metric in records(connection, "FROM _page_top_symbols"):
        total = quantity(metric["total"], metric["unit"])
        if metric["unit"] != "ns":
            total += f" {metric['unit']}"
        notes = [f"{total} in all, over {counted(metric['sources'], 'source')}."]
        if hidden := metric["symbols"] - len(metric["top"]):
            rest = counted(hidden, "smaller symbol")
            notes.append(f"Not shown: {rest}, with {metric['hidden_share']:.1%} of it.")
        panels.append(Panel("symbols", f"{metric['metric']} ({metric['unit']})", metric, notes))
    return Section("Top symbols", panels)


def _timelines(connection: Connection) -> Section:
    charts = records(connection, "FROM _page_timelines")
    panels = [Panel("timeline", c["title"], c["bars"], list(_timeline_notes(c))) for c in charts]
    notes = _left_out(charts, "run")
    [(timeless,)] = connection.fetch(
        "SELECT count(*) FROM _viewer_untimed ANTI JOIN _viewer_spans USING (run_id)"
    )
    if timeless:
        notes.append(f"Not shown: {counted(timeless, 'run')} whose dispatches have {_NO_TIME}.")
    return Section("Dispatch timeline", panels, notes)


def _timeline_notes(chart: Row) -> Iterator[str]:
    yield f"{counted(chart['dispatches'], 'dispatch', 'dispatches')}."
    if chart["untimed"]:
        yield f"Not shown: {chart['untimed']:,} more, with {_NO_TIME}."
    if chart["devices"]:
        shares = (f"{gpu['name']} for {gpu['busy_percent']:.1f}%" for gpu in chart["devices"])
        yield f"Busy, from its first work to its last: {'; '.join(shares)}."
    if chart["step_ns"]:
        yield (
            "A bar stands for all that start on its queue within "
            f"{quantity(chart['step_ns'], 'ns')}. It has the colour of the kernel that ran "
            "longest, and is paler for idle time. The Perfetto export has each one, and its launch."
        )
    if step_ns := chart["host_step_ns"]:
        yield f"On the host, a bar stands for all that start within {quantity(step_ns, 'ns')}."
    if hidden := chart["hidden_lanes"]:
        yield f"Not shown: the {counted(hidden, 'least busy row')}."


def _memory(connection: Connection) -> Section:
    charts = records(connection, "FROM _page_memory")
    panels = []
    for chart in charts:
        notes = ["Pools may overlap, so do not add them up."]
        if chart["points"] < chart["changes"]:
            notes.append(
                f"{chart['points']:,} of {chart['changes']:,} changes: the highest, the lowest and "
                f"the last of every {quantity(chart['step_ns'], 'ns')}."
            )
        panels.append(Panel("memory", chart["title"], chart["lines"], notes))
    return Section("Memory", panels, _left_out(charts, "run"))


def _stalls(connection: Connection) -> Section:
    charts = records(connection, "FROM _page_stalls")
    panels = []
    for chart in charts:
        notes = ["Stalled samples, summed over the source's devices."]
        if chart["hidden_kernels"]:
            notes.append(f"Not shown: {counted(chart['hidden_kernels'], 'kernel')} with fewer.")
        panels.append(Panel("stalls", chart["title"], chart["bars"], notes))
    return Section("Stall reasons", panels, _left_out(charts, "source"))


def _flames(connection: Connection) -> Section:
    panels = []
    for chart in records(connection, "FROM _page_flames"):
        notes = ["Over all recordings. Click a frame to zoom to it, and see those under a pixel."]
        if not chart["has_chains"]:
            notes.append("There are no callers, as these were recorded without call stacks.")
        if hidden := chart["all_frames"] - len(chart["frames"]):
            notes.append(
                f"Not shown: {counted(hidden, 'frame')}, the narrowest and those over "
                f"{LIMITS['flame_depth']} deep. Their callers include their cost."
            )
        content = {"unit": chart["unit"], "frames": chart["frames"]}
        panels.append(Panel("flame", chart["metric"], content, notes))
    return Section("Flame graph", panels)


def _left_out(charts: list[Row], noun: str) -> list[str]:
    if not charts or len(charts) == (total := charts[0][f"{noun}s"]):
        return []
    return [f"The latest {len(charts)} of {counted(total, noun)}; --select picks others."]
