"""Counter CSVs: long, with a row per dispatch and counter, or wide, with a column per counter."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.core.diagnostics import Code
from arrowprof.core.errors import BadInput
from arrowprof.formats.base import Source
from arrowprof.formats.rocprof import codes
from arrowprof.formats.rocprof.capture import Capture, Readings
from arrowprof.formats.rocprof.csv import cells, header
from arrowprof.formats.rocprof.csv.blocks import WARNINGS, Block, convert
from arrowprof.formats.rocprof.csv.cells import Chunk
from arrowprof.formats.rocprof.csv.ending import cut_line_start
from arrowprof.formats.rocprof.csv.records import merge_equal_rows
from arrowprof.formats.rocprof.csv.sidecars import read_agents
from arrowprof.formats.rocprof.tables import AGENTS
from arrowprof.io.gather import Bytes
from arrowprof.lake.write.sink import Sink

MOST_THREADS = 4


def read_csv(source: Source, sink: Sink) -> None:
    data, found = source.data, _header(source.data)
    columns = header.classify(found.names)
    if (cut := cut_line_start(data, found, columns)) is not None:
        sink.cut_short("its last line is not whole, and is left out", cut)
        data = data[:cut]
    capture, numbering = Capture(source.file, sink), _Numbering()
    warnings: dict[Code, str] = {}
    agent_ids: set[int] = set()
    counts_gpus = has_rows = False
    for block in _blocks(cells.chunks(data, found, columns.fields.get("dispatch_id")), columns):
        if not block.dispatches:
            continue
        if "dispatch_id" not in columns.fields:
            numbering.number(block, columns.is_long)
        merge_equal_rows(block, columns)
        _write(block, capture)
        if "agent_id" in block.dispatches:
            agent_ids.update(block.dispatches["agent_id"].unique().drop_null().to_pylist())
        warnings, counts_gpus, has_rows = block.warnings | warnings, block.counts_gpus, True
    for code, example in warnings.items():
        sink.diagnose(code, WARNINGS[code].format(example))
    if not has_rows:
        sink.diagnose(codes.NO_DISPATCHES, "it has a header and no rows")
    if columns.unknown:
        sink.diagnose(codes.UNKNOWN_COLUMNS, f"not kept: {', '.join(columns.unknown)}")
    if "dispatch_id" not in columns.fields:
        sink.diagnose(codes.NO_DISPATCH_IDS, "it has no dispatch ids, so they count from 1")
    _add_agents(source, capture, agent_ids, counts_gpus)


def _header(data: Bytes) -> header.Header:
    head = data[: cells.LONGEST_LINE_BYTES].tobytes()
    found = header.find_header(head, header.is_counters)
    if not found or found.end == cells.LONGEST_LINE_BYTES:
        raise BadInput("header", 0, f"none ends in the first {cells.LONGEST_LINE_BYTES:,} bytes")
    first_row, _ = cells.row_after(data, found.end, found.separator)
    return header.without_unwritten(found, first_row)


def _write(block: Block, capture: Capture) -> None:
    keys = capture.add_dispatches(block.dispatches).at(block.owners)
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
    if unknown := agents.unknown_ids:
        message = f"{source.sidecars[0].name} has no GPU {min(unknown)}, which dispatches name"
        capture.sink.diagnose(codes.UNKNOWN_AGENT, message)


class _Numbering:
    """Ids for files that have none, as in early 2024: a dispatch begins at its first counter."""

    def __init__(self) -> None:
        self._first_counter: pa.Scalar | None = None
        self._count = 0

    def number(self, block: Block, is_long: bool) -> None:
        begins = np.ones(len(block.dispatches["kernel_name"]), bool)
        if is_long and block.counters is not None and len(block.counters):
            self._first_counter = self._first_counter or block.counters[0]
            begins[:] = False
            begins[block.owners] = pc.equal(block.counters, self._first_counter)
        block.dispatches["dispatch_id"] = pa.array(self._count + np.cumsum(begins))
        self._count += int(begins.sum())


def _blocks(chunks: Iterator[Chunk], columns: header.Columns) -> Iterator[Block]:
    """Convert in order, a few chunks ahead on other threads if there are several."""
    first = list(islice(chunks, 2))
    if len(first) < 2:
        yield from (convert(chunk, columns) for chunk in first)
        return
    threads = min(pa.cpu_count(), MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Block]] = deque()
        for chunk in chain(first, chunks):
            waiting.append(pool.submit(convert, chunk, columns))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
