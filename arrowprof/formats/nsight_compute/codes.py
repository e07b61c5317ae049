"""The codes of findings about Nsight Compute's files."""

from arrowprof.core.diagnostics import Code, declared_in

NO_LAUNCHES = Code("no_launches", "warning", "The report or CSV has no launch.")
FEW_DIGITS = Code(
    "few_digits",
    "warning",
    "A CSV's scaled units left some values fewer than three digits. See `--print-units base`.",
)
UNNAMED_METRICS = Code(
    "unnamed_metrics",
    "info",
    "A details page has labels whose metric is not known. They are kept as `SECTION: LABEL`.",
)
STRAY_LINES = Code(
    "stray_lines", "warning", "Lines below a CSV's header are no rows of it, and were left out."
)

ALL = declared_in(globals())
