"""The kernel's symbols, in the text of /proc/kallsyms or System.map.

    ffffffff81000000 T _text
    ffffffffc0a01010 t ext4_readdir	[ext4]

Offsets count from a reference symbol, or from a module's start, and so hold whatever KASLR did.
"""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowprof.binaries.lists import Listing
from arrowprof.binaries.sources import Addresses, MappedFile
from arrowprof.core.errors import BadInput
from arrowprof.io.gather import decode

PAGE_BYTES = 4096
LARGEST_IMAGE_BYTES = 2**28
X86_MODULES_VADDR = 0xFFFF_FFFF_C000_0000
"""Older versions of perf end the kernel's mapping at the first module, or nowhere."""

_LINE = r"^[0-9a-fA-F]{1,16}[ \t]+\w[ \t]+\S+([ \t]+\[\S+\])?$"
_FULL_ADDRESS = re.compile(r"\s*\ufeff?[0-9a-fA-F]{8,16}[ \t]+[tTwWaAdDbBrRvVnN][ \t]")
_IMAGE_ENDS = ("_etext", "_edata", "_end")
"""Where the versions of perf and simpleperf have the kernel's mapping end."""
_BOUNDS = ("_text", "_stext", *_IMAGE_ENDS)


class _Symbols(NamedTuple):
    addresses: Addresses
    names: pa.Array
    modules: pa.Array
    """Empty for the kernel's own."""
    is_code: pa.Array


def is_kallsyms(head: bytes) -> bool:
    """A perf map may have a size of `a`, `b` or `d` too, but not in every line."""
    lines = [line for line in decode(head).splitlines()[:-1] or [decode(head)] if line.strip()]
    return bool(lines) and all(_FULL_ADDRESS.match(line) for line in lines[:8])


class Kallsyms:
    """Each of a thousand recordings may have its own, so only a few of its symbols are held."""

    def __init__(self, path: Path) -> None:
        self.path = path
        addresses, names, modules, _ = _read_symbols(self)
        is_bound = pc.and_(pc.is_in(names, pa.array(_BOUNDS)), pc.equal(modules, ""))
        bounds = pc.indices_nonzero(is_bound).to_pylist()
        self._addresses: dict[str, int] = {names[i].as_py(): addresses.item(i) for i in bounds}
        if self._addresses and not any(self._addresses.values()):
            cause = "its addresses are all 0, as kptr_restrict hides them: read it as root"
            raise BadInput("kallsyms", None, cause)

    def fits(self, kernel: MappedFile) -> bool | None:
        """Whether the kernel has the size that was recorded; None if either does not say."""
        start = self._addresses.get(kernel.reference_symbol)
        if start is None or "_etext" not in self._addresses:
            return None
        ends = (self._addresses[name] for name in _IMAGE_ENDS if name in self._addresses)
        if kernel.size_bytes in {end - start for end in ends}:
            return True
        largest = min(LARGEST_IMAGE_BYTES, X86_MODULES_VADDR - kernel.lowest_offset)
        return False if 0 < kernel.size_bytes < largest else None

    def listing(self, module: str, reference: str | None) -> Listing:
        """A symbol runs to the next. Of several at one address, perf takes the last."""
        if reference and reference not in self._addresses:
            raise BadInput("kallsyms", None, f"it lacks {reference}, which places the recording")
        addresses, names, modules, is_code = _read_symbols(self)
        last_first = pc.indices_nonzero(pc.and_(is_code, pc.equal(modules, module))).to_numpy()[
            ::-1
        ]
        starts, chosen = np.unique(addresses[last_first], return_index=True)
        first, last = starts[[0, -1]].tolist() if len(starts) else (0, 0)
        sizes = [*np.diff(starts).tolist(), PAGE_BYTES + -last % PAGE_BYTES][: len(starts)]
        base = self._addresses[reference] if reference else 0
        if module:  # A module's code starts on a page of its own.
            base = first // PAGE_BYTES * PAGE_BYTES
        return Listing(base, starts.tolist(), sizes, names.take(last_first[chosen]).to_pylist())


@lru_cache(maxsize=1)
def _read_symbols(kallsyms: Kallsyms) -> _Symbols:
    text = kallsyms.path.read_text("utf-8", errors="replace")
    lines = pc.utf8_trim(pa.array(text.split("\n")), " \t\ufeff")
    words = pc.ascii_split_whitespace(lines.filter(pc.match_substring_regex(lines, _LINE)))
    words = pc.list_slice(words, 0, 4, return_fixed_size_list=True)
    digits, types, names, modules = (pc.list_element(words, place) for place in range(4))
    is_mark = pc.match_substring_regex(names, r"^(\$|\.L)")  # Arm's, or an assembler's label.
    return _Symbols(
        pc.utf8_replace_slice(digits, 0, 0, "0x").cast(pa.uint64()).to_numpy(),
        names,
        pc.utf8_slice_codeunits(modules, 1, -1).fill_null(""),
        pc.and_not(pc.is_in(types, pa.array([*"tTwW"])), is_mark),
    )
