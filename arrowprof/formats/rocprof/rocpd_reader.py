"""rocpd, rocprofv3's SQLite database, in schema version 3.

Each process has its own tables, `rocpd_NAME_UUID`, in which ids mean something only with the
`guid`. A merged database has those of several, and its views are unions of them all. So the views
are passed over: every process would scan the tables of all.
"""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.core.quoting import identifier
from arrowprof.core.text import counted
from arrowprof.formats.base import Source
from arrowprof.formats.rocprof import codes
from arrowprof.formats.rocprof.capture import (
    Agent,
    Capture,
    Integers,
    Keys,
    Readings,
    Record,
)
from arrowprof.formats.rocprof.recognition import DISPATCH_TABLE
from arrowprof.formats.rocprof.rocpd_replays import instances_per_pass, replays_of
from arrowprof.formats.rocprof.rocpd_traces import EVENT, TRACES, agent_id, joined
from arrowprof.formats.rocprof.tables import COUNTERS, DISPATCH_RECORDS, FROM_SYMBOL, KERNEL_SYMBOLS
from arrowprof.io.sqlite import column_batches, open_database
from arrowprof.io.sqlite_arrow import arrow_batches
from arrowprof.io.typed_columns import typed_columns
from arrowprof.lake.write.sink import Sink

SCHEMA_VERSION = "3"

_VALUE = pa.schema(
    [("event_id", pa.int64()), pa.field("pmc_id", pa.int64(), False), ("value", pa.float64())]
)
_GUIDS = "SELECT guid FROM {info_agent} UNION SELECT guid FROM {kernel_dispatch}"
_AGENTS = """SELECT id, coalesce(logical_index, id) AS number, type, name, extdata
    FROM {info_agent} WHERE guid IS ?"""
_SYMBOLS = "SELECT * FROM {info_kernel_symbol} WHERE guid IS ?"
_COUNTERS = """SELECT id, guid, name AS counter, nullif(block, '') AS block,
        nullif(expression, '') AS expression, nullif(description, '') AS description, is_constant
    FROM {info_pmc} WHERE guid IS ? AND name IS NOT NULL ORDER BY id"""
_DISPATCHES = f"""SELECT record.guid, dispatch_id, coalesce(event_id, -1) AS event_id,
        event.stack_id AS correlation_id, {agent_id("agent")} AS agent_id, queue_id, stream_id,
        record.pid AS process_id, tid AS thread_id, kernel_id, region_name_id,
        grid_size_x, grid_size_y, grid_size_z, workgroup_size_x, workgroup_size_y, workgroup_size_z,
        group_segment_size, private_segment_size AS scratch_size,
        nullif(start, 0) AS start_timestamp, nullif("end", 0) AS end_timestamp
    FROM {{kernel_dispatch}} AS record {EVENT} {joined("info_agent", "agent", "record.agent_id")}
    WHERE record.guid IS ? ORDER BY record.id"""
_REGIONS = """SELECT id, string FROM {string}
    WHERE guid IS ? AND id IN (SELECT region_name_id FROM {kernel_dispatch})"""
_PROCESS = "SELECT * FROM {info_process} WHERE guid IS ?"
_VALUES = "coalesce(event_id, -2), pmc_id, value"
_SAMPLES = "SELECT count(sample_id) FROM {pmc_event} WHERE guid IS ?"
_TABLES = (
    *("info_agent", "info_kernel_symbol", "info_pmc", "info_process", "string", "track"),
    *("event", "kernel_dispatch", "pmc_event", *TRACES),
)
_NO_RENAME = re.compile(r'"kernel_rename"\s*:\s*false')


def read_rocpd(source: Source, sink: Sink) -> None:
    capture, journal = Capture(source.file, sink), next(iter(source.sidecars), None)
    with open_database(source.file, "rocpd database", journal) as database:
        kinds = dict(database.execute("SELECT name, type FROM sqlite_master"))
        if "rocpd_metadata" in kinds:
            _require_known_schema(database)
        for tables in _table_sets(kinds):
            for (guid,) in database.execute(_GUIDS.format_map(tables)).fetchall():
                reader = _ProcessReader(database, tables, guid, capture)
                reader.read()
                reader.read_traces(table for table in TRACES if f"rocpd_{table}" in kinds)


