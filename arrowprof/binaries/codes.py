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
    "A binary has a mapped file's name and another build id, or a kallsyms is of another kernel. "
    "A failure if it was named itself, not its folder.",
    is_stored=False,
)
REPLACED_BINARY = Code(
    "replaced_binary",
    "failure",
    "A recording has no build id for a file, and the file at that path has changed since. A "
    "failure if it was named with `--binary`.",
    is_stored=False,
)
DEBUGINFOD_FAILED = Code(
    "debuginfod_failed",
    "warning",
    "A server of `--debuginfod` could not be reached, or gave a bad answer.",
    is_stored=False,
)
UNUSED_BINARY = Code(
    "unused_binary",
    "warning",
    "No recording has samples in a binary that was named.",
    is_stored=False,
)

ALL = declared_in(globals())
