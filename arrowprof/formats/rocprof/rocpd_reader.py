"""rocpd, rocprofv3's SQLite database, from schema version 3.

A merged database holds several processes, whose ids mean something only with their `guid`.
"""

import json
import sqlite3
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.core.text import counted
from arrowprof.formats.base import Source
from arrowprof.formats.rocprof import codes
from arrowprof.formats.rocprof.capture import Capture, Integers, Keys, Record, columns_of
from arrowprof.formats.rocprof.recognition import open_database
from arrowprof.formats.rocprof.tables import COUNTERS, DISPATCHES, KERNEL_SYMBOLS
from arrowprof.lake.write.sink import Sink

BATCH_DISPATCHES = 20_000
BATCH_VALUES = 500_000

_VALUE = np.dtype([("event_id", np.int64), ("pmc_id", np.int64), ("value", np.float64)])
_AGENTS = """SELECT id, coalesce(logical_index, id) AS number, type, name, extdata
    FROM rocpd_info_agent WHERE guid IS ?"""
_SYMBOLS = """SELECT guid, id AS kernel_id, kernel_name AS mangled_name,
        coalesce(nullif(display_name, ''), kernel_name) AS kernel_name,
        arch_vgpr_count AS vgpr_count, accum_vgpr_count, sgpr_count
    FROM rocpd_info_kernel_symbol WHERE guid IS ?"""
_COUNTERS = """SELECT id, name AS counter, nullif(block, '') AS block,
        nullif(expression, '') AS expression, nullif(description, '') AS description, is_constant
    FROM rocpd_info_pmc WHERE guid IS ? AND name IS NOT NULL ORDER BY id"""
_DISPATCHES = """SELECT guid, dispatch_id, coalesce(event_id, -1) AS event_id, agent_id, queue_id,
        pid AS process_id, tid AS thread_id, kernel_id,
        grid_size_x * grid_size_y * grid_size_z AS grid_size,
        workgroup_size_x * workgroup_size_y * workgroup_size_z AS workgroup_size,
        group_segment_size AS lds_block_size, private_segment_size AS scratch_size,
        nullif(start, 0) AS start_timestamp, nullif("end", 0) AS end_timestamp
    FROM rocpd_kernel_dispatch WHERE guid IS ? ORDER BY id"""
# SQLite stores NaN as NULL, and NumPy turns that back.
_VALUES = """SELECT coalesce(event_id, -2), pmc_id, value
    FROM rocpd_pmc_event WHERE guid IS ? {} ORDER BY id"""
_NO_SYMBOL = dict.fromkeys(("kernel_name", "vgpr_count", "accum_vgpr_count", "sgpr_count"))


def read_rocpd(source: Source, sink: Sink) -> None:
    capture = Capture(source.file, sink)
    try:
        with open_database(source.file) as database:
            processes = (
                "SELECT guid FROM rocpd_info_agent UNION SELECT guid FROM rocpd_kernel_dispatch"
            )
            for (guid,) in database.execute(processes).fetchall():
                _ProcessReader(database, guid, capture).read()
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise BadInput("rocpd database", None, str(error)) from error


