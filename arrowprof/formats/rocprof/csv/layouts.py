"""The CSV files that have a row per record and no counters: traces and statistics."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from arrowprof.core.schema import Table
from arrowprof.formats.rocprof.csv import header
from arrowprof.formats.rocprof.csv.header import Columns, Header, plain
from arrowprof.formats.rocprof.instruction_tables import PC_SAMPLES, THREAD_TRACE_STATS
from arrowprof.formats.rocprof.tables import DISPATCH_RECORDS
from arrowprof.formats.rocprof.trace_tables import (
    MEMORY_ALLOCATIONS,
    MEMORY_COPIES,
    REGIONS,
    STATISTICS,
)

_TIMES = ("Start_Timestamp", "End_Timestamp")
# A trace's Kind is the same in every row, and a script's row numbers have no name.
_UNUSED = frozenset(map(plain, ("Kind", "Duration", "DurationNs", "Unnamed: 0", "")))


class Layout(NamedTuple):
    """A column goes into the table's field of the same name, in any case and spacing."""

    table: Table
    signature: tuple[str, ...]
    """The columns by which it is told."""
    text_field: str
    """The field that every row has, and in which the writer did not escape quotes."""
    aliases: Mapping[str, str] = {}
    """Fields, by the other names that their columns have."""
    unit_ns: int | None = None
    """The unit of its durations, if they are not whole nanoseconds."""

    def accepts(self, names: Collection[str]) -> bool:
        return all(plain(name) in names for name in self.signature)

    def classify(self, names: tuple[str, ...]) -> Columns:
        known = {column.name: column.name for column in self.table.fields} | dict(self.aliases)
        known = {plain(name): field for name, field in known.items() if field != "row_index"}
        fields: dict[str, int] = {}
        unknown = []
        for column, name in enumerate(names):
            if field := known.get(plain(name)):
                fields.setdefault(field, column)
            elif plain(name) not in _UNUSED:
                unknown.append(name)
        return Columns(
            fields, [], unknown, self.table, self.text_field, self.unit_ns, is_of_counters=False
        )


def _kernel_top(unit: str, unit_ns: int) -> Layout:
    """rocprofiler-compute's pmc_kernel_top.csv, in one of the units of its --time-unit."""
    total = f"Sum({unit})"
    aliases = {"Kernel_Name": "name", "Count": "calls", total: "total_duration_ns"}
    aliases |= {f"Mean({unit})": "average_ns", "Pct": "percentage"}
    return Layout(STATISTICS, ("Kernel_Name", "Count", total), "name", aliases, unit_ns)


LAYOUTS = (
    Layout(
        DISPATCH_RECORDS,
        ("Kernel_Name", "Agent_Id", *_TIMES),
        "kernel_name",
        {"Private_Segment_Size": "scratch_size", "Pid": "process_id"},
    ),
    Layout(REGIONS, ("Domain", "Function", *_TIMES), "function"),
    Layout(MEMORY_COPIES, ("Direction", "Source_Agent_Id", *_TIMES), "direction"),
    Layout(MEMORY_ALLOCATIONS, ("Operation", "Agent_Id", *_TIMES), "operation"),
    Layout(STATISTICS, ("Name", "Calls", "TotalDurationNs"), "name"),
    *map(_kernel_top, ("ns", "us", "ms", "s"), (1, 10**3, 10**6, 10**9)),
    Layout(PC_SAMPLES, ("Sample_Timestamp", "Exec_Mask", "Instruction"), "instruction"),
    Layout(THREAD_TRACE_STATS, ("Vaddr", "Instruction", "Hitcount", "Latency"), "instruction"),
)


def find_columns(head: bytes) -> tuple[Header, Columns] | None:
    """The header of a counter file, or else of one of the `LAYOUTS`, and what its columns hold."""
    found = header.find_header(head, _is_known)
    return (found, _classify(found.names)) if found else None


def _is_known(names: Collection[str]) -> bool:
    return header.is_counters(names) or any(layout.accepts(names) for layout in LAYOUTS)


@lru_cache(maxsize=64)
def _classify(names: tuple[str, ...]) -> Columns:
    plain_names = header.plain_names(names)
    if header.is_counters(plain_names):
        return header.classify(names)
    return next(layout for layout in LAYOUTS if layout.accepts(plain_names)).classify(names)
