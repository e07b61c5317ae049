"""The API calls, ranges, copies and allocations of a JSON file, as rows like a CSV's."""

from collections.abc import Mapping, Sequence

from arrowprof.core.errors import BadInput
from arrowprof.core.schema import Table
from arrowprof.formats.rocprof.capture import Capture
from arrowprof.formats.rocprof.json_layout import Allocation, Handle, MemoryCopy, Process, Region
from arrowprof.formats.rocprof.trace_tables import MEMORY_ALLOCATIONS, MEMORY_COPIES, REGIONS
from arrowprof.io.typed_columns import typed_columns


class TraceWriter:
    def __init__(
        self, process: Process, guid: str | None, agents: Mapping[int, int], capture: Capture
    ) -> None:
        """`agents` has the id of each handle."""
        self._agents, self._capture = agents, capture
        self._process = {"guid": guid, "process_id": process.metadata.pid}
        kinds = process.strings.buffer_records
        self._domains = [kind.kind for kind in kinds]
        self._operations = {
            (kind_index, index): name
            for kind_index, kind in enumerate(kinds)
            for index, name in enumerate(kind.operations)
        }
        self._texts: dict[int | None, str] = {t.key: t.value for t in process.strings.marker_api}

    def add_regions(self, regions: Sequence[Region]) -> None:
        functions = self._names(regions)
        domains = [self._domains[region.kind] for region in regions]
        if domains[0].startswith("MARKER"):
            ids = (region.correlation_id.internal for region in regions)
            functions = list(map(self._texts.get, ids, functions))
        self._add(REGIONS, regions, domain=domains, function=functions)

    def add_copies(self, copies: Sequence[MemoryCopy]) -> None:
        self._add(
            MEMORY_COPIES,
            copies,
            direction=self._names(copies),
            stream_id=[copy.stream_id and copy.stream_id.handle for copy in copies],
            source_agent_id=[self._agent_id(copy.src_agent_id) for copy in copies],
            destination_agent_id=[self._agent_id(copy.dst_agent_id) for copy in copies],
            size=[copy.bytes for copy in copies],
        )

    def add_allocations(self, allocations: Sequence[Allocation]) -> None:
        self._add(
            MEMORY_ALLOCATIONS,
            allocations,
            operation=self._names(allocations),
            agent_id=[self._agent_id(each.agent_id) for each in allocations],
            queue_id=[each.queue_id and each.queue_id.handle for each in allocations],
            allocation_size=[each.allocation_size for each in allocations],
            address=[each.address and int(each.address, 16) for each in allocations],
            alloc_flags=[each.flags for each in allocations],
        )

    def _agent_id(self, agent: Handle | None) -> int | None:
        return self._agents.get(agent.handle) if agent else None

    def _names(self, records: Sequence[Region]) -> list[str]:
        try:
            return [self._operations[record.kind, record.operation] for record in records]
        except KeyError as error:
            cause = f"a record has the kind and operation {error}, which the file does not name"
            raise BadInput("buffer_records", None, cause) from error

    def _add(self, table: Table, records: Sequence[Region], **columns: Sequence[object]) -> None:
        columns |= {name: [value] * len(records) for name, value in self._process.items()}
        columns |= {
            "thread_id": [record.thread_id for record in records],
            "correlation_id": [record.correlation_id.internal for record in records],
            "start_timestamp": [record.start_timestamp for record in records],
            "end_timestamp": [record.end_timestamp for record in records],
        }
        self._capture.add_records(table, typed_columns(table, columns))
