"""Converting a chunk of a CSV. A trace is read as a wide file without counters."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.core.diagnostics import Code
from arrowprof.core.schema import F64, TEXT, Type
from arrowprof.formats.rocprof import codes
from arrowprof.formats.rocprof.capture import NOT_FINITE, Integers
from arrowprof.formats.rocprof.csv import header, numbers
from arrowprof.formats.rocprof.csv.cells import Cells, Chunk
from arrowprof.formats.rocprof.csv.numbers import BadCell
from arrowprof.formats.rocprof.csv.repeated_lines import (
    SHORTEST_CHUNK,
    LineGroups,
    find_line_groups,
)

# An agent may have a word before its number, and an address is hexadecimal.
_WRITTEN_AS_TEXT = ("agent_id", "address")
_AGENT_WORD = re.compile("^(AGENT|GPU) *")
_EMPTY = pa.scalar("", pa.string())
WARNINGS = {
    codes.RUINED_TIMESTAMPS: "{} is one of the timestamps that were rounded, as by a spreadsheet. "
    "They are NULL; ingest the profiler's own file to have times",
    codes.ROUNDED_VALUES: "{} is one of the numbers that may have been rounded, "
    "as by a spreadsheet",
    codes.NOT_FINITE: NOT_FINITE,
    codes.EMPTY_VALUES: "{} has cells with no value, which are left out",
    codes.TEXT_COLUMN: "the column {} holds text, so it is no counter and is left out",
}


@dataclass
class Block:
    """A chunk's rows, converted."""

    chunk: Chunk
    records: dict[str, pa.Array] = field(default_factory=dict)
    places: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """For each row in `records`, its place among the chunk's rows."""
    owners: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """For each value, its row in `records`."""
    counters: pa.Array = None
    values: pa.Array = None
    passes: pa.Array = None
    """For each value, its pass, if the name of its column gives one."""
    is_per_xcc: bool = False
    """Whether a dispatch has a row for each XCC, so that the values are instances."""
    counts_gpus: bool = False
    """Whether agents are written as "GPU 0", and so numbered among the GPUs alone."""
    warnings: dict[Code, str] = field(default_factory=dict)
    """An example for each code in `WARNINGS`."""


def convert(chunk: Chunk, columns: header.Columns) -> Block:
    block = Block(chunk)
    text = (_read_long if columns.is_long else _read_wide)(chunk, columns, block)
    if not len(text[columns.text_column]):
        return block
    _drop_empty_values(block)
    for name, column in columns.fields.items():
        try:
            if columns.unit_ns and name.endswith("_ns"):
                block.records[name] = _nanoseconds(name, text[column], columns, chunk)
            elif type := columns.table.types.get(name):
                values = block.records[name] = _field(name, type, text[column], block)
                if name == columns.id_field and values.null_count:
                    first = pc.index(values.is_null(), True).as_py()
                    raise BadCell(first, "but a row must have one")
        except BadCell as bad:
            chunk.refuse(column, text[column][bad.index].as_py(), bad.cause)
    return block


def _read_long(chunk: Chunk, columns: header.Columns, block: Block) -> Cells:
    """Put the counters in `block`, and return the rows that are its dispatches."""
    name, value = columns.fields["counter_name"], columns.fields["counter_value"]
    groups = None
    if value == name + 1 and "dispatch_id" in columns.fields and len(chunk.lines) >= SHORTEST_CHUNK:
        groups = find_line_groups(chunk, _types(columns), name)
    if groups is None:
        text = _rows(chunk, columns)
        groups = LineGroups(text, np.arange(len(text[name])), text[name], text[value])
    block.owners, block.counters = groups.owners, pc.ascii_trim_whitespace(groups.names)
    block.places = np.flatnonzero(np.diff(groups.owners, prepend=-1))
    block.values = _values(chunk, groups.values, [value], block)
    return groups.firsts


def _read_wide(chunk: Chunk, columns: header.Columns, block: Block) -> Cells:
    text = _rows(chunk, columns)
    length = len(text[columns.text_column])
    block.places = np.arange(length)
    if length and {"xcc_index", "dispatch_id"} <= columns.fields.keys():
        text = _by_xcc(text, columns, block)
    if length and (counters := _numeric(columns.counters, text, block)):
        places, names, passes = zip(*counters, strict=True)
        each = np.repeat(np.arange(len(names)), length)
        block.owners = np.tile(np.arange(length), len(names))
        block.counters = pa.array(names).take(each)
        block.passes = pa.array(passes, pa.uint32()).take(each)
        values = pa.concat_arrays([text[place] for place in places])
        block.values = _values(chunk, values, list(places), block)
    return text


def _by_xcc(text: Cells, columns: header.Columns, block: Block) -> Cells:
    """With ROCPROFILER_INDIVIDUAL_XCC_MODE, rocprofv2 has a row per XCC. Sort those together."""
    column = columns.fields["xcc_index"]
    try:
        xccs = numbers.integers(text[column], pa.uint32())
    except BadCell as bad:
        block.chunk.refuse(column, text[column][bad.index].as_py(), bad.cause)
    if not pc.max(xccs).as_py():
        return text
    names = ("process_id", "dispatch_id", "start_timestamp")
    keys = {name: text[columns.fields[name]] for name in names if name in columns.fields}
    rows = pa.record_batch(keys | {"xcc_index": xccs})
    order = pc.sort_indices(rows, [(name, "ascending") for name in rows.column_names])
    block.places, block.is_per_xcc = order.to_numpy(), True
    return {column: cells.take(order) for column, cells in text.items()}


