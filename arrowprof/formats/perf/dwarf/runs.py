"""Runs of addresses with one inline stack. A stack changes only at a line row or range edge."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowprof.demangling import demangle
from arrowprof.formats.perf.dwarf.lines import read_lines
from arrowprof.formats.perf.dwarf.scopes import NO_SCOPE, Scope, read_scopes
from arrowprof.formats.perf.dwarf.units import Unit

Addresses = NDArray[np.uint64]
NOBODY = NO_SCOPE


class AddressMap(NamedTuple):
    """Who owns each address: `owners[i]`, from `edges[i]` up to the next edge."""

    edges: Addresses
    owners: NDArray[np.int64]

    @classmethod
    def paint(cls, ranges: Iterable[tuple[int, int, int]]) -> "AddressMap":
        """From (start, end, owner). A later range hides an earlier one."""
        table = np.array(list(ranges), np.uint64).reshape(-1, 3)
        edges = np.unique(np.append(table[:, :2], np.uint64(0)))
        owners = np.full(len(edges), NOBODY)
        spans = np.searchsorted(edges, table[:, :2]).tolist()
        for (first, last), owner in zip(spans, table[:, 2].tolist(), strict=True):
            owners[first:last] = owner
        return cls(edges, owners)

    def owners_of(self, addresses: Addresses) -> NDArray[np.int64]:
        return self.owners[np.searchsorted(self.edges, addresses, "right") - 1]

    def only(self, owner: int) -> "AddressMap":
        """The same map for one owner, with no edges but that one's."""
        is_owned = self.owners == owner
        changes = np.append(True, is_owned[1:] != is_owned[:-1])
        return AddressMap(self.edges[changes], np.where(is_owned[changes], owner, NOBODY))


def map_units(units: Sequence[Unit]) -> AddressMap:
    """Where the linker has folded the code of several units together, the first has it."""
    numbered = reversed(list(enumerate(units)))
    return AddressMap.paint((*span, i) for i, unit in numbered for span in unit.ranges(unit.root))


def read_runs(unit: Unit, territory: AddressMap) -> dict[str, Any]:
    """The columns of perf_runs, for the addresses that `territory` gives an owner."""
    scopes, lines = read_scopes(unit), read_lines(unit)
    innermost = AddressMap.paint((*span, i) for i, it in enumerate(scopes) for span in it.ranges)
    edges = np.unique(np.concatenate([innermost.edges, lines.addresses, territory.edges]))
    leaves = np.where(territory.owners_of(edges) == NOBODY, NO_SCOPE, innermost.owners_of(edges))
    places = lines.places[np.searchsorted(lines.addresses, edges, "right") - 1]

    changes = np.append(True, (leaves[1:] != leaves[:-1]) | (places[1:] != places[:-1]).any(axis=1))
    edges, leaves, places = edges[changes], leaves[changes], places[changes]
    runs = np.flatnonzero(leaves != NO_SCOPE)
    if not len(runs):
        return {}
    stacks = _stacks(scopes, lines.files, leaves[runs], places[runs])
    return {"start_address": edges[runs], "end_address": edges[runs + 1], **stacks}


def _stacks(
    scopes: list[Scope], files: list[str | None], leaves: NDArray[Any], places: NDArray[Any]
) -> dict[str, pa.ListArray]:
    callers, depths = np.array([(it.caller, it.depth) for it in scopes]).T
    numbers = [(it.function.start_line, *it.call_site) for it in scopes]
    start_lines, *call_sites = (np.array(numbers, object) & 0xFFFFFFFF).astype(np.uint32).T
    call_places = np.stack(call_sites, axis=1)

    # Fill in one frame of every stack at a time, from the leaves outwards.
    bounds = np.append(0, np.cumsum(depths[leaves]))
    frame_scopes, frame_places = np.empty(bounds[-1], int), np.empty((bounds[-1], 3), np.uint32)
    slots, current = bounds[:-1], leaves
    while len(slots):
        frame_scopes[slots], frame_places[slots] = current, places
        is_inlined = callers[current] != NO_SCOPE
        slots, current = slots[is_inlined] + 1, current[is_inlined]
        places, current = call_places[current], callers[current]

    names = [it.function.name for it in scopes]
    readable = {name: name and demangle(name) for name in set(names)}
    lines, discriminators, file_numbers = frame_places.T
    frames = {
        "functions": pa.array(names, pa.string()).take(frame_scopes),
        "demangled_functions": pa.array(map(readable.get, names), pa.string()).take(frame_scopes),
        "start_lines": start_lines[frame_scopes],
        "lines": lines,
        "discriminators": discriminators,
        "source_files": pa.array([*files, None], pa.string()).take(
            np.minimum(file_numbers, len(files))
        ),
    }
    return {name: pa.ListArray.from_arrays(bounds, values) for name, values in frames.items()}
