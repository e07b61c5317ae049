"""From a block's rows to dispatch records: equal rows are one, and rows must not contradict."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowprof.formats.rocprof.capture import Integers
from arrowprof.formats.rocprof.csv.blocks import Block
from arrowprof.formats.rocprof.csv.header import Columns

_TIMES = ("start_timestamp", "end_timestamp")
_LAUNCH = ("kernel_name", "grid_size", "agent_id", "process_id", *_TIMES)


def merge_equal_rows(block: Block, columns: Columns) -> None:
    """A dispatch's lines repeat its record. Where they do not follow each other, they all stay."""
    fields = block.dispatches
    ids = fields["dispatch_id"].to_numpy()
    if (ids[1:] > ids[:-1]).all():
        return
    begins = np.append(True, ids[1:] != ids[:-1])
    if "start_timestamp" in fields:
        starts = _numbers(fields["start_timestamp"])
        begins[1:] |= starts[1:] != starts[:-1]
    heads, owners = begins.nonzero()[0], begins.cumsum() - 1
    rows = pa.record_batch(fields)
    if rows.take(heads[owners]).equals(rows):
        block.dispatches = dict(zip(fields, rows.take(heads).columns, strict=True))
        block.owners, block.places, ids = owners[block.owners], block.places[heads], ids[heads]
    if not (ids[1:] > ids[:-1]).all():
        _refuse_contradictions(block, columns, np.argsort(ids, kind="stable"))


def _refuse_contradictions(block: Block, columns: Columns, by_id: Integers) -> None:
    """Rows with one id, thread and time are one execution. An edit must not make a second of it."""
    fields, above, below = block.dispatches, by_id[:-1], by_id[1:]

    def agree(name: str) -> NDArray[np.bool_]:
        if name not in fields:
            return np.ones(len(above), bool)
        numbered = pc.dictionary_encode(fields[name], null_encoding="encode").indices.to_numpy()
        return np.asarray(numbered[above] == numbered[below])

    is_same = np.zeros(len(above), bool)
    for name in fields.keys() & _TIMES:
        is_same |= agree(name) & (_numbers(fields[name])[above] > 0)
    is_same &= agree("dispatch_id") & agree("thread_id") & agree("guid")
    for name in _LAUNCH if is_same.any() else ():
        if len(pairs := np.flatnonzero(is_same & ~agree(name))):
            first, second = block.places[above[pairs[0]]], block.places[below[pairs[0]]]
            block.chunk.refuse_difference(columns.fields[name], int(first), int(second))


def _numbers(column: pa.Array) -> Integers:
    return np.asarray(column.fill_null(0) if column.null_count else column)
