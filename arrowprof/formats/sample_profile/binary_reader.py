"""The extensible and the plain binary encodings. feedback/extbinary.py has their layout."""

from __future__ import annotations

import zlib
from typing import NamedTuple

import pyarrow as pa
import xxhash

from arrowprof.core.errors import BadInput
from arrowprof.feedback import extbinary as layout
from arrowprof.feedback.extbinary import SECTION_ENTRY, Section
from arrowprof.feedback.sample_profile import Kind
from arrowprof.formats.base import Source
from arrowprof.formats.sample_profile.binary_nodes import Metadata, Names, Path, read_nodes
from arrowprof.formats.sample_profile.nodes import DEEPEST_INLINING, TOO_DEEP, NodeWriter
from arrowprof.formats.sample_profile.tables import HEADERS, SYMBOL_LISTS, UNKNOWN_SECTION
from arrowprof.io.cursor import Cursor
from arrowprof.io.gather import decode
from arrowprof.lake.write.sink import Sink

MOST_INFLATION = 256
LARGEST_SECTION_BYTES = 2**30
LONGEST_CONTEXT = 2**16
"""In characters."""


class _Section(NamedTuple):
    flags: int
    cursor: Cursor


def read_binary(source: Source, sink: Sink) -> None:
    cursor = Cursor(source.data.data, "header")
    if (magic := cursor.take(len(layout.BINARY_MAGIC))) == layout.COMPACT_MAGIC:
        cursor.fail("the compact encoding is not read: convert it with llvm-profdata 16 or older")
    if (version := cursor.leb128()) != layout.VERSION:
        cursor.fail(f"its version is {version}, and only {layout.VERSION} is read")
    if magic == layout.EXTBINARY_MAGIC:
        _read_sections(_section_table(cursor, sink), sink)
        return
    _skip_summary(cursor)
    cursor.section = "names"
    names = _name_table(cursor, 0)
    cursor.section = "profiles"
    _write_nodes([cursor], _as_arrays(names, names), {}, sink)
    kind = Kind(has_unique_names=any(layout.UNIQUE_SUFFIX in name for name in names))
    sink.write(HEADERS, {"encoding": "binary", **kind._asdict()})


def _skip_summary(cursor: Cursor) -> None:
    *_, cutoffs = (cursor.leb128() for _ in range(6))
    for _ in range(3 * cutoffs):
        cursor.leb128()


def _section_table(cursor: Cursor, sink: Sink) -> dict[int, list[_Section]]:
    """A profile that is laid out for ThinLTO has two sections of profiles."""
    sections: dict[int, list[_Section]] = {section: [] for section in Section}
    entries = [*SECTION_ENTRY.iter_unpack(cursor.take(cursor.integer(8) * SECTION_ENTRY.size))]
    if sum(size for *_, size in entries) > cursor.remaining:
        cursor.fail("its sections are larger than the file (truncated?)")
    for kind, flags, offset, size in entries:
        if kind in sections:
            name = Section(kind).name.lower().replace("_", " ")
            content = Cursor(cursor.data, name, offset).part(size)
            is_packed = size and flags & layout.COMPRESS
            sections[kind].append(_Section(flags, _unpacked(content) if is_packed else content))
        elif size:
            sink.diagnose(UNKNOWN_SECTION, f"a section of type {kind} was left out", offset % 2**63)
    return sections


def _unpacked(cursor: Cursor) -> Cursor:
    size, packed = cursor.leb128(), cursor.take(cursor.leb128())
    if size > min(MOST_INFLATION * len(packed), LARGEST_SECTION_BYTES):
        cursor.fail(f"{len(packed):,} bytes would unpack to {size:,}, which is over the limit")
    try:
        content = zlib.decompressobj().decompress(packed, size + 1)
    except zlib.error as error:
        cursor.fail(str(error))
    if len(content) != size:
        cursor.fail(f"it does not unpack to the {size:,} bytes that it claims")
    return Cursor(content, f"unpacked {cursor.section}")


