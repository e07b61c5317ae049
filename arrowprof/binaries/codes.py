"""The codes of findings about binaries."""

from arrowprof.core.diagnostics import Code, declared_in

BAD_BINARY = Code(
    "bad_binary",
    "failure",
    "A binary cannot be read. A warning if it did not come from `--binary`.",
    is_stored=False,
)
WRONG_BUILD_ID = Code(
    "wrong_build_id",
    "failure",
    "A binary has a mapped file's name and another build id. A failure if it was named itself, "
    "not its folder.",
    is_stored=False,
)
UNUSED_BINARY = Code(
    "unused_binary",
    "warning",
    "No recording has samples in a binary that was named.",
    is_stored=False,
)

ALL = declared_in(globals())
