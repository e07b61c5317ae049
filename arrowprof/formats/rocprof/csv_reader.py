"""Counter CSVs: long, with a row per dispatch and counter, or wide, with a column per counter.

A long file repeats a dispatch's launch columns on each of its rows. They are parsed as text, and
only the first row of each stretch is converted.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.errors import BadInput
from arrowprof.formats.base import Source
from arrowprof.formats.rocprof import cells, header
from arrowprof.formats.rocprof.capture import IDENTITY, Capture, Integers, Keys
from arrowprof.formats.rocprof.cells import BadCell, Chunk
from arrowprof.formats.rocprof.sidecars import read_agents
from arrowprof.formats.rocprof.tables import AGENTS, DISPATCHES
from arrowprof.lake.sink import Sink
from arrowprof.schema import TEXT

MOST_THREADS = 4

_TYPES = {column.name: column.type for column in DISPATCHES.fields}
_EXECUTION = ("dispatch_id", "start_timestamp", *IDENTITY)
_WARNINGS = {
    "ruined_timestamps": "{} is one of the timestamps that were rounded, as by a spreadsheet. "
    "They are NULL; ingest the profiler's own file to have times",
    "rounded_values": "{} is one of the counter values that were rounded, as by a spreadsheet",
    "empty_values": "{} has cells with no value, which are left out",
    "text_column": "the column {} holds text, so it is no counter and is left out",
}

T = TypeVar("T")


@dataclass
class Block:
    """A chunk's rows, converted."""

    dispatches: dict[str, pa.Array] = field(default_factory=dict)
    owners: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """For each value, its row in `dispatches`."""
    counters: pa.Array = None
    values: pa.Array = None
    passes: pa.Array = None
    """For each value, if its column says."""
    counts_gpus: bool = False
    warnings: dict[str, str] = field(default_factory=dict)
    """An example for each code in `_WARNINGS`."""


def read_csv(source: Source, sink: Sink) -> None:
    head = source.data[: cells.LONGEST_LINE_BYTES].tobytes()
    found = header.find_header(head, header.is_counters)
    if not found or found.end == cells.LONGEST_LINE_BYTES:
        raise BadInput("header", 0, f"none ends in the first {cells.LONGEST_LINE_BYTES:,} bytes")
    columns = header.classify(found.names)
    capture, numbering = Capture(source.file, sink), _Numbering()
    warnings: dict[str, str] = {}
    agent_ids: set[int] = set()
    counts_gpus = has_rows = False
    for block in _ahead(lambda it: _convert(it, columns), cells.chunks(source.data, found)):
        if not block.dispatches:
            continue
        if "dispatch_id" not in columns.fields:
            numbering.number(block, is_long=not columns.counters)
        keys = capture.add_dispatches(block.dispatches).at(block.owners)
        if len(block.owners):
            passes = keys.passes if block.passes is None else block.passes
            capture.add_totals(Keys(keys.dispatch_ids, passes), block.counters, block.values)
        if "agent_id" in block.dispatches:
            agent_ids.update(block.dispatches["agent_id"].unique().drop_null().to_pylist())
        warnings, counts_gpus, has_rows = block.warnings | warnings, block.counts_gpus, True
    for code, example in warnings.items():
        sink.diagnose("warning", code, _WARNINGS[code].format(example))
    if not has_rows:
        sink.diagnose("warning", "no_dispatches", "it has a header and no rows")
    if columns.unknown:
        sink.diagnose("info", "unknown_columns", f"not kept: {', '.join(columns.unknown)}")
    if "dispatch_id" not in columns.fields:
        sink.diagnose("info", "no_dispatch_ids", "it has no dispatch ids, so they count from 1")
    _add_agents(source, capture, agent_ids, counts_gpus)


def _add_agents(source: Source, capture: Capture, used: set[int], counts_gpus: bool) -> None:
    if not source.sidecars:
        message = "no agent or system file lies beside it, so `derive` needs --arch and --constant"
        capture.sink.diagnose("info", "no_agent_file", message)
        return
    agents = read_agents(source.sidecars[0], used, counts_gpus)
    capture.write(AGENTS, [agent._asdict() for agent in agents])
    if unknown := used - {agent.agent_id for agent in agents if agent.type == "GPU"}:
        message = f"{source.sidecars[0].name} has no GPU {min(unknown)}, which dispatches name"
        capture.sink.diagnose("warning", "unknown_agent", message)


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