def _require_known_schema(database: sqlite3.Connection) -> None:
    query = "SELECT DISTINCT value FROM rocpd_metadata WHERE tag = 'schema_version'"
    for (version,) in database.execute(query):
        if str(version).partition(".")[0] != SCHEMA_VERSION:
            cause = (
                f"its schema version is {version}, and arrowprof reads {SCHEMA_VERSION}. Ingest "
                "the CSV files that `rocpd convert -f csv` makes of it instead"
            )
            raise BadInput("rocpd_metadata", None, cause)


def _table_sets(kinds: dict[str, str]) -> Iterator[dict[str, str]]:
    """For each UUID, what to read for each of `_TABLES`: its own table, or else the view."""
    stored = {name for name, kind in kinds.items() if kind == "table" and isinstance(name, str)}
    uuids = [name.removeprefix(DISPATCH_TABLE) for name in stored if DISPATCH_TABLE in name]
    for uuid in sorted(uuids) or [""]:
        views = {table: f"rocpd_{table}" for table in _TABLES}
        yield {
            table: identifier(view + uuid if view + uuid in stored else view)
            for table, view in views.items()
        }


class _ProcessReader:
    def __init__(
        self,
        database: sqlite3.Connection,
        tables: dict[str, str],
        guid: str | None,
        capture: Capture,
    ) -> None:
        self._database, self._tables, self._guid, self._capture = database, tables, guid, capture

    def read(self) -> None:
        symbols = list(map(_symbol, self._records(_SYMBOLS)))
        counters = [
            counter | {"is_constant": bool(counter["is_constant"])}
            for counter in self._records(_COUNTERS)
        ]
        agents = list(map(self._agent, self._records(_AGENTS)))
        self._capture.add_agents(agents)
        self._capture.write(KERNEL_SYMBOLS, symbols)
        self._capture.write(COUNTERS, counters)
        parts = [np.empty((3, 0), np.int64)]
        for event_ids, dispatches in self._dispatches(symbols):
            keys = self._capture.add_dispatches(dispatches)
            parts.append(np.stack([event_ids, *keys], dtype=np.int64, casting="unsafe"))
        events, *keys_by_event = np.concatenate(parts, axis=1)
        widths = instances_per_pass(counters, agents, next(self._records(_PROCESS), {}))
        self._add_values(events, Keys(*keys_by_event), counters, widths)

    def read_traces(self, names: Iterable[str]) -> None:
        for table, query in map(TRACES.__getitem__, names):
            for batch in self._batches(query):
                self._capture.add_records(table, typed_columns(table, batch))

    def _rows(self, query: str) -> sqlite3.Cursor:
        return self._database.execute(query.format_map(self._tables), (self._guid,))

    def _batches(self, query: str) -> Iterator[dict[str, Sequence[object]]]:
        """SQLite names a result's column as its table spells it, in whatever case."""
        for batch in column_batches(self._rows(query)):
            yield {name.lower(): values for name, values in batch.items()}

    def _records(self, query: str) -> Iterator[dict[str, Any]]:
        rows = self._rows(query)
        names = [column[0] for column in rows.description]
        return (dict(zip(names, row, strict=True)) for row in rows)

    def _agent(self, agent: Record) -> Agent:
        try:
            properties = {**json.loads(agent["extdata"] or "{}"), "name": str(agent["name"])}
            return Agent.of(int(agent["number"]), self._guid, agent["type"], properties)
        except (TypeError, ValueError, RecursionError) as error:
            cause = f"agent {agent['id']} has no index, or no JSON object as extdata ({error})"
            raise BadInput("rocpd_info_agent", None, cause) from error

    def _dispatches(self, symbols: list[Record]) -> Iterator[tuple[Integers, dict[str, pa.Array]]]:
        """Batches of their event ids, and of their columns."""
        renames = self._renames()
        names = ("kernel_id", "kernel_name", *FROM_SYMBOL)
        known = {name: [symbol[name] for symbol in symbols] for name in names}
        of_symbols = typed_columns(DISPATCH_RECORDS, known)
        kernel_ids = of_symbols.pop("kernel_id")
        for batch in self._batches(_DISPATCHES):
            event_ids = _array(iter(batch.pop("event_id")), np.dtype(np.int64), "event_id")
            batch["kernel_name"] = list(map(renames.get, batch.pop("region_name_id")))
            columns = typed_columns(DISPATCH_RECORDS, batch)
            places = pc.index_in(columns["kernel_id"], kernel_ids)
            own = {name: values.take(places) for name, values in of_symbols.items()}
            own["kernel_name"] = pc.coalesce(columns["kernel_name"], own["kernel_name"])
            yield event_ids, columns | own

    def _renames(self) -> dict[object, str]:
        """The ROCTx ranges are stored even without --kernel-rename, as the settings then say."""
        renames = {region: name for region, name in self._rows(_REGIONS) if name}
        for process in self._records(_PROCESS) if renames else ():
            if _NO_RENAME.search(str(process.get("extdata"))):
                return {}
        return renames

    def _add_values(
        self, events: Integers, keys: Keys, counters: list[dict[str, Any]], widths: Integers
    ) -> None:
        names = pa.array([counter["counter"] for counter in counters], pa.string())
        counter_ids = _ids(counters, "id")
        finished = np.zeros(len(events), bool)
        by_event = np.argsort(events, kind="stable")
        sorted_events, orphans = events[by_event], 0
        for batch in self._value_batches():
            # SQLite stores NaN as NULL, and NumPy turns that back.
            event_ids, pmc_ids, values = (column.to_numpy() for column in batch.columns)
            places, which = _find(sorted_events, event_ids), _find(counter_ids, pmc_ids)
            known = (places >= 0) & (which >= 0)
            orphans += len(batch) - int(known.sum())
            owners, which = by_event[places[known]], which[known]
            if finished[owners].any():
                raise BadInput("rocpd_pmc_event", None, "the values of a dispatch lie far apart")
            finished[owners] = True
            replays = replays_of(owners, which, widths)
            readings = Readings(
                keys.at(owners),
                pa.DictionaryArray.from_arrays(which, names),
                pa.array(values[known]),
                None if replays is None else pa.array(self._capture.first_pass + replays),
            )
            self._capture.add_instances(readings)
        if orphans:
            message = f"not kept: {counted(orphans, 'value')} of no known dispatch or counter"
            self._capture.sink.diagnose(codes.ORPHAN_VALUES, message)

    def _value_batches(self) -> Iterator[pa.Table]:
        """Batches that end where an event does: the profiler inserts an event's rows together."""
        [(guid,)] = self._rows("SELECT quote(?)")
        table, own = self._tables["pmc_event"], f"guid IS {guid} {self._without_samples()}"
        held = _VALUE.empty_table()
        for fetched in filter(len, arrow_batches(self._database, table, _VALUES, own, _VALUE)):
            batch = pa.concat_tables([held, fetched])
            is_last = pc.equal(batch["event_id"], batch["event_id"][-1])
            held = batch.filter(is_last)
            yield batch.filter(pc.invert(is_last))
        yield held

    def _without_samples(self) -> str:
        """A condition that leaves out streamed samples, which later schemas keep in this table."""
        columns = self._rows("SELECT * FROM {pmc_event} WHERE guid IS ? LIMIT 0").description
        if "sample_id" not in (column[0] for column in columns):
            return ""
        if samples := self._rows(_SAMPLES).fetchone()[0]:
            message = f"not kept: {counted(samples, 'streamed counter sample')}"
            self._capture.sink.diagnose(codes.OTHER_RECORDS, message)
        return "AND sample_id IS NULL"


