"""Spans of addresses with one inline stack. A stack changes only at a line row or range edge."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.binaries.demangle import demangle
from arrowprof.binaries.dwarf.forms import Attribute
from arrowprof.binaries.dwarf.lines import read_lines
from arrowprof.binaries.dwarf.ranges import NOBODY, AddressMap, ascending, map_entries
from arrowprof.binaries.dwarf.scopes import NO_SCOPE, Scope, read_scopes
from arrowprof.binaries.dwarf.units import Unit

_CALL_SITE = (Attribute.CALL_LINE, Attribute.GNU_DISCRIMINATOR, Attribute.CALL_FILE)


def read_spans(unit: Unit, territory: AddressMap, skeleton: Unit | None = None) -> dict[str, Any]:
    """The columns of perf_address_spans, for the addresses that `territory` gives an owner."""
    scopes, lines = read_scopes(unit), read_lines(skeleton or unit)
    entries, functions = ((unit, scope.entry) for scope in scopes), [s.function for s in scopes]
    innermost = map_entries(entries, unit.dwarf.code, functions=functions)
    edges = ascending(innermost.edges, lines.addresses, territory.edges)
    leaves = np.where(territory.owners_of(edges) == NOBODY, NOBODY, innermost.owners_of(edges))
    places = lines.places[np.searchsorted(lines.addresses, edges, "right") - 1]

    changes = np.append(True, (leaves[1:] != leaves[:-1]) | (places[1:] != places[:-1]).any(axis=1))
    edges, leaves, places = edges[changes], leaves[changes], places[changes]
    spans = np.flatnonzero(leaves != NOBODY)
    if not len(spans):
        return {}
    stacks = _stacks(unit, scopes, lines.files, leaves[spans], places[spans])
    return {"start_address": edges[spans], "end_address": edges[spans + 1], **stacks}


def _stacks(
    unit: Unit,
    scopes: list[Scope],
    files: list[str | None],
    leaves: NDArray[Any],
    places: NDArray[Any],
) -> dict[str, pa.ListArray]:
    entries, caller_list, depths, _ = zip(*scopes, strict=True)
    names, start_lines, _ = zip(
        *(unit.dwarf.function(unit, entry) for entry in entries), strict=True
    )
    call_sites = ([entry.values.get(name, 0) for entry in entries] for name in _CALL_SITE)
    callers, call_places = np.array(caller_list), np.stack([*map(_u32, call_sites)], axis=1)

    # Fill in one frame of every stack at a time, from the leaves outwards.
    bounds = np.append(0, np.take(depths, leaves).cumsum())
    frame_scopes, frame_places = np.empty(bounds[-1], int), np.empty((bounds[-1], 3), np.uint32)
    slots, current = bounds[:-1], leaves
    while len(slots):
        frame_scopes[slots], frame_places[slots] = current, places
        is_inlined = callers[current] != NO_SCOPE
        slots, current = slots[is_inlined] + 1, current[is_inlined]
        places, current = call_places[current], callers[current]

    readable = {name: name and demangle(name) for name in set(names)}
    lines, discriminators, file_numbers = frame_places.T
    frames = {
        "functions": pa.array(names, pa.string()).take(frame_scopes),
        "demangled_functions": pa.array(map(readable.get, names), pa.string()).take(frame_scopes),
        "start_lines": _u32(start_lines)[frame_scopes],
        "lines": lines,
        "discriminators": discriminators,
        "source_files": pa.array([*files, None], pa.string()).take(
            np.minimum(file_numbers, len(files))
        ),
    }
    return {name: pa.ListArray.from_arrays(bounds, values) for name, values in frames.items()}


def _u32(numbers: Iterable[int]) -> NDArray[np.uint32]:
    return np.array([number & 0xFFFFFFFF for number in numbers], np.uint32)
