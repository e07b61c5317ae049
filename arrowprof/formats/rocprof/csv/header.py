"""The header of a CSV file: where it is, and what each column holds.

Five tools have written these files, each with its own names for the same things. Scripts and
spreadsheets then change case, spacing and separator, and put titles on top.
"""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from arrowprof.core.schema import Table
from arrowprof.formats.rocprof.tables import DISPATCH_RECORDS
from arrowprof.io.text import separator_of, split_cells

LINES_SEARCHED = 50

# Our name for each column that is not a counter, with the other names that it has had.
_ALIASES = {
    "dispatch_id": ("Index",),
    "correlation_id": (),
    "agent_id": ("GPU_ID",),
    "queue_id": (),
    "queue_index": (),
    "guid": (),
    "process_id": ("pid",),
    "thread_id": ("tid",),
    "kernel_id": (),
    "kernel_name": (),
    "kernel_object": ("obj",),
    "grid_size": ("grd",),
    "workgroup_size": ("wgr",),
    "lds_block_size": ("lds", "LDS_Per_Workgroup"),
    "scratch_size": ("scr", "Scratch_Per_Workitem"),
    "vgpr_count": ("vgpr", "Arch_VGPR"),
    "accum_vgpr_count": ("Accum_VGPR",),
    "sgpr_count": ("sgpr",),
    "wave_size": (),
    "dispatch_timestamp": ("DispatchNs",),
    "start_timestamp": ("BeginNs",),
    "end_timestamp": ("EndNs",),
    "complete_timestamp": ("CompleteNs",),
    "counter_name": (),
    "counter_value": (),
    "xcc_index": (),
    "unused": ("sig", "fbar", "DurationNs", "Counter_Id", "Unnamed: 0", ""),
}
LINE = re.compile(rb"[^\r\n]+")
# rocprofiler-compute adds _N to the columns that pass N repeats, and pandas adds .N.
_REPEAT = re.compile(r"(.+)[_.](\d{1,4})")


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """A column's name without what varies between files."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


_FIELDS = {plain(alias): field for field, names in _ALIASES.items() for alias in (field, *names)}


class Header(NamedTuple):
    names: tuple[str, ...]
    separator: str
    end: int
    """The offset at which its line ends."""


class CounterColumn(NamedTuple):
    column: int
    counter: str
    pass_number: int | None


class Columns(NamedTuple):
    fields: dict[str, int]
    counters: list[CounterColumn]
    """In a wide file: the other columns."""
    unknown: list[str]
    """In any other file: the other columns."""
    table: Table = DISPATCH_RECORDS
    """Where the fields go."""
    text_field: str = "kernel_name"
    unit_ns: int | None = None
    """The unit of its durations, if they are not whole nanoseconds."""
    is_of_counters: bool = True
    """Whether its layout is one that can hold counters, though it may have none."""

    @property
    def id_field(self) -> str:
        """The field that tells a record from a row of totals that a user added."""
        return "dispatch_id" if self.table is DISPATCH_RECORDS else "correlation_id"

    @property
    def text_column(self) -> int:
        return self.fields[self.text_field]

    @property
    def is_long(self) -> bool:
        return "counter_name" in self.fields and "counter_value" in self.fields

    @property
    def is_streamed(self) -> bool:
        """A row per sample of a streaming performance monitor, which has a time and not a span."""
        has_time = "timestamp" in map(plain, self.unknown)
        return self.is_long and has_time and "start_timestamp" not in self.fields


def find_header(head: bytes, accepts: Callable[[Collection[str]], bool]) -> Header | None:
    """The first line whose `plain` names are accepted."""
    for line in islice(LINE.finditer(head), LINES_SEARCHED):
        names, separator = _split(line[0].removeprefix(BOM_UTF8))
        if accepts(plain_names(names)):
            return Header(names, separator, line.end())
    return None


def without_unwritten(header: Header, first_row: Sequence[str]) -> Header:
    """ROCm 6.1's rocprofv2 names two columns that its rows do not have."""
    written = tuple(name for name in header.names if name not in ("sig", "obj"))
    lacks_both = len(first_row) == len(written) == len(header.names) - 2
    has_address = any(cell.startswith("0x") for cell in first_row)
    return header._replace(names=written) if lacks_both and not has_address else header


def is_long(names: Collection[str]) -> bool:
    """A row per dispatch and counter."""
    return all(name in names for name in ("kernelname", "countername", "countervalue"))


def is_wide(names: Collection[str]) -> bool:
    """A row per dispatch, with a column per counter."""
    return all(name in names for name in ("kernelname", "gpuid")) and (
        "grd" in names or "gridsize" in names
    )


def is_counters(names: Collection[str]) -> bool:
    return is_long(names) or is_wide(names)


def is_agents(names: Collection[str]) -> bool:
    return "agenttype" in names and "simdcount" in names


def is_system(names: Collection[str]) -> bool:
    return "ipblocks" in names and ("gpuarch" in names or "gpusoc" in names)


@lru_cache(maxsize=64)
def classify(names: tuple[str, ...]) -> Columns:
    fields: dict[str, int] = {}
    others: list[tuple[int, str, int]] = []
    present, latest_pass = set(names), 0
    for column, name in enumerate(names):
        repeat = _REPEAT.fullmatch(name)
        if field := _FIELDS.get(plain(name)):
            fields.setdefault(field, column)
        elif repeat and plain(repeat[1]) in _FIELDS:
            latest_pass = int(repeat[2])  # A pass's counters follow its copy of the launch columns.
        elif repeat and repeat[1] in present:  # SQC_DCACHE_REQ_READ_4 is a counter of its own.
            others.append((column, repeat[1], int(repeat[2])))
        else:
            others.append((column, name, latest_pass))
    fields.pop("unused", None)
    if is_long(plain_names(names)):
        return Columns(fields, [], [name for _, name, _ in others])
    has_passes = any(number for _, _, number in others)
    counters = [CounterColumn(at, name, n + 1 if has_passes else None) for at, name, n in others]
    return Columns(fields, counters, [])


@lru_cache(maxsize=64)
def _split(line: bytes) -> tuple[tuple[str, ...], str]:
    text = line.decode(errors="replace")
    separator = separator_of(text)
    try:
        return tuple(split_cells(text, separator)), separator
    except csv.Error:
        return (), separator


@lru_cache(maxsize=64)
def plain_names(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(plain, names))
