"""The lake's runs, in groups that one compiled formula serves.

A layout is a kind of device together with what was recorded on it. An archive of thousands of
runs has only a few, so Python works per layout and never per dispatch.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.analysis.metrics.hardware import (
    INTEGRAL_SUFFIX,
    INTEGRATES_PREVIOUS,
    LEVEL_COUNTER,
    Device,
)
from arrowprof.lake.engine import frugally, run_frugally

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

RANGES_SHOWN = 8

# `part` numbers the sources of a run, so that runs with like passes have equal readings. The first
# is the one in which the dispatches count.
_DISPATCHES = """
CREATE OR REPLACE TEMP TABLE _run_dispatches AS
WITH matching AS MATERIALIZED (
    SELECT source_id, dispatch_id, first_source_id, kernel, duration_ns, has_counters,
           coalesce(device::BIGINT, -1) AS device
    FROM dispatches
    WHERE $kernels = '*' OR matches_glob(kernel, $kernels)
),
parts AS (
    SELECT source_id, run_id,
           row_number() OVER (PARTITION BY run_id ORDER BY counted DESC, source_id) AS part
    FROM sources LEFT JOIN (
        SELECT first_source_id AS source_id, count(*) AS counted FROM matching GROUP BY ALL
    ) USING (source_id)
)
FROM matching JOIN parts USING (source_id)"""

_KINDS = """
CREATE OR REPLACE TEMP TABLE _dispatch_kinds AS
SELECT *, count(*) OVER (PARTITION BY source_id) = 1 AS is_only_kind
FROM (SELECT DISTINCT run_id, device, source_id, first_source_id, part FROM _run_dispatches)"""

_LAYOUTS = """
WITH alike AS (FROM _dispatch_kinds WHERE is_only_kind),
recorded AS MATERIALIZED (
    -- Where a source's dispatches are all alike, as is usual, a value need not look up its own.
    SELECT run_id, device, source_id, first_source_id, part, pass, counter, instances
    FROM (SELECT DISTINCT source_id, pass, counter, instances FROM counter_values)
    JOIN alike USING (source_id)
    UNION ALL
    SELECT DISTINCT run_id, device, source_id, first_source_id, part, pass, counter, instances
    FROM counter_values
    JOIN (FROM _run_dispatches ANTI JOIN alike USING (source_id)) USING (source_id, dispatch_id)
    WHERE $any_unlike
),
members AS (SELECT DISTINCT run_id, device, source_id FROM recorded),
readings AS (
    SELECT run_id, device, list(DISTINCT first_source_id) AS source_ids,
           list_sort(list(DISTINCT (pass, part, counter, instances))) AS readings
    FROM recorded
    GROUP BY ALL
),
hardware AS (
    SELECT run_id, device, min(arch) AS arch, min(constants) AS constants,
           bool_or(channels_span_xccs) AS channels_span_xccs
    FROM members JOIN dispatch_devices USING (source_id, device)
    GROUP BY ALL
),
timed AS (
    SELECT run_id, device, count(duration_ns) > 0 AS is_timed FROM _run_dispatches GROUP BY ALL
),
described AS (
    SELECT run_id, members.device,
           list_sort(list(DISTINCT
               (counter, block, expression, description, dimensions, dimension_sizes))) AS described
    FROM members JOIN counter_definitions AS definition USING (source_id)
    WHERE coalesce(definition.device = members.device, true)
    GROUP BY ALL
)
SELECT list((run_id, device)), list_sort(list_distinct(flatten(list(source_ids)))) AS sources,
       arch, constants, channels_span_xccs, is_timed, readings, described
