"""Branch stacks, stored compactly: each distinct entry of a batch once, and stacks as numbers.

Branches are nearly all of a recording's bytes, and hot code repeats a few of them. Writing and
counting one number per entry takes a fraction of the time that all its fields would.

An entry is stored together with its context in the stack, such as the next newer branch. That loses
nothing, and lets a query count ranges without reading the stacks again.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.core.schema import Table
from arrowprof.formats.perf.tables import BRANCH_BATCHES, BRANCH_ENTRIES, BRANCH_STACKS
from arrowprof.io.gather import Offsets
from arrowprof.lake.write.columns import Rows

Words = NDArray[np.uint64]

PERF_BR_SPEC_WRONG_PATH = 1

# The bit fields of struct perf_branch_entry.
_SPEC_SHIFT = 24
_SPEC, _WRONG_PATH = 3 << _SPEC_SHIFT, PERF_BR_SPEC_WRONG_PATH << _SPEC_SHIFT
_CYCLES_SHIFT = 4
_CYCLES = np.uint64(0xFFFF << _CYCLES_SHIFT)
# Cycles vary too much to be part of an entry, so their bits are free to hold its context.
_IS_NEWEST, _IS_REPEAT, _IS_PADDING = (np.uint64(1 << _CYCLES_SHIFT + bit) for bit in range(3))
_ENTRY = pa.binary(4 * 8)


def branch_rows(
    record_indexes: Offsets, counts: Offsets, words: Words, counters: Words | None
) -> dict[Table, Rows]:
    """`words` has a row of from, to and flags for each entry; `counts`, the size of each stack."""
    bounds = np.append(0, np.cumsum(counts))
    flags, batch = words[:, 2].copy(), int(record_indexes[0])
    cycles = (flags >> _CYCLES_SHIFT).astype(np.uint16)
    entries = _in_context(words, flags, bounds[:-1][counts > 0], counts[counts > 0])
    as_items = pa.Array.from_buffers(_ENTRY, len(entries), [None, pa.py_buffer(entries)])
    encoded = as_items.dictionary_encode()

    lists = {
        "entries": encoded.indices.view(pa.uint32()),
        "cycles": cycles if cycles.any() else None,
        "counters": counters,
    }
    stacks = {
        name: pa.ListArray.from_arrays(bounds, values)
        for name, values in lists.items()
        if values is not None
    }
    distinct = np.frombuffer(encoded.dictionary.buffers()[1], "<u8", 4 * len(encoded.dictionary))
    totals = np.bincount(encoded.indices.to_numpy()).astype(np.uint32)
    return {
        BRANCH_BATCHES: {"batch": batch, "stacks": len(counts), "counts": totals[np.newaxis]},
        BRANCH_STACKS: {"record_index": record_indexes, "batch": batch, **stacks},
        BRANCH_ENTRIES: {"batch": batch, **_columns(*distinct.reshape(-1, 4).T)},
    }


def _in_context(words: Words, flags: Words, newest: Offsets, counts: Offsets) -> Words:
    """Pair each branch with the next newer one: the code between them ran straight through.

        entry 1: A -> B     entry 0 (newest): C -> D     so B..C ran once

    Entry 1 then becomes the row (A, B, flags, C). The newest has no such neighbour.
    """

    def any_so_far(holds: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether `holds` is true of each entry, or of a newer one in the same stack."""
        totals = np.cumsum(holds)
        result: NDArray[np.bool_] = totals > np.repeat(totals[newest] - holds[newest], counts)
        return result

    sources, targets = words[:, 0], words[:, 1]
    flags &= ~_CYCLES
    second = newest[counts > 1] + 1
    repeats = (sources[second] == sources[second - 1]) & (targets[second] == targets[second - 1])
    flags[second[repeats]] |= _IS_REPEAT
    if not sources.all():
        flags[any_so_far((sources == 0) & (targets == 0))] |= _IS_PADDING
    without_next = newest
    if (flags[newest] & _SPEC == _WRONG_PATH).any():
        all_wrong = ~any_so_far(flags & _SPEC != _WRONG_PATH)
        without_next = np.union1d(newest, np.flatnonzero(all_wrong[:-1]) + 1)
    flags[without_next] |= _IS_NEWEST

    entries = np.empty((len(words), 4), np.uint64)
    entries[:, 0], entries[:, 1], entries[:, 2] = sources, targets, flags
    entries[1:, 3] = sources[:-1]
    entries[without_next, 3] = 0
    return entries


def _columns(sources: Words, targets: Words, flags: Words, following: Words) -> dict[str, Any]:
    return {
        "entry": np.arange(len(flags)),
        "from_ip": sources,
        "to_ip": targets,
        "flags": flags & ~_CYCLES,
        "next_from_ip": pa.array(following, mask=flags & _IS_NEWEST > 0),
        "is_repeat": flags & _IS_REPEAT > 0,
        "is_padding": flags & _IS_PADDING > 0,
    }
