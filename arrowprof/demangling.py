"""Symbol names for people to read."""

import pydemumble

LONGEST_MANGLED_NAME = 8192
"""The demangler recurses without a limit, so longer names are left as they are."""


def demangle(name: str) -> str:
    """The C++ or Rust name that a symbol stands for; any other name comes back unchanged."""
    if len(name) > LONGEST_MANGLED_NAME or not name.startswith(("_Z", "__Z", "_R", "?")):
        return name
    return str(pydemumble.demangle(name)) or name
