"""Symbol names for people to read."""

import re

import pycxxfilt

LONGEST_MANGLED_NAME = 8192
"""The demanglers recurse without a limit, so longer names are left as they are."""

_ITANIUM_OR_RUST = ("_Z", "__Z", "_R")
_MICROSOFT = "?"
_SWIFT = ("$s", "_$s", "$S", "_$S", "$e", "_$e")

# Rust's legacy names are Itanium's, with a hash for their last part and escapes for punctuation.
_RUST_LEGACY = re.compile(r"(_?_ZN.*17h[0-9a-f]{16}E)(?:\.llvm\.[0-9A-F]+)?((?:\.\w+)*)")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}\Z")
_RUST_ESCAPE = re.compile(
    r"(?:^|(?<=::))_(?=\$)|\.\.|\$(?:LT|GT|LP|RP|C|RF|BP|SP|u[0-9a-f]{2,5})\$"
)
_RUST_PUNCTUATION = {
    "_": "",
    "..": "::",
    "$LT$": "<",
    "$GT$": ">",
    "$LP$": "(",
    "$RP$": ")",
    "$C$": ",",
    "$RF$": "&",
    "$BP$": "*",
    "$SP$": "@",
}


def demangle(name: str) -> str:
    """The C++, Rust or Swift name that a symbol stands for; any other name comes back unchanged."""
    if len(name) > LONGEST_MANGLED_NAME:
        return name
    # Without these tests of the prefix, a C function called "i" would come back as "int".
    if name.startswith(_SWIFT):
        return _swift(name)
    if name.startswith(_MICROSOFT):
        return _cxxfilt(name)
    if not name.startswith(_ITANIUM_OR_RUST):
        return name
    symbol, at, version = name.partition("@")  # Or "plt".
    if "17h" in symbol and (legacy := _RUST_LEGACY.fullmatch(symbol)):
        return _rust_legacy(legacy[1]) + legacy[2] + at + version
    return _cxxfilt(symbol) + at + version


def _cxxfilt(name: str) -> str:
    try:
        return pycxxfilt.demangle(name) or name
    except ValueError:
        return name


def _rust_legacy(name: str) -> str:
    escaped, hashes = _RUST_HASH.subn("", _cxxfilt(name))
    return _RUST_ESCAPE.sub(_unescaped, escaped) if hashes else name


def _unescaped(escape: re.Match[str]) -> str:
    if escape[0] in _RUST_PUNCTUATION:
        return _RUST_PUNCTUATION[escape[0]]
    character = chr(int(escape[0][2:-1], 16))
    return character if character.isprintable() else escape[0]


def _swift(name: str) -> str:
    from multi_demangle import DemangleOptions, demangle_symbol  # type: ignore[import-untyped]

    return str(demangle_symbol(name, DemangleOptions.name_only(), language="swift"))
