"""A sample profile as text, in the order and with the bytes that LLVM writes."""

from collections.abc import Iterator

from arrowprof.core.errors import QueryError
from arrowprof.feedback.sample_profile import Location, Node, SampleProfile


def as_text(profile: SampleProfile) -> bytes:
    if profile.kind.has_md5_names:
        raise QueryError("the text format cannot hold names that are hashes; use sample-extbinary")
    marks = ("#", " ") if profile.kind.is_context_sensitive else ("#", " ", "[")
    for name in sorted(profile.names):
        if not name.isprintable() or name.startswith(marks) or name[:1].isdigit():
            raise QueryError(f"the text format cannot hold the name {name!r}; use sample-extbinary")
    functions = profile.sorted_functions()
    has_checksums = profile.kind.is_probe_based
    return "".join(text for own in functions for text in _function(*own, has_checksums)).encode()


def _function(function: str, root: Node, has_checksums: bool) -> Iterator[str]:
    # A node's metadata follows its children.
    endings: list[str] = []
    for depth, site, name, node in root.walk(function):
        while len(endings) > depth:
            yield endings.pop()
        indent = " " * depth
        if site:
            yield f"{indent}{_spelled(site)}: {name}:{node.total}\n"
        else:
            yield f"{name}:{node.total}:{node.head}\n"
        for location, line in sorted(node.lines.items()):
            yield f"{indent} {_spelled(location)}: {line.count}"
            if line.targets:
                yield from (f" {target}:{count}" for target, count in line.sorted_targets())
            yield "\n"
        checksum = f"{indent} !CFGChecksum: {node.checksum}\n" if has_checksums else ""
        attributes = f"{indent} !Attributes: {node.attributes}\n" if node.attributes else ""
        endings.append(checksum + attributes)
    yield from reversed(endings)


def _spelled(location: Location) -> str:
    offset, discriminator = location
    return f"{offset}.{discriminator}" if discriminator else str(offset)
