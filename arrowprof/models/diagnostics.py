"""What is skipped, cut off or suspect in the sources."""

from arrowprof.core.schema import Model
from arrowprof.lake.catalog.definitions import Module
from arrowprof.lake.tables import READER_DIAGNOSTICS

QUERY_DIAGNOSTICS = Model(
    "_query_diagnostics",
    "One row per finding that a query makes in the stored rows. All are in diagnostics too.",
    READER_DIAGNOSTICS.fields,
    counts_once=False,
)
SUMMARY_WARNINGS = Model(
    "_summary_warnings",
    "Those of _query_diagnostics that an ingest's summary repeats. They must be quick to find.",
    READER_DIAGNOSTICS.fields,
    counts_once=False,
)

MODULE = Module(
    "diagnostics",
    needs=("core",),
    models=(QUERY_DIAGNOSTICS, SUMMARY_WARNINGS),
    sql=("models/diagnostics",),
)
