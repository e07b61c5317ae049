"""Compiler and GPU profiles as Parquet tables, queried with DuckDB and Polars.

What is named here is public. docs/using.md says what else is.
"""

from typing import TYPE_CHECKING

from arrowprof.core.diagnostics import Finding
from arrowprof.core.errors import ArrowprofError, LakeError, MetricsRefused, QueryError, UsageError
from arrowprof.core.results import Checkup, Compaction, IngestSummary, Relabelled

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
