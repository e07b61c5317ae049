"""Kineto prints its JSON by hand, and several versions of it leave some that is invalid."""

import re

_CONTROLS_TO_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)
# A bandwidth or an occupancy that was divided by 0, or a process group with no description. The
# quote is one that closes a key, as none that opens a string follows such a character.
_NO_VALUE = re.compile(rb'(?<=[\w)%])":\s*+(?:-?(?:inf|nan|Infinity|NaN)|N/A)?(?=\s*+[,}])')
# On one line, and before the key that Kineto writes next.
_NAME = re.compile(rb'("cat": "\w+",\s+"name": ")(.{0,4096}?)(?=",\s+"pid": )')
_ESCAPE_OR_BARE = re.compile(rb'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|["\\]')


def mended(document: bytes) -> bytes:
    document = _NAME.sub(_with_escapes, document.decode(errors="replace").encode())
    return _NO_VALUE.sub(b'": null', document).translate(_CONTROLS_TO_SPACES)


def _with_escapes(name: re.Match[bytes]) -> bytes:
    return name[1] + _ESCAPE_OR_BARE.sub(lambda found: found[1] or b"\\" + found[0], name[2])
