"""Labels: KEY=VALUE pairs on runs, by which they are selected and compared."""

import re
from collections.abc import Collection, Mapping
from typing import ClassVar

from arrowprof.core.errors import UsageError
from arrowprof.core.options import Texts, as_list

Label = tuple[str, str]
Labels = Mapping[str, object] | Texts | None
"""A mapping from key to a value or a list of them, or KEY=VALUE strings."""


def parse(labels: Labels) -> tuple[Label, ...]:
    return tuple(dict.fromkeys(map(_parse_one, as_texts(labels))))


def as_texts(labels: Labels) -> list[str]:
    if not isinstance(labels, Mapping):
        return as_list(labels or ())
    if any("=" in key for key in labels):
        raise UsageError("a label's key cannot contain '='")
    return [f"{key}={value}" for key in labels for value in _values(key, labels[key])]


def spell(label: Label) -> str:
    return "=".join(label)


def unspell(text: str) -> Label:
    key, _, value = text.partition("=")
    return key, value


def conflicts(labels: Collection[Label], others: Collection[Label]) -> list[Label]:
    """Those of `labels` whose key `others` has too, with none of the same values."""
    disputed = {key for key, _ in others} - {key for key, _ in set(labels).intersection(others)}
    return [label for label in labels if label[0] in disputed]


class Layout:
    """A pattern such as `{branch}/{commit}/*`, which reads labels off a path.

    `{key}` and `*` stand for part or all of one name, and `**` for any number of names.
    """

    _WILDCARDS = re.compile(r"(\{[^{}=/]+\}|\*\*/|\*\*|\*)")
    _MEANINGS: ClassVar = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        parts = self._WILDCARDS.split(pattern.removeprefix("./"))
        self.starts_with_name = "/" in parts[0]
        self._keys = [part[1:-1].strip() for part in parts[1::2] if part.startswith("{")]
        if not self._keys or any("{" in text or "}" in text for text in parts[::2]):
            raise UsageError(
                f"a layout looks like '{{branch}}/{{commit}}/*', and {pattern!r} does not"
            )
        self._regex = "".join(
            self._MEANINGS.get(part, "([^/]+)") if index % 2 else re.escape(part)
            for index, part in enumerate(parts)
        )

    def read(self, path: str, *, from_the_end: bool = False) -> tuple[Label, ...]:
        """The labels; none if the whole path, or else its last names, do not match."""
        start = "(?:.*?/)??" if from_the_end else ""
        match = re.fullmatch(start + self._regex, path, re.DOTALL)
        return tuple(zip(self._keys, match.groups(), strict=True)) if match else ()


def _values(key: str, given: object) -> list[object]:
    values = list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
    if not values:  # To leave the key out would select every source.
        raise UsageError(f"the label {key!r} needs at least one value")
    return values


def _parse_one(text: str) -> Label:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals and text.isprintable()):
        raise UsageError(f"a label is printable text of the form KEY=VALUE, and {text!r} is not")
    return key.strip(), value.strip()
