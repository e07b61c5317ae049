"""perf.data to rows.

    file mode:  header | event ids | attributes | records | feature table | features
    pipe mode:  header | records, the first of which hold the attributes and features

`perf record --threads` writes a folder: a file like the first, and more records beside it.

A sample's stack dump or deferred call chain needs records that may come anywhere in the recording.
The call chains of such samples are therefore completed in a second pass.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.core.text import counted
from arrowprof.formats.base import Source
from arrowprof.formats.perf import codes
from arrowprof.formats.perf.address_spaces import History
from arrowprof.formats.perf.callchains import DeferredChains
from arrowprof.formats.perf.events import WORD, Event, Field, by_event
from arrowprof.formats.perf.features import Feature
from arrowprof.formats.perf.framing import (
    HEADER_BYTES,
    KNOWN_TYPES,
    Records,
    RecordStream,
    RecordType,
)
from arrowprof.formats.perf.header import DESCRIBING_TYPES, Description, Layout
from arrowprof.formats.perf.samples import Samples, decode_samples
from arrowprof.formats.perf.sideband import LAYOUTS, write_others, write_sideband
from arrowprof.formats.perf.tables import COMPLETED_CALLCHAINS, RECORDINGS, SAMPLE_CALLCHAINS
from arrowprof.io.gather import Bytes, gather
from arrowprof.lake.write.sink import Sink

THREADS = 3
"""How many batches of samples are decoded at once. NumPy and Arrow release the GIL."""
FEW_SAMPLES = 1000
"""Fewer samples than this take less time to decode than to hand to a thread."""
DUMP_BATCH_SCALE = 4
"""Stack dumps are not copied, and each step of unwinding should take thousands of them."""
SMALL_DUMP_BYTES = 2048
"""With dumps up to this size, a batch of the usual size already has thousands."""

_SIMPLEPERF_STACKS = (
    RecordType.SIMPLE_PERF_RECORD_UNWINDING_RESULT,
    RecordType.SIMPLE_PERF_RECORD_SPLIT,
)
_OTHER = 0
"""The group of all types that have no table of their own. It goes first, as it declares events."""
_GROUP_OF_TYPE = np.array(
    [kind if kind in (RecordType.SAMPLE, *LAYOUTS) else _OTHER for kind in range(256)], np.uint8
)


def read_recording(source: Source, sink: Sink) -> None:
    with ThreadPoolExecutor(min(THREADS, pa.cpu_count())) as pool:
        _read(source, sink, pool)


def _read(source: Source, sink: Sink, pool: Executor) -> None:
    description = Description(source.options["keep_arguments"])
    layout = description.read_header(source.data)
    decoder = _Decoder(description, sink, pool)
    stream = decoder.decode(source.data[: layout.data_end], layout.data_start)
    if loss := _loss(layout, stream, len(source.data)):
        kept = f"The {counted(decoder.records, 'whole record')} before that went in."
        sink.cut_short(f"{loss}. {kept}", stream.position)
    for file in source.sidecars:
        try:
            if file.stat().st_size and not decoder.decode(np.memmap(file, mode="r"), 0).is_whole:
                sink.cut_short(f"{file.name} ends within a record.", 0)
        except BadInput as error:
            section = f"{file.name}: {error.section}"
            raise BadInput(section, error.byte_offset, error.cause) from error

    if any(event.needs_second_pass for event in description.events):
        _complete_chains(source, description, decoder, sink)
    description.write(sink)
    totals = {"records": decoder.records, "samples": decoder.samples}
    sink.write(RECORDINGS, {"mode": layout.mode, "is_timed": description.is_timed, **totals})


def _complete_chains(
    source: Source, description: Description, decoder: "_Decoder", sink: Sink
) -> None:
    from arrowprof.formats.perf.unwinding import Unwinding

    unwinding, deferred = Unwinding(source, description, decoder.history), decoder.deferred
    for samples in decoder.late_samples():
        rows = samples.rows[SAMPLE_CALLCHAINS]
        chains = deferred.complete(rows["ips"]) if samples.event.defers_chains else rows["ips"]
        if samples.event.dumps_stacks:
            chains = unwinding.complete(samples, chains)
        sink.write(COMPLETED_CALLCHAINS, {**rows, "ips": chains})
    unwinding.report(sink)
    if deferred.missing:
        sink.diagnose(
            codes.MISSING_DEFERRED_CHAINS,
            f"the user stacks of {counted(deferred.missing, 'sample')} were deferred, and never "
            "written: their threads had not left the kernel, or the records were lost",
        )


def _loss(layout: Layout, stream: RecordStream, size: int) -> str | None:
    """What is missing from the end of the file, if anything."""
    if layout.mode == "pipe":
        return None if stream.is_whole else "it ends within a record, or with other output"
    if layout.data_end is None:
        return "it was never finished (was perf killed?), so it lacks its features and build ids"
    if layout.data_end > size:
        return f"cut short at {size:,} bytes, with records up to {layout.data_end:,}"
    if not stream.is_whole:
        raise BadInput("record", stream.position, "it runs past the end of the data section")
    return None if layout.has_all_features else "cut short in the features that follow the records"


def _may_hold_arguments(records: Records, events: list[Event]) -> NDArray[np.bool_]:
    """A pipe's command line, and dumps of stacks, at whose top the arguments are."""
    types = records.headers["type"]
    holds = np.zeros(len(records), np.bool_)
    for kind in _SIMPLEPERF_STACKS:
        holds |= types == kind
    if any(Field.STACK_USER in event.fields for event in events):
        holds |= types == RecordType.SAMPLE
    (features,) = ((types == RecordType.FEATURE) & (records.headers["size"] >= 2 * WORD)).nonzero()
    numbers = gather(records.data, records.starts[features] + HEADER_BYTES, "<u8")
    holds[features] = numbers == Feature.CMDLINE
    return holds


