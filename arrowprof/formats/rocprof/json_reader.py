"""rocprofv3's `*_results.json`: one line, with an object per process.

The file is first split into records that still point into its bytes. Those are then decoded a
batch at a time.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from msgspec import Raw, structs

from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Source
from arrowprof.formats.rocprof import codes, json_pc_samples
from arrowprof.formats.rocprof.capture import Agent, Capture, Keys, Readings, Record, columns_of
from arrowprof.formats.rocprof.instruction_tables import PC_SAMPLES
from arrowprof.formats.rocprof.json_batches import decode, decode_batches
from arrowprof.formats.rocprof.json_layout import (
    AgentKey,
    Allocation,
    Collection,
    Counter,
    Dispatch,
    MemoryCopy,
    Process,
    Region,
    Results,
    Symbol,
)
from arrowprof.formats.rocprof.json_traces import TraceWriter
from arrowprof.formats.rocprof.tables import COUNTERS, DISPATCH_RECORDS, FROM_SYMBOL, KERNEL_SYMBOLS
from arrowprof.lake.write.sink import Sink

_AGENT_TYPES = {1: "CPU", 2: "GPU"}

T = TypeVar("T")


def read_json(source: Source, sink: Sink) -> None:
    start = len(BOM_UTF8) if source.data[: len(BOM_UTF8)].tobytes() == BOM_UTF8 else 0
    capture = Capture(source.file, sink)
    processes = decode(source.data[start:].data, Results, "JSON", start).processes
    for index, process in enumerate(processes):
        _ProcessReader(process, capture, str(index) if len(processes) > 1 else None).read()


class _ProcessReader:
    def __init__(self, process: Process, capture: Capture, guid: str | None) -> None:
        self._process, self._capture, self._guid = process, capture, guid
        self._agents = dict(map(self._add_agent, process.agents))
        self._symbols = {each.kernel_id: self._symbol(each) for each in process.kernel_symbols}
        self._renames = {each.key: each.value for each in process.strings.correlation_id.external}
        names = {counter.id.handle: counter.name for counter in process.counters}
        self._counter_names = pa.array(names.values(), pa.string())
        self._counter_index = {handle: index for index, handle in enumerate(names)}

    def read(self) -> None:
        process, capture = self._process, self._capture
        capture.write(KERNEL_SYMBOLS, list(self._symbols.values()))
        capture.write(COUNTERS, list(map(self._counter, process.counters)))
        records = process.callback_records | process.buffer_records
        for batch in _batches(records, "counter_collection", list[Collection]):
            self._add_values(self._add_dispatches(list(map(_dispatch_of, batch))), batch)
        for traced in _batches(records, "kernel_dispatch", list[Dispatch]):
            self._add_dispatches(traced)
        self._add_traces(records)
        self._add_pc_samples(records)
        others = [
            f"{kind} ({len(raw):,} bytes)"
            for kind, raw in records.items()
            if re.search(rb"\{", memoryview(raw))
        ]
        if others:
            capture.sink.diagnose(codes.OTHER_RECORDS, f"not kept: {', '.join(others)}")

    def _add_traces(self, records: dict[str, Raw]) -> None:
        traces = TraceWriter(self._process, self._guid, self._agents, self._capture)
        for api in [kind for kind in records if kind.endswith("_api")]:
            for regions in _batches(records, api, list[Region]):
                traces.add_regions(regions)
        for copies in _batches(records, "memory_copy", list[MemoryCopy]):
            traces.add_copies(copies)
        for kind in ("memory_allocation", "scratch_memory"):
            for allocations in _batches(records, kind, list[Allocation]):
                traces.add_allocations(allocations)

    def _add_pc_samples(self, records: dict[str, Raw]) -> None:
        strings, process = self._process.strings, {"guid": self._guid}
        texts = strings.pc_sample_instructions, strings.pc_sample_comments
        for kind in json_pc_samples.KINDS:
            for samples in _batches(records, kind, list[json_pc_samples.PcSample]):
                rows = [{**sample.as_row(*texts), **process} for sample in samples]
                self._capture.add_records(PC_SAMPLES, columns_of(PC_SAMPLES, rows))

    def _add_agent(self, raw: Raw) -> tuple[int, int]:
        key, properties = decode(raw, AgentKey, "agents"), decode(raw, dict[str, Any], "agents")
        number = key.node_id if key.logical_node_id is None else key.logical_node_id
        agent = Agent.of(number, self._guid, _AGENT_TYPES.get(key.type), properties)
        self._capture.add_agents([agent])
        return key.id.handle, number

    def _symbol(self, symbol: Symbol) -> Record:
        return {
            "guid": self._guid,
            "kernel_id": symbol.kernel_id,
            "kernel_name": symbol.formatted_kernel_name or symbol.kernel_name,
            "mangled_name": symbol.kernel_name,
            "static_lds_size": symbol.group_segment_size,
            "vgpr_count": symbol.arch_vgpr_count,
            "accum_vgpr_count": symbol.accum_vgpr_count,
            "sgpr_count": symbol.sgpr_count,
        }

    def _counter(self, counter: Counter) -> Record:
        dimensions = counter.dimensions
        return {
            "agent_id": self._agents.get(counter.agent_id.handle) if counter.agent_id else None,
            "guid": self._guid,
            "counter": counter.name,
            "block": counter.block or None,
            "expression": counter.expression or None,
            "description": counter.description or None,
            "is_constant": bool(counter.is_constant),
            "dimensions": dimensions and [dimension.name for dimension in dimensions],
            "dimension_sizes": dimensions and [dimension.instance_size for dimension in dimensions],
        }

    def _dispatch(self, dispatch: Dispatch) -> Record:
        launch = dispatch.dispatch_info
        grid, group = launch.grid_size, launch.workgroup_size
        symbol = self._symbols.get(launch.kernel_id, {})
        rename = self._renames.get(dispatch.correlation_id.external)
        return {
            "dispatch_id": launch.dispatch_id,
            "correlation_id": dispatch.correlation_id.internal,
            "agent_id": self._agents.get(launch.agent_id.handle),
            "queue_id": launch.queue_id.handle,
            "stream_id": dispatch.stream_id and dispatch.stream_id.handle,
            "guid": self._guid,
            "process_id": self._process.metadata.pid,
            "thread_id": dispatch.thread_id,
            "kernel_id": launch.kernel_id,
            "kernel_name": rename or symbol.get("kernel_name"),
            "grid_size_x": grid.x,
            "grid_size_y": grid.y,
            "grid_size_z": grid.z,
            "workgroup_size_x": group.x,
            "workgroup_size_y": group.y,
            "workgroup_size_z": group.z,
            "group_segment_size": launch.group_segment_size,
            "scratch_size": launch.private_segment_size,
            "start_timestamp": dispatch.start_timestamp or None,
            "end_timestamp": dispatch.end_timestamp or None,
        } | {name: symbol.get(name) for name in FROM_SYMBOL}

    def _add_dispatches(self, dispatches: Sequence[Dispatch]) -> Keys:
        records = list(map(self._dispatch, dispatches))
        return self._capture.add_dispatches(columns_of(DISPATCH_RECORDS, records))

    def _add_values(self, keys: Keys, batch: Sequence[Collection]) -> None:
        records = [record for collection in batch for record in collection.records]
        handles = map(attrgetter("counter_id.handle"), records)
        try:
            counters = np.fromiter(map(self._counter_index.__getitem__, handles), np.int64)
        except KeyError as error:
            cause = f"a value is of counter {error}, which is not among the file's counters"
            raise BadInput("counter_collection", None, cause) from error
        values = np.fromiter(map(attrgetter("value"), records), np.float64)
        owners = np.repeat(np.arange(len(batch)), [len(each.records) for each in batch])
        names = pa.DictionaryArray.from_arrays(counters, self._counter_names)
        self._capture.add_instances(Readings(keys.at(owners), names, pa.array(values)))


def _dispatch_of(collection: Collection) -> Dispatch:
    return structs.replace(collection.dispatch_data, thread_id=collection.thread_id)


def _batches(records: dict[str, Raw], kind: str, type: type[list[T]]) -> Iterator[list[T]]:
    """Decode the records of one kind, and take them out of `records`."""
    return decode_batches(records.pop(kind, b"[]"), kind, type)
