"""Whether a binary is the one that wrote a profile."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowprof.core.text import counted
from arrowprof.formats.llvm.coverage.mapping import Mapping


class Producer(NamedTuple):
    """What segments tell of the binaries that wrote them."""

    layout_id: int
    binary_ids: tuple[str, ...]
    names_size: int | None

    @property
    def is_merged(self) -> bool:
        """Such a profile may be of several binaries, and may lack what did not run."""
        return self.names_size is None


class Functions(NamedTuple):
    """A layout's."""

    name_refs: NDArray[np.uint64]
    func_hashes: NDArray[np.uint64]


def difference(mapping: Mapping, producer: Producer, functions: Functions) -> str | None:
    """What shows, without build ids, that the binary is another. None if nothing does."""
    names, hashes = mapping.functions["name_ref"], mapping.functions["func_hash"]
    is_named = np.isin(names, functions.name_refs)
    is_equal = np.isin(names ^ hashes, functions.name_refs ^ functions.func_hashes)
    if not is_named.any():
        return "they have no function in common"
    if changed := int((is_named & ~is_equal & (hashes != 0)).sum()):
        return f"the control flow of {counted(changed, 'function')} differs"
    foreign = int((~np.isin(functions.name_refs, mapping.name_refs)).sum())
    if foreign and not (producer.is_merged and is_named[hashes != 0].all()):
        return f"it lacks {counted(foreign, 'function')} of the profile"
    if not producer.is_merged and producer.names_size != mapping.names_size:
        return "it has other functions than the profile"
    return None
