"""Running formulas over the lake.

DuckDB gathers the counters that are needed from the formats' views, into files for each slice of
the dispatches. A slice at a time, they are spread into a frame per layout, with a row per dispatch
and a column per counter and pass. Each formula is then one lazy Polars query on that frame.
"""

from __future__ import annotations

import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from arrowprof.analysis.metrics.definitions.model import DURATION
from arrowprof.analysis.metrics.formula import Formula
from arrowprof.analysis.metrics.layouts import Layout, Reading, spell_sources
from arrowprof.analysis.metrics.operands import Vector
from arrowprof.analysis.metrics.scope import INSTANCES_OF, TOTAL_OF
from arrowprof.analysis.metrics.tables import COORDINATES
from arrowprof.core.quoting import literal
from arrowprof.core.text import counted
from arrowprof.io.scratch import ScratchFolder
from arrowprof.lake.engine import run_frugally, spill_tables

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

log = logging.getLogger(__name__)

SLICE_VALUES = 2**22
"""About how many inputs and results are in memory at a time. Each takes some 30 bytes."""
_LEAST_VALUES = 64
"""What a dispatch counts for at least, as a report adds a column for each metric that it lacks."""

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
# The dispatches that are `together` are in one slice. Within a slice, the passes over a dispatch
# share a row, and rows are in the order of the output.
_ROWS = """
CREATE OR REPLACE TEMP TABLE _derive_rows AS
WITH chosen AS NOT MATERIALIZED (
    SELECT *, _run_dispatches.rowid AS origin, {together} AS together
    FROM _run_dispatches JOIN _members USING (run_id, device)
),
slices AS (
    SELECT together, count_if(source_id = first_source_id) AS size,
           sum(size) OVER (ORDER BY min(first_source_id), min(dispatch_id), together) AS reach
    FROM chosen
    GROUP BY together
)
SELECT source_id, dispatch_id, first_source_id, part, layout, origin,
       ((reach - size) // {size})::UINTEGER AS slice,
       (dense_rank() OVER (PARTITION BY slice ORDER BY first_source_id, dispatch_id) - 1)::UINTEGER
           AS row
FROM chosen JOIN slices USING (together)"""
_DISPATCHES = """
SELECT slice, row, layout, _derive_rows.source_id, _derive_rows.dispatch_id, kernel,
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
SELECT slice, row, wanted.* EXCLUDE (layout, source_id, dispatch_id)
FROM wanted JOIN _derive_rows USING (layout, source_id, dispatch_id)"""
_LISTS = ', CASE WHEN per_instance THEN "values" END AS "values"'
_READING = pl.Schema(
    {"row": pl.UInt32(), "slot": pl.UInt32(), "value": pl.Float64(), "values": pl.List(pl.Float64)}
)

Ways = Sequence[Formula]
"""A metric's formulas in one layout, the best first."""


class Slot(NamedTuple):
    layout: Layout
    reading: Reading


class Slice(NamedTuple):
    dispatches: pl.DataFrame
    """source_id, dispatch_id and kernel, each at the index of its `row`."""
    served: dict[Formula, pl.DataFrame]
    """row, value and mixed_passes, for the dispatches that each formula serves."""


