"""A recording's events: their attributes, their names, and which of them a record belongs to."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowprof.binary import gather
from arrowprof.formats.perf.framing import HEADER_BYTES, Records
from arrowprof.formats.perf.tables import ATTRIBUTE_FIELDS
from arrowprof.schema import U32

WORD = 8
SMALLEST_ATTRIBUTE_BYTES = 64
UNKNOWN_EVENT = -1

_SAMPLE_ID_ALL = 1 << 18
_GENERIC_NAMES = {
    0: (
        *("cycles", "instructions", "cache-references", "cache-misses", "branches"),
        *("branch-misses", "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend"),
        "ref-cycles",
    ),
    1: (
        *("cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations"),
        *("minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"),
    ),
}
_RAW_TYPE = 4


class Field(IntEnum):
    """The bits of sample_type, in the order in which a sample has the fields."""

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


@dataclass
class Event:
    index: int
    attr: bytes
    """A perf_event_attr of any size. Fields beyond its end are 0."""
    ids: NDArray[np.uint64]
    given_name: str | None = None

    def __post_init__(self) -> None:
        self.values = {
            column.name: int.from_bytes(self.attr[at:][: 4 if column.type is U32 else 8], "little")
            for at, column in ATTRIBUTE_FIELDS.items()
        }
        self.fields = [field for field in Field if self.values["sample_type"] >> field & 1]
        has_trailer = self.values["flags"] & _SAMPLE_ID_ALL
        self.trailer = [field for field in _TRAILER if has_trailer and field in self.fields]
        """The words that end each of the kernel's records but a sample."""

    @property
    def name(self) -> str:
        """What the recording calls it or, failing that, what perf would."""
        if self.given_name:
            return self.given_name
        kind, config = self.values["type"], self.values["config"]
        if config < len(names := _GENERIC_NAMES.get(kind, ())):
            name = names[config]
        else:
            name = f"raw {config:#x}" if kind == _RAW_TYPE else f"type {kind} config {config:#x}"
        precision = "p" * (self.values["flags"] >> 15 & 3)
        modifiers = self._included(k=5, u=4, h=6) + precision + self._included(H=19, G=20)
        return f"{name}:{modifiers}" if modifiers else name

    def _included(self, **exclusion_bits: int) -> str:
        """The letters of the contexts that are counted, unless all of them are."""
        flags = self.values["flags"]
        letters = "".join(letter for letter, bit in exclusion_bits.items() if not flags >> bit & 1)
        return "" if len(letters) == len(exclusion_bits) else letters


def route(events: list[Event], records: Records, are_samples: bool) -> NDArray[Any]:
    """The index of each record's event, or `UNKNOWN_EVENT`."""
    first = events[0]
    layout = first.fields if are_samples else first.trailer[::-1]
    places = [layout.index(field) for field in (Field.IDENTIFIER, Field.ID) if field in layout]
    if len(events) == 1 or not (places or are_samples):
        return np.zeros(len(records), np.int64)
    if not places:
        return np.full(len(records), UNKNOWN_EVENT)
    # Events may differ in layout, but the kernel has them all keep the id in one place.
    before = WORD * places[0]
    records.require_size(HEADER_BYTES + before + WORD, "SAMPLE" if are_samples else "side-band")
    at = records.starts + HEADER_BYTES + before if are_samples else records.ends - before - WORD
    ids, inverse = np.unique(gather(records.data, at, "<u8"), return_inverse=True)
    owners = np.where(ids == 0, 0, UNKNOWN_EVENT)  # perf gives id 0 to the records it makes up.
    for event in events:
        owners[np.isin(ids, event.ids)] = event.index
    return owners[inverse]
