"""The text encoding. Each level of inlining is indented by one more space.

main:2959:0                 function:total:head
 5: 630 even:438 odd:192    line offset: count, and call targets
 6.1: weigh:908             offset.discriminator: inlined function:total
  1: 300
  !CFGChecksum: 72617220756
"""

import re
from collections.abc import Iterator

from arrowprof.feedback.extbinary import UNIQUE_SUFFIX
from arrowprof.feedback.sample_profile import CONTEXT_SHOULD_BE_INLINED, Kind
from arrowprof.formats.base import Source
from arrowprof.formats.sample_profile.nodes import Node, NodeWriter, location_problem
from arrowprof.formats.sample_profile.tables import HEADERS
from arrowprof.io.text import Line, numbered_lines
from arrowprof.lake.write.sink import Sink

_NUMBER = "([0-9]{1,20})"
_INDENT = re.compile(rb"[ \t]*+")
_FUNCTION = re.compile(f"([^\0]+):{_NUMBER}:{_NUMBER}")
_ITEM = re.compile(rf"{_NUMBER}(?:\.{_NUMBER})?: +(?:{_NUMBER}(?: +|$)|([^\d\0][^\0]*):{_NUMBER}$)")
_TARGET = re.compile(f"([^\0]+?):{_NUMBER}(?: +|$)")
_METADATA = re.compile(f"!(CFGChecksum|Attributes): *{_NUMBER}|!Flat")


def read_text(source: Source, sink: Sink) -> None:
    writer, has_probes, attributes = NodeWriter(sink), False, 0
    for node in _nodes(source):
        has_probes, attributes = has_probes or node.checksum > 0, attributes | node.attributes
        writer.add(node)
    writer.close()
    kind = Kind(
        is_probe_based=has_probes,
        is_context_sensitive=any(name.startswith("[") for name in writer.names),
        is_preinlined=bool(attributes & CONTEXT_SHOULD_BE_INLINED),
        has_unique_names=any(UNIQUE_SUFFIX in name for name in writer.names),
    )
    sink.write(HEADERS, {"encoding": "text", **kind._asdict()})


def _nodes(source: Source) -> Iterator[Node]:
    data = source.data.data
    stack: list[Node] = []
    for line in numbered_lines(data, source.file.name):
        if line.text.startswith("#"):
            continue
        indent = _INDENT.match(data, line.byte_offset)
        depth = len(indent[0]) if indent else 0
        if depth > len(stack):
            raise line.error(f"it is indented by {depth}, and can be by {len(stack)} at most")
        while len(stack) > depth:
            yield stack.pop()
        if not depth:
            stack.append(_function(line))
        elif line.text.startswith("!"):
            _read_metadata(line, stack[-1])
        elif inlined := _read_item(line, stack[-1]):
            stack.append(inlined)
    yield from stack


def _function(line: Line) -> Node:
    if not (match := _FUNCTION.fullmatch(line.text)):
        raise line.error(f"FUNCTION:TOTAL:HEAD is expected, not {line.text[:60]!r}")
    return Node(match[1], (), _number(line, match[2]), _number(line, match[3]))


def _read_metadata(line: Line, node: Node) -> None:
    if not (match := _METADATA.fullmatch(line.text)):
        raise line.error(f"{line.text[:60]!r} is no known metadata")
    if match[1] == "CFGChecksum":
        node.checksum = _number(line, match[2])
    elif match[1] == "Attributes":
        node.attributes = _number(line, match[2], bits=32)


def _read_item(line: Line, node: Node) -> Node | None:
    """Add a line to the node, or return the call that is inlined into it."""
    if not (match := _ITEM.match(line.text)):
        raise line.error(f"OFFSET: COUNT or OFFSET: CALLEE:TOTAL is expected: {line.text[:60]!r}")
    offset, discriminator = int(match[1]), int(match[2] or 0)
    if problem := location_problem(offset, discriminator, len(node.path)):
        raise line.error(problem)
    if callee := match[4]:
        if callee.startswith("vtables "):
            raise line.error("profiles of vtable types are not read")
        path = (*node.path, (offset, discriminator, callee))
        return Node(node.function, path, _number(line, match[5]))
    node.items.append((offset, discriminator, None, _number(line, match[3])))
    position = match.end()
    while position < len(line.text):
        if not (target := _TARGET.match(line.text, position)):
            raise line.error(f"TARGET:COUNT is expected, not {line.text[position:][:60]!r}")
        node.items.append((offset, discriminator, target[1], _number(line, target[2])))
        position = target.end()
    return None


def _number(line: Line, digits: str, bits: int = 64) -> int:
    if (number := int(digits)) >> bits:
        raise line.error(f"{digits} does not fit in {bits} bits")
    return number
