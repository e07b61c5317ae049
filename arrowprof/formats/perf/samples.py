"""SAMPLE records to rows, one field of all records at a time.

Which fields a sample has is up to its event, and several vary in length. So each record has a
position of its own, and reading a field moves them all.
"""

from typing import Any, NamedTuple

import numpy as np

from arrowprof.binary import Offsets, gather, gather_bytes, gather_lists, spread
from arrowprof.formats.perf import tables
from arrowprof.formats.perf.branches import Words, branch_rows
from arrowprof.formats.perf.events import WORD, Event, Field
from arrowprof.formats.perf.framing import HEADER_BYTES, Records
from arrowprof.lake.columns import Rows
from arrowprof.schema import Table

# Bits of read_format.
_TIMES = {"time_enabled_ns": 1 << 0, "time_running_ns": 1 << 1}
_PER_COUNTER = {"id": 1 << 2, "lost": 1 << 4}
_GROUP = 1 << 3
# Bits of branch_sample_type.
_HW_INDEX, _COUNTERS = 1 << 17, 1 << 19

_RENAMED = {Field.IDENTIFIER: "id", Field.TIME: "time_ns", Field.WEIGHT_STRUCT: "weight"}


class Samples(NamedTuple):
    event: Event
    rows: dict[Table, Rows]
    left_over: Offsets
    """The file offsets of the samples that are longer than their fields."""


def decode_samples(records: Records, event: Event) -> Samples:
    return _SampleReader(records, event).read()


class _SampleReader:
    def __init__(self, records: Records, event: Event) -> None:
        self._records, self._event = records, event
        self._rows: dict[Table, Rows] = {}
        self._at, self._ends = records.starts + HEADER_BYTES, records.ends
        self._field = ""
        self._columns: dict[str, Any] = {"period": event.values["sample_period"]}

    def read(self) -> Samples:
        records, event = self._records, self._event
        for field in event.fields:
            self._field = field.name
            self._read_field(field)
        misc, key = records.headers["misc"], {"record_index": records.indexes}
        common = {k: v for k, v in self._columns.items() if k in tables.SAMPLES.names}
        header = {"misc": misc, "cpu_mode": misc & 7}
        named = {"event_index": event.index, "event": event.name}
        self._rows[tables.SAMPLES] = key | header | named | common
        if rare := {k: v for k, v in self._columns.items() if k not in common}:
            self._rows[tables.SAMPLE_DETAILS] = key | rare
        return Samples(event, self._rows, records.file_offsets[self._ends - self._at >= WORD])

    def _read_field(self, field: Field) -> None:
        columns = self._columns
        match field:
            case Field.TID:
                columns["pid"], columns["tid"] = self._words().view("<i4").reshape(-1, 2).T
            case Field.CPU:
                columns["cpu"] = self._words().astype(np.uint32)
            case Field.READ:
                self._read_counters()
            case Field.CALLCHAIN:
                counts, addresses = self._items(self._words(), 1)
                self._rows[tables.CALLCHAINS] = self._keys(counts) | {"ip": addresses[:, 0]}
            case Field.RAW:
                sizes = gather(self._records.data, self._skip(4), "<u4").astype(np.int64)
                columns["raw"] = gather_bytes(self._records.data, self._skip(sizes), sizes)
            case Field.BRANCH_STACK:
                self._read_branches()
            case Field.REGS_USER:
                self._read_registers("user_regs", self._event.values["sample_regs_user"])
            case Field.REGS_INTR:
                self._read_registers("intr_regs", self._event.values["sample_regs_intr"])
            case Field.STACK_USER:
                sizes = _capped(self._words())
                self._skip(sizes + WORD * (sizes > 0))
                # The dump's last word is its valid size. Without a dump, that is the size of 0.
                columns["user_stack_bytes"] = gather(self._records.data, self._at - WORD, "<u8")
            case Field.AUX:
                columns["aux_bytes"] = self._words()
                self._skip(_capped(columns["aux_bytes"]))
            case Field.WEIGHT_STRUCT if "weight" in columns:
                pass  # Both kinds of weight are one word.
            case _:
                columns[_RENAMED.get(field, field.name.lower())] = self._words()

    def _read_counters(self) -> None:
        read_format = self._event.values["read_format"]
        extras = [name for name, bit in _PER_COUNTER.items() if read_format & bit]
        first = self._words()
        times = {name: self._words() for name, bit in _TIMES.items() if read_format & bit}
        if read_format & _GROUP:
            counts, words = self._items(first, 1 + len(extras))
            values = dict(zip(("value", *extras), words.T, strict=True))
        else:
            counts = np.ones(len(first), np.int64)
            values = {"value": first} | {name: self._words() for name in extras}
        repeated = {name: np.repeat(time, counts) for name, time in times.items()}
        self._rows[tables.SAMPLE_COUNTERS] = self._keys(counts) | values | repeated

    def _read_branches(self) -> None:
        branch_type, declared = self._event.values["branch_sample_type"], self._words()
        if branch_type & _HW_INDEX:
            self._columns["branch_hw_index"] = self._words()
        counts, entries = self._items(declared, 3)
        counters = self._items(declared, 1)[1][:, 0] if branch_type & _COUNTERS else None
        self._rows |= branch_rows(self._records.indexes, counts, entries, counters)

    def _read_registers(self, name: str, mask: int) -> None:
        abi = self._columns[f"{name}_abi"] = self._words()
        counts = np.where(abi > 0, mask.bit_count(), 0)
        self._columns[name] = gather_lists(
            self._records.data, self._skip(WORD * counts), counts, "<u8"
        )

    def _skip(self, sizes: Offsets | int) -> Offsets:
        """Move past a field, and return where it starts."""
        starts, self._at = self._at, self._at + sizes
        self._records.require(
            self._at <= self._ends,
            "SAMPLE",
            lambda i: (
                f"its {self._field} field needs more than the "
                f"{self._ends[i] - starts[i]} bytes that remain"
            ),
        )
        return starts

    def _words(self) -> Words:
        return gather(self._records.data, self._skip(WORD), "<u8")

    def _items(self, declared: Words, words: int) -> tuple[Offsets, Words]:
        """How many items each record has, and a row of `words` words for each item."""
        counts = _capped(declared)
        starts = self._skip(WORD * words * counts)
        packed = gather_lists(self._records.data, starts, words * counts, "<u8").values
        return counts, packed.to_numpy().reshape(-1, words)

    def _keys(self, counts: Offsets) -> dict[str, Any]:
        positions = spread(np.zeros_like(counts), counts, 1)
        return {"record_index": np.repeat(self._records.indexes, counts), "position": positions}


def _capped(counts: Words) -> Offsets:
    """No record holds 2^16 of anything. Capped there, no size can overflow."""
    return np.minimum(counts, 2**16).astype(np.int64)
