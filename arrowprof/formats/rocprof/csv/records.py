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
    """A dispatch's lines repeat its record, which is kept once where they follow each other."""
    fields = block.records
    if _ascend(fields["dispatch_id"]):
        return
    runs = pc.run_end_encode(pa.StructArray.from_arrays(fields.values(), fields))
    edges = np.append(0, runs.run_ends)
    block.records = dict(zip(fields, runs.values.flatten(), strict=True))
    block.owners = edges.searchsorted(block.owners, "right") - 1
    block.places = block.places[edges[:-1]]
    if not _ascend(ids := block.records["dispatch_id"]):
        _refuse_contradictions(block, columns, np.argsort(ids.to_numpy(), kind="stable"))


def _ascend(ids: pa.Array) -> bool:
    numbers = ids.to_numpy()
    return bool((numbers[1:] > numbers[:-1]).all())


def _refuse_contradictions(block: Block, columns: Columns, by_id: Integers) -> None:
    """Rows with one id, thread and time are one execution. An edit must not make a second of it."""
    fields, above, below = block.records, by_id[:-1], by_id[1:]

    def agree(name: str) -> NDArray[np.bool_]:
        if name not in fields:
            return np.ones(len(above), bool)
        numbered = pc.dictionary_encode(fields[name], null_encoding="encode").indices.to_numpy()
        return np.asarray(numbered[above] == numbered[below])

    is_same = np.zeros(len(above), bool)
    for name in fields.keys() & _TIMES:
        is_same |= agree(name) & (fields[name].fill_null(0).to_numpy()[above] > 0)
    is_same &= agree("dispatch_id") & agree("thread_id") & agree("guid")
    for name in _LAUNCH if is_same.any() else ():
        if len(pairs := np.flatnonzero(is_same & ~agree(name))):
            first, second = block.places[above[pairs[0]]], block.places[below[pairs[0]]]
            block.chunk.refuse_difference(columns.fields[name], int(first), int(second))
