"""A plain list of symbols as a source of names. Only those that were hit are stored."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arrowprof.binaries.sources import Detail, Hits, Names, Share, share_id
from arrowprof.binaries.symbols import Symbol, symbol_columns
from arrowprof.binaries.tables import BINARIES, SEGMENTS, SYMBOLS
from arrowprof.io.paths import path_text

SYMBOLS_ONLY = Detail(has_symtab=True, has_dwarf=False, has_code=False)


class Listing(NamedTuple):
    base: int
    """The address at offset 0."""
    addresses: Sequence[int]
    """Ascending."""
    sizes: Sequence[int]
    names: Sequence[str]
    are_functions: bool = False
    """Whether the sizes are their own, rather than the distances between them."""


class SymbolList:
    detail = SYMBOLS_ONLY

    def __init__(self, path: Path, build_id: str | None, load: Callable[[], Listing]) -> None:
        self.path, self._build_id, self._load = path, build_id, load

    def read(self, hits: Hits) -> Names | None:
        base, addresses, sizes, names, are_functions = self._load()
        starts = np.array(addresses, np.uint64)
        # A caller's place is the byte before its return address, which may start a symbol.
        places = np.append(hits.offsets, hits.offsets + np.uint64(1)) + np.uint64(base)
        nearest = np.searchsorted(starts, places, "right") - 1
        is_hit = np.isin(starts, starts[nearest[nearest >= 0]])
        # A function is known as a namesake only beside the others of its name.
        wanted = {names[index] for index in np.flatnonzero(is_hit).tolist()}
        symbols = [
            Symbol(address, min(size, 2**64 - 1 - address), name, are_functions)
            for address, size, name in zip(addresses, sizes, names, strict=True)
            if name in wanted
        ]
        if not symbols:
            return None
        segment = {"file_offset": 0, "address": base}
        rows = {SEGMENTS: segment, SYMBOLS: symbol_columns(symbols)}
        return single_share(self.path, self._build_id, share_id(base, symbols), rows, hits)


def single_share(
    path: Path, build_id: str | None, binary_id: int, rows: dict[Any, Any], hits: Hits
) -> Names:
    """The names of a source that is no ELF file, with its row of perf_binaries."""
    summary = {
        "build_id": build_id,
        "identity": build_id or f"{binary_id:016x}",
        "list_path": path_text(path.absolute()),
        "has_symtab": True,
        "is_flow_sensitive": False,
    }
    share: Share = {BINARIES: summary, **rows}
    return Names(binary_id, {binary_id: lambda: share}, np.full_like(hits.offsets, binary_id))
