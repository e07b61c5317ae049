"""SAMPLE records to rows, one field of all records at a time.

Which fields a sample has is up to its event, and several vary in length. So each record has a
position of its own, and reading a field moves them all.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.binary import Offsets, gather, gather_bytes, gather_lists, spread
from arrowprof.formats.perf import tables
from arrowprof.formats.perf.events import WORD, Event, Field
from arrowprof.formats.perf.framing import HEADER_BYTES, Records
from arrowprof.lake.sink import Sink

Words = NDArray[np.uint64]

# Bits of read_format.
_TIMES = {"time_enabled_ns": 1 << 0, "time_running_ns": 1 << 1}
_PER_COUNTER = {"id": 1 << 2, "lost": 1 << 4}
_GROUP = 1 << 3
# Bits of branch_sample_type.
_HW_INDEX, _COUNTERS = 1 << 17, 1 << 19

_SPECULATION_MASK, _WRONG_PATH = 3 << 24, 1 << 24
_PADDING, _REPEAT = 1, 2
_RENAMED = {Field.IDENTIFIER: "id", Field.TIME: "time_ns", Field.WEIGHT_STRUCT: "weight"}


def write_samples(records: Records, event: Event, sink: Sink) -> Offsets:
    """Write one event's samples. Returns the file offsets of those with bytes left over."""
    return _SampleReader(records, event, sink).read()


class _SampleReader:
    def __init__(self, records: Records, event: Event, sink: Sink) -> None:
        self._records, self._event, self._sink = records, event, sink
        self._at, self._ends = records.starts + HEADER_BYTES, records.ends
        self._field = ""
        self._columns: dict[str, Any] = {"period": event.values["sample_period"]}

    def read(self) -> Offsets:
        records, event = self._records, self._event
        for field in event.fields:
            self._field = field.name
            self._read_field(field)
        misc, key = records.headers["misc"], {"record_index": records.indexes}
        common = {k: v for k, v in self._columns.items() if k in tables.SAMPLES.names}
        header = {"misc": misc, "cpu_mode": misc & 7}
        named = {"event_index": event.index, "event": event.name}
        self._sink.write(tables.SAMPLES, key | header | named | common)
        if rare := {k: v for k, v in self._columns.items() if k not in common}:
            self._sink.write(tables.SAMPLE_DETAILS, key | rare)
        left_over: Offsets = records.file_offsets[self._ends - self._at >= WORD]
        return left_over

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
                self._sink.write(tables.CALLCHAINS, self._keys(counts) | {"ip": addresses[:, 0]})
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
        self._sink.write(tables.SAMPLE_COUNTERS, self._keys(counts) | values | repeated)

    def _read_branches(self) -> None:
        branch_type, declared = self._event.values["branch_sample_type"], self._words()
        if branch_type & _HW_INDEX:
            self._columns["branch_hw_index"] = self._words()
        counts, entries = self._items(declared, 3)
        rows = _branch_columns(counts, *entries.T)
        if branch_type & _COUNTERS:
            rows["counters"] = self._items(declared, 1)[1][:, 0]
        self._sink.write(tables.BRANCHES, self._keys(counts) | rows)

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
        if (counts == counts[0]).all():
            positions = np.tile(np.arange(counts[0], dtype=np.uint16), len(counts))
        else:
            positions = spread(np.zeros_like(counts), counts, 1).astype(np.uint16)
        indexes = self._records.indexes.view(np.uint64)
        return {"record_index": np.repeat(indexes, counts), "position": positions}


def _capped(counts: Words) -> Offsets:
    """No record holds 2^16 of anything. Capped there, no size can overflow."""
    return np.minimum(counts, 2**16).astype(np.int64)


def _branch_columns(
    counts: Offsets, sources: Words, targets: Words, flags: Words
) -> dict[str, Any]:
    """The entries' own fields, and what each needs to know of the newer ones before it."""
    # The sources lie one place along, so that the same memory also serves as next_from_ip.
    shifted = np.zeros(len(sources) + 1, np.uint64)
    shifted[1:] = sources
    sources, flags = shifted[1:], flags.copy()
    newest, counts = (np.cumsum(counts) - counts)[counts > 0], counts[counts > 0]

    def any_so_far(holds: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether it holds of each entry, or of a newer one in the same stack."""
        totals = np.cumsum(holds)
        result: NDArray[np.bool_] = totals > np.repeat(totals[newest] - holds[newest], counts)
        return result

    has_next = np.ones(len(sources), np.bool_)
    if (flags[newest] & _SPECULATION_MASK == _WRONG_PATH).any():
        has_next[1:] = any_so_far(flags & _SPECULATION_MASK != _WRONG_PATH)[:-1]
    has_next[newest] = False
    buffers = [pa.py_buffer(np.packbits(has_next, bitorder="little")), pa.py_buffer(shifted)]

    oddities = np.zeros(len(sources), np.uint8)
    second = newest[counts > 1] + 1
    repeats = (sources[second] == sources[second - 1]) & (targets[second] == targets[second - 1])
    oddities[second[repeats]] = _REPEAT
    if not sources.all():
        oddities[any_so_far((sources == 0) & (targets == 0))] = _PADDING
    return {
        "from_ip": pa.array(sources),
        "to_ip": targets,
        "flags": pa.array(flags),
        "next_from_ip": pa.Array.from_buffers(pa.uint64(), len(sources), buffers),
        "oddity": oddities,
    }
