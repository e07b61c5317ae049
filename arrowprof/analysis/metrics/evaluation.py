"""Running formulas over the lake.

DuckDB gathers the counters that are needed from the formats' views. They are spread into a frame
per layout, with a row per dispatch and a column per counter and pass. Each formula is then one lazy
Polars query on that frame.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from arrowprof.analysis.metrics.definitions.model import DURATION
from arrowprof.analysis.metrics.formula import Formula
from arrowprof.analysis.metrics.layouts import Layout, Reading, spell_sources
from arrowprof.analysis.metrics.operands import Vector
from arrowprof.analysis.metrics.scope import INSTANCES_OF, TOTAL_OF
from arrowprof.analysis.metrics.tables import COORDINATES
from arrowprof.core.text import counted

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

_MEMBERS = """
CREATE OR REPLACE TEMP TABLE _members AS
SELECT member[1]::UINTEGER AS layout, member[2] AS run_id, member[3] AS device
FROM unnest($members::JSON::BIGINT[][]) AS _(member)"""
_SLOTS = """
CREATE OR REPLACE TEMP TABLE _slots AS
SELECT (place - 1)::UINTEGER AS slot, unnest(fields)
FROM unnest($slots::JSON::STRUCT(
    layout UINTEGER, pass_number UINTEGER, part BIGINT, counter VARCHAR, instances UINTEGER,
    per_instance BOOLEAN)[]) WITH ORDINALITY AS _(fields, place)"""
# The passes over a dispatch share a row, and rows are in the order of the output.
_ROWS = """
CREATE OR REPLACE TEMP TABLE _derive_rows AS
SELECT source_id, dispatch_id, first_source_id, part, layout, _run_dispatches.rowid AS origin,
       (dense_rank() OVER (ORDER BY first_source_id, dispatch_id) - 1)::UINTEGER AS row
FROM _run_dispatches JOIN _members USING (run_id, device)"""
_DISPATCHES = """
SELECT row, layout, _derive_rows.source_id, _derive_rows.dispatch_id, kernel,
       duration_ns::DOUBLE AS duration_ns
FROM _derive_rows JOIN _run_dispatches ON origin = _run_dispatches.rowid
WHERE _derive_rows.source_id = _derive_rows.first_source_id"""
# Slots are matched first, by source. Joined to the rows instead, they would multiply them.
_READINGS = """
WITH source_slots AS (
    FROM _slots
    JOIN (SELECT DISTINCT source_id, layout, part FROM _derive_rows) USING (layout, part)
),
wanted AS MATERIALIZED (
    SELECT slot, layout, reading.source_id, dispatch_id, value {lists}
    FROM counter_values AS reading JOIN source_slots AS own
        ON own.source_id = reading.source_id AND own.counter = reading.counter
        AND own.pass_number IS NOT DISTINCT FROM reading.pass
        AND own.instances IS NOT DISTINCT FROM reading.instances
)
SELECT row, wanted.* EXCLUDE (layout, source_id, dispatch_id)
FROM wanted JOIN _derive_rows USING (layout, source_id, dispatch_id)"""
_LISTS = ', CASE WHEN per_instance THEN "values" END AS "values"'

Ways = Sequence[Formula]
"""A metric's formulas in one layout, the best first."""


class Slot(NamedTuple):
    layout: Layout
    reading: Reading


class Results(NamedTuple):
    formulas: list[Formula]
    values: pl.DataFrame
    """source_id, dispatch_id, kernel, formula_index, value, any coordinates, and mixed_passes."""
    left_out: list[tuple[Formula, int]]
    """For a metric's best formula, how many dispatches no formula had the inputs for."""


class Evaluation(NamedTuple):
    dispatches: pl.DataFrame
    """source_id, dispatch_id and kernel, each at the index of its `row`."""
    served: dict[Formula, pl.DataFrame]
    """row, value and mixed_passes, for the dispatches that each formula serves."""
    left_out: list[tuple[Formula, int]]

    def stacked(self) -> Results:
        """A row per value, which takes several times the memory."""
        parts = [
            _unnested(rows, index, way) for index, (way, rows) in enumerate(self.served.items())
        ]
        values = pl.concat(parts, how="diagonal").sort("row", maintain_order=True)
        coordinates = [column.name for column in COORDINATES if column.name in values.columns]
        values = self.dispatches[values["row"]].hstack(
            values.select("formula_index", "value", *coordinates, "mixed_passes")
        )
        return Results(list(self.served), values, self.left_out)


def evaluate(connection: Connection, metrics: Sequence[Ways]) -> Evaluation:
    formulas = [formula for ways in metrics for formula in ways]
    dispatches, frames = _read_inputs(connection, formulas)
    served: dict[Formula, pl.DataFrame] = {}
    # A layout at a time, as the plans of an archive's formulas would outweigh their values.
    for layout, group in groupby(metrics, lambda ways: ways[0].scope.layout):
        queries = {
            formula: query
            for ways in group
            for formula, query in zip(ways, _queries(ways, frames[layout]), strict=True)
        }
        served |= zip(queries, pl.collect_all(queries.values(), engine="in-memory"), strict=True)
    left_out = [
        (ways[0], len(frames[ways[0].scope.layout]) - sum(len(served[way]) for way in ways))
        for ways in metrics
    ]
    return Evaluation(
        dispatches.select("source_id", "dispatch_id", "kernel"),
        served,
        [(formula, count) for formula, count in left_out if count],
    )


