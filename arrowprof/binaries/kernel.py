"""The kernel's symbols, in the text of /proc/kallsyms or System.map.

    ffffffff81000000 T _text
    ffffffffc0a01010 t ext4_readdir	[ext4]

Offsets count from a reference symbol, or from a module's start, and so hold whatever KASLR did.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

from arrowprof.binaries.lists import Listing
from arrowprof.binaries.sources import MappedFile
from arrowprof.core.errors import BadInput
from arrowprof.io.gather import decode

PAGE_BYTES = 4096
LARGEST_IMAGE_BYTES = 2**28
X86_MODULES_VADDR = 0xFFFF_FFFF_C000_0000
"""Older versions of perf end the kernel's mapping at the first module, or nowhere."""

_ADDRESS = r"(?m)^[ \t\ufeff]*+([0-9a-fA-F]{1,16}+)[ \t]++"
_CODE = re.compile(_ADDRESS + r"[tTwW][ \t]++(?!\$|\.L)(\S++)(?:[ \t]++\[(\S+)\])?[ \t]*+$")
_BOUND = re.compile(_ADDRESS + r"\w[ \t]++(_s?text|_etext|_edata|_end)[ \t]*+$")
_FULL_ADDRESS = re.compile(r"\s*\ufeff?[0-9a-fA-F]{8,16}[ \t]+[tTwWaAdDbBrRvVnN][ \t]")
_IMAGE_ENDS = ("_etext", "_edata", "_end")
"""Where the versions of perf and simpleperf have the kernel's mapping end."""


def is_kallsyms(head: bytes) -> bool:
    """A perf map may have a size of `a`, `b` or `d` too, but not in every line."""
    lines = [line for line in decode(head).splitlines()[:-1] or [decode(head)] if line.strip()]
    return bool(lines) and all(_FULL_ADDRESS.match(line) for line in lines[:8])


class Kallsyms:
    """Each of a thousand recordings may have its own, so only a few of its symbols are held."""

    def __init__(self, path: Path) -> None:
        self.path = path
        bounds = _BOUND.findall(path.read_text("utf-8", errors="replace"))
        self._addresses = {name: int(digits, 16) for digits, name in bounds}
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
        symbols = dict(sorted(_code_by_module(self).get(module, ()), key=itemgetter(0)))
        starts, last = [*symbols], max(symbols, default=0)
        ends = [*starts[1:], last + PAGE_BYTES + -last % PAGE_BYTES]
        sizes = [end - start for start, end in zip(starts, ends, strict=False)]
        base = self._addresses[reference] if reference else 0
        if module:  # A module's code starts on a page of its own.
            base = min(symbols, default=0) // PAGE_BYTES * PAGE_BYTES
        return Listing(base, starts, sizes, [*symbols.values()])


@lru_cache(maxsize=1)
def _code_by_module(kallsyms: Kallsyms) -> dict[str, list[tuple[int, str]]]:
    code = defaultdict(list)
    for digits, name, module in _CODE.findall(kallsyms.path.read_text("utf-8", errors="replace")):
        code[module].append((int(digits, 16), name))
    return code
