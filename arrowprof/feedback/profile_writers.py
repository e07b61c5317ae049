"""A sample profile as text and as extbinary, in the order and with the bytes that LLVM writes."""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from itertools import accumulate

from arrowprof.core.errors import QueryError
from arrowprof.feedback.sample_profile import Location, Node, SampleProfile
from arrowprof.formats.llvm_summary import cutoffs
from arrowprof.io import leb128

_MAGIC, _VERSION = 0x5350524F46343204, 103
_FLOW_SENSITIVE = 1 << 34
_SECTION_ENTRY = struct.Struct("<4Q")


class _Section(IntEnum):
    """In the order of the header's table."""

    SUMMARY = 1
    NAMES = 2
    CONTEXT_NAMES = 6
    OFFSETS = 4
    PROFILES = 32
    SYMBOL_LIST = 3
    METADATA = 5


def as_text(profile: SampleProfile) -> bytes:
    for name in sorted(profile.names):
        if not name.isprintable() or name.startswith(("#", "[", " ")) or name[:1].isdigit():
            raise QueryError(f"the text format cannot hold the name {name!r}; use sample-extbinary")
    text = []
    for function, root in profile.sorted_functions():
        for depth, site, name, node in _in_order(function, root):
            indent = " " * depth
            if site:
                text.append(f"{indent}{_spelled(site)}: {name}:{node.total}\n")
            else:
                text.append(f"{name}:{node.total}:{node.head}\n")
            for location, line in sorted(node.lines.items()):
                text.append(f"{indent} {_spelled(location)}: {line.count}")
                if line.targets:
                    text += (f" {target}:{count}" for target, count in line.sorted_targets())
                text.append("\n")
    return "".join(text).encode()


def _spelled(location: Location) -> str:
    offset, discriminator = location
    return f"{offset}.{discriminator}" if discriminator else str(offset)


def as_extbinary(profile: SampleProfile) -> bytes:
    names, functions = sorted(profile.names), profile.sorted_functions()
    indexes = {name: index for index, name in enumerate(names)}
    bodies = [_numbers(_function(name, node, indexes)) for name, node in functions]
    starts = accumulate(map(len, bodies), initial=0)
    offsets = (
        number
        for (name, _), at in zip(functions, starts, strict=False)
        for number in (indexes[name], at)
    )
    sections = {
        _Section.SUMMARY: _numbers(_summary(profile)),
        _Section.NAMES: _numbers([len(names)]) + b"".join(f"{name}\0".encode() for name in names),
        _Section.CONTEXT_NAMES: _numbers([0]),
        _Section.PROFILES: b"".join(bodies),
        _Section.SYMBOL_LIST: b"",
        _Section.OFFSETS: _numbers([len(functions), *offsets]),
        _Section.METADATA: b"",
    }
    header = _numbers([_MAGIC, _VERSION]) + struct.pack("<Q", len(sections))
    first = len(header) + _SECTION_ENTRY.size * len(sections)
    places = dict(
        zip(sections, accumulate(map(len, sections.values()), initial=first), strict=False)
    )
    flags = {_Section.SUMMARY: _FLOW_SENSITIVE * profile.is_flow_sensitive}
    table = (
        _SECTION_ENTRY.pack(section, flags.get(section, 0), places[section], len(sections[section]))
        for section in _Section
    )
    return b"".join((header, *table, *sections.values()))


def _in_order(function: str, root: Node) -> Iterator[tuple[int, Location | None, str, Node]]:
    """A function's nodes, each before its children, with its depth, call site and name."""
    pending: list[tuple[int, Location | None, str, Node]] = [(0, None, function, root)]
    while pending:
        yield (item := pending.pop())
        depth, _, _, node = item
        pending += (
            (depth + 1, *call, node.inlined[call]) for call in sorted(node.inlined, reverse=True)
        )


def _function(function: str, root: Node, indexes: Mapping[str, int]) -> Iterator[int]:
    for _, site, name, node in _in_order(function, root):
        yield from (*(site or [node.head]), indexes[name], node.total, len(node.lines))
        for location, line in sorted(node.lines.items()):
            yield from (*location, line.count, len(line.targets))
            for target, count in line.sorted_targets():
                yield from (indexes[target], count)
        yield len(node.inlined)


def _summary(profile: SampleProfile) -> Iterator[int]:
    roots = profile.functions.items()
    counts = [
        line.count
        for root in roots
        for *_, node in _in_order(*root)
        for line in node.lines.values()
    ]
    largest_head = max((node.head for _, node in roots), default=0)
    yield from (sum(counts), max(counts, default=0), largest_head, len(counts), len(roots))
    entries = list(cutoffs(sorted(Counter(counts).items(), reverse=True)))
    yield len(entries)
    for entry in entries:
        yield from entry


def _numbers(values: Iterable[int]) -> bytes:
    return b"".join(map(leb128.unsigned, values))
