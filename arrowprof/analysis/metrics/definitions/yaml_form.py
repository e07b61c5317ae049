"""rocprofiler-sdk's YAML, in both forms.

    2024    NAME: {description, architectures: {gfx942/gfx90a: {expression | block}}}
    2025    rocprofiler-sdk: {counters: [{name, description,
                definitions: [{architectures: [gfx942, gfx90a], expression | block}]}]}

The document is read as nodes, which keep their lines and leave every scalar as text.
"""

from collections.abc import Iterator
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from arrowprof.analysis.metrics.definitions.model import ByArch, Definition, DefinitionsError
from arrowprof.analysis.metrics.tree import Dialect

DEEPEST_NESTING = 50
MOST_DEFINITIONS = 500_000

_ROOT_KEY = "rocprofiler-sdk"
_KEYS_THAT_DEFINE = frozenset(
    (_ROOT_KEY, "counters", "name", "definitions", "architectures", "expression", "block")
)

_Members = dict[str, Node]


class _Misshapen(Exception):
    def __init__(self, place: Node | yaml.Event, cause: str) -> None:
        self.line, self.cause = place.start_mark.line + 1 if place.start_mark else None, cause


def read_yaml(file: Path, content: bytes, dialect: Dialect | None) -> ByArch:
    by_arch: ByArch = {}
    try:
        count = 0
        for archs, name, about, body in _entries(content):
            fields = {
                key: _text(body[key]) or None for key in ("expression", "block") if key in body
            }
            if not any(fields.values()):
                raise _Misshapen(name, f"{_text(name)} has neither an expression nor a block")
            if (count := count + max(len(archs), 1)) > MOST_DEFINITIONS:
                raise _Misshapen(name, f"it has more than {MOST_DEFINITIONS:,} definitions")
            description = _text(about["description"]) if "description" in about else None
            definition = Definition(
                _text(name),
                str(file),
                fields.get("expression"),
                fields.get("block"),
                description=description,
                dialect=dialect or Dialect.SDK,
            )
            for arch in archs:
                by_arch.setdefault(arch.strip().lower(), {}).setdefault(definition.name, definition)
    except _Misshapen as error:
        raise DefinitionsError(file, error.cause, error.line) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise DefinitionsError(file, f"it is not YAML: {cause}", line) from error
    except yaml.YAMLError as error:
        raise DefinitionsError(file, f"it is not YAML: {error}") from error
    return by_arch


def _entries(content: bytes) -> Iterator[tuple[list[str], Node, _Members, _Members]]:
    """Architectures and a name, with what is said of the name, and what of it on those."""
    _limit_nesting(content)
    for root in yaml.compose_all(content, yaml.CBaseLoader):
        if isinstance(root, ScalarNode) and not root.value:
            continue
        if _ROOT_KEY in _mapping(root):
            for counter in _sequence(_member(_member(root, _ROOT_KEY), "counters")):
                name, about = _member(counter, "name"), _mapping(counter)
                for body in _sequence(_member(counter, "definitions")):
                    archs = _sequence(_member(body, "architectures"))
                    yield list(map(_text, archs)), name, about, _mapping(body)
        else:
            for name, counter in root.value:
                for joined, body in _mapping(_member(counter, "architectures")).items():
                    yield joined.split("/"), name, _mapping(counter), _mapping(body)


def _limit_nesting(content: bytes) -> None:
    """libyaml's composer recurses in C, without a limit."""
    depth = 0
    for event in yaml.parse(content, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST_NESTING:
            raise _Misshapen(event, f"it nests more than {DEEPEST_NESTING} levels deep")


def _mapping(node: Node) -> _Members:
    if not isinstance(node, MappingNode):
        raise _Misshapen(node, "expected keys with values, as in rocprofiler's counter_defs.yaml")
    for key, _ in node.value if node.flow_style else ():
        if ")" in _text(key):  # Between braces, a bare formula ends at its first comma.
            raise _Misshapen(key, f"{key.value} has no value. Quote a formula that has commas")
    members: _Members = {}
    for key, value in node.value:
        if (name := _text(key).lower()) in members and name in _KEYS_THAT_DEFINE:
            raise _Misshapen(key, f"the key {name!r} comes again, and would hide the first")
        members[name] = value
    return members


def _member(node: Node, key: str) -> Node:
    if key not in (members := _mapping(node)):
        raise _Misshapen(node, f"expected the key {key!r}")
    return members[key]


def _sequence(node: Node) -> list[Node]:
    """A lone item stands for a list of one."""
    return node.value if isinstance(node, SequenceNode) else [node]


def _text(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        raise _Misshapen(node, "expected text")
    return str(node.value).strip()