class _Decoder:
    def __init__(self, description: Description, sink: Sink, pool: Executor) -> None:
        self._description, self._sink, self._pool = description, sink, pool
        self._decoding: deque[Future[Samples]] = deque()
        self._streams: list[tuple[Bytes, int, int]] = []
        self.records = self.samples = 0
        self.history, self.deferred = History(), DeferredChains()

    def late_samples(self) -> Iterator[Samples]:
        """Decode again the samples of the events that need a second pass."""
        events = self._description.events
        sizes = (event.dump_bytes for event in events if event.dumps_stacks)
        scale = DUMP_BATCH_SCALE if min(sizes, default=0) > SMALL_DUMP_BYTES else 1
        streams = (RecordStream(*stream).batches(scale) for stream in self._streams)
        for batch in chain.from_iterable(streams):
            if samples := batch.of_type(RecordType.SAMPLE):
                for event, records in by_event(events, samples, are_samples=True):
                    if event and event.needs_second_pass:
                        yield decode_samples(records, event)

    def decode(self, data: Bytes, start: int) -> RecordStream:
        self._streams.append((data, start, self.records))
        stream = RecordStream(data, start, self.records)
        for batch in stream.batches():
            self._decode_batch(batch)
        self._write_samples(leaving=0)
        self.records = stream.next_index
        return stream

    def _decode_batch(self, batch: Records) -> None:
        events = self._description.events
        for kind, records in batch.grouped(_GROUP_OF_TYPE.take(batch.headers["type"], mode="clip")):
            if kind == _OTHER:
                self._decode_others(records)
            elif kind == RecordType.SAMPLE:
                self._decode_samples(records)
            else:
                needs_history = self._description.has_stack_dumps
                for event, own in by_event(events, records, are_samples=False):
                    rows = write_sideband(own, RecordType(kind), event or events[0], self._sink)
                    if needs_history:
                        self.history.add(RecordType(kind), rows)

    def _decode_others(self, records: Records) -> None:
        self._write_others(records)
        if deferred := records.of_type(RecordType.CALLCHAIN_DEFERRED):
            self.deferred.add(deferred)
        for i, kind in enumerate(records.headers["type"].tolist()):
            if kind in DESCRIBING_TYPES:
                self._description.read_record(kind, records.cursor(i))
            elif kind not in KNOWN_TYPES:
                message = f"records of an unknown type, such as {kind}, were not decoded"
                offset = records.file_offsets[i]
                self._sink.diagnose(
                    codes.UNKNOWN_RECORD, f"{message}; perf_other_records has them", offset
                )

    def _write_others(self, records: Records) -> None:
        withheld = np.zeros(len(records), np.bool_)
        if not self._description.keeps_arguments:
            withheld = _may_hold_arguments(records, self._description.events)
        write_others(records, self._sink, withheld)

    def _decode_samples(self, samples: Records) -> None:
        for event, records in by_event(self._description.events, samples, are_samples=True):
            if event is None:
                self._write_others(records)
                message = (
                    "samples whose id is no event's were not decoded; perf_other_records has them"
                )
                self._sink.diagnose(codes.UNKNOWN_EVENT, message, records.file_offsets[0])
                continue
            self.samples += len(records)
            if len(records) < FEW_SAMPLES and not self._decoding:
                self._write(decode_samples(records, event))
            else:
                self._decoding.append(self._pool.submit(decode_samples, records, event))
                self._write_samples(leaving=THREADS)

    def _write_samples(self, leaving: int) -> None:
        while len(self._decoding) > leaving:
            self._write(self._decoding.popleft().result())

    def _write(self, samples: Samples) -> None:
        event, tables, left_over, _ = samples
        for table, rows in tables.items():
            self._sink.write(table, rows)
        if len(left_over):
            message = f"samples of {event.name} are longer than their known fields"
            self._sink.diagnose(
                codes.UNKNOWN_SAMPLE_FIELDS, f"{message}, and may be misread", left_over[0]
            )