def _ahead(convert: Callable[[Chunk], T], chunks: Iterable[Chunk]) -> Iterator[T]:
    """Convert in order, a few chunks ahead on other threads if there are several."""
    chunks = iter(chunks)
    first = list(islice(chunks, 2))
    if len(first) < 2:
        yield from map(convert, first)
        return
    threads = min(pa.cpu_count(), MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[T]] = deque()
        for chunk in chain(first, chunks):
            waiting.append(pool.submit(convert, chunk))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _convert(chunk: Chunk, columns: header.Columns) -> Block:
    wanted = [*columns.fields.values(), *(it.column for it in columns.counters)]
    kernel_column = columns.fields["kernel_name"]
    text = dict(zip(wanted, chunk.parse(wanted, kernel_column), strict=True))
    text = _without_filler(text, chunk.header, kernel_column)
    block, length = Block(), len(text[kernel_column])
    if not length:
        return block
    fields = {name: text[column] for name, column in columns.fields.items()}
    if "counter_name" in fields:
        counters, values = fields.pop("counter_name"), fields.pop("counter_value")
        begins = _stretches(fields) if "dispatch_id" in fields else np.ones(length, bool)
        if not begins.all():
            heads = pa.array(np.flatnonzero(begins))
            fields = {name: column.take(heads) for name, column in fields.items()}
        block.owners, block.counters = (
            begins.cumsum(dtype=np.int64) - 1,
            pc.ascii_trim_whitespace(counters),
        )
        block.values = _values(chunk, values, [columns.fields["counter_value"]], block)
    elif counter_columns := _numeric(columns.counters, text, block):
        numbers, names, passes = zip(*counter_columns, strict=True)
        each = np.repeat(np.arange(len(names)), length)
        block.owners = np.tile(np.arange(length), len(names))
        block.counters = pa.array(names).take(each)
        block.passes = pa.array(passes, pa.uint32()).take(each)
        values = pa.concat_arrays([text[number] for number in numbers])
        block.values = _values(chunk, values, list(numbers), block)
    _drop_empty_values(block)
    for name, column in fields.items():
        try:
            block.dispatches[name] = _field(name, column, block)
        except BadCell as bad:
            chunk.refuse(columns.fields[name], column[bad.index].as_py(), bad.cause)
    return block


def _without_filler(
    text: dict[int, pa.Array], found: header.Header, kernel_column: int
) -> dict[int, pa.Array]:
    """Drop empty rows, and the headers that remain where files were joined."""
    kernels = text[kernel_column]
    filler = pc.equal(kernels, found.names[kernel_column])
    if (nameless := pc.equal(pc.binary_length(kernels), 0)).true_count:
        whole_rows = pc.binary_join_element_wise(*text.values(), "")
        is_empty = pc.equal(pc.utf8_trim_whitespace(whole_rows), "")
        filler = pc.or_(filler, pc.and_(nameless, is_empty))
    if not filler.true_count:
        return text
    return {column: values.filter(pc.invert(filler)) for column, values in text.items()}


def _stretches(fields: dict[str, pa.Array]) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    """Whether each row is of another execution than the row above."""
    begins = np.zeros(len(fields["dispatch_id"]), bool)
    begins[0] = True
    for column in (fields[name] for name in _EXECUTION if name in fields):
        begins[1:] |= pc.not_equal(column[1:], column[:-1]).to_numpy(zero_copy_only=False)
    return begins


def _numeric(
    counters: list[header.CounterColumn], text: dict[int, pa.Array], block: Block
) -> list[header.CounterColumn]:
    """The columns that are not somebody's notes."""
    kept = []
    for it in counters:
        if re.match(r"\s*[-+.]?\d", text[it.column][0].as_py()) or _has_numbers(text[it.column]):
            kept.append(it)
        else:
            is_empty = not pc.max(pc.binary_length(text[it.column])).as_py()
            block.warnings.setdefault("empty_values" if is_empty else "text_column", it.counter)
    return kept


def _has_numbers(column: pa.Array) -> bool:
    return bool(pc.match_substring_regex(column, r"^\s*[-+.]?\d").true_count)


def _values(chunk: Chunk, text: pa.Array, columns: list[int], block: Block) -> pa.Array:
    """`text` is the cells of `columns`, one column after another."""
    # The profilers write a small e. A spreadsheet writes a capital, and keeps six digits.
    if (rounded := pc.match_substring(text, "E+")).true_count:
        block.warnings["rounded_values"] = text.filter(rounded)[0].as_py()
    try:
        return cells.reals(text, chunk.header.separator)
    except BadCell as bad:
        column = columns[bad.index * len(columns) // len(text)]
        chunk.refuse(column, text[bad.index].as_py(), bad.cause)


def _drop_empty_values(block: Block) -> None:
    if block.values is None or not block.values.null_count:
        return
    block.warnings["empty_values"] = block.counters.filter(block.values.is_null())[0].as_py()
    kept = np.flatnonzero(block.values.is_valid())
    block.owners, block.counters = block.owners[kept], block.counters.take(kept)
    block.values = block.values.take(kept)
    block.passes = None if block.passes is None else block.passes.take(kept)


def _field(name: str, text: pa.Array, block: Block) -> pa.Array:
    if _TYPES[name] is TEXT:
        return pc.ascii_trim_whitespace(text)
    if name == "agent_id":
        block.counts_gpus = text[0].as_py().strip().upper().startswith("GPU")
        text = pc.ascii_ltrim(text, "AGENTPUagentpu ")
    elif name.endswith("_timestamp") and pc.ascii_is_decimal(text).false_count:
        ruined = pc.match_substring_regex(text, r"\d[eE]\+?\d")
        if ruined.true_count:
            block.warnings.setdefault("ruined_timestamps", text.filter(ruined)[0].as_py())
            text = pc.if_else(ruined, None, text)
        # rocprofiler-compute writes the mean over its passes, which has a fraction.
        text = pc.replace_substring_regex(text, r"(\d{4})[.,]\d*\s*$", r"\1")
    numbers = cells.integers(text, _TYPES[name].arrow)
    if name == "dispatch_id" and numbers.null_count:
        raise BadCell(pc.index(numbers.is_null(), True).as_py(), "but a row must have one")
    return numbers
