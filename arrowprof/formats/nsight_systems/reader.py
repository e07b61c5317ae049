"""An export's tables. Any table or column may be missing, by version and by what was traced.

Names are ids of `StringIds`. That also has the environment and the program's output, so only the
strings that an event names are read.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.core.errors import BadInput
from arrowprof.core.quoting import identifier
from arrowprof.core.schema import I64, TEXT, Column, Table
from arrowprof.core.text import counted
from arrowprof.formats.base import Source
from arrowprof.formats.nsight_systems import codes, tables
from arrowprof.formats.nsight_systems.recognition import STRINGS
from arrowprof.io import sqlite
from arrowprof.io.gather import decode
from arrowprof.io.typed_columns import typed_columns
from arrowprof.lake.write.sink import Sink

BATCH_TEXT_BYTES = 2**25
"""A template's name can run to kilobytes, and is written out in each row."""

_GPU_WORK = {
    "CUPTI_ACTIVITY_KIND_KERNEL": tables.KERNELS,
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": tables.GRAPHS,
    "CUPTI_ACTIVITY_KIND_MEMCPY": tables.MEMCPYS,
    "CUPTI_ACTIVITY_KIND_MEMSET": tables.MEMSETS,
}
_EVENTS = _GPU_WORK | {
    "CUPTI_ACTIVITY_KIND_RUNTIME": tables.API_CALLS,
    "NVTX_EVENTS": tables.NVTX_EVENTS,
}
_DEVICES = {"TARGET_INFO_GPU": tables.GPUS, "TARGET_INFO_CUDA_DEVICE": tables.CUDA_DEVICES}
_STRING_IDS = {
    "demangledName": "demangledName",
    "shortName": "shortName",
    "mangledName": "mangledName",
    "nameId": "name",
    "textId": "text",
}
"""The export's columns of string ids, each with the column of ours that gets the text."""
_IDS = Table(STRINGS, "", (Column("id", I64, ""), Column("value", TEXT, "")))


def read_export(source: Source, sink: Sink) -> None:
    file, journal = source.file, next(iter(source.sidecars), None)
    if journal and not journal.name.endswith(sqlite.JOURNAL_SUFFIXES):  # The file is its report.
        file, journal = journal, sqlite.journal_of(journal)
    with sqlite.open_database(file, "SQLite export", journal) as database:
        database.text_factory = decode  # NVTX messages are whatever bytes the program gave.
        export = _Export(database)
        counts = _write_events(export, sink)
        for name, table in _DEVICES.items():
            for columns in export.batches(name, table):
                sink.write(table, columns)
        sink.write(tables.SESSIONS, export.session(source.options["keep_arguments"]))
        others = export.other_events()
    if graphs := counts[tables.GRAPHS]:
        sink.diagnose(
            codes.WHOLE_GRAPHS,
            f"{counted(graphs, 'run')} of CUDA graphs count as one kernel each. For the kernels "
            "within, profile with --cuda-graph-trace=node",
        )
    if not any(counts[table] for table in _GPU_WORK.values()):
        sink.diagnose(codes.NO_GPU_WORK, "it has no kernel, copy or fill. Was CUDA traced?")
    if others:
        sink.diagnose(codes.OTHER_TABLES, f"not kept: {', '.join(others)}")


def _write_events(export: "_Export", sink: Sink) -> dict[Table, int]:
    counts = dict.fromkeys(_EVENTS.values(), 0)
    for name, table in _EVENTS.items():
        if (present := export.columns(name)) and not present >= {"start", "end"}:
            raise BadInput(name, None, "it lacks the column start or end")
        for columns in export.batches(name, table):
            first, length = sum(counts.values()), len(columns["start"])
            sink.write(table, columns | {"row_index": np.arange(first, first + length)})
            counts[table] += length
    return counts


class _Export:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        query = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"
        self._tables = [str(name) for (name,) in database.execute(query)]
        if STRINGS not in self._tables:
            raise BadInput("SQLite export", None, f"it lacks the table {STRINGS}")

    def columns(self, name: str) -> set[str]:
        """A view, whose query need not end, counts as missing."""
        if name not in self._tables:
            return set()
        rows = self._database.execute("SELECT name FROM pragma_table_info(?)", (name,))
        return {column for (column,) in rows}

    def batches(self, name: str, table: Table) -> Iterator[dict[str, pa.Array]]:
        present = self.columns(name)
        of_ids = [id for id, text in _STRING_IDS.items() if id in present and text in table.names]
        wanted = [field.name for field in table.fields if field.name in present]
        if not (selected := dict.fromkeys((*wanted, *of_ids))):
            return
        strings = {column: self._strings(name, column) for column in of_ids}
        rows = self._database.execute(f"SELECT {', '.join(map(identifier, selected))} FROM {name}")
        lengths = (pc.max(pc.binary_length(each["value"])).as_py() for each in strings.values())
        most_rows = BATCH_TEXT_BYTES // (1 + sum(filter(None, lengths))) + 1
        for cells in sqlite.column_batches(rows, min(most_rows, sqlite.BATCH_ROWS)):
            ids = {column: typed_columns(_IDS, {"id": cells.pop(column)}) for column in of_ids}
            columns = typed_columns(table, cells)
            for column, known in strings.items():
                text = known["value"].take(pc.index_in(ids[column]["id"], known["id"]))
                ours = _STRING_IDS[column]
                columns[ours] = pc.coalesce(text, columns.get(ours, text))
            yield columns

    def session(self, keep_arguments: bool) -> dict[str, pa.Array]:
        def values(table: str, column: str, name: str | None = None) -> list[Any]:
            if column not in self.columns(table):
                return []
            condition = f"WHERE name GLOB '{name}'" if name else ""
            rows = self._database.execute(f"SELECT {column} FROM {table} {condition}")
            return [value for (value,) in rows]

        firsts = {
            "utcEpochNs": values("TARGET_INFO_SESSION_START_TIME", "utcEpochNs"),
            "exporter_version": values("META_DATA_EXPORT", "value", "EXPORT_PRODUCT_VERSION"),
            "command": values("META_DATA_CAPTURE", "value", "PROCESS_0:COMMAND"),
        }
        if keep_arguments:
            firsts["arguments"] = [values("META_DATA_CAPTURE", "value", "PROCESS_0:ARGUMENT_*")]
        return typed_columns(tables.SESSIONS, {k: v[:1] or [None] for k, v in firsts.items()})

    def other_events(self) -> list[str]:
        """The tables that have times and rows, and are not read."""
        return [
            name
            for name in self._tables
            if name not in _EVENTS
            and self.columns(name) & {"start", "timestamp"}
            and self._database.execute(f"SELECT 1 FROM {identifier(name)} LIMIT 1").fetchall()
        ]

    def _strings(self, name: str, column: str) -> dict[str, pa.Array]:
        query = f"SELECT id, value FROM {STRINGS} WHERE id IN (SELECT {column} FROM {name})"
        found = dict(self._database.execute(query))
        return typed_columns(_IDS, {"id": list(found), "value": list(found.values())})