class _ProcessReader:
    def __init__(self, database: sqlite3.Connection, guid: str | None, capture: Capture) -> None:
        self._database, self._guid, self._capture = database, guid, capture

    def read(self) -> None:
        agents = {agent["id"]: self._add_agent(agent) for agent in self._records(_AGENTS)}
        symbols = {symbol["kernel_id"]: symbol for symbol in self._records(_SYMBOLS)}
        counters = [
            it | {"is_constant": bool(it["is_constant"])} for it in self._records(_COUNTERS)
        ]
        self._capture.write(KERNEL_SYMBOLS, list(symbols.values()))
        self._capture.write(COUNTERS, counters)
        dispatches = (
            {
                **it,
                **symbols.get(it["kernel_id"], _NO_SYMBOL),
                "agent_id": agents.get(it["agent_id"]),
            }
            for it in self._records(_DISPATCHES)
        )
        parts = [np.empty((3, 0), np.int64)]
        while batch := list(islice(dispatches, BATCH_DISPATCHES)):
            keys = self._capture.add_dispatches(columns_of(DISPATCHES, batch))
            parts.append(np.stack([_ids(batch, "event_id"), *keys]))
        events, *keys_by_event = np.concatenate(parts, axis=1)
        self._add_values(events, Keys(*keys_by_event), counters)

    def _records(self, query: str) -> Iterator[dict[str, Any]]:
        rows = self._database.execute(query, (self._guid,))
        names = [column[0] for column in rows.description]
        return (dict(zip(names, row, strict=True)) for row in rows)

    def _add_agent(self, agent: Record) -> int:
        try:
            properties = {**json.loads(agent["extdata"] or "{}"), "name": str(agent["name"])}
            number = int(agent["number"])
        except (TypeError, ValueError, RecursionError) as error:
            cause = f"agent {agent['id']} has no index, or no JSON object as extdata ({error})"
            raise BadInput("rocpd_info_agent", None, cause) from error
        return self._capture.add_agent(number, agent["type"], properties)

    def _add_values(self, events: Integers, keys: Keys, counters: list[dict[str, Any]]) -> None:
        names, counter_ids = pa.array([it["counter"] for it in counters]), _ids(counters, "id")
        finished = np.zeros(len(events), bool)
        by_event = np.argsort(events, kind="stable")
        sorted_events, orphans = events[by_event], 0
        for batch in self._value_batches():
            places = _find(sorted_events, batch["event_id"])
            which = _find(counter_ids, batch["pmc_id"])
            known = (places >= 0) & (which >= 0)
            orphans += len(batch) - int(known.sum())
            owners = by_event[places[known]]
            if finished[owners].any():
                raise BadInput("rocpd_pmc_event", None, "the values of a dispatch lie far apart")
            finished[owners] = True
            self._capture.add_instances(keys, names, owners, which[known], batch["value"][known])
        if orphans:
            message = f"not kept: {counted(orphans, 'value')} of no known dispatch or counter"
            self._capture.sink.diagnose(codes.ORPHAN_VALUES, message)

    def _value_batches(self) -> Iterator[NDArray[np.void]]:
        """Batches that end where an event does: the profiler inserts an event's rows together."""
        rows = self._database.execute(_VALUES.format(self._without_samples()), (self._guid,))
        held = np.empty(0, _VALUE)
        while len(fetched := _array(islice(rows, BATCH_VALUES), _VALUE, "rocpd_pmc_event")):
            batch = np.concatenate([held, fetched])
            is_last = batch["event_id"] == batch["event_id"][-1]
            held = batch[is_last]
            yield batch[~is_last]
        yield held

    def _without_samples(self) -> str:
        """A condition that leaves out streamed samples, which later schemas keep in this table."""
        columns = self._database.execute("SELECT * FROM rocpd_pmc_event LIMIT 0").description
        if "sample_id" not in (column[0] for column in columns):
            return ""
        query = "SELECT count(sample_id) FROM rocpd_pmc_event WHERE guid IS ?"
        if samples := self._database.execute(query, (self._guid,)).fetchone()[0]:
            message = f"not kept: {counted(samples, 'streamed counter sample')}"
            self._capture.sink.diagnose(codes.OTHER_RECORDS, message)
        return "AND sample_id IS NULL"


def _ids(records: list[dict[str, Any]], name: str) -> Integers:
    return _array((record[name] for record in records), np.dtype(np.int64), name)


def _array(values: Iterator[Any], dtype: np.dtype[Any], section: str) -> NDArray[Any]:
    try:
        return np.fromiter(values, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(section, None, f"something else stands for a number ({error})") from error


def _find(ordered: Integers, wanted: Integers) -> Integers:
    """The index of each wanted id, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    places = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)
