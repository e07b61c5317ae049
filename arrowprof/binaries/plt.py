"""Symbols for the stubs through which a binary calls into others, which its tables lack.

A stub jumps through a slot of the global offset table, and the relocation of that slot names the
function. Stubs are decoded, since linkers do not keep them in the order of their relocations.
"""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from arrowprof.binaries.elf import Elf
from arrowprof.binaries.symbols import Symbol

PLT_SECTIONS = (".plt", ".plt.sec", ".plt.got", ".iplt")
_RELA = np.dtype([("slot", "<u8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<u8")])

_JMP_THROUGH_RIP = re.compile(rb"\xff\x25(?=(....))", re.DOTALL)
_SHORT_STUB = re.compile(rb"\xff\x25....\x66\x90|\xf2\xff\x25....\x90", re.DOTALL)
_ADRP_X16, _ADRP_MASK = 0x90000010, 0x9F00001F
_LDR_X17_X16, _LDR_MASK = 0xF9400211, 0xFFC003FF
_BTI_C = 0xD503245F


def stub_symbols(elf: Elf, resolvers: Mapping[int, str]) -> Iterator[Symbol]:
    """`resolvers` has names by address, for the stubs of functions that are chosen at load time."""
    if elf.bits != 64 or not (decode := _DECODERS.get(elf.machine)):
        return
    stubs = {
        slot: (address, size)
        for name in PLT_SECTIONS
        for address, size, slot in decode(elf.section(name), elf.section_address(name))
    }
    content = elf.section(".rela.plt") + elf.section(".rela.iplt") + elf.section(".rela.dyn")
    relocations = np.frombuffer(content, _RELA, len(content) // _RELA.itemsize)
    relocations = relocations[np.isin(relocations["slot"], np.array([*stubs], np.uint64))]
    names = elf.dynamic_names(relocations["symbol"].tolist())
    for slot, _, symbol, addend in relocations.tolist():
        address, size = stubs[slot]
        if (name := names.get(symbol) or resolvers.get(addend)) and address + size < 2**64:
            yield Symbol(address, size, f"{name}@plt", is_stub=True)


def _x86_64(code: bytes, start: int) -> Iterator[tuple[int, int, int]]:
    """The address, size and slot of each stub. Its `jmp` may follow an `endbr64` or a prefix."""
    size = 8 if _SHORT_STUB.match(code) else 16
    for jump in _JMP_THROUGH_RIP.finditer(code):
        slot = start + jump.end(1) + int.from_bytes(jump[1], "little", signed=True)
        yield start + jump.start() // size * size, size, slot % 2**64


def _aarch64(code: bytes, start: int) -> Iterator[tuple[int, int, int]]:
    """The address, size and slot of each stub.

    A stub is `adrp x16, PAGE; ldr x17, [x16, OFFSET]; add; br`, perhaps after a `bti`.
    """
    words = np.frombuffer(code, "<u4", len(code) // 4)
    is_stub = (words[:-1] & _ADRP_MASK == _ADRP_X16) & (words[1:] & _LDR_MASK == _LDR_X17_X16)
    for index in np.flatnonzero(is_stub).tolist():
        adrp, ldr, address = words.item(index), words.item(index + 1), start + 4 * index
        pages = (adrp >> 5 & 0x7FFFF) << 2 | adrp >> 29 & 3
        pages -= pages >> 20 << 21
        slot = ((address >> 12) + pages << 12) + 8 * (ldr >> 10 & 0xFFF)
        landing_pad = 4 if index and words[index - 1] == _BTI_C else 0
        yield address - landing_pad, 16 + landing_pad, slot % 2**64


_DECODERS = {"EM_X86_64": _x86_64, "EM_AARCH64": _aarch64}
