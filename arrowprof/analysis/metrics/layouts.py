"""The lake's runs, in groups that one compiled formula serves.

A layout is a kind of device together with what was recorded on it. An archive of thousands of
runs has only a few, so Python works per layout and never per dispatch.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from arrowprof.analysis.metrics.hardware import Device

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

RANGES_SHOWN = 8

# `part` numbers the sources of a run, so that runs with like passes have equal readings.
_DISPATCHES = """
CREATE OR REPLACE TEMP TABLE _run_dispatches AS
SELECT source_id, dispatch_id, first_source_id, kernel, run_id, part,
       coalesce(device::BIGINT, -1) AS device
FROM dispatches JOIN (
    SELECT source_id, run_id, row_number() OVER (PARTITION BY run_id ORDER BY source_id) AS part
    FROM sources
) USING (source_id)"""

_LAYOUTS = """
WITH kinds AS MATERIALIZED (
    SELECT *, count(*) OVER (PARTITION BY source_id) = 1 AS is_only_kind
    FROM (SELECT DISTINCT run_id, device, source_id, first_source_id, part FROM _run_dispatches)
),
recorded AS MATERIALIZED (
    -- Where a source's dispatches are all alike, as is usual, a value need not look up its own.
    SELECT run_id, device, source_id, first_source_id, part, pass, counter, instances
    FROM (SELECT DISTINCT source_id, pass, counter, instances FROM counter_values)
    JOIN (FROM kinds WHERE is_only_kind) USING (source_id)
    UNION ALL
    SELECT DISTINCT run_id, device, source_id, first_source_id, part, pass, counter, instances
    FROM counter_values
    JOIN (FROM _run_dispatches ANTI JOIN (FROM kinds WHERE is_only_kind) USING (source_id))
        USING (source_id, dispatch_id)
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
described AS (
    SELECT run_id, members.device,
           list_sort(list(DISTINCT
               (counter, block, expression, description, dimensions, dimension_sizes))) AS described
    FROM members JOIN counter_definitions AS definition USING (source_id)
    WHERE coalesce(definition.device = members.device, true)
    GROUP BY ALL
)
SELECT list((run_id, device)), list_sort(list_distinct(flatten(list(source_ids)))) AS sources,
       arch, constants, channels_span_xccs, readings, described
FROM readings LEFT JOIN hardware USING (run_id, device) LEFT JOIN described USING (run_id, device)
GROUP BY ALL
ORDER BY sources, arch, constants, readings"""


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
    """Its runs, each with a device."""
    source_ids: list[int]
    device: Device
    readings: dict[str, list[Reading]]
    """Each counter's copies, in the order of the passes."""
    described: dict[str, Described]
    disputed: set[str]
    """The names to which its passes give different formulas."""


def find_layouts(connection: Connection) -> list[Layout]:
    """Also leaves the temporary table `_run_dispatches`, for evaluation."""
    connection.fetch(_DISPATCHES)
    layouts = []
    for members, sources, arch, constants, spans, readings, described in connection.fetch(_LAYOUTS):
        stated = json.loads(constants or "{}")
        known = {name: value for name, value in stated.items() if value is not None}
        rows = list(map(Described._make, described or ()))
        by_name = {row.counter: row for row in rows}
        device = Device(arch, known, bool(spans))
        layouts.append(
            Layout(members, sources, device, _copies(readings), by_name, _disputed(rows))
        )
    return layouts


def spell_sources(layouts: Iterable[Layout]) -> str:
    """Such as "1-4, 9"."""
    ids = sorted({source_id for layout in layouts for source_id in layout.source_ids})
    spans = ([id for _, id in span] for _, span in groupby(enumerate(ids), lambda p: p[1] - p[0]))
    ranges = [f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans]
    return ", ".join([*ranges[:RANGES_SHOWN], "..."] if ranges[RANGES_SHOWN:] else ranges)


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
