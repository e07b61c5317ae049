"""The section on call stacks. The browser builds each view of the flame graph from them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.core.conditions import Conditions
from arrowprof.core.text import counted
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.packing import pack
from arrowprof.viewers.page.parts import Panel, Section, run_page_script
from arrowprof.viewers.queries import Row, records

_LIGHTEST = {"name": "(lightest stacks)", "is_inlined": False, "binary": None, "is_unnamed": False}
"""The frame 0 of flames.sql."""


def flame_section(connection: Connection, base: Conditions, head: Conditions) -> Section:
    panels = []
    if connection.fetch("FROM _viewer_costs WHERE has_stacks LIMIT 1"):
        _assign_sides(connection, base, head)
        run_page_script(connection, "flames")
        partly_named = {name for (name,) in connection.fetch("FROM _page_partly_named")}
        for flame in records(connection, "FROM _page_flames"):
            content = _stacks(connection, flame)
            content["partly_named"] = sorted(
                partly_named & {frame["binary"] for frame in content["frames"]}
            )
            notes = list(_notes(flame, is_comparison=bool(base)))
            title = flame["metric"] + (", base against head" if flame["is_diff"] else "")
            panels.append(Panel("flame", title, content, notes, flame["cut_short"]))
    return Section("Flame graph", "Metric", panels)


def _assign_sides(connection: Connection, base: Conditions, head: Conditions) -> None:
    table = "CREATE OR REPLACE TEMP TABLE _page_sides AS"
    if base:
        runs = "FROM _compared_runs($base, $head, NULL::VARCHAR, []::VARCHAR[], []::VARCHAR[])"
        connection.fetch(f"{table} {runs} WHERE is_chosen", base=list(base), head=list(head))
    else:
        connection.fetch(
            f"{table} SELECT DISTINCT run_id, 'head' AS side, '' AS label FROM sources"
        )


def _stacks(connection: Connection, flame: Row) -> dict[str, Any]:
    """One metric's stacks, with only the frames and threads that they use, numbered from 0."""
    query = """SELECT coalesce(thread, '') AS thread, frame_ids, base, head
               FROM _page_stacks WHERE metric = $metric"""
    stacks = connection.sql(query, metric=flame["metric"]).to_arrow_table()
    used, entries = np.unique(pc.list_flatten(stacks["frame_ids"]), return_inverse=True)
    threads = stacks["thread"].combine_chunks().dictionary_encode()
    depths = pc.list_value_length(stacks["frame_ids"]).combine_chunks()
    frames = connection.sql("FROM _page_frames ORDER BY frame_id").to_arrow_table()
    frames = frames.take(used[used > 0] - 1).drop_columns("frame_id")
    return {
        "unit": flame["unit"],
        "frames": ([] if used[0] else [_LIGHTEST]) + frames.to_pylist(),
        "threads": threads.dictionary.to_pylist(),
        "entries": [pack(pa.record_batch({"frame": entries}))],
        "stacks": [pack(pa.record_batch({"depth": depths, "thread": threads.indices}))],
        "head": stacks["head"].to_pylist(),
        "base": stacks["base"].to_pylist() if flame["is_diff"] or flame["has_negatives"] else None,
    }


def _notes(flame: Row, is_comparison: bool) -> Iterator[str]:
    runs = counted(flame["head_runs"], "run")
    if flame["is_diff"]:
        yield (
            f"Means of {counted(flame['base_runs'], 'run')} of the base and {runs} of the head, "
            "outliers included. Red grew and blue shrank; the diff tells which changes are noise."
        )
    else:
        yield f"The sum of {runs}{' of the head' if is_comparison else ''}."
    if flame["has_negatives"]:
        yield (
            "Some costs are negative, as in a profile of differences. They are drawn as "
            + ("the other side's." if flame["is_diff"] else "the base, and the others as the head.")
        )
    if not flame["has_callers"]:
        yield "There are no callers, as these were recorded without call stacks."
    if flame["cut_stacks"]:
        yield (
            f"Not shown: the callers in the {counted(flame['cut_stacks'], 'lightest stack')}, "
            f"which have {flame['cut_share']:.1%} of the cost."
        )
