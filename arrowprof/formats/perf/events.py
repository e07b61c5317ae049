"""A recording's events: their attributes, their names, and which of them a record belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.formats.perf.framing import HEADER_BYTES, Records
from arrowprof.formats.perf.tables import ATTRIBUTE_FIELDS
from arrowprof.formats.perf.tracepoints import Tracepoint
from arrowprof.io.gather import gather, structure

WORD = 8
PERF_ATTR_SIZE_VER0, PERF_ATTR_SIZE_VER4 = 64, 104
PERF_TYPE_HARDWARE, PERF_TYPE_SOFTWARE, PERF_TYPE_TRACEPOINT, PERF_TYPE_RAW = 0, 1, 2, 4

_ATTRIBUTE = structure(
    ((at, field.name, field.type.alias) for at, field in ATTRIBUTE_FIELDS.items()),
    PERF_ATTR_SIZE_VER4,
)
_SAMPLE_STACK_USER = slice(88, 92)
_GENERIC_NAMES = {
    PERF_TYPE_HARDWARE: (
        "cycles",
        "instructions",
        "cache-references",
        "cache-misses",
        "branches",
        "branch-misses",
        "bus-cycles",
        "stalled-cycles-frontend",
        "stalled-cycles-backend",
        "ref-cycles",
    ),
    PERF_TYPE_SOFTWARE: (
        "cpu-clock",
        "task-clock",
        "page-faults",
        "context-switches",
        "cpu-migrations",
        "minor-faults",
        "major-faults",
        "alignment-faults",
        "emulation-faults",
        "dummy",
    ),
}


class Flag(IntEnum):
    """Where the bit fields of perf_event_attr are."""

    EXCLUDE_USER = 4
    EXCLUDE_KERNEL = 5
    EXCLUDE_HV = 6
    PRECISE_IP = 15
    """Two bits."""
    SAMPLE_ID_ALL = 18
    EXCLUDE_HOST = 19
    EXCLUDE_GUEST = 20
    DEFER_CALLCHAIN = 38  # Linux 6.19.


class Field(IntEnum):
    """PERF_SAMPLE_*: the bits of sample_type, in the order in which a sample has the fields."""

    IDENTIFIER = 16
    IP = 0
    TID = 1
    TIME = 2
    ADDR = 3
    ID = 6
    STREAM_ID = 9
    CPU = 7
    PERIOD = 8
    READ = 4
    CALLCHAIN = 5
    RAW = 10
    BRANCH_STACK = 11
    REGS_USER = 12
    STACK_USER = 13
    WEIGHT = 14
    WEIGHT_STRUCT = 24
    DATA_SRC = 15
    TRANSACTION = 17
    REGS_INTR = 18
    PHYS_ADDR = 19
    CGROUP = 21
    DATA_PAGE_SIZE = 22
    CODE_PAGE_SIZE = 23
    AUX = 20


_TRAILER = (Field.TID, Field.TIME, Field.ID, Field.STREAM_ID, Field.CPU, Field.IDENTIFIER)
_WORD_COLUMNS = {
    Field.IDENTIFIER: ((0, "id", "u8"),),
    Field.TID: ((0, "pid", "i4"), (4, "tid", "i4")),
    Field.TIME: ((0, "time_ns", "u8"),),
    Field.CPU: ((0, "cpu", "u4"),),
    Field.WEIGHT_STRUCT: ((0, "weight", "u8"),),
}
"""The fields of one word that are not simply a u64 under their own name."""


@lru_cache
def word_layout(fields: tuple[Field, ...]) -> np.dtype[np.void]:
    """The columns of fields that are a word each, and follow one another."""
    columns = {
        name: (WORD * place + at, name, kind)
        for place, field in enumerate(fields)
        for at, name, kind in _WORD_COLUMNS.get(field, [(0, field.name.lower(), "u8")])
    }
    return structure(columns.values(), WORD * len(fields))


@lru_cache
def _fields_of(sample_type: int) -> tuple[Field, ...]:
    if sample_type >> Field.WEIGHT & 1:  # Both kinds of weight are the same word.
        sample_type &= ~(1 << Field.WEIGHT_STRUCT)
    return tuple(field for field in Field if sample_type >> field & 1)


@dataclass
class Event:
    index: int
    attr: bytes
    """A perf_event_attr of any size. Fields beyond its end are 0."""
    ids: NDArray[np.uint64]
    given_name: str | None = None
    tracepoint: Tracepoint | None = None
    type_name: str | None = None
    """simpleperf's name for its type and config."""

    def __post_init__(self) -> None:
        known = np.frombuffer(self.attr.ljust(_ATTRIBUTE.itemsize, b"\0"), _ATTRIBUTE, 1)
        self.values: dict[str, int] = dict(zip(_ATTRIBUTE.names or (), known.item(), strict=True))
        self.fields = _fields_of(self.values["sample_type"])
        has_trailer = self.values["flags"] >> Flag.SAMPLE_ID_ALL & 1
        self.trailer = tuple(field for field in _TRAILER if has_trailer and field in self.fields)
        """The words that end each of the kernel's records but a sample."""

    @property
    def dumps_stacks(self) -> bool:
        """Whether it was recorded with `--call-graph dwarf`."""
        return {Field.CALLCHAIN, Field.REGS_USER, Field.STACK_USER}.issubset(self.fields)

    @property
    def dump_bytes(self) -> int:
        return int.from_bytes(self.attr[_SAMPLE_STACK_USER], "little")

    @property
    def defers_chains(self) -> bool:
        is_deferred = self.values["flags"] >> Flag.DEFER_CALLCHAIN & 1
        return bool(is_deferred) and Field.CALLCHAIN in self.fields

    @property
    def needs_second_pass(self) -> bool:
        """Whether its call chains can be completed only once all other records have been read."""
        return self.dumps_stacks or self.defers_chains

    @property
    def name(self) -> str:
        """What the recording calls it or, failing that, what perf would."""
        if self.given_name:
            return self.given_name
        if self.tracepoint:
            return self.tracepoint.name
        kind, config = self.values["type"], self.values["config"]
        if config < len(names := _GENERIC_NAMES.get(kind, ())):
            name = names[config]
        elif self.type_name:
            name = self.type_name
        elif kind == PERF_TYPE_RAW:
            name = f"raw {config:#x}"
        else:
            name = f"type {kind} config {config:#x}"
        precision = "p" * (self.values["flags"] >> Flag.PRECISE_IP & 3)
        levels = self._included(k=Flag.EXCLUDE_KERNEL, u=Flag.EXCLUDE_USER, h=Flag.EXCLUDE_HV)
        modifiers = levels + precision + self._included(H=Flag.EXCLUDE_HOST, G=Flag.EXCLUDE_GUEST)
        return f"{name}:{modifiers}" if modifiers else name

    def _included(self, **exclusion_bits: int) -> str:
        """The letters of the contexts that are counted, unless all of them are."""
        flags = self.values["flags"]
        letters = "".join(letter for letter, bit in exclusion_bits.items() if not flags >> bit & 1)
        return "" if len(letters) == len(exclusion_bits) else letters


def by_event(
    events: list[Event], records: Records, are_samples: bool
) -> Iterator[tuple[Event | None, Records]]:
    """The records of each event, and under None those that are no event's."""
    if not events:
        raise BadInput("record", records.file_offsets[0], "no event is declared before it")
    first = events[0]
    layout = first.fields if are_samples else first.trailer[::-1]
    places = [layout.index(field) for field in (Field.IDENTIFIER, Field.ID) if field in layout]
    if len(events) == 1 or not places:
        yield None if len(events) > 1 and are_samples else first, records
        return
    # Events may differ in layout, but the kernel has them all keep the id in one place.
    before = WORD * places[0]
    records.require_size(HEADER_BYTES + before + WORD, "SAMPLE" if are_samples else "side-band")
    at = records.starts + HEADER_BYTES + before if are_samples else records.ends - before - WORD
    ids, inverse = np.unique(gather(records.data, at, "<u8"), return_inverse=True)
    # perf gives id 0 to the records that it makes up.
    owner_of = {0: 0} | {id: event.index for event in events for id in event.ids.tolist()}
    owners = np.array([owner_of.get(id, len(events)) for id in ids.tolist()])
    for index, own in records.grouped(owners[inverse]):
        yield events[index] if index < len(events) else None, own
