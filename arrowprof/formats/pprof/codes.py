"""The codes of findings about pprof's profiles."""

from arrowprof.core.diagnostics import Code, declared_in

UNSYMBOLIZED = Code(
    "unsymbolized",
    "warning",
    "No location has a function, so costs go by binary. `pprof -proto BINARY FILE` adds the names.",
)
UNKNOWN_FIELD = Code("unknown_field", "info", "A field that profile.proto lacks was left out.")

ALL = declared_in(globals())
