"""Symbol names for people to read."""

import re

import pycxxfilt

LONGEST_MANGLED_NAME = 8192
"""The demangler recurses without a limit, so longer names are left as they are."""
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}\Z")
"""The last part of a name in Rust's legacy mangling, where it starts with 17h."""


def demangle(name: str) -> str:
    """The C++ or Rust name that a symbol stands for; any other name comes back unchanged."""
    # Without this test of the prefix, a C function called "i" would come back as "int".
    if len(name) > LONGEST_MANGLED_NAME or not name.startswith(("_Z", "__Z", "_R", "?")):
        return name
    try:
        readable = pycxxfilt.demangle(name) or name
    except ValueError:
        return name
    return _RUST_HASH.sub("", readable) if "17h" in name else readable
