"""Writing a text profile, with the comments that `llvm-profdata merge --text` has."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from arrowprof.core.errors import QueryError
from arrowprof.formats.llvm.merged_profile import MergedProfile
from arrowprof.formats.llvm.signatures import EXTERNAL_SYMBOL, Variant
from arrowprof.formats.llvm.values import MEMOP_SIZE
from arrowprof.io.gather import Offsets, decode

KIND_NAMES = (b"IPVK_IndirectCallTarget", b"IPVK_MemOPSize", b"IPVK_VTableTarget")
# The format has no quoting: these would be read back as a comment, a directive or a number.
_MISREAD_NAME = re.compile(rb"\A(?:[#:\s]|\$?\d*\Z)|[\r\n\0]|\s\Z")


def write_text(profile: MergedProfile) -> Iterator[bytes]:
    names: list[bytes] = profile.names.to_pylist()
    symbols = profile.vtable_names | dict(zip(profile.name_refs.tolist(), names, strict=True))
    _refuse_name(next(filter(_MISREAD_NAME.search, symbols.values()), None))
    yield from _directives(profile.flags)
    if Variant.TEMPORAL in profile.flags:
        yield from _traces(profile, symbols)

    sites: dict[tuple[int, int, int], list[bytes]] = defaultdict(list)
    for *site, _, value, count in zip(*(part.tolist() for part in profile.entries), strict=True):
        shown = b"%d" % value if site[1] == MEMOP_SIZE else symbols.get(value, EXTERNAL_SYMBOL)
        sites[tuple(site)].append(b"%s:%d\n" % (shown, count))
    functions = zip(
        names,
        profile.func_hashes.tolist(),
        profile.site_counts.tolist(),
        _split(profile.counts, profile.num_counters),
        _split(profile.bitmap, profile.num_bitmap_bytes),
        range(len(names)),
        strict=True,
    )
    for name, func_hash, site_counts, counts, bitmap, function in sorted(functions):
        yield b"%s\n# Func Hash:\n%d\n# Num Counters:\n%d\n" % (name, func_hash, len(counts))
        yield b"# Counter Values:\n" + b"%d\n" * len(counts) % counts
        if bitmap:
            yield b"# Num Bitmap Bytes:\n$%d\n# Bitmap Byte Values:\n" % len(bitmap)
            yield b"%#x\n" * len(bitmap) % bitmap + b"\n"
        if kinds := [kind for kind, count in enumerate(site_counts) if count]:
            yield b"# Num Value Kinds:\n%d\n" % len(kinds)
        for kind in kinds:
            yield b"# ValueKind = %s:\n%d\n" % (KIND_NAMES[kind], kind)
            yield b"# NumValueSites:\n%d\n" % site_counts[kind]
            for index in range(site_counts[kind]):
                entries = sites.get((function, kind, index), [])
                yield b"%d\n%s" % (len(entries), b"".join(entries))
        yield b"\n"


def _split(values: NDArray[Any], sizes: Offsets) -> list[tuple[int, ...]]:
    remaining = iter(values.tolist())
    return [tuple(islice(remaining, size)) for size in sizes.tolist()]


def _directives(flags: Variant) -> Iterator[bytes]:
    if Variant.CONTEXT_SENSITIVE in flags:
        yield b"# CSIR level Instrumentation Flag\n:csir\n"
    elif Variant.IR in flags:
        yield b"# IR level Instrumentation Flag\n:ir\n"
    if Variant.ENTRY_FIRST in flags:
        yield b"# Always instrument the function entry block\n:entry_first\n"
    if Variant.LOOP_ENTRIES in flags:
        yield b"# Always instrument the loop entry blocks\n:instrument_loop_entries\n"
    if Variant.BYTE_COVERAGE in flags:
        yield b"# Instrument block coverage\n:single_byte_coverage\n"


def _traces(profile: MergedProfile, symbols: dict[int, bytes]) -> Iterator[bytes]:
    yield b":temporal_prof_traces\n# Num Temporal Profile Traces:\n%d\n" % len(profile.traces)
    yield b"# Temporal Profile Trace Stream Size:\n%d\n" % profile.traces_seen
    for weight, name_refs in profile.traces:
        names = [symbols.get(name_ref, EXTERNAL_SYMBOL) for name_ref in name_refs.tolist()]
        _refuse_name(next((name for name in names if b"," in name), None))
        yield b"# Weight:\n%d\n%s,\n" % (weight, b",".join(names))
    yield b"\n"


def _refuse_name(name: bytes | None) -> None:
    if name is not None:
        raise QueryError(f"a text profile cannot hold the name {decode(name)!r}; export profdata")