def _symbol(row: Record) -> Record:
    """Not every writer has all of the columns."""
    return {
        "guid": row["guid"],
        "kernel_id": row.get("id"),
        "kernel_name": row.get("display_name") or row.get("kernel_name"),
        "mangled_name": row.get("kernel_name"),
        "static_lds_size": row.get("group_segment_size"),
        "vgpr_count": row.get("arch_vgpr_count"),
        "accum_vgpr_count": row.get("accum_vgpr_count"),
        "sgpr_count": row.get("sgpr_count"),
    }


def _ids(records: list[dict[str, Any]], name: str) -> Integers:
    return _array((record[name] for record in records), np.dtype(np.int64), name)


def _array(values: Iterator[Any], dtype: np.dtype[Any], section: str) -> NDArray[Any]:
    try:
        return np.fromiter(values, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(section, None, f"something else stands for a number ({error})") from error


def _find(ordered: Integers, wanted: Integers) -> Integers:
    """The index of each wanted id, or -1. They come in runs, each of which is looked up once."""
    if not (len(ordered) and len(wanted)):
        return np.full(len(wanted), -1)
    starts = np.flatnonzero(np.append(True, wanted[1:] != wanted[:-1]))
    places = np.searchsorted(ordered, wanted[starts]).clip(max=len(ordered) - 1)
    found = np.where(ordered[places] == wanted[starts], places, -1)
    return found.repeat(np.diff(starts, append=len(wanted)))