def _read_inputs(
    connection: Connection, formulas: Sequence[Formula]
) -> tuple[pl.DataFrame, dict[Layout, pl.DataFrame]]:
    """The dispatches, each at the index of its row, and each layout's frame."""
    distinct = dict.fromkeys(formula.scope.layout for formula in formulas)
    layouts = {layout: number for number, layout in enumerate(distinct)}
    per_instance: dict[Slot, bool] = {}
    for formula in formulas:
        for column, counter in formula.columns.items():
            for reading in formula.scope.readings[counter]:
                slot = Slot(formula.scope.layout, reading)
                per_instance[slot] = per_instance.get(slot) or column.startswith(INSTANCES_OF)
    members = [[layouts[layout], *member] for layout in layouts for member in layout.members]
    slots = [
        {"layout": layouts[slot.layout], **slot.reading._asdict(), "per_instance": lists}
        for slot, lists in per_instance.items()
    ]
    connection.fetch(_MEMBERS, members=json.dumps(members))
    connection.fetch(_SLOTS, slots=json.dumps(slots))
    connection.fetch(_ROWS)
    dispatches = pl.DataFrame(connection.sql(_DISPATCHES)).sort("row")
    query = _READINGS.format(lists=_LISTS if any(per_instance.values()) else "")
    readings = pl.DataFrame(connection.sql(query))
    by_slot = readings.partition_by("slot", as_dict=True)
    dispatches = dispatches.with_columns(pl.col("kernel").cast(pl.Categorical))
    by_layout = dispatches.partition_by("layout", as_dict=True)
    columns = {
        layout: by_layout[(number,)].select("row", "source_id", "kernel", DURATION).get_columns()
        for layout, number in layouts.items()
    }
    for number, (slot, lists) in enumerate(per_instance.items()):
        aligned = _aligned(slot, by_slot[(number,)], columns[slot.layout][0])
        columns[slot.layout].append(aligned["value"].alias(_column(TOTAL_OF, slot.reading)))
        if lists:
            columns[slot.layout].append(
                aligned["values"].alias(_column(INSTANCES_OF, slot.reading))
            )
    return dispatches, {layout: pl.DataFrame(each) for layout, each in columns.items()}


def _aligned(slot: Slot, readings: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """One of `readings` for each of the sorted `rows`, or NULLs."""
    readings = readings.sort("row", maintain_order=True)
    if readings["row"].equals(rows):
        return readings
    distinct = readings.unique("row", keep="none")
    if repeats := len(readings) - len(distinct):
        log.warning(
            "%s: %s of %s share their dispatch and pass with another. They may be copies "
            "or parts of a sum, and are not used",
            spell_sources([slot.layout]),
            counted(repeats, "value"),
            slot.reading.counter,
        )
    return rows.to_frame().join(distinct, "row", "left", maintain_order="left")


def _column(kind: str, reading: Reading) -> str:
    return f"{kind}{reading.counter}@{reading.part}.{reading.pass_number}"


def _queries(ways: Ways, frame: pl.DataFrame) -> Iterator[pl.LazyFrame]:
    is_served = pl.lit(False)
    for formula in ways:
        inputs = {column: _input(formula, column) for column in formula.columns}
        has_time = pl.col(DURATION).is_not_null() if formula.is_timed else pl.lit(True)
        complete = pl.all_horizontal(has_time, *map(pl.Expr.is_not_null, inputs.values()))
        rows = frame.lazy().with_columns(**inputs).filter(complete & ~is_served)
        copies = list(map(formula.copies, formula.counters))
        mixed = pl.lit(True) if formula.borrows else _mixed_passes(copies)
        # Adding 0 turns the -0.0 of a negative number over zero into 0.
        rows = rows.with_columns(value=formula.operand.values + 0.0, mixed_passes=mixed)
        yield rows.select("row", "value", "mixed_passes")
        is_served |= complete


def _input(formula: Formula, column: str) -> pl.Expr:
    counter = formula.columns[column]
    kind = column.removesuffix(counter)
    own = pl.coalesce(_column(kind, copy) for copy in formula.copies(counter))
    return (
        own.forward_fill().backward_fill().over("source_id", "kernel") if formula.borrows else own
    )


def _mixed_passes(inputs: list[list[Reading]]) -> pl.Expr:
    """Whether the copies in use are of several passes; NULL if of a file that hides its passes."""
    passes = list(dict.fromkeys(copy.execution for copies in inputs for copy in copies))
    if len(inputs) < 2:
        return pl.lit(False)
    if len(passes) == 1:
        return pl.lit(None if passes[0][0] is None else False, pl.Boolean)
    if all(len(copies) == 1 for copies in inputs):
        return pl.lit(True)
    used = [
        pl.coalesce(
            pl.when(pl.col(_column(TOTAL_OF, copy)).is_not_null()).then(
                passes.index(copy.execution)
            )
            for copy in copies
        )
        for copies in inputs
    ]
    first = pl.min_horizontal(used)
    is_hidden = first.is_in([index for index, (number, _) in enumerate(passes) if number is None])
    return pl.when(first != pl.max_horizontal(used)).then(True).when(~is_hidden).then(False)


def _unnested(rows: pl.DataFrame, index: int, formula: Formula) -> pl.DataFrame:
    """A row per value, where a vector had a list."""
    rows, shape = rows.with_columns(formula_index=pl.lit(index, pl.UInt32)), formula.operand.shape
    if not isinstance(shape, Vector):
        return rows
    rows = rows.explode("value", empty_as_null=False)
    places = pl.int_range(len(rows), dtype=pl.UInt32, eager=True) % len(shape.coordinates)
    coordinates = (
        pl.Series(
            name.removeprefix("DIMENSION_").lower(), [place[axis] for place in shape.coordinates]
        )
        .cast(pl.UInt16)
        .gather(places)
        for axis, name in enumerate(shape.dimensions)
    )
    return rows.with_columns(coordinates)
