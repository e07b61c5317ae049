"""CSV files. Counters come long, with a row per dispatch and counter, or wide, with a column per
counter. Traces and statistics have a row per record."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.core.diagnostics import Code
from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Source
from arrowprof.formats.rocprof import codes
from arrowprof.formats.rocprof.capture import Capture, Readings
from arrowprof.formats.rocprof.csv import cells, header, layouts
from arrowprof.formats.rocprof.csv.blocks import WARNINGS, Block, convert
from arrowprof.formats.rocprof.csv.cells import Chunk
from arrowprof.formats.rocprof.csv.ending import cut_line_start
from arrowprof.formats.rocprof.csv.records import merge_equal_rows
from arrowprof.formats.rocprof.csv.sidecars import add_roofs, read_agents
from arrowprof.formats.rocprof.names import statistics_domain
from arrowprof.formats.rocprof.tables import AGENTS, DISPATCH_RECORDS
from arrowprof.formats.rocprof.trace_tables import STATISTICS
from arrowprof.io.ahead import map_ahead
from arrowprof.io.gather import Bytes
from arrowprof.lake.write.sink import Sink


def read_csv(source: Source, sink: Sink) -> None:
    data, (found, columns) = source.data, _header(source.data)
    if (cut := cut_line_start(data, found, columns)) is not None:
        sink.cut_short("its last line is not whole, and is left out", cut)
        data = data[:cut]
    capture = Capture(source.file, sink)
    if columns.table is DISPATCH_RECORDS:
        chunks = cells.chunks(data, found, columns.fields.get("dispatch_id"))
        _read_dispatches(source, _checked_blocks(chunks, columns, sink), columns, capture)
    else:
        blocks = _checked_blocks(cells.chunks(data, found, None), columns, sink)
        _read_records(source, blocks, columns, capture)


def _header(data: Bytes) -> tuple[header.Header, header.Columns]:
    found = layouts.find_columns(data[: cells.LONGEST_LINE_BYTES].tobytes())
    if not found or found[0].end == cells.LONGEST_LINE_BYTES:
        raise BadInput("header", 0, f"none ends in the first {cells.LONGEST_LINE_BYTES:,} bytes")
    first_row, _ = cells.row_after(data, found[0].end, found[0].separator)
    written = header.without_unwritten(found[0], first_row)
    return found if written == found[0] else (written, header.classify(written.names))


def _checked_blocks(
    chunks: Iterator[Chunk], columns: header.Columns, sink: Sink
) -> Iterator[Block]:
    """The blocks that have rows. After the last, what is suspect in them is reported."""
    warnings: dict[Code, str] = {}
    has_rows = False
    for block in map_ahead(partial(convert, columns=columns), chunks):
        if block.records:
            warnings, has_rows = block.warnings | warnings, True
            yield block
    for code, example in warnings.items():
        sink.diagnose(code, WARNINGS[code].format(example))
    if not has_rows:
        sink.diagnose(codes.NO_DISPATCHES, "it has a header and no rows")
    if columns.unknown:
        sink.diagnose(codes.UNKNOWN_COLUMNS, f"not kept: {', '.join(columns.unknown)}")


def _read_dispatches(
    source: Source, blocks: Iterator[Block], columns: header.Columns, capture: Capture
) -> None:
    numbering, counts_gpus = _Numbering(), False
    agent_ids: set[int] = set()
    for block in blocks:
        if "dispatch_id" not in columns.fields:
            numbering.number(block, columns.is_long)
        merge_equal_rows(block, columns)
        _write(block, capture)
        if "agent_id" in block.records:
            agent_ids.update(block.records["agent_id"].unique().drop_null().to_pylist())
        counts_gpus = block.counts_gpus
    if "dispatch_id" not in columns.fields:
        capture.sink.diagnose(codes.NO_DISPATCH_IDS, "it has no dispatch ids, so they count from 1")
    if source.sidecars or columns.is_of_counters:
        _add_agents(source, capture, agent_ids, counts_gpus)


def _read_records(
    source: Source, blocks: Iterator[Block], columns: header.Columns, capture: Capture
) -> None:
    is_statistics, counts_gpus = columns.table is STATISTICS, False
    from_name = {"domain": statistics_domain(source.file.name)} if is_statistics else {}
    for block in blocks:
        capture.add_records(columns.table, block.records | from_name)
        counts_gpus |= block.counts_gpus
    if source.sidecars:
        _add_agents(source, capture, set(), counts_gpus)


def _write(block: Block, capture: Capture) -> None:
    keys = capture.add_dispatches(block.records).at(block.owners)
    readings = Readings(keys, block.counters, block.values, block.passes)
    if not len(block.owners):
        return
    if block.is_per_xcc:
        capture.add_instances(readings._replace(counters=block.counters.dictionary_encode()))
    else:
        capture.add_totals(readings)


def _add_agents(source: Source, capture: Capture, used: set[int], counts_gpus: bool) -> None:
    if not source.sidecars:
        message = "no agent or system file lies beside it, so `derive` needs --arch and --constant"
        capture.sink.diagnose(codes.NO_AGENT_FILE, message)
        return
    agents = read_agents(source.sidecars[0], used, counts_gpus, source.options["keep_arguments"])
    if agents.columns:
        capture.sink.write(AGENTS, agents.columns)
    for roofs in source.sidecars[1:]:
        add_roofs(roofs, capture.sink)
    if unknown := agents.unknown_ids:
        message = f"{source.sidecars[0].name} has no GPU {min(unknown)}, which dispatches name"
        capture.sink.diagnose(codes.UNKNOWN_AGENT, message)


class _Numbering:
    """Ids for files that have none, as in early 2024: a dispatch begins at its first counter."""

    def __init__(self) -> None:
        self._first_counter: pa.Scalar | None = None
        self._count = 0

    def number(self, block: Block, is_long: bool) -> None:
        begins = np.ones(len(block.records["kernel_name"]), bool)
        if is_long and block.counters is not None and len(block.counters):
            self._first_counter = self._first_counter or block.counters[0]
            begins[:] = False
            begins[block.owners] = pc.equal(block.counters, self._first_counter)
        block.records["dispatch_id"] = pa.array(self._count + np.cumsum(begins))
        self._count += int(begins.sum())
