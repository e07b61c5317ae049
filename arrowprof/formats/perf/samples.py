"""SAMPLE records to rows, one field of all records at a time.

Which fields a sample has is up to its event, and several vary in length. So each record has a
position of its own, and reading a field moves them all.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from arrowprof.binaries.unwind.unwinder import Dumps
from arrowprof.core.schema import Table
from arrowprof.formats.perf import tables
from arrowprof.formats.perf.branches import Words, branch_rows
from arrowprof.formats.perf.callchains import with_lbr_stacks
from arrowprof.formats.perf.events import WORD, Event, Field, word_layout
from arrowprof.formats.perf.framing import (
    HEADER_BYTES,
    PERF_RECORD_MISC_CPUMODE_MASK,
    Records,
    capped,
)
from arrowprof.io.gather import Offsets, gather, gather_bytes, gather_lists, run_places
from arrowprof.lake.write.columns import Rows

PERF_FORMAT_TOTAL_TIME_ENABLED = 1 << 0
PERF_FORMAT_TOTAL_TIME_RUNNING = 1 << 1
PERF_FORMAT_ID = 1 << 2
PERF_FORMAT_GROUP = 1 << 3
PERF_FORMAT_LOST = 1 << 4  # Linux 6.0.
PERF_SAMPLE_BRANCH_CALL_STACK = 1 << 11
PERF_SAMPLE_BRANCH_HW_INDEX = 1 << 17  # Linux 5.7.
PERF_SAMPLE_BRANCH_COUNTERS = 1 << 19  # Linux 6.8.

_TIMES = {
    "time_enabled_ns": PERF_FORMAT_TOTAL_TIME_ENABLED,
    "time_running_ns": PERF_FORMAT_TOTAL_TIME_RUNNING,
}
_PER_COUNTER = {"id": PERF_FORMAT_ID, "lost": PERF_FORMAT_LOST}
_VARYING = {
    Field.READ,
    Field.CALLCHAIN,
    Field.RAW,
    Field.BRANCH_STACK,
    Field.REGS_USER,
    Field.STACK_USER,
    Field.REGS_INTR,
    Field.AUX,
}
"""The fields that vary in length. The others are a word each."""


class Samples(NamedTuple):
    event: Event
    rows: dict[Table, Rows]
    left_over: Offsets
    """The file offsets of the samples that are longer than their fields."""
    dumps: Dumps | None
    """The stack dumps, with the sizes that were dumped rather than those that are valid."""


def decode_samples(records: Records, event: Event) -> Samples:
    return _SampleReader(records, event).read()


class _SampleReader:
    def __init__(self, records: Records, event: Event) -> None:
        self._records, self._event = records, event
        self._rows: dict[Table, Rows] = {}
        self._at, self._ends = records.starts + HEADER_BYTES, records.ends
        self._key: dict[str, Any] = {"record_index": records.indexes}
        self._dumps: Dumps | None = None
        self._reading: tuple[Field, ...] = ()
        self._columns: dict[str, Any] = {"period": event.values["sample_period"]}

    def read(self) -> Samples:
        records, event = self._records, self._event
        for vary, fields in groupby(event.fields, _VARYING.__contains__):
            if vary:
                for field in fields:
                    self._read_varying(field)
            else:
                self._read_words(tuple(fields))
        misc, key = records.headers["misc"], self._key
        common = {name: own for name, own in self._columns.items() if name in tables.SAMPLES.names}
        header = {"misc": misc, "cpu_mode": misc & PERF_RECORD_MISC_CPUMODE_MASK}
        named = {"event_index": event.index, "event": event.name}
        self._rows[tables.SAMPLES] = key | header | named | common
        if rare := {name: own for name, own in self._columns.items() if name not in common}:
            self._rows[tables.SAMPLE_DETAILS] = key | rare
        left_over = records.file_offsets[self._ends - self._at >= WORD]
        return Samples(event, self._rows, left_over, self._dumps)

    def _read_words(self, fields: tuple[Field, ...]) -> None:
        self._reading, layout = fields, word_layout(fields)
        words = gather(self._records.data, self._skip(layout.itemsize), layout)
        self._columns |= {name: words[name] for name in layout.names or ()}

    def _read_varying(self, field: Field) -> None:
        self._reading, columns = (field,), self._columns
        match field:
            case Field.READ:
                self._read_counters()
            case Field.CALLCHAIN:
                ips = self._lists(capped(self._words()))
                self._rows[tables.SAMPLE_CALLCHAINS] = self._key | {"ips": ips}
            case Field.RAW:
                self._read_raw()
            case Field.BRANCH_STACK:
                self._read_branches()
            case Field.REGS_USER:
                self._read_registers("user_regs", self._event.values["sample_regs_user"])
            case Field.REGS_INTR:
                self._read_registers("intr_regs", self._event.values["sample_regs_intr"])
            case Field.STACK_USER:
                sizes = capped(self._words())
                starts = self._skip(sizes + WORD * (sizes > 0))
                self._dumps = Dumps(self._records.data, starts, sizes)
                # The dump's last word is its valid size. Without a dump, that is the size of 0.
                columns["user_stack_bytes"] = gather(self._records.data, self._at - WORD, "<u8")
            case Field.AUX:
                columns["aux_bytes"] = self._words()
                self._skip(capped(columns["aux_bytes"]))

    def _read_counters(self) -> None:
        read_format = self._event.values["read_format"]
        extras = [name for name, bit in _PER_COUNTER.items() if read_format & bit]
        first = self._words()
        times = {name: self._words() for name, bit in _TIMES.items() if read_format & bit}
        if read_format & PERF_FORMAT_GROUP:
            counts = capped(first)
            words = self._items(counts, 1 + len(extras))
            values = dict(zip(("value", *extras), words.T, strict=True))
        else:
            counts = np.ones(len(first), np.int64)
            values = {"value": first} | {name: self._words() for name in extras}
        samples, positions = run_places(counts)
        rows = {name: column[samples] for name, column in (self._key | times).items()}
        self._rows[tables.SAMPLE_COUNTERS] = rows | values | {"position": positions}

    def _read_raw(self) -> None:
        data, tracepoint = self._records.data, self._event.tracepoint
        sizes = gather(data, self._skip(4), "<u4").astype(np.int64)
        starts = self._skip(sizes)
        self._columns["raw"] = gather_bytes(data, starts, sizes)
        if tracepoint and tracepoint.fields:
            values = tracepoint.value_rows(self._records.indexes, data, starts, sizes)
            self._rows[tables.TRACEPOINT_VALUES] = values

    def _read_branches(self) -> None:
        branch_type, counts = self._event.values["branch_sample_type"], capped(self._words())
        if branch_type & PERF_SAMPLE_BRANCH_HW_INDEX:
            self._columns["branch_hw_index"] = self._words()
        entries = self._items(counts, 3)
        has_counters = branch_type & PERF_SAMPLE_BRANCH_COUNTERS
        counters = self._items(counts, 1)[:, 0] if has_counters else None
        self._rows |= branch_rows(self._records.indexes, counts, entries, counters)
        chains = self._rows.get(tables.SAMPLE_CALLCHAINS)
        is_call_stack = branch_type & PERF_SAMPLE_BRANCH_CALL_STACK
        if chains and is_call_stack and not self._event.needs_second_pass:
            ips = with_lbr_stacks(chains["ips"], counts, entries[:, 0])
            self._rows[tables.COMPLETED_CALLCHAINS] = self._key | {"ips": ips}

    def _read_registers(self, name: str, mask: int) -> None:
        abi = self._columns[f"{name}_abi"] = self._words()
        self._columns[name] = self._lists(np.where(abi > 0, mask.bit_count(), 0))

    def _skip(self, sizes: Offsets | int) -> Offsets:
        """Move past a field, and return where it starts."""
        starts, self._at = self._at, self._at + sizes
        self._records.require(
            self._at <= self._ends,
            "SAMPLE",
            lambda i: (
                f"its {'|'.join(field.name for field in self._reading)} field needs more than the "
                f"{self._ends[i] - starts[i]} bytes that remain"
            ),
        )
        return starts

    def _words(self) -> Words:
        return gather(self._records.data, self._skip(WORD), "<u8")

    def _lists(self, counts: Offsets) -> pa.ListArray:
        return gather_lists(self._records.data, self._skip(WORD * counts), counts, "<u8")

    def _items(self, counts: Offsets, words: int) -> Words:
        """A row of `words` words for each item, of all the samples."""
        items: Words = self._lists(words * counts).values.to_numpy().reshape(-1, words)
        return items
