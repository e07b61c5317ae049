"""What queries find wrong in the stored rows."""

from arrowprof.core.schema import Table
from arrowprof.lake.tables import READER_DIAGNOSTICS

QUERY_DIAGNOSTICS = Table(
    "_query_diagnostics",
    "One row per finding that a query makes in the stored rows. All are in diagnostics too.",
    READER_DIAGNOSTICS.fields,
)
