"""A sample profile as extbinary, in the order and with the bytes that LLVM writes."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from arrowprof.core.errors import QueryError
from arrowprof.feedback import extbinary as layout
from arrowprof.feedback.extbinary import SECTION_ENTRY, Section
from arrowprof.feedback.sample_profile import Kind, Node, SampleProfile
from arrowprof.formats.llvm_summary import cutoffs
from arrowprof.io import leb128


def as_extbinary(profile: SampleProfile) -> bytes:
    kind = profile.kind
    if kind.is_context_sensitive:
        raise QueryError("a profile of whole calling contexts is written only as sample-text")
    names, functions = sorted(profile.names), profile.sorted_functions()
    indexes = {name: index for index, name in enumerate(names)}
    bodies = [_numbers(_function(name, node, indexes)) for name, node in functions]
    starts = accumulate(map(len, bodies), initial=0)
    offsets = (
        number
        for (name, _), at in zip(functions, starts, strict=False)
        for number in (indexes[name], at)
    )
    described = functions if kind.is_probe_based or kind.is_preinlined else ()
    sections = {
        Section.SUMMARY: _numbers(_summary(profile)),
        Section.NAMES: _numbers([len(names)]) + _names(names, kind),
        Section.CONTEXT_NAMES: _numbers([0]),
        Section.PROFILES: b"".join(bodies),
        Section.SYMBOL_LIST: _names(profile.listed_symbols, Kind()),
        Section.OFFSETS: _numbers([len(functions), *offsets]),
        Section.METADATA: b"".join(_numbers(_metadata(*own, indexes, kind)) for own in described),
    }
    header = layout.EXTBINARY_MAGIC + _numbers([layout.VERSION]) + struct.pack("<Q", len(sections))
    first = len(header) + SECTION_ENTRY.size * len(sections)
    places = dict(
        zip(sections, accumulate(map(len, sections.values()), initial=first), strict=False)
    )
    flags = dict.fromkeys(Section, 0)
    for section, flag, is_set in _flags(profile):
        flags[section] |= flag if is_set else 0
    table = (
        SECTION_ENTRY.pack(section, flags[section], places[section], len(sections[section]))
        for section in Section
    )
    return b"".join((header, *table, *sections.values()))


def _flags(profile: SampleProfile) -> Iterator[tuple[Section, int, bool | None]]:
    kind = profile.kind
    yield Section.SUMMARY, layout.PARTIAL, kind.is_partial
    yield Section.SUMMARY, layout.FS_DISCRIMINATOR, kind.is_flow_sensitive
    yield Section.SUMMARY, layout.IS_PREINLINED, kind.is_preinlined
    yield Section.NAMES, layout.MD5_NAME | layout.FIXED_LENGTH_MD5, kind.has_md5_names
    # Without this flag, the compiler cuts the suffix off its own names, and finds no profile.
    has_suffixes = any(layout.UNIQUE_SUFFIX in name for name in profile.names)
    yield Section.NAMES, layout.UNIQ_SUFFIX, kind.has_unique_names or has_suffixes
    yield Section.METADATA, layout.IS_PROBE_BASED, kind.is_probe_based
    yield Section.METADATA, layout.HAS_ATTRIBUTE, kind.is_preinlined


def _names(names: list[str], kind: Kind) -> bytes:
    if kind.has_md5_names:
        return struct.pack(f"<{len(names)}Q", *map(int, names))
    return "".join(f"{name}\0" for name in names).encode()


def _function(function: str, root: Node, indexes: Mapping[str, int]) -> Iterator[int]:
    for _, site, name, node in root.walk(function):
        yield from (*(site or [node.head]), indexes[name], node.total, len(node.lines))
        for location, line in sorted(node.lines.items()):
            yield from (*location, line.count, len(line.targets))
            for target, count in line.sorted_targets():
                yield from (indexes[target], count)
        yield len(node.inlined)


def _metadata(function: str, root: Node, indexes: Mapping[str, int], kind: Kind) -> Iterator[int]:
    for _, site, name, node in root.walk(function):
        yield from (*(site or ()), indexes[name])
        if kind.is_probe_based:
            yield node.checksum
        if kind.is_preinlined:
            yield node.attributes
        yield len(node.inlined)


def _summary(profile: SampleProfile) -> Iterator[int]:
    histogram, roots = profile.histogram(), profile.functions.values()
    yield min(sum(count * lines for count, lines in histogram), 2**64 - 1)
    yield histogram[0][0] if histogram else 0
    yield max((root.head for root in roots), default=0)
    yield from (sum(lines for _, lines in histogram), len(roots))
    entries = list(cutoffs(histogram))
    yield len(entries)
    for entry in entries:
        yield from entry


def _numbers(values: Iterable[int]) -> bytes:
    return b"".join(map(leb128.unsigned, values))
