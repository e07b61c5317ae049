"""Recording where counter sets were on a device, for callers who know that without a log."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from arrowprof.core.errors import UsageError
from arrowprof.formats.llvm.tables import BOUNDS

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection

REQUIRED = ("source_id", "process", "module_load", "data_begin", "counters_begin", "names_begin")

_NORMALIZED = """
    SELECT source_id::UINTEGER AS source_id, {segment}::UINTEGER AS segment,
           process::VARCHAR AS process, module_load::UINTEGER AS module_load,
           nullif(data_begin::UBIGINT, 0) AS data_begin,
           nullif(counters_begin::UBIGINT, 0) AS counters_begin,
           nullif(names_begin::UBIGINT, 0) AS names_begin,
           min(drain_order)::UINTEGER AS drain_order
    FROM given GROUP BY ALL"""
_FAULTS = {
    "is no segment of an LLVM profile in the lake": (
        "FROM bounds ANTI JOIN llvm_segments USING (source_id, segment)"
    ),
    "has no process or no module_load": "FROM bounds WHERE process IS NULL OR module_load IS NULL",
    "is given two different bounds": "FROM bounds GROUP BY ALL HAVING count(*) > 1",
}


def record_bounds(connection: Connection, frame: Any) -> None:
    """`Lake.record_drain_bounds` says what the frame holds."""
    import pyarrow as pa

    given = pa.table(frame)
    if missing := [name for name in REQUIRED if name not in given.column_names]:
        raise UsageError(f"the frame of bounds has no column {', '.join(missing)}")
    if inexact := [name for name in REQUIRED if pa.types.is_floating(given[name].type)]:
        raise UsageError(
            f"{inexact[0]} is floating-point, in which different addresses can be equal"
        )
    given = given.select([name for name in (*REQUIRED, "segment") if name in given.column_names])
    given = given.append_column("drain_order", pa.array(range(len(given)), pa.uint32()))
    with connection.amend() as change:
        connection.database.register("given", given)
        segment = "segment" if "segment" in given.column_names else "0"
        connection.fetch(f"CREATE TEMP TABLE bounds AS {_NORMALIZED.format(segment=segment)}")
        _check(connection)
        columns = ", ".join(column.name for column in BOUNDS.columns)
        rows = {row[:2]: row for row in connection.fetch(f"SELECT {columns} FROM bounds")}
        source_ids = {source_id for source_id, _ in rows}
        before = {row[:2]: row for row in change.read(BOUNDS, source_id=source_ids)}
        if before | rows != before:
            change.delete(BOUNDS, source_id=source_ids)
            change.insert(BOUNDS, sorted((before | rows).values()))


def _check(connection: Connection) -> None:
    for fault, rows in _FAULTS.items():
        for source_id, segment in connection.fetch(f"SELECT source_id, segment {rows} LIMIT 1"):
            raise UsageError(f"bounds: source {source_id}, segment {segment} {fault}")