FROM readings
JOIN timed USING (run_id, device)
LEFT JOIN hardware USING (run_id, device)
LEFT JOIN described USING (run_id, device)
GROUP BY ALL
ORDER BY sources, arch, constants, readings"""

_DEVICES = """
SELECT list(DISTINCT source_id), arch, constants, count(duration_ns) > 0
FROM _run_dispatches LEFT JOIN dispatch_devices USING (source_id, device)
GROUP BY ALL
ORDER BY min(source_id)"""


Execution = tuple[int | None, int]
"""A pass, and the part of the run that holds it."""


class Reading(NamedTuple):
    """A counter, as one pass recorded it."""

    pass_number: int | None
    part: int
    counter: str
    instances: int | None

    @property
    def execution(self) -> Execution:
        return self.pass_number, self.part


class Described(NamedTuple):
    """A row of counter_definitions."""

    counter: str
    block: str | None
    expression: str | None
    description: str | None
    dimensions: list[str] | None
    dimension_sizes: list[int] | None


@dataclass(frozen=True, eq=False)
class Layout:
    members: list[tuple[int, int]]
    """The run id and device of each member."""
    source_ids: list[int]
    device: Device
    readings: dict[str, list[Reading]]
    """Each counter's copies, in the order of the passes."""
    described: dict[str, Described]
    disputed: set[str]
    """The names to which its passes give different formulas."""
    is_timed: bool
    """Whether any of its dispatches has a duration."""

    @cached_property
    def levels(self) -> defaultdict[Execution, set[str]]:
        """The level counters in each pass."""
        levels = defaultdict(set)
        for counter in filter(LEVEL_COUNTER.fullmatch, self.readings):
            for reading in self.readings[counter]:
                levels[reading.execution].add(counter)
        return levels

    @cached_property
    def integrals(self) -> dict[str, list[Reading]]:
        """X_ACCUM, from the passes in which SQ_ACCUM_PREV_HIRES can only have integrated X."""
        integrals = defaultdict(list)
        for reading in self.readings.get(f"{INTEGRATES_PREVIOUS}_HIRES", ()):
            if len(levels := self.levels[reading.execution]) == 1:
                integrals[min(levels) + INTEGRAL_SUFFIX].append(reading)
        return dict(integrals)


def find_layouts(connection: Connection, kernels: str = "*") -> list[Layout]:
    """The layouts of the kernels that match. Leaves the table `_run_dispatches` for evaluation."""
    run_frugally(connection.database, _DISPATCHES, {"kernels": kernels})
    connection.fetch(_KINDS)
    unlike = bool(connection.fetch("FROM _dispatch_kinds WHERE NOT is_only_kind LIMIT 1"))
    layouts = []
    for row in frugally(connection.database, lambda: connection.fetch(_LAYOUTS, any_unlike=unlike)):
        members, sources, arch, constants, spans, is_timed, readings, described = row
        rows = list(map(Described._make, described or ()))
        by_name = {row.counter: row for row in rows}
        device = Device(arch, _known(constants), bool(spans))
        layouts.append(
            Layout(members, sources, device, _copies(readings), by_name, _disputed(rows), is_timed)
        )
    return layouts


def layouts_without_counters(connection: Connection) -> list[Layout]:
    """After `find_layouts` has found none: the devices that its dispatches ran on."""
    return [
        Layout([], sources, Device(arch, _known(constants)), {}, {}, set(), is_timed)
        for sources, arch, constants, is_timed in connection.fetch(_DEVICES)
    ]


def spell_sources(layouts: Iterable[Layout]) -> str:
    """Such as "source 3" or "sources 1-4, 9"."""
    ids = spell_source_ids(layouts)
    return f"source {ids}" if ids.isdigit() else f"sources {ids}"


def spell_source_ids(layouts: Iterable[Layout]) -> str:
    """Such as "1-4, 9"."""
    ids = sorted({source_id for layout in layouts for source_id in layout.source_ids})
    spans = ([id for _, id in span] for _, span in groupby(enumerate(ids), lambda p: p[1] - p[0]))
    ranges = [f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans]
    return ", ".join([*ranges[:RANGES_SHOWN], "..."] if ranges[RANGES_SHOWN:] else ranges)


def _known(constants: str | None) -> dict[str, float]:
    stated = json.loads(constants or "{}")
    return {name: value for name, value in stated.items() if value is not None}


def _disputed(rows: list[Described]) -> set[str]:
    formulas = {(row.counter, "".join(row.expression.split())) for row in rows if row.expression}
    return {name for name, count in Counter(name for name, _ in formulas).items() if count > 1}


def _copies(rows: list[tuple[int | None, int, str, int | None]]) -> dict[str, list[Reading]]:
    """Where passes differ in detail, only those with the most instances count."""
    by_counter = defaultdict(list)
    for reading in map(Reading._make, rows):
        by_counter[reading.counter].append(reading)
    most = {name: max(copy.instances or 0 for copy in each) for name, each in by_counter.items()}
    return {
        name: [copy for copy in each if (copy.instances or 0) == most[name]]
        for name, each in by_counter.items()
    }