def _read_sections(sections: dict[int, list[_Section]], sink: Sink) -> None:
    def only(section: Section) -> _Section:
        if len(found := sections[section]) > 1:
            raise BadInput("header", None, f"it has several sections of type {section.value}")
        return found[0] if found else _Section(0, Cursor(b"", section.name.lower()))

    summary, table, metadata = map(only, (Section.SUMMARY, Section.NAMES, Section.METADATA))
    if summary.flags & layout.HAS_VTABLE_TYPE_PROF:
        summary.cursor.fail("profiles of vtable types are not read")
    kind = Kind(
        is_probe_based=bool(metadata.flags & layout.IS_PROBE_BASED),
        is_context_sensitive=bool(summary.flags & layout.FULL_CONTEXT),
        has_md5_names=bool(table.flags & layout.MD5_NAME),
        is_flow_sensitive=bool(summary.flags & layout.FS_DISCRIMINATOR),
        is_partial=bool(summary.flags & layout.PARTIAL),
        is_preinlined=bool(summary.flags & layout.IS_PREINLINED),
        has_unique_names=bool(table.flags & layout.UNIQ_SUFFIX),
    )
    functions = plain = _name_table(table.cursor, table.flags)
    if kind.is_context_sensitive:
        functions = _contexts(only(Section.CONTEXT_NAMES).cursor, plain)
    names, described = _as_arrays(plain, functions), _metadata(metadata, kind)
    _write_nodes([own.cursor for own in sections[Section.PROFILES]], names, described, sink)
    list_id = _share_symbols(only(Section.SYMBOL_LIST), sink)
    sink.write(HEADERS, {"encoding": "extbinary", **kind._asdict(), "list_id": list_id})


def _name_table(cursor: Cursor, flags: int) -> list[str]:
    if flags >= 2 * layout.UNIQ_SUFFIX:
        cursor.fail(f"its flags, {flags:#x}, are of a newer LLVM")
    count = cursor.leb128()
    if flags & layout.FIXED_LENGTH_MD5:
        return [str(digest) for digest in cursor.words(count)]
    if flags & layout.MD5_NAME:
        return [str(_number(cursor)) for _ in range(count)]
    return [cursor.terminated_text() for _ in range(count)]


def _contexts(cursor: Cursor, names: list[str]) -> list[str]:
    """Spelled as in text: `[main:3.1 @ run]`."""
    contexts = []
    for _ in range(cursor.leb128()):
        text = ""
        for remaining in range(cursor.leb128(), 0, -1):
            name, offset, discriminator = _name(cursor, names), cursor.leb128(), cursor.leb128()
            site = f":{offset}.{discriminator} @ " if discriminator else f":{offset} @ "
            if len(text := text + name + (site if remaining > 1 else "")) > LONGEST_CONTEXT:
                cursor.fail(f"a context is longer than {LONGEST_CONTEXT:,} characters")
        contexts.append(f"[{text}]")
    return contexts


def _metadata(section: _Section, kind: Kind) -> Metadata:
    flags, cursor = section
    found: Metadata = {}

    def read(path: Path) -> None:
        if len(path) > 1 + DEEPEST_INLINING:
            cursor.fail(TOO_DEEP)
        checksum = _number(cursor) if kind.is_probe_based else 0
        attributes = _number(cursor, bits=32) if flags & layout.HAS_ATTRIBUTE else 0
        found[path] = checksum, attributes
        for _ in range(0 if kind.is_context_sensitive else cursor.leb128()):
            read((*path, (cursor.leb128(), cursor.leb128(), cursor.leb128())))

    while cursor.remaining:
        read(((0, 0, cursor.leb128()),))
    return found


def _as_arrays(plain: list[str], functions: list[str]) -> Names:
    return Names(pa.array(plain, pa.string()), pa.array(functions, pa.string()))


def _write_nodes(cursors: list[Cursor], names: Names, metadata: Metadata, sink: Sink) -> None:
    writer = NodeWriter(sink)
    for cursor in cursors:
        read_nodes(cursor, names, metadata, writer)
    writer.close()


def _share_symbols(section: _Section, sink: Sink) -> int | None:
    """Every profile of one binary has the same list, which is often most of the file."""
    flags, cursor = section
    if flags >> 32:
        cursor.fail(f"its flags, {flags:#x}, are of a newer LLVM")
    if not (content := cursor.take(cursor.remaining).strip(b"\0")):
        return None
    list_id = xxhash.xxh3_64_intdigest(content)
    sink.share(list_id, lambda: {SYMBOL_LISTS: {"names": [decode(content).split("\0")]}})
    return list_id


def _name(cursor: Cursor, names: list[str]) -> str:
    if (index := cursor.leb128()) >= len(names):
        cursor.fail(f"it refers to name {index:,} of {len(names):,}")
    return names[index]


def _number(cursor: Cursor, bits: int = 64) -> int:
    if (number := cursor.leb128()) >> bits:
        cursor.fail(f"{number} does not fit in {bits} bits")
    return number
