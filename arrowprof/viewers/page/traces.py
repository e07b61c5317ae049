"""The sections on what happened when: the timeline, and memory."""

from collections.abc import Iterator

from arrowprof.core.quantities import quantity
from arrowprof.core.text import counted
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.packing import pack
from arrowprof.viewers.page.parts import Finding, Panel, Section, latest_of, run_page_script
from arrowprof.viewers.queries import Row, load_timed, records, stored_batches

_NO_TIME = "no time on the host's clock"
_RISING = ("start_ns", "dispatch_id", "call_ns")


def trace_sections(connection: Connection) -> list[Section]:
    run_page_script(connection, "traced_runs")
    runs = dict(connection.fetch("SELECT run_id, is_drawn FROM _page_traced_runs"))
    drawn = [run_id for run_id, is_drawn in runs.items() if is_drawn]
    timelines, memory = [], []
    if drawn:
        with connection.narrowed(connection.sources_of_runs(drawn)):
            load_timed(connection)
            run_page_script(connection, "timelines")
            run_page_script(connection, "memory")
        timelines = records(connection, "FROM _page_timelines")
        memory = records(connection, "FROM _page_memory")

    notes = latest_of(len(drawn), len(runs), "run")
    return [
        Section(
            "Timeline",
            "Run",
            [_timeline(connection, run) for run in timelines],
            list(_idle_share(timelines)),
            [*notes, *_untimed_runs(connection)],
        ),
        Section(
            "Memory",
            "Run",
            list(map(_memory, memory)),
            list(_peak_memory(memory)),
            notes if memory else [],
        ),
    ]


def _untimed_runs(connection: Connection) -> Iterator[str]:
    [(count,)] = connection.fetch(
        """SELECT count(*) FROM _page_dispatch_runs ANTI JOIN _page_traced_runs USING (run_id)
           WHERE untimed > 0"""
    )
    if count:
        yield f"Not shown: {counted(count, 'run')} whose dispatches have {_NO_TIME}."


def _timeline(connection: Connection, run: Row) -> Panel:
    spans = f"SELECT * EXCLUDE (run_id) FROM _page_spans WHERE run_id = {run['run_id']}"
    content = {key: run[key] for key in ("span_ns", "lanes", "names", "work_names", "devices")}
    content["spans"] = [pack(rows, _RISING) for rows in stored_batches(connection, spans)]
    content["is_cut_short"] = bool(run["cut_short"])
    notes = [f"{counted(run['kernels'], 'dispatch', 'dispatches')}."] if run["kernels"] else []
    if run["untimed"]:
        notes.append(f"Not shown: {run['untimed']:,} more, with {_NO_TIME}.")
    return Panel("timeline", run["title"], content, notes, run["cut_short"])


def _idle_share(timelines: list[Row]) -> Iterator[Finding]:
    devices = [(device, run) for run in timelines for device in run["devices"]]
    if not devices:
        return
    device, run = max(devices, key=lambda pair: pair[0]["idle_ns"])
    text = (
        f"{device['name'].capitalize()} was idle for {device['idle_ns'] / device['span_ns']:.1%} "
        f"of the {quantity(device['span_ns'], 'ns')} from its first work to its last, in "
        f"{run['title']}."
    )
    if len(devices) > 1:
        text += " No other device in the timelines was idle for longer."
    if run["has_counters"]:
        text += " Counters were collected, so much of that may be the profiler's."
    yield Finding("Idle", None, text)


def _memory(run: Row) -> Panel:
    notes = ["Pools may overlap, so do not add them up."]
    if run["points"] < run["changes"]:
        notes.append(
            f"{run['points']:,} of {run['changes']:,} changes: the highest, the lowest and "
            f"the last of every {quantity(run['step_ns'], 'ns')}."
        )
    content = {key: run[key] for key in ("span_ns", "lines")}
    content["is_cut_short"] = bool(run["cut_short"])
    return Panel("memory", run["title"], content, notes, run["cut_short"])


def _peak_memory(runs: list[Row]) -> Iterator[Finding]:
    if lines := [(line, run) for run in runs for line in run["lines"]]:
        line, run = max(lines, key=lambda pair: pair[0]["peak_bytes"])
        peak = quantity(line["peak_bytes"], "bytes")
        yield Finding("Peak memory", line["name"], f"reached {peak}, in {run['title']}.")
