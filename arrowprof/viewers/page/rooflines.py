"""The section on what bounds each GPU kernel: `report roofline`, with the roofs to draw."""

import polars as pl

from arrowprof.analysis.bottlenecks.measurement import report
from arrowprof.analysis.bottlenecks.roofline import FLOPS, ROOFLINE, limits
from arrowprof.analysis.metrics.definitions.built_in import Gpu, names_behind
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.overhearing import overheard_warnings
from arrowprof.viewers.page.parts import LIMITS, Finding, Panel, Section, latest_of
from arrowprof.viewers.queries import Row, records

_ROOF_COLUMNS = {"label": pl.String, "level": pl.String, "peak": pl.Float64}


def roofline_section(connection: Connection) -> Section:
    runs = _runs_that_counted_arithmetic(connection)
    if not runs:
        return Section("Roofline", "Run", [])
    sources = connection.sources_of_runs([run["run_id"] for run in runs])
    with connection.narrowed(sources), overheard_warnings() as warnings:
        rows = _measure(connection)
    panels = [
        _panel(run, own)
        for run in runs
        if len(own := rows.filter(pl.col("gflops").is_not_null(), run_id=run["run_id"]))
    ]
    if not panels:
        return Section("Roofline", "Run", [])
    longest = panels[0].content["kernels"][0]
    findings = []
    if verdict := longest["verdict"]:
        text = f"is the longest kernel of {panels[0].title}. {verdict[0].upper()}{verdict[1:]}."
        findings.append(Finding("Roofline", longest["kernel"], text))
    notes = latest_of(len(runs), runs[0]["runs"], "run")
    return Section("Roofline", "Run", panels, findings, notes, warnings)


def _runs_that_counted_arithmetic(connection: Connection) -> list[Row]:
    """Most captures with counters did not, and evaluating them would take long to show that."""
    runs = connection.compute(
        """SELECT DISTINCT run_id
           FROM (SELECT DISTINCT source_id FROM counter_values WHERE list_contains($names, counter))
           JOIN sources USING (source_id)""",
        names=list(names_behind(FLOPS)),
    )
    return records(connection, f"FROM _page_latest_runs('{runs.alias}')")


def _measure(connection: Connection) -> pl.DataFrame:
    """The report's row for each kernel, once for each roof that the kernel has work under."""
    analysis = ROOFLINE._replace(columns=ROOFLINE.columns | _ROOF_COLUMNS, summarize=_with_roofs)
    rows = report(
        connection,
        analysis,
        filter="*",
        rows="kernel",
        limit=LIMITS["symbols"],
        gpu=None,
        arch=None,
        constants=(),
        approximate=False,
    )
    return pl.DataFrame(rows)


def _with_roofs(gpu: Gpu, dispatches: pl.DataFrame) -> pl.DataFrame:
    drawn = [roof.label for roof in gpu.roofs if roof.is_drawn]
    roofs, _ = limits(gpu, dispatches)
    used = roofs.filter(pl.col("label").is_in(drawn), pl.col("rate") > 0, pl.col("peak") > 0)
    kernels = ROOFLINE.summarize(gpu, dispatches).select("group", *ROOFLINE.columns)
    return kernels.join(used.select("group", *_ROOF_COLUMNS), "group", "left")


def _panel(run: Row, rows: pl.DataFrame) -> Panel:
    kernels = rows.drop(*_ROOF_COLUMNS).unique(
        ["kernel", "arch"], keep="first", maintain_order=True
    )
    roofs = rows.drop_nulls("peak").group_by("label", "level").agg(pl.col("peak").max())
    content = {"kernels": kernels.to_dicts(), "roofs": roofs.sort("peak", "label").to_dicts()}
    notes = [f"Up to {LIMITS['symbols']} kernels, the longest first; a dot's area is their time."]
    if rows["is_measured"].any():
        notes.append("Roofs are those measured beside the capture, where it has them.")
    return Panel("roofline", run["title"], content, notes, run["cut_short"])
