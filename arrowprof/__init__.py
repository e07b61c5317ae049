"""Compiler and GPU profiles as Parquet tables, queried with DuckDB and Polars.

What is named here is public. docs/using.md says what else is.
"""

from typing import TYPE_CHECKING

from arrowprof.errors import ArrowprofError, LakeError, MetricsRefused, QueryError, UsageError
from arrowprof.findings import Finding
from arrowprof.ingest.summary import IngestSummary
from arrowprof.outcomes import Checkup, Compaction, Relabelled

if TYPE_CHECKING:
    from arrowprof.api import Lake
else:

    def __getattr__(name: str) -> type:
        # `Lake` loads every format, and a command has better things to start before that.
        if name != "Lake":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from arrowprof.api import Lake

        return Lake

    def __dir__() -> list[str]:
        return [*globals(), "Lake"]


__all__ = [
    "ArrowprofError",
    "Checkup",
    "Compaction",
    "Finding",
    "IngestSummary",
    "Lake",
    "LakeError",
    "MetricsRefused",
    "QueryError",
    "Relabelled",
    "UsageError",
]
