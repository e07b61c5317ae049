"""The text encoding. Each level of inlining is indented by one more space.

main:2959:0                 function:total:head
 5: 630 even:438 odd:192    line offset: count, and call targets
 6.1: weigh:908             offset.discriminator: inlined function:total
  1: 300
  !CFGChecksum: 72617220756
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowprof.core.errors import BadInput
from arrowprof.feedback.extbinary import UNIQUE_SUFFIX
from arrowprof.feedback.sample_profile import CONTEXT_SHOULD_BE_INLINED, Kind
from arrowprof.formats.base import Source
from arrowprof.formats.sample_profile import nodes as tree
from arrowprof.formats.sample_profile.nodes import Locations, Numbers
from arrowprof.formats.sample_profile.tables import HEADERS
from arrowprof.io.gather import Offsets
from arrowprof.lake.write.sink import Sink

BATCH_BYTES = 2**21

_NEXT_FUNCTION = re.compile(rb"\n[^\s#]")
_NEWLINE = ord("\n")
_LARGEST_NUMBER = str(2**64 - 1)
# Arrow's regular expressions. Each comes with what a message calls it.
_FUNCTION = r"^(?P<name>[^\x00]+):(?P<total>\d+):(?P<head>\d+)$", "FUNCTION:TOTAL:HEAD"
_ITEM = (
    r"^(?P<offset>\d+)(?:\.(?P<discriminator>\d+))?: +(?P<count>\d*)(?P<rest>.*)$",
    "OFFSET: COUNT or OFFSET: CALLEE:TOTAL",
)
_COUNTED = r"^(?P<name>[^\x00]+):(?P<count>\d+)$"
_METADATA = (
    r"^!(?:CFGChecksum: *(?P<checksum>\d+)|Attributes: *(?P<attributes>\d+)|Flat)$",
    "!CFGChecksum, !Attributes or !Flat",
)

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class _Text:
    """Lines or parts of lines, which know where they are."""

    text: pa.Array
    numbers: Offsets
    byte_offsets: Offsets
    file: str

    def __getitem__(self, rows: Offsets) -> _Text:
        return _Text(self.text.take(rows), self.numbers[rows], self.byte_offsets[rows], self.file)

    def require(self, is_right: Mask, cause: str) -> None:
        if not is_right.all():
            row = is_right.argmin()
            place = f"{self.file} line {self.numbers[row]}", self.byte_offsets[row]
            raise BadInput(*place, f"{cause}: {self.text[row].as_py()[:60]!r}")

    def starts_with(self, prefix: str) -> Mask:
        return _mask(pc.starts_with(self.text, prefix))

    @property
    def is_filled(self) -> Mask:
        return _mask(pc.not_equal(self.text, ""))

    def split(self, pattern: str, expected: str) -> list[_Text]:
        """A part for each group; empty if the group is not there."""
        groups = pc.extract_regex(self.text, pattern)
        self.require(_mask(groups.is_valid()), f"{expected} is expected")
        return [replace(self, text=part) for part in groups.flatten()]

    def integers(self, bits: int = 64) -> Numbers:
        """0 for what is empty."""
        digits, cause = pc.binary_length(self.text).to_numpy(), f"it does not fit in {bits} bits"
        if digits.max(initial=0) >= len(_LARGEST_NUMBER):
            is_small = _mask(pc.less_equal(self.text, _LARGEST_NUMBER))
            self.require(digits < len(_LARGEST_NUMBER) + is_small, cause)
        values: Numbers = pc.ascii_lpad(self.text, 1, "0").cast(pa.uint64()).to_numpy()
        self.require(values <= 2**bits - 1, cause)
        return values


def read_text(source: Source, sink: Sink) -> None:
    writer, has_probes, is_preinlined = tree.NodeWriter(sink), False, False
    for lines in _batches(source.data.data, source.file.name):
        nodes, sampled, targets = _parse(lines)
        writer.add(nodes, sampled, targets)
        has_probes |= bool(nodes.checksums.any())
        is_preinlined |= bool((nodes.attributes & CONTEXT_SHOULD_BE_INLINED).any())
    writer.close()
    kind = Kind(
        is_probe_based=has_probes,
        is_context_sensitive=any(name.startswith("[") for name in writer.names),
        is_preinlined=is_preinlined,
        has_unique_names=any(UNIQUE_SUFFIX in name for name in writer.names),
    )
    sink.write(HEADERS, {"encoding": "text", **kind._asdict()})


def _batches(data: memoryview, file: str) -> Iterator[_Text]:
    """The lines of whole functions."""
    start, first_number = 0, 1
    while start < len(data):
        following = _NEXT_FUNCTION.search(data, start + BATCH_BYTES)
        raw = bytes(data[start : following.start() if following else len(data)])
        try:
            text = raw.decode().replace("\ufeff", "")
        except UnicodeDecodeError as error:
            place = f"{file} line {first_number + raw.count(_NEWLINE, 0, error.start)}"
            raise BadInput(place, start + error.start, "not UTF-8; save it as that") from error
        lines = pc.split_pattern(pa.array([text]), "\n").flatten()
        starts = np.append(0, (np.frombuffer(raw, np.uint8) == _NEWLINE).nonzero()[0] + 1)
        yield _Text(lines, first_number + np.arange(len(lines)), start + starts, file)
        start, first_number = start + len(raw) + 1, first_number + len(lines)


def _parse(indented: _Text) -> tuple[tree.Nodes, tree.Lines, tree.Targets]:
    lines, depths = _without_indents(indented)
    is_node, is_metadata = depths == 0, (depths > 0) & lines.starts_with("!")
    (functions,), (items,) = is_node.nonzero(), (~is_node & ~is_metadata).nonzero()
    names, totals, heads = lines[functions].split(*_FUNCTION)
    offsets, discriminators, counts, rest = lines[items].split(*_ITEM)
    locations = Locations(offsets.integers(), discriminators.integers())
    offsets.require(locations.are_in_range, tree.OUT_OF_RANGE)
    (body,), (calls,) = counts.is_filled.nonzero(), (~counts.is_filled).nonzero()
    callees, call_totals = rest[calls].split(_COUNTED, "CALLEE:TOTAL")
    callees.require(~callees.starts_with("vtables "), "profiles of vtable types are not read")

    is_node[items[calls]] = True
    lines.require(depths <= np.append(0, depths + is_node)[:-1], "it is indented too far")
    lines.require(~is_node | (depths <= tree.DEEPEST_INLINING), tree.TOO_DEEP)
    last_nodes, outline = is_node.cumsum() - 1, tree.Outline(depths[is_node])
    (metadata,) = is_metadata.nonzero()
    described, owners = (
        outline.ancestors(last_nodes[rows], depths[rows] - 1) for rows in (metadata, items[body])
    )

    def of_nodes(*parts: tuple[Offsets, Numbers]) -> Numbers:
        column = np.zeros(is_node.sum(), np.uint64)
        for rows, values in parts:
            np.maximum.at(column, rows, values)
        return column

    roots, inlined = last_nodes[functions], last_nodes[items[calls]]
    checksums, attributes = lines[metadata].split(*_METADATA)
    nodes = tree.Nodes(
        depths[is_node],
        pa.concat_arrays([names.text, callees.text]).take(np.append(roots, inlined).argsort()),
        Locations(*(of_nodes((inlined, part[calls])) for part in locations)),
        of_nodes((roots, totals.integers()), (inlined, call_totals.integers())),
        of_nodes((roots, heads.integers())),
        of_nodes((described, checksums.integers())),
        of_nodes((described, attributes.integers(bits=32))),
    )
    sampled = Locations(*(part[body] for part in locations))
    return nodes, tree.Lines(owners, sampled, counts.integers()[body]), _targets(rest[body])


def _without_indents(lines: _Text) -> tuple[_Text, Offsets]:
    """Those that are neither blank nor comments, and how far each was indented."""
    text = pc.ascii_ltrim_whitespace(lines.text)
    depths = pc.subtract(pc.binary_length(lines.text), pc.binary_length(text)).to_numpy()
    lines = replace(lines, text=pc.ascii_rtrim_whitespace(text))
    (kept,) = (lines.is_filled & ~lines.starts_with("#")).nonzero()
    return lines[kept], depths[kept].astype(np.int64)


def _targets(rest: _Text) -> tree.Targets:
    """Of what follows each line's count. A name may have spaces and colons in it."""
    (calling,) = rest.is_filled.nonzero()
    rest = rest[calling]
    rest.require(rest.starts_with(" "), "a space is expected after the count")
    marked = pc.replace_substring_regex(pc.ascii_ltrim_whitespace(rest.text), r"(:\d+) +", "\\1\n")
    lists = pc.split_pattern(marked, "\n")
    owners = lists.value_parent_indices().to_numpy()
    names, counts = replace(rest[owners], text=lists.flatten()).split(_COUNTED, "TARGET:COUNT")
    return tree.Targets(calling[owners], names.text, counts.integers())


def _mask(values: pa.Array) -> Mask:
    mask: Mask = values.to_numpy(zero_copy_only=False)
    return mask
