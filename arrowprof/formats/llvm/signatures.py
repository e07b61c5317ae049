"""The magic numbers and variant flags that LLVM's three encodings share (InstrProfData.inc)."""

from enum import IntFlag

from arrowprof.core.errors import BadInput

RAW_MAGICS = {
    b"\x81rforpl\xff": ("<", 8),
    b"\x81Rforpl\xff": ("<", 4),
    b"\xfflprofr\x81": (">", 8),
    b"\xfflprofR\x81": (">", 4),
}
"""The byte order and pointer size that each stands for."""
INDEXED_MAGIC = b"\xfflprofi\x81"

OLDEST_WRITTEN_VERSION = 4
NEWEST_INDEXED_VERSION = 14

EXTERNAL_SYMBOL = b"** External Symbol **"


class Variant(IntFlag):
    """The high bits of the version word."""

    LOOP_ENTRIES = 1 << 55
    IR = 1 << 56
    CONTEXT_SENSITIVE = 1 << 57
    ENTRY_FIRST = 1 << 58
    DEBUG_CORRELATED = 1 << 59
    BYTE_COVERAGE = 1 << 60
    ENTRIES_ONLY = 1 << 61
    MEMPROF = 1 << 62
    TEMPORAL = 1 << 63


_KNOWN_FLAGS = sum(flag.value for flag in Variant)

DIRECTIVES = {
    b":fe": Variant(0),
    b":ir": Variant.IR,
    b":csir": Variant.IR | Variant.CONTEXT_SENSITIVE,
    b":entry_first": Variant.ENTRY_FIRST,
    b":not_entry_first": Variant(0),
    b":instrument_loop_entries": Variant.LOOP_ENTRIES,
    b":single_byte_coverage": Variant.BYTE_COVERAGE,
    b":temporal_prof_traces": Variant.TEMPORAL,
}
"""How a text profile spells the flags."""


def split_version(word: int, byte_offset: int) -> tuple[int, Variant]:
    version = word % 2**32
    if unknown := (word - version) & ~_KNOWN_FLAGS:
        raise BadInput("header", byte_offset, f"it has unknown variant flags {unknown:#x}")
    return version, Variant(word - version)


def padded(size: int) -> int:
    """Sections and their parts end on a multiple of 8."""
    return size + -size % 8
