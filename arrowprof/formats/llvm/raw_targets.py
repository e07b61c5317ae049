"""From the addresses that a raw segment's value sites met to the names of what was there."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowprof.formats.llvm.raw_sections import Segment
from arrowprof.formats.llvm.values import INDIRECT_CALL, VTABLE, Entries


def name_targets(entries: Entries, segment: Segment) -> NDArray[np.uint64]:
    """The values, with a name_ref for each address: 0 if it is outside the segment."""
    named = entries.value.copy()
    for kind, names_at in ((INDIRECT_CALL, _functions_at), (VTABLE, _vtables_at)):
        if len(wanted := (entries.value_kind == kind).nonzero()[0]):
            named[wanted] = names_at(entries.value[wanted], segment)
    return named


def _functions_at(addresses: NDArray[np.uint64], segment: Segment) -> NDArray[np.uint64]:
    """The name of the first function that starts at each address, or 0."""
    starts = segment.records["function_ptr"].astype(np.uint64)
    # Few of a large program's functions are targets. Sifting by some bits spares sorting them all.
    sieve = np.zeros(2**16, np.bool_)
    sieve[(addresses >> 4).astype(np.uint16)] = True
    (likely,) = sieve.take((starts >> 4).astype(np.uint16)).nonzero()
    starts = starts[likely]
    return _name_ranges(addresses, starts, starts, segment.records["name_ref"][likely])


def _vtables_at(addresses: NDArray[np.uint64], segment: Segment) -> NDArray[np.uint64]:
    starts = segment.vtables["start"].astype(np.uint64)
    lasts = starts + segment.vtables["size"] - np.uint64(1)
    return _name_ranges(addresses, starts, lasts, segment.vtables["name_ref"])


def _name_ranges(
    addresses: NDArray[np.uint64], starts: NDArray[Any], lasts: NDArray[Any], names: NDArray[Any]
) -> NDArray[np.uint64]:
    """The name of the range that each address is in, or 0. Of equal ranges the first wins."""
    (recorded,) = ((starts != 0) & (lasts >= starts)).nonzero()
    if not len(recorded):
        return np.zeros_like(addresses)
    order = recorded[lasts[recorded].argsort(kind="stable")]
    found = order.take(lasts[order].searchsorted(addresses), mode="clip")
    inside = (starts[found] <= addresses) & (addresses <= lasts[found])
    return np.where(inside, names[found], np.uint64(0))
