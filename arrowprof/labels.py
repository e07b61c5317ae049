"""Labels: KEY=VALUE pairs on sources, by which they are selected and compared."""

from collections.abc import Iterable, Mapping

from arrowprof.errors import UsageError

Label = tuple[str, str]
Labels = Mapping[str, object] | Iterable[str] | str | None
"""A mapping, or KEY=VALUE strings, of which several may have one key."""


def parse(labels: Labels) -> tuple[Label, ...]:
    if isinstance(labels, Mapping):
        if any("=" in key for key in labels):
            raise UsageError("a label's key cannot contain '='")
        labels = [f"{key}={value}" for key, value in labels.items()]
    texts = [labels] if isinstance(labels, str) else labels or ()
    return tuple(dict.fromkeys(map(_parse_one, texts)))


def spell(label: Label) -> str:
    return "=".join(label)


def _parse_one(text: str) -> Label:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals and text.isprintable()):
        raise UsageError(f"a label is printable text of the form KEY=VALUE, and {text!r} is not")
    return key.strip(), value.strip()
