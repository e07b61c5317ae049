"""Kineto prints its JSON by hand, and several versions of it leave some that is invalid."""

import re

_CONTROLS_TO_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)
# A bandwidth or an occupancy that was divided by 0, or a process group with no description. The
# quote is one that closes a key, as none that opens a string follows such a character.
_NO_VALUE = re.compile(rb'(?<=[\w)%])":\s*+(?:-?(?:inf|nan|Infinity|NaN)|N/A)?(?=\s*+[,}])')
# Up to the key that Kineto writes next. The name of a Python frame may be lines of code.
_NAME = re.compile(
    rb'("ph": "X", "cat": "\w+", +"name": ")((?:(?!"ph":).){0,4096}?)(?=", +"pid": )'
)
_ESCAPE = rb'\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}'
_WELL_ESCAPED = re.compile(rb'(?>(?:[^"\\]++|%b)*)' % _ESCAPE)
_ESCAPE_OR_BACKSLASH = re.compile(rb"(%b)|\\" % _ESCAPE)


def mended(document: bytes) -> bytes:
    document = document.decode(errors="replace").encode().translate(_CONTROLS_TO_SPACES)
    document = _NAME.sub(_with_escapes, document)
    # On Windows, traceName is a path.
    document = _ESCAPE_OR_BACKSLASH.sub(lambda found: found[1] or rb"\\", document)
    return _NO_VALUE.sub(b'": null', document)


def _with_escapes(name: re.Match[bytes]) -> bytes:
    """Where one character lacks its escape, all do: the `\\n` of `torch\\nn\\init.py` is none."""
    if _WELL_ESCAPED.fullmatch(name[2]):
        return name[0]
    return name[1] + name[2].replace(b"\\", rb"\\").replace(b'"', rb"\"")