def _types(columns: header.Columns) -> dict[int, pa.DataType]:
    """The columns that are read, with the types that they have in a profiler's own file."""
    types = dict.fromkeys((counter.column for counter in columns.counters), TEXT.arrow)
    for name, column in columns.fields.items():
        type = columns.table.types.get(name, TEXT)
        # A fraction's spelling depends on the separator.
        has_fractions = type is F64 or (columns.unit_ns and name.endswith("_ns"))
        types[column] = (TEXT if name.endswith(_WRITTEN_AS_TEXT) or has_fractions else type).arrow
    return types


def _rows(chunk: Chunk, columns: header.Columns) -> Cells:
    types = _types(columns)
    # An empty row or a repeated header fails to parse as numbers, and so takes the slow way.
    if any(type != TEXT.arrow for type in types.values()):
        with suppress(pa.ArrowInvalid):
            return chunk.parse_strictly(chunk.lines, types)
    text = chunk.parse(list(types), columns.text_column)
    if not (filler := _filler(text, chunk, columns)).true_count:
        return text
    return {column: values.filter(pc.invert(filler)) for column, values in text.items()}


def _filler(text: Cells, chunk: Chunk, columns: header.Columns) -> pa.Array:
    """Which rows are empty, or are the headers that remain where files were joined."""
    column = columns.text_column
    filler = pc.equal(text[column], pa.scalar(chunk.header.names[column], pa.string()))
    if pc.equal(pc.ascii_trim_whitespace(text[column]), _EMPTY).true_count:
        whole_rows = pc.binary_join_element_wise(*text.values(), "")
        return pc.or_(filler, pc.equal(pc.ascii_trim_whitespace(whole_rows), _EMPTY))
    return filler


def _numeric(
    counters: list[header.CounterColumn], text: Cells, block: Block
) -> list[header.CounterColumn]:
    """The columns that are not somebody's notes."""
    kept = []
    for counter in counters:
        cells = text[counter.column]
        if re.match(r"\s*[-+.]?\d", cells[0].as_py()) or _has_numbers(cells):
            kept.append(counter)
        else:
            has_text = pc.max(pc.binary_length(cells)).as_py()
            code = codes.TEXT_COLUMN if has_text else codes.EMPTY_VALUES
            block.warnings.setdefault(code, counter.counter)
    return kept


def _has_numbers(column: pa.Array) -> bool:
    return bool(pc.match_substring_regex(column, r"^\s*[-+.]?\d").true_count)


def _values(chunk: Chunk, text: pa.Array, columns: list[int], block: Block) -> pa.Array:
    """`text` is the cells of `columns`, one column after another."""
    _note_rounding(text, block)
    try:
        values = numbers.reals(text, chunk.header.separator)
    except BadCell as bad:
        column = columns[bad.index * len(columns) // len(text)]
        chunk.refuse(column, text[bad.index].as_py(), bad.cause)
    if (finite := pc.is_finite(values)).false_count:
        block.warnings[codes.NOT_FINITE] = text[pc.index(finite, False).as_py()].as_py()
    return values


def _note_rounding(text: pa.Array, block: Block) -> None:
    """The profilers write a small e. A spreadsheet writes a capital, and keeps six digits."""
    if not (content := text.buffers()[2]) or b"E" not in content.to_pybytes():
        return
    if (rounded := pc.match_substring(text, "E+")).true_count:
        block.warnings[codes.ROUNDED_VALUES] = text.filter(rounded)[0].as_py()


def _drop_empty_values(block: Block) -> None:
    if block.values is None or not block.values.null_count:
        return
    block.warnings[codes.EMPTY_VALUES] = block.counters.filter(block.values.is_null())[0].as_py()
    kept = np.flatnonzero(block.values.is_valid())
    block.owners, block.counters = block.owners[kept], block.counters.take(kept)
    block.values = block.values.take(kept)
    block.passes = None if block.passes is None else block.passes.take(kept)


def _field(name: str, type: Type, text: pa.Array, block: Block) -> pa.Array:
    if type is TEXT:
        return pc.ascii_trim_whitespace(text)
    if text.type != TEXT.arrow:
        return text
    if type is F64:
        return numbers.reals(text, block.chunk.header.separator)
    is_plain = not pc.ascii_is_decimal(text).false_count
    if name.endswith("agent_id") and not is_plain:
        text = _agent_numbers(text, block)
    elif name.endswith("_timestamp") and not is_plain:
        ruined = pc.match_substring_regex(text, r"\d[eE]\+?\d")
        if ruined.true_count:
            block.warnings.setdefault(codes.RUINED_TIMESTAMPS, text.filter(ruined)[0].as_py())
            text = pc.if_else(ruined, None, text)
        # rocprofiler-compute writes the mean over its passes, which has a fraction.
        text = pc.replace_substring_regex(text, r"(\d{4})[.,]\d*\s*$", r"\1")
    elif not is_plain:
        _note_rounding(text, block)
    return numbers.integers(text, type.arrow)


def _nanoseconds(name: str, text: pa.Array, columns: header.Columns, chunk: Chunk) -> pa.Array:
    times = pc.multiply(numbers.reals(text, chunk.header.separator), columns.unit_ns)
    type = columns.table.types[name]
    return times if type is F64 else numbers.whole(pc.round(times), type.arrow)


def _agent_numbers(text: pa.Array, block: Block) -> pa.Array:
    """From "Agent 2", or from "GPU 0" and "CPU 0", of which only the GPUs keep their number."""
    encoded = text.dictionary_encode()
    names = [name.strip().upper() for name in encoded.dictionary.to_pylist()]
    block.counts_gpus |= any(name.startswith("GPU") for name in names)
    ids = [None if name.startswith("CPU") else _AGENT_WORD.sub("", name) for name in names]
    return pa.array(ids, pa.string()).take(encoded.indices)