class Evaluation:
    """Metrics over the dispatches that `find_layouts` left. Counts are whole after `slices`."""

    def __init__(self, connection: Connection, metrics: Sequence[Ways]) -> None:
        self._connection, self._metrics = connection, metrics
        self.formulas = [formula for ways in metrics for formula in ways]
        self._indexes = {formula: index for index, formula in enumerate(self.formulas)}
        distinct = dict.fromkeys(formula.scope.layout for formula in self.formulas)
        self._layouts = {layout: number for number, layout in enumerate(distinct)}
        self._per_instance: dict[Slot, bool] = {}
        for formula in self.formulas:
            for column, counter in formula.columns.items():
                for reading in formula.scope.readings[counter]:
                    slot = Slot(formula.scope.layout, reading)
                    is_listed = self._per_instance.get(slot) or column.startswith(INSTANCES_OF)
                    self._per_instance[slot] = is_listed
        dimensions = {name for formula in self.formulas for name in _dimensions(formula)}
        self.coordinates = [column.name for column in COORDINATES if column.name in dimensions]
        self.served: Counter[Formula] = Counter()
        """How many dispatches each formula gave a value."""
        self.left_out: Counter[Formula] = Counter()
        """For a metric's best formula, how many dispatches no formula had the inputs for."""
        self._repeats: Counter[Slot] = Counter()

    def slices(self, *, whole_kernels: bool) -> Iterator[Slice]:
        """In the order of the dispatches, or else with all of a kernel's launches in a run."""
        with ScratchFolder() as folder:
            self._gather(folder, whole_kernels)
            numbers = self._connection.fetch("SELECT DISTINCT slice FROM _derive_rows ORDER BY 1")
            spill_tables(self._connection.database)
            for (number,) in numbers:
                yield self._evaluate(*self._spread(folder, number))
        for slot in filter(self._repeats.get, self._per_instance):
            log.warning(
                "%s: %s of %s share their dispatch and pass with another. They may be copies "
                "or parts of a sum, and are not used",
                spell_sources([slot.layout]),
                counted(self._repeats[slot], "value"),
                slot.reading.counter,
            )

    def stacked(self, part: Slice) -> pl.DataFrame:
        """source_id, dispatch_id, kernel, formula_index, value, coordinates and mixed_passes."""
        parts = [_unnested(rows, self._indexes[way], way) for way, rows in part.served.items()]
        parts.append(pl.DataFrame(schema=dict.fromkeys(self.coordinates, pl.UInt16)))
        values = pl.concat(parts, how="diagonal").sort("row", maintain_order=True)
        return part.dispatches[values["row"]].hstack(
            values.select("formula_index", "value", *self.coordinates, "mixed_passes")
        )

    def _gather(self, folder: Path, whole_kernels: bool) -> None:
        connection, layouts = self._connection, self._layouts
        members = [[layouts[layout], *member] for layout in layouts for member in layout.members]
        slots = [
            {"layout": layouts[slot.layout], **slot.reading._asdict(), "per_instance": lists}
            for slot, lists in self._per_instance.items()
        ]
        connection.fetch(_MEMBERS, members=json.dumps(members))
        connection.fetch(_SLOTS, slots=json.dumps(slots))
        size = max(1, SLICE_VALUES // max(self._values_per_dispatch(), _LEAST_VALUES))
        if whole_kernels:
            together = "hash(run_id, kernel)"
        elif any(formula.borrows for formula in self.formulas):
            together = "first_source_id"
        else:
            together = f"(first_source_id::HUGEINT << 64) + dispatch_id // {size // 16 + 1}"
        run_frugally(connection.database, _ROWS.format(together=together, size=size), {})
        readings = _READINGS.format(lists=_LISTS if any(self._per_instance.values()) else "")
        options = "FORMAT parquet, COMPRESSION lz4, PARTITION_BY slice, OVERWRITE"
        for name, query in (("dispatches", _DISPATCHES), ("readings", readings)):
            target = literal(str(folder / name))
            run_frugally(connection.database, f"COPY ({query}) TO {target} ({options})", {})

    def _values_per_dispatch(self) -> int:
        """In the layout that has the most."""
        values: Counter[Layout] = Counter()
        for slot, lists in self._per_instance.items():
            values[slot.layout] += 1 + (slot.reading.instances or 0 if lists else 0)
        for best, *_ in self._metrics:
            shape = best.operand.shape
            values[best.scope.layout] += len(shape.coordinates) if isinstance(shape, Vector) else 1
        return max(values.values())

    def _spread(self, folder: Path, number: int) -> tuple[pl.DataFrame, dict[Layout, pl.DataFrame]]:
        """A slice's dispatches, each at the index of its row, and the frame of each layout."""
        dispatches = pl.concat(_read(folder / "dispatches", number)).sort("row")
        dispatches = dispatches.with_columns(pl.col("kernel").cast(pl.Categorical))
        by_layout = dispatches.partition_by("layout", as_dict=True)
        columns = {
            layout: by_layout[(key,)].select("row", "source_id", "kernel", DURATION).get_columns()
            for layout, key in self._layouts.items()
            if (key,) in by_layout
        }
        nothing = pl.DataFrame(schema=_READING)
        readings = pl.concat(_read(folder / "readings", number) or [nothing])
        by_slot = readings.partition_by("slot", as_dict=True)
        for key, (slot, lists) in enumerate(self._per_instance.items()):
            if own := columns.get(slot.layout):
                aligned = self._aligned(slot, by_slot.get((key,), nothing), own[0])
                own.append(aligned["value"].alias(_column(TOTAL_OF, slot.reading)))
                if lists:
                    own.append(aligned["values"].alias(_column(INSTANCES_OF, slot.reading)))
        return dispatches, {layout: pl.DataFrame(each) for layout, each in columns.items()}

    def _aligned(self, slot: Slot, readings: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
        """One of `readings` for each of the sorted `rows`, or NULLs."""
        readings = readings.sort("row", maintain_order=True)
        if readings["row"].equals(rows):
            return readings
        distinct = readings.unique("row", keep="none")
        self._repeats[slot] += len(readings) - len(distinct)
        return rows.to_frame().join(distinct, "row", "left", maintain_order="left")

    def _evaluate(self, dispatches: pl.DataFrame, frames: dict[Layout, pl.DataFrame]) -> Slice:
        metrics = [ways for ways in self._metrics if ways[0].scope.layout in frames]
        served: dict[Formula, pl.DataFrame] = {}
        # A layout at a time, as the plans of an archive's formulas would outweigh their values.
        for layout, group in groupby(metrics, lambda ways: ways[0].scope.layout):
            queries = {
                formula: query
                for ways in group
                for formula, query in zip(ways, _queries(ways, frames[layout]), strict=True)
            }
            results = pl.collect_all(queries.values(), engine="in-memory")
            served |= zip(queries, results, strict=True)
        for ways in metrics:
            counts = {way: len(served[way]) for way in ways}
            self.served.update(counts)
            self.left_out[ways[0]] += len(frames[ways[0].scope.layout]) - sum(counts.values())
        return Slice(dispatches.select("source_id", "dispatch_id", "kernel"), served)


def _read(folder: Path, number: int) -> list[pl.DataFrame]:
    files = (folder / f"slice={number}").glob("*.parquet")
    return [pl.read_parquet(file, glob=False, hive_partitioning=False) for file in files]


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
        pl.Series(name, [place[axis] for place in shape.coordinates]).cast(pl.UInt16).gather(places)
        for axis, name in enumerate(_dimensions(formula))
    )
    return rows.with_columns(coordinates)


def _dimensions(formula: Formula) -> list[str]:
    """The columns of its coordinates."""
    shape = formula.operand.shape
    names = shape.dimensions if isinstance(shape, Vector) else ()
    return [name.removeprefix("DIMENSION_").lower() for name in names]
